name: evalrepro audit
description: Re-score a registry of language-model evaluations, and compare it with the branch it will be merged into.
inputs:
  base:
    description: The ref to compare with. By default the pull request's base, or else the default branch.
    required: false
    default: ""
  project:
    description: The folder that holds registry/.
    required: false
    default: "."
  strict:
    description: Whether warnings fail too.
    required: false
    default: "false"
  allow:
    description: The statuses to accept, separated by spaces. They are `consistent` and `unchecked`.
    required: false
    default: ""
outputs:
  markdown:
    description: The path of the report as a pull-request comment.
    value: ${{ steps.audit.outputs.markdown }}
  sarif:
    description: The path of the report as SARIF.
    value: ${{ steps.audit.outputs.sarif }}
  json:
    description: The path of the report as JSON.
    value: ${{ steps.audit.outputs.json }}
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.11"
        update-environment: false
    - name: Install evalrepro
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      # From this action's own files. With -I, Python imports nothing from the audited checkout.
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/evalrepro"
        "$RUNNER_TEMP/evalrepro/bin/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH"
    - id: audit
      name: Audit
      shell: bash
      env:
        BASE: ${{ inputs.base || format('origin/{0}', github.base_ref || github.event.repository.default_branch) }}
        PROJECT: ${{ inputs.project }}
        STRICT: ${{ inputs.strict }}
        ALLOW: ${{ inputs.allow }}
      run: |
        reports="$(mktemp -d "$RUNNER_TEMP/evalrepro-report.XXXXXX")"
        options=("--base=$BASE" "--project=$PROJECT" --format github)
        for format in markdown sarif json; do
          options+=("--save=$format=$reports/audit.$format")
          echo "$format=$reports/audit.$format" >> "$GITHUB_OUTPUT"
        done
        if [ "$STRICT" = true ]; then options+=(--strict); fi
        read -ra allowed <<< "$ALLOW"
        for each in "${allowed[@]}"; do options+=("--allow=$each"); done
        status=0
        "$RUNNER_TEMP/evalrepro/bin/evalrepro" audit "${options[@]}" || status=$?
        if [ -f "$reports/audit.markdown" ]; then cat "$reports/audit.markdown" >> "$GITHUB_STEP_SUMMARY"; fi
        exit "$status"
