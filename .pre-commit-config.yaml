# The hooks use the tools that `make install` puts in .venv, so they match CI.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix
        language: system
        types_or: [python, pyi]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format
        language: system
        types_or: [python, pyi]
      - id: layers
        name: import contract
        entry: .venv/bin/lint-imports
        language: system
        types: [python]
        pass_filenames: false
