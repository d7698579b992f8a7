#!/usr/bin/env bash
# Shows three kinds of drift being caught on the committed outputs of real models. No model is loaded.
set -euo pipefail
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

step() { printf '\n== %s\n' "$1"; }
show() { printf '$ %s\n' "$*" && "$@"; }

# Runs a check that must fail with the named rule.
expect() {
  local rule=$1 status=0
  shift
  show "$@" | tee "$scratch/report" || status=$?
  if [ "$status" -ne 1 ] || ! grep -qF "error[$rule]" "$scratch/report"; then
    echo "The demo expected $rule and exit status 1, and got $status." >&2
    exit 1
  fi
}

step "The pipeline: nothing needs generating, and every stored score is recomputed from its raw outputs"
echo '$ dvc repro'
dvc repro >"$scratch/repro" 2>&1 || { cat "$scratch/repro" >&2; exit 1; }
show evalrepro verify

step "A sweep over parsers, on stored outputs"
show evalrepro run -m model=smollm2-chat task=sums shots=0 parser=strict,flexible,number \
  "hydra.sweep.dir='$scratch/sweep'"

step "Drift 1: 5 against 32 shots"
expect shot-count-drift evalrepro diff sums-5shot sums-32shot

step "Drift 2: the same outputs, parsed strictly and flexibly"
expect parser-drift evalrepro diff sums-chat-strict sums-chat-flexible

step "Drift 3: one mean of accuracy and ROUGE-L"
show evalrepro run model=smollm2 task=mixed shots=5 "hydra.run.dir='$scratch/mixed'"
expect mixed-metric-average evalrepro verify "$scratch/mixed"

step "All three were caught"
