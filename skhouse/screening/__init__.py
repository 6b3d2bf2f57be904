"""Find the sales that are not market sales."""

__all__: list[str] = []
