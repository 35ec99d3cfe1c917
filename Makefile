# `make` regenerates Table S1. Every target sets up .venv first if need be.
#   CORES=4                       how many cores to use (default: all)
#   ARGS="--configfile my.yaml"   more arguments for Snakemake
#   PYTHON=python3.12             the Python that creates .venv (3.11 or newer)
CORES ?= all
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: all test test-slurm test-conda test-install lint report benchmark api reference constraints

all: $(READY)
	$(BIN)/snakemake --cores $(CORES) $(ARGS)

# A process a core, each with one thread. The tests of a file share their workflow runs.
test: $(READY)
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 6 --dist loadfile --no-loadscope-reorder

test-slurm test-conda test-install: test-%: $(READY)
	$(BIN)/pytest -m $*

report: $(READY)
	$(BIN)/snakemake finished --report results/report.html $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=workflow $(BIN)/lint-imports --no-cache
	$(BIN)/snakemake --lint

benchmark: $(READY)
	PYTHONPATH=workflow $(BIN)/python -m benchmarks $(ONLY)

api: $(READY)
	$(BIN)/python docs/api.py > docs/api.md

reference: $(READY)
	PYTHONPATH=workflow $(BIN)/python -m studies.reference $(ARGS)

$(READY): pyproject.toml envs/constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "bagwise needs Python 3.11 or newer: try make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint envs/constraints.txt --editable '.[dev]'
	touch $@

# Pin the newest versions that pyproject.toml allows. Run it with the oldest supported Python.
constraints:
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/pip freeze --exclude-editable > envs/constraints.txt
