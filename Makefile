PYTHON ?= python3
BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest
INSTALL := $(BIN)/python -m pip install --quiet --no-compile -c constraints.txt -e
# pip would compile on one core, and the libraries' own tests too, which are half of their code.
COMPILE := $(BIN)/python -m compileall -qq -j0 -x '/tests/' .venv/lib src

# imbalanced-learn requires an older scikit-learn than constraints.txt pins. Both are installed in
# a separate directory, which PYTHONPATH puts first for the commands that need them.
IMBLEARN_PINS := imbalanced-learn==0.14.2 sklearn-compat==0.1.6 scikit-learn==1.9.1
PYTHON_VERSION := $(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_python_version())')
IMBLEARN_DIRECTORY := .venv/lib/python$(PYTHON_VERSION)/site-packages/imblearn-overlay
WITH_IMBLEARN := PYTHONPATH="$(CURDIR)/$(IMBLEARN_DIRECTORY)"

.PHONY: report test test-main test-imblearn test-slow lint schemas bench imblearn

report: .venv/installed
	$(BIN)/snakemake --cores 4 results/grouped/report.md

test: test-main test-imblearn

test-main: .venv/installed-dev
	$(BIN)/python -m compileall -q src
	$(PYTEST) -n auto --dist worksteal -m "not imblearn and not slow"

test-imblearn: .venv/installed-dev $(IMBLEARN_DIRECTORY)/installed
	$(WITH_IMBLEARN) $(PYTEST) -m imblearn

test-slow: .venv/installed-dev
	$(PYTEST) -n auto --dist worksteal -m slow

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint
	$(BIN)/lint-imports

schemas: .venv/installed
	$(BIN)/python schemas/make.py

bench: .venv/installed-bench $(IMBLEARN_DIRECTORY)/installed
	$(WITH_IMBLEARN) $(BIN)/python -m benchmarks $(ONLY)

$(BIN)/python:
	$(PYTHON) -m venv .venv

imblearn: $(IMBLEARN_DIRECTORY)/installed

$(IMBLEARN_DIRECTORY)/installed: Makefile | $(BIN)/python
	rm -rf $(IMBLEARN_DIRECTORY)
	$(BIN)/python -m pip install --quiet --no-deps --target $(IMBLEARN_DIRECTORY) $(IMBLEARN_PINS)
	touch $@

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	-$(COMPILE)
	touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[$*]"
	-$(COMPILE)
	touch $@ .venv/installed
