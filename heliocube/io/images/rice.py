"""Rice decoding of FITS tiles.

astropy decodes a frame tile by tile from Python, which is slower and keeps other threads waiting.
"""

import numpy as np

# Private to numba; the test against astropy's coder fails if it moves.
from numba.cpython.unsafe.numbers import leading_zeros

from heliocube.compiled import kernel

BLOCK = 32  # Pixels that share a split between high and low bits.
PADDING = 512
_RUN = 24  # With the low bits, a run this long still fits a window.


@kernel(inline="always")
def _window(heap: np.ndarray, at: int) -> np.uint64:
    """Return at least 57 bits from bit `at` on, at the top of a word."""
    first, word = np.uint64(at >> 3), np.uint64(0)
    for n in range(8):
        word = (word << np.uint64(8)) | np.uint64(heap[first + np.uint64(n)])
    return word << np.uint64(at & 7)


@kernel(inline="always")
def _top(word: np.uint64, count: int) -> int:
    return int(np.int64(word >> np.uint64(64 - count)))


@kernel(inline="always")
def _coded_step(heap: np.ndarray, at: int, split: int) -> tuple[int, int]:
    """Return the step that is coded at bit `at`, and the bit after it.

    A run of zeros counts its high part; a one ends the run, and `split` low bits follow.
    """
    high = 0
    bits = _window(heap, at)
    while _top(bits, _RUN) == 0:
        high, at = high + _RUN, at + _RUN
        bits = _window(heap, at)
    zeros = int(np.int64(leading_zeros(bits)))  # type: ignore[call-arg]
    low = _top(bits << np.uint64(zeros), split + 1) - (1 << split)
    return ((high + zeros) << split) | low, at + zeros + 1 + split


@kernel()
def decode_rows(heap: np.ndarray, tiles: np.ndarray, bytepix: int, out: np.ndarray) -> bool:
    """Decode one tile into each row of `out`, and tell whether all were whole.

    Parameters
    ----------
    heap : numpy.ndarray of uint8
        The coded bytes, followed by `PADDING` bytes of 255, which stop a damaged last tile.
    tiles : numpy.ndarray of int64
        The length and offset of each tile, all within the heap.
    bytepix : {2, 4}
        The width of the coded integers.
    out : numpy.ndarray of int32
    """
    width = 8 * bytepix
    split_bits, raw_split = (5, 25) if bytepix == 4 else (4, 14)
    for row in range(out.shape[0]):
        at = 8 * tiles[row, 1]
        end = at + 8 * tiles[row, 0]
        value = _top(_window(heap, at), width)
        at += width
        for start in range(0, out.shape[1], BLOCK):
            split = _top(_window(heap, at), split_bits) - 1
            at += split_bits
            if split > raw_split:
                return False
            for column in range(start, min(start + BLOCK, out.shape[1])):
                step = 0
                if split == raw_split:
                    step = _top(_window(heap, at), width)
                    at += width
                elif split >= 0:
                    step, at = _coded_step(heap, at, split)
                value += (step >> 1) ^ -(step & 1)
                out[row, column] = (value << (64 - width)) >> (64 - width)
            if at > end:
                return False
        if at <= end - 8:
            return False
    return True
