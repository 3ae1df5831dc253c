PYTHON ?= python3
BIN := .venv/bin
PACKAGES := kernel machines maps sim protocol replay server client game lab viewer node testing cli
GDSCRIPT := sdk/godot cli/templates tests
PIP_INSTALL := $(BIN)/pip install -q --disable-pip-version-check --config-settings editable_mode=strict -e

# A strict editable install links files one by one, so it is redone when the list changes.
FILES := $(shell find *.py $(PACKAGES) -type f -not -name '*.pyc' | sort | cksum | cut -d' ' -f1)
INSTALLED := .venv/installed-$(FILES)

.PHONY: demo test docs lint lint-clients reach install clean

demo: install
	$(BIN)/truestep demo --config examples/wolfwood/server.toml --script examples/wolfwood/bots.py

test: install
	$(BIN)/pytest -q -n 3 --dist loadfile

docs: $(INSTALLED)-docs
	$(BIN)/sphinx-build -q -E --fail-on-warning -d build/doctrees docs build/docs
	@echo "Open build/docs/index.html"

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-clients: install sdk/web/node_modules
	$(BIN)/gdlint $(GDSCRIPT)
	$(BIN)/gdformat --check $(GDSCRIPT)
	npm --prefix sdk/web run check

sdk/web/node_modules: sdk/web/package.json
	cd sdk/web && npm install --no-audit --no-fund
	touch $@

reach: install
	$(BIN)/python tests/golden/reach.py

install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(PIP_INSTALL) '.[dev]'
	rm -f .venv/installed-*
	touch $@

$(INSTALLED)-docs: $(INSTALLED)
	$(PIP_INSTALL) '.[docs]'
	touch $@

clean:
	rm -rf .venv build dist *.egg-info
