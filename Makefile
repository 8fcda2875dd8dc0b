PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test lint bench pins

demo: .venv/.product  ## Validate and simulate the example level, and draw it
	$(BIN)/rig validate examples/play-scene.json
	$(BIN)/rig simulate examples/play-scene.json --preview build/play-scene.png
	@echo "The picture is build/play-scene.png"

test: lint  ## Lint, type-check and test
	$(BIN)/pytest --numprocesses auto --dist loadfile

lint: .venv/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.benchmarks  ## Time whole processes beside their rivals
	$(BIN)/python -m compileall -q rig benchmarks tests/scenes.py
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.network

pins: .venv/.development  ## Move the pinned versions to the newest that pyproject.toml allows
	$(PIP) uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --group dev --group bench --universal --upgrade \
		--python-version 3.11 --no-header --no-annotate --quiet --output-file constraints.txt

.venv/.created:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "rig needs Python 3.11 or newer")'
	$(PYTHON) -m venv .venv
	$(PIP) 'pip>=25.1'
	@touch $@

.venv/.product: .venv/.created pyproject.toml constraints.txt
	$(PIP) --constraint constraints.txt --editable .
	@touch $@

.venv/.development: .venv/.product
	$(PIP) --constraint constraints.txt --editable '.[all]' --group dev
	@touch $@

.venv/.benchmarks: .venv/.product
	$(PIP) --constraint constraints.txt --group bench
	@touch $@
