# Each target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
EXTRAS := train,text,dask,sql,dev
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt
PYTEST := pytest --numprocesses auto --dist worksteal
# Compiling all of torch takes minutes, so modules are compiled when first used, and kept.
unexport PYTHONDONTWRITEBYTECODE
export PATH := $(CURDIR)/.tools/swipl/bin:$(PATH)

.PHONY: demo setup test test-all lint lowest benchmark

# One thread each, as the tests already fill the cores.
test test-all lowest: export OMP_NUM_THREADS := 1
test test-all lowest: export OPENBLAS_NUM_THREADS := 1

demo: .venv/core.done
	@mkdir -p out
	$(BIN)/auditor audit datasets/adult.csv.gz --protected sex --protected race --ignore fnlwgt \
		--label income --positive '>50K' --engine complete --engine clingo --json out/adult.json --html out/adult.html
	$(BIN)/auditor audit datasets/students.csv.gz --protected gender --related registrations=datasets/registrations.csv.gz \
		--link id_student=registrations.id_student --json out/oulad.json --html out/oulad.html

setup: .venv/all.done

test: lint
	$(BIN)/$(PYTEST) -m 'not slow'

test-all: lint
	$(BIN)/$(PYTEST)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The tests on the lowest versions that pyproject.toml allows. That torch is a download of several GB.
# The schema's text and the manual's figures are those of the pinned versions, and that safetensors has no float8.
lowest: setup
	$(PYTHON) -m venv --clear .tools/lowest
	$(PYTHON) tools/lowest_versions.py > .tools/lowest/constraints.txt
	.tools/lowest/bin/python -m pip install --quiet --no-compile --constraint .tools/lowest/constraints.txt \
		--editable '.[$(EXTRAS),prolog]'
	.tools/lowest/bin/$(PYTEST) -m 'not slow' -k 'not published_schema and not float8 and not test_examples'

benchmark: setup .tools/pysubgroup.done
	$(BIN)/python benchmarks/run.py --pysubgroup-python .tools/pysubgroup/bin/python $(ARGS)

# pysubgroup needs NumPy 1, so it gets an environment of its own.
.tools/pysubgroup.done:
	$(PYTHON) -m venv .tools/pysubgroup
	.tools/pysubgroup/bin/python -m pip install --quiet pysubgroup==0.9.0
	@touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core.done: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

.venv/all.done: pyproject.toml constraints.txt tools/install_prolog.py | $(BIN)/python
	$(INSTALL) --editable '.[$(EXTRAS)]'
	$(BIN)/python tools/install_prolog.py
	@touch $@ .venv/core.done
