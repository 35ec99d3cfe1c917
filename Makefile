# `make` regenerates Table S1. Every target first installs what it needs into .venv.
#   CORES=4                       how many cores to use (default: all)
#   ARGS="--configfile my.yaml"   more arguments for Snakemake, such as another study's name
#   PYTHON=python3.12             the Python that creates .venv (3.11 to 3.14)
#   BAGWISE_PROGRESS=0            Snakemake's own output, in place of the progress bar
CORES ?= all
PYTHON ?= python3
BAGWISE_PROGRESS ?= 1
LOGGER := $(if $(filter 1,$(BAGWISE_PROGRESS)),--logger bagwise)
BIN := .venv/bin
HAS := .venv/.has-
CONDA_FORGE := micromamba create --yes --quiet --override-channels --channel conda-forge
LIBRARY_TESTS := $(filter-out tests/studies/% tests/deployment/% tests/torch/% tests/test_docs.py tests/test_figures.py, \
	$(wildcard tests/*/test_*.py tests/test_*.py))
# A process a core, each with one thread. The tests of a file share their workflow runs.
PYTEST = OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(<D)/bin/pytest \
	-n auto --maxprocesses 6 --dist loadfile --no-loadscope-reorder
# Tests start hundreds of processes, and each would compile the Python code that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: all test test-slurm test-conda test-install test-oldest test-newest test-torch
.PHONY: lint report benchmark api docs figures reference constraints

all: $(HAS)$(if $(ARGS),workflow,table)
	@$(BIN)/snakemake $(LOGGER) --cores $(CORES) $(ARGS)

test: $(HAS)dev
	$(PYTEST)

test-slurm test-conda test-install: test-%: $(HAS)dev
	$(BIN)/pytest -m $*

test-torch: $(HAS)torch
	$(PYTEST) tests/torch

$(HAS)torch: $(HAS)dev
	$(BIN)/pip install --quiet --constraint envs/constraints.txt torch==2.13.0
	@touch $@

# The library's tests again, in environments that micromamba makes: with each dependency at its
# lower bound, and on the newest Python, where the workflow runs once too.
test-oldest: .venv/oldest/.ready
	$(PYTEST) $(LIBRARY_TESTS)

test-newest: .venv/newest/.ready
	$(PYTEST) $(LIBRARY_TESTS) tests/studies/test_workflow.py::test_a_run_writes_every_output

.venv/oldest/.ready: pyproject.toml
	$(CONDA_FORGE) --prefix ./$(@D) python=3.11 pip
	sed -n 's/^ *"\([a-z0-9-]*\)>=\([0-9.]*\)".*/\1==\2/p' pyproject.toml > $(@D)/bounds.txt
	$(@D)/bin/pip install --quiet --no-compile --constraint $(@D)/bounds.txt --editable '.[test]'
	@touch $@

.venv/newest/.ready: pyproject.toml envs/constraints.txt
	$(CONDA_FORGE) --prefix ./$(@D) python=3.14 pip
	$(@D)/bin/pip install --quiet --no-compile --constraint envs/constraints.txt --editable '.[workflow,test]'
	@touch $@

report: $(HAS)table
	$(BIN)/snakemake finished --report results/report.html $(ARGS)

lint: $(HAS)dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=workflow $(BIN)/lint-imports --no-cache
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/snakemake --lint

benchmark: $(HAS)dev
	PYTHONPATH=workflow $(BIN)/python -m benchmarks $(ONLY)

api: $(HAS)table
	$(BIN)/python docs/api.py > docs/reference/api.md

docs: $(HAS)docs
	$(BIN)/mkdocs build
	@echo "Open site/index.html. For search, serve it: $(BIN)/python -m http.server --directory site"

$(HAS)docs: pyproject.toml envs/constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint envs/constraints.txt --editable '.[docs]'
	@touch $@

figures: $(HAS)table
	$(BIN)/python -m docs.figures

# The pages are renewed even if some studies were refused, since the others have been copied.
reference: $(HAS)table
	PYTHONPATH=workflow $(BIN)/python -m studies.reference $(ARGS); status=$$?; \
		$(BIN)/python -m docs.figures && exit $$status

$(BIN)/pip:
	@$(PYTHON) -I workflow/studies/jobs/platforms.py
	$(PYTHON) -m venv .venv

# Each extra of pyproject.toml holds the one before it.
$(HAS)table $(HAS)workflow $(HAS)dev: $(HAS)%: pyproject.toml envs/constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint envs/constraints.txt --editable '.[$*]'
	@touch $@ $(HAS)table $(if $(filter dev,$*),$(HAS)workflow)

# Pin the newest versions that pyproject.toml allows. Run it with the oldest supported Python.
constraints:
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --editable '.[dev,docs]'
	$(BIN)/pip freeze --exclude-editable > envs/constraints.txt
