BIN := .venv/bin
ENV := .venv/ready

.PHONY: demo test test-desktop test-rest lint env qgis desktop zip translations bench bench-waits bench-network

demo: $(ENV) qgis
	$(BIN)/python -m terradelta.engine.demo demo
	@if [ -n "$$DISPLAY$$WAYLAND_DISPLAY" ]; then scripts/qgis "$(CURDIR)/.venv/demo" --code scripts/open-demo.py; fi

# Two parts at a time, the longest first. Each mostly uses one core.
test: $(ENV) desktop
	OMP_NUM_THREADS=1 $(MAKE) -j2 test-desktop test-engine-a-l test-engine-m-q test-engine-r-z test-rest lint

# The files whose names start with these letters.
test-engine-%: $(ENV) qgis
	$(BIN)/pytest tests/engine/test_[$*]*.py

test-rest: $(ENV)
	$(BIN)/pytest tests --ignore=tests/engine --ignore=tests/test_desktop.py

test-desktop: $(ENV) desktop
	$(BIN)/pytest tests/test_desktop.py

lint: $(ENV)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	cd .venv/source && ../bin/mypy --config-file ../../pyproject.toml --package terradelta
	PYTHONPATH=.venv/source $(BIN)/lint-imports --no-cache
	$(BIN)/flake8 --select=QGS4 plugin ui

zip: $(ENV)
	@scripts/make-zip dist

# make translations TO=de
translations: $(ENV)
	scripts/make-translations $(TO)

bench: $(ENV)
	$(BIN)/python -m terradelta.benchmarks.compare $(ARGS)

bench-waits: $(ENV) desktop
	$(BIN)/python -m terradelta.benchmarks.interfaces $(ARGS)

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

$(ENV): pyproject.toml resources/tested-versions.txt scripts/make-env
	scripts/make-env
	touch $@
