PYTHON ?= python3
DEMO := .venv-demo
DEV := .venv

.PHONY: demo test lint

demo: $(DEMO)/installed
	$(DEMO)/bin/kvision demo

test: $(DEV)/installed
	$(DEV)/bin/pytest $(PYTEST_ARGS)

lint: $(DEV)/installed
	$(DEV)/bin/ruff check
	$(DEV)/bin/ruff format --check
	$(DEV)/bin/mypy
	$(DEV)/bin/lint-imports

$(DEMO)/installed: pyproject.toml
	$(PYTHON) -m venv $(DEMO)
	$(DEMO)/bin/pip install --quiet --editable .
	touch $@

# Dependency groups need pip 25.1.
$(DEV)/installed: pyproject.toml
	$(PYTHON) -m venv $(DEV)
	$(DEV)/bin/python -m pip install --quiet "pip>=25.1"
	$(DEV)/bin/pip install --quiet --editable . --group test --group lint
	touch $@
