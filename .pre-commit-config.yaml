# These use the ruff and mypy that `pip install -e ".[lint]"` put in the active environment.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ruff check --fix --force-exclude
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: ruff format --force-exclude
        language: system
        types: [python]
      - id: mypy
        name: mypy
        entry: mypy skhouse
        language: system
        files: ^skhouse/
        pass_filenames: false
