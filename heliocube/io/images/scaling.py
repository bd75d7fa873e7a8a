"""From recorded values to float32 in one pass. NumPy needs four, each slowed by memory."""

import numpy as np

from heliocube.compiled import kernel


@kernel()
def scaled(raw: np.ndarray, offset: float, scale: float, blanks: tuple[float, float]) -> np.ndarray:
    """Return ``(raw + offset) * scale`` of a flat array; NaN for `blanks` and infinities."""
    out = np.empty(raw.size, np.float32)
    for i in range(raw.size):
        # In float64, so that each value is the float32 nearest to the recorded one.
        value = np.float32((np.float64(raw[i]) + offset) * scale)
        is_missing = (raw[i] == blanks[0]) | (raw[i] == blanks[1]) | (abs(value) == np.inf)
        out[i] = np.float32(np.nan) if is_missing else value
    return out
