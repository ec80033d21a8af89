# Every target does its own set-up: a virtual environment, pinned dependencies and a sandbox.
PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
# Python images often set it, and then every command and sandbox compiles the sources anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo test acceptance lint reference benchmark lock

setup: $(INSTALLED)
	@$(BIN)/python -m compileall -q assets pipelines sandbox scoring sigmabench
	@.ci/ensure-sandbox $(BIN)/sigmabench

# Bytecode is compiled now because the sandbox cannot write it later.
$(INSTALLED): requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed; set PYTHON")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check $$(grep '^uv==' requirements.lock)
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.lock -e .
	@touch $@

demo: setup
	$(BIN)/sigmabench demo

test: setup
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

acceptance: setup
	$(BIN)/pytest -m acceptance

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: $(INSTALLED)
	$(BIN)/python docs/reference/generate.py

benchmark: setup
	$(BIN)/python -m benchmarks $(ARGS)

lock: $(INSTALLED)
	$(BIN)/uv pip compile --quiet pyproject.toml --extra cluster --group dev --no-header --no-annotate -o requirements.lock
