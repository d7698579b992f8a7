PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
export DVC_NO_ANALYTICS := 1
export HF_HUB_DISABLE_TELEMETRY := 1

# One thread for each of two test processes is quicker than two processes fighting over the cores.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -q -rs -n 2 --dist loadfile

.PHONY: demo test test-full lint bench generated
.PRECIOUS: .venv/%.ok

demo: .venv/dvc.ok
	bash scripts/demo.sh

test: .venv/test.ok
	$(PYTEST) -m 'not full'

test-full: .venv/test.ok
	$(PYTEST)

lint: .venv/lint.ok
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/test.ok
	$(BIN)/python -m benchmarks $(ROWS)

# The files that are made from the source. Tests hold them in step.
generated: .venv/dvc.ok
	$(BIN)/python -m evalrepro.cli.schemas
	$(BIN)/evalrepro rules --format markdown > docs/rules.md

.venv/%.ok: pyproject.toml constraints.txt
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[$*]'
	$(BIN)/python -m compileall -q evalrepro
	touch $@
