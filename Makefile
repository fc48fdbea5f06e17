PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-agents test-platforms lint

demo: $(VENV)/.core
	$(BIN)/flyto-memory --dir examples/memory recall "why did the refund job run before the invoices?"

test: $(VENV)/.dev
	$(BIN)/pytest -q -n auto $(ARGS)

test-agents: $(VENV)/.dev build/agents/.installed
	tests/agents/run $(BIN)/python -n 2 -rfEP $(ARGS)

test-platforms:
	$(PYTHON) -m tests.platforms.run $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

build/agents/.installed: tests/agents/package.json
	mkdir -p build/agents
	cp $< build/agents/
	cd build/agents && npm install --no-package-lock --no-audit --no-fund
	touch $@

$(VENV)/.core: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.dev: $(VENV)/.core
	$(BIN)/pip install -q -e ".[dev]"
	touch $@
