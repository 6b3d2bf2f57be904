"""How much to believe a price that lies far from its home's value."""

import numpy as np


def is_sound(misses: np.ndarray, deviations: np.ndarray, in_logs: bool) -> np.ndarray:
    """Reject only a price that is both 8 deviations and fivefold from its value.

    Real sales do go for a third of their look-alikes' price, and teach which do.
    """
    return np.abs(misses) <= np.maximum(8 * deviations, in_logs * np.log(5))


def credit(misses: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """Return a sale's worth as a comparable: 1 up to 3 deviations, 1/16 at 6."""
    return np.maximum(np.abs(misses) / np.maximum(3 * deviations, 1e-12), 1) ** -4.0
