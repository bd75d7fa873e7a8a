PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: install demo test test-oldest lint docs wheel bench scale validate

# One stamp for each set of extras, so that a target installs only what it needs, and only once.
# uv unpacks PyTorch's several GB in a fraction of pip's time, and shares them between environments.
.venv/.with-%: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -e ".[$*]"
	touch $@

install: .venv/.with-dev
	touch .venv/.with-test .venv/.with-search

demo: .venv/.with-search
	$(BIN)/heliocube demo --out demo

test: .venv/.with-test
	$(BIN)/pytest -n auto --dist loadfile -q

# Each dependency at its lower bound, in an environment of its own. Their own dependencies are the
# newest, which deprecate what these versions call.
test-oldest: .venv/.with-dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-oldest
	$(BIN)/uv pip install --quiet --python .venv-oldest --resolution lowest-direct -e ".[test]"
	.venv-oldest/bin/pytest -W ignore::DeprecationWarning -n auto --dist loadfile -q

lint: .venv/.with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.with-dev
	$(BIN)/python docs/reference.py
	$(BIN)/zensical build --strict

wheel: .venv/.with-dev
	$(BIN)/python -m build --wheel

bench: .venv/.with-dev
	$(BIN)/python benchmarks/run.py $(AREAS)

scale: .venv/.with-dev
	$(BIN)/python benchmarks/scale.py $(JOBS)

validate: .venv/.with-dev
	$(BIN)/python benchmarks/validate_wind.py
	$(BIN)/python benchmarks/validate_sun.py
