PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: browser demo test test-agents test-frameworks test-platforms test-slow test-ui lint

demo: $(VENV)/.core
	$(BIN)/flyto-memory --dir examples/memory recall "why did the refund job run before the invoices?"

test: $(VENV)/.dev
	$(BIN)/pytest -q -n auto -m "not slow" $(ARGS)

test-slow: $(VENV)/.dev
	$(BIN)/pytest -q -n auto -m slow $(ARGS)

test-agents: $(VENV)/.dev build/agents/.installed
	tests/agents/run $(BIN)/python -n 2 -rfEP $(ARGS)

test-frameworks: $(foreach name,current lowest hermes,build/frameworks/$(name)/.installed)
	build/frameworks/current/bin/pytest -q tests/frameworks/check_langgraph.py tests/frameworks/check_examples.py
	build/frameworks/lowest/bin/pytest -q tests/frameworks/check_langgraph.py
	build/frameworks/hermes/bin/pytest -q tests/frameworks/check_hermes.py

test-platforms:
	$(PYTHON) -m tests.platforms.run $(ARGS)

test-ui: $(VENV)/.playwright build/ui/.installed
	$(BIN)/pytest -q tests/web/browser/check_*.py $(ARGS)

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

build/frameworks/%/.installed: tests/frameworks/%.txt pyproject.toml
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install -q --no-compile -r $< hypothesis pytest
	touch $@

build/ui/.installed: tests/web/browser/package.json | browser
	mkdir -p build/ui
	cp $< build/ui/
	cd build/ui && npm install --no-package-lock --no-audit --no-fund
	touch $@

browser:
	.ci/install-browser

$(VENV)/.playwright: $(VENV)/.dev
	$(BIN)/pip install -q playwright
	touch $@

$(VENV)/.core: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.dev: $(VENV)/.core
	$(BIN)/pip install -q -e ".[dev]"
	touch $@
