PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: setup demo test lint released suite bench

setup: .venv/dev

demo: .venv/grading
	$(BIN)/autograder samples build/demo/class
	$(BIN)/autograder grade build/demo/class --out build/demo/results \
		$(if $(filter Linux,$(shell uname -s)),,--no-sandbox)

# Without cached bytecode, every command that a test starts would compile its imports again.
unexport PYTHONDONTWRITEBYTECODE

test: .venv/dev
	$(BIN)/python -m compileall -q autograder
	$(MAKE) --no-print-directory --jobs 3 lint released suite

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

released: .venv/dev
	$(BIN)/autograder release --check

suite: .venv/dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist loadfile --no-loadscope-reorder

bench: .venv/bench
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.commands

.venv/grading: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/dev: .venv/grading
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

.venv/bench: .venv/dev
	$(BIN)/python -m pip install --quiet --editable ".[bench]"
	touch $@
