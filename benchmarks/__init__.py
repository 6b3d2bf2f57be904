"""Error and time of skhouse beside its peers. Run the modules with ``python -m``."""
