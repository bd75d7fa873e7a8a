"""Rice decoding of FITS tiles.

astropy decodes a frame tile by tile from Python, which is slower and keeps other threads waiting.
"""

import numpy as np
from numba import njit

PADDING = 512


@njit(cache=True, nogil=True)
def decode_rows(
    heap: np.ndarray, tiles: np.ndarray, bytepix: int, block: int, out: np.ndarray
) -> bool:
    """Decode one tile into each row of `out`, and tell whether all were whole.

    Parameters
    ----------
    heap : numpy.ndarray of uint8
        The coded bytes, followed by `PADDING` bytes of 255, which stop a damaged last tile.
    tiles : numpy.ndarray of int64
        The length and offset of each tile, all within the heap.
    bytepix : {2, 4}
        The width of the coded integers.
    block : int
        The pixels that share a split, at most 32.
    out : numpy.ndarray of int32
    """
    width = 8 * bytepix
    split_bits, raw_split = (5, 25) if bytepix == 4 else (4, 14)
    for row in range(out.shape[0]):
        at = tiles[row, 1]
        end = at + tiles[row, 0]
        value = 0
        for _ in range(bytepix):
            value = (value << 8) | np.int64(heap[at])
            at += 1
        bits, held = 0, 0  # The last `held` bits of `bits` are still to be used.
        for start in range(0, out.shape[1], block):
            if held < split_bits:
                bits, held, at = (bits << 8) | np.int64(heap[at]), held + 8, at + 1
            held -= split_bits
            split = ((bits >> held) & ((1 << split_bits) - 1)) - 1
            if split > raw_split:
                return False
            low = width if split == raw_split else split
            for column in range(start, min(start + block, out.shape[1])):
                if split >= 0:
                    high = 0
                    while split < raw_split:
                        if held == 0:
                            bits, held, at = np.int64(heap[at]), 8, at + 1
                        held -= 1
                        if (bits >> held) & 1:
                            break
                        high += 1
                    while held < low:
                        bits, held, at = (bits << 8) | np.int64(heap[at]), held + 8, at + 1
                    held -= low
                    step = (high << low) | ((bits >> held) & ((1 << low) - 1))
                    value += (step >> 1) ^ -(step & 1)
                out[row, column] = (value << (64 - width)) >> (64 - width)
            if at > end:
                return False
        if at != end:
            return False
    return True
