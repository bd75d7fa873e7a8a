"""Choosing features by how many rows they cost."""

from collections import Counter

import numpy as np

from heliocube.learn.rows import Rows


def _patterns(block: np.ndarray) -> Counter[bytes]:
    finite = np.isfinite(block)
    whole = finite.all(axis=1)
    packed = np.ascontiguousarray(np.packbits(np.vstack([finite[~whole], finite[whole][:1]]), 1))
    patterns, counts = np.unique(packed.view(f"V{packed.shape[1]}"), return_counts=True)
    found = Counter(dict(zip(patterns.tolist(), counts.tolist(), strict=True)))
    if whole.any():
        found[packed[-1].tobytes()] = int(whole.sum())
    return found


class Coverage:
    """How many rows have any given set of columns, from one pass over them."""

    def __init__(self, rows: Rows) -> None:
        found: Counter[bytes] = Counter()
        for part in rows.map(_patterns):
            found.update(part)
        width = len(rows.columns)
        packed = np.frombuffer(b"".join(found), np.uint8).reshape(-1, -(-width // 8))
        self._present = np.unpackbits(packed, axis=1, count=width).astype(bool)
        self._counts = np.array(list(found.values()), dtype=int)

    def count(self, columns: list[int]) -> int:
        """Return the number of rows that have all of `columns`."""
        return int(self._counts[self._present[:, columns].all(axis=1)].sum())

    def affordable(self, share: float) -> list[int]:
        """Take columns, fullest first, while `share` of the fullest one's rows stay complete."""
        alone = self._counts @ self._present
        kept, whole = [], np.ones(len(self._counts), bool)
        for column in np.argsort(-alone, kind="stable"):
            if self._counts[whole & self._present[:, column]].sum() >= max(share * alone.max(), 1):
                kept.append(int(column))
                whole &= self._present[:, column]
        return sorted(kept)
