PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test bounds bench quality reproduce

# Each stamp installs one set of dependencies into .venv, and again when they change.
.venv/.%: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".$(if $(filter-out base,$*),[$*])"
	touch $@

demo: .venv/.base
	$(BIN)/skewtree fit examples/german_credit.csv --target class --cost bad good 5 --out model.json
	$(BIN)/skewtree predict model.json examples/german_credit.csv --out predictions.csv
	head -n 6 predictions.csv

test: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/pytest -q

# The kernels with numba's bounds checks on. They are compiled and cached apart from the usual ones.
bounds: .venv/.test
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q tests/test_bounds.py tests/search/test_kernels.py

bench: .venv/.bench
	$(BIN)/python -m benchmarks.defaults
	$(BIN)/python -m benchmarks.features
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.matrix
	$(BIN)/python -m benchmarks.auc_and_tuning
	$(BIN)/python -m benchmarks.views
	$(BIN)/python -m benchmarks.monitoring
	$(BIN)/python -m benchmarks.workbench

reproduce: .venv/.base
	$(BIN)/python -m benchmarks.reproduce

quality: .venv/.bench
	$(BIN)/python -m benchmarks.quality
	$(BIN)/python -m benchmarks.rules simplification fidelity ranking
