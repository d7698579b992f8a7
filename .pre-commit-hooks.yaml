- id: evalrepro-audit
  name: evalrepro audit
  description: Re-score the registry, and refuse a changed contract whose version was not raised.
  entry: evalrepro audit
  args: [--base, HEAD]
  language: python
  pass_filenames: false
  always_run: true
- id: evalrepro-verify
  name: evalrepro verify
  description: Re-score the registry and check its tables, with no comparison.
  entry: evalrepro verify
  language: python
  pass_filenames: false
  always_run: true
