PYTHON ?= python3
BIN := .venv/bin
# An older wheel is better than a newer release that would have to be compiled.
INSTALL ?= $(BIN)/python -m pip install --quiet --prefer-binary

.PHONY: book lab test lint benchmarks verdicts

# Options go in ARGS, as in: make book ARGS="--data published"
book: .venv/.book
	@$(BIN)/emlib book $(ARGS)

lab: .venv/.lab
	$(BIN)/jupyter lab notebooks/primer.ipynb --ServerApp.root_dir=. $(ARGS)

# Two workers fill two cores, and further threads of BLAS would only spin.
test: .venv/.test
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/.benchmark
	$(BIN)/python -m benchmarks $(ARGS)

# Test the claims on the published data, and record the outcome for the book and the README.
verdicts: .venv/.book
	$(BIN)/python -m emlib.report.verdicts

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.book: pyproject.toml | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

.venv/.%: pyproject.toml | $(BIN)/python
	$(INSTALL) --editable ".[$*]"
	@touch $@
