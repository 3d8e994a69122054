BIN := .venv/bin
ENV := .venv/ready

.PHONY: demo test lint env qgis desktop bench bench-network

demo: $(ENV) qgis
	$(BIN)/python -m terradelta.engine.demo demo
	@if [ -n "$$DISPLAY$$WAYLAND_DISPLAY" ]; then scripts/qgis "$(CURDIR)/.venv/demo" --code scripts/open-demo.py; fi

test: lint desktop
	$(BIN)/pytest tests

lint: $(ENV)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	cd .venv/source && ../bin/mypy --config-file ../../pyproject.toml --package terradelta
	PYTHONPATH=.venv/source $(BIN)/lint-imports --no-cache

bench: $(ENV) desktop
	$(BIN)/python -m terradelta.benchmarks.compare $(ARGS)
	$(BIN)/python -m terradelta.benchmarks.interfaces

# Needs no set-up: PYTHON is any interpreter that has torch and timm.
PYTHON ?= $(BIN)/python
bench-network:
	@source=$$(mktemp -d) && ln -s "$(CURDIR)" "$$source/terradelta" && \
	PYTHONPATH="$$source" $(PYTHON) -m terradelta.benchmarks.network; status=$$?; rm -r "$$source"; exit $$status

env: $(ENV)

qgis:
	@scripts/make-qgis

desktop: qgis
	@command -v xvfb-run >/dev/null || scripts/system-install xvfb xauth fonts-dejavu-core

$(ENV): pyproject.toml scripts/make-env
	scripts/make-env
	touch $@
