PYTHON ?= python3
BIN := .venv/bin
PACKAGES := kernel machines maps sim protocol replay server client game lab viewer node testing cli
GDSCRIPT := sdk/godot cli/templates tests

# A strict editable install links files one by one, so it is redone when the list changes.
FILES := $(shell find *.py $(PACKAGES) -type f -not -name '*.pyc' | sort | cksum | cut -d' ' -f1)
INSTALLED := .venv/installed-$(FILES)

.PHONY: demo test lint lint-clients reach install clean

demo: install
	$(BIN)/truestep demo --config examples/wolfwood/server.toml --script examples/wolfwood/bots.py

test: install
	$(BIN)/pytest -q -n 2 --dist loadfile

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
	$(BIN)/pip install -q --disable-pip-version-check -e '.[dev]' --config-settings editable_mode=strict
	rm -f .venv/installed-*
	touch $@

clean:
	rm -rf .venv build dist *.egg-info
