"""Exact k-nearest-neighbour search for packets of nearby queries.

The queries of a packet walk the tree together, one in each lane of a vector. Numba's own
vectoriser keeps such loops in memory, not in registers, so the few vector operations are spelt
out. LLVM lowers them for any processor.
"""

from collections.abc import Callable

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import models, register_model
from numpy.typing import NDArray

from heliocube.compiled import kernel

PACKET = 16  # queries searched together
LEAF = 16  # reference points in a leaf; a multiple of 4
FAR = 1e15  # the coordinate of padding; its square still fits in float32

_VECTOR = ir.VectorType(ir.FloatType(), PACKET)
_FAST = ("fast",)
type Values = tuple[ir.Value, ...]
# An operation's signature, and the function that emits its instructions.
type Operation = tuple[
    Signature, Callable[[BaseContext, ir.IRBuilder, Signature, Values], ir.Value | None]
]
# Callers leave out an intrinsic's first argument, which numba's own annotation does not allow.
intrinsic: Callable[[Callable[..., Operation]], Callable[..., ir.Value]] = extending.intrinsic


class _Lanes(types.Type):
    """The numba type of PACKET float32 values."""


_LANES = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values
) -> ir.Value:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [args[1]])


@intrinsic
def _load(typing: Context, array: types.Type, row: types.Type) -> Operation:
    """Read a row of a contiguous (row, PACKET) array."""
    return _LANES(array, types.intp), lambda c, b, s, a: b.load(_address(c, b, s, a), align=4)


@intrinsic
def _store(typing: Context, array: types.Type, row: types.Type, lanes: types.Type) -> Operation:
    def emit(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return types.void(array, types.intp, lanes), emit


@intrinsic
def _fill(typing: Context, value: types.Type) -> Operation:
    def emit(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        first = builder.insert_element(_VECTOR(None), args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), PACKET)(None))

    return _LANES(types.float32), emit


@intrinsic
def _add_square(typing: Context, total: types.Type, x: types.Type, y: types.Type) -> Operation:
    """Return total + (x - y) ** 2."""

    def emit(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        gap = builder.fsub(args[1], args[2])
        return builder.fadd(args[0], builder.fmul(gap, gap, flags=_FAST), flags=_FAST)

    return _LANES(total, x, y), emit


@intrinsic
def _least(typing: Context, x: types.Type, y: types.Type) -> Operation:
    return _LANES(x, y), lambda c, b, s, a: b.select(b.fcmp_ordered("<", *a), *a)


@intrinsic
def _most(typing: Context, x: types.Type, y: types.Type) -> Operation:
    return _LANES(x, y), lambda c, b, s, a: b.select(b.fcmp_ordered(">", *a), *a)


@intrinsic
def _any_less(typing: Context, x: types.Type, y: types.Type) -> Operation:
    def emit(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        bits = builder.bitcast(builder.fcmp_ordered("<", *args), ir.IntType(PACKET))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(x, y), emit


@kernel()
def squared_distances(  # noqa: C901 (one tree walk, whose vectors must stay in registers)
    packets: NDArray[np.float32],
    leaves: NDArray[np.float32],
    low: NDArray[np.float32],
    high: NDArray[np.float32],
    ranks: NDArray[np.int64],
) -> NDArray[np.float32]:
    """Return each query's squared distance to its neighbours of the given ranks (1 is nearest).

    `packets` is (packet, feature, PACKET) and `leaves` is (leaf, feature, LEAF). `low` and `high`
    bound the nodes of a complete binary tree, in which node i has children 2i and 2i + 1.
    """
    n_packets, n_features, _ = packets.shape
    n_leaves, k = len(leaves), ranks.max()
    out = np.empty((len(ranks), n_packets * PACKET), np.float32)
    best = np.empty((k, PACKET), np.float32)
    stack = np.empty(64, np.uint64)
    for p in range(n_packets):
        for i in range(k):
            _store(best, i, _fill(FAR * FAR))
        stack[0], depth = 1, 1
        while depth:
            depth -= 1
            node = stack[depth]
            to_box = _fill(0)
            for f in range(n_features):
                x = _load(packets, p * n_features + f)
                inside = _least(_most(x, _fill(low[node, f])), _fill(high[node, f]))
                to_box = _add_square(to_box, x, inside)
            if not _any_less(to_box, _load(best, k - 1)):
                continue

            if node < n_leaves:
                left, right, lean = np.uint64(2 * node), np.uint64(2 * node + 1), np.float32(0)
                for f in range(n_features):
                    y = packets[p, f, PACKET // 2]
                    to_left = y - min(max(y, low[left, f]), high[left, f])
                    to_right = y - min(max(y, low[right, f]), high[right, f])
                    lean += to_left * to_left - to_right * to_right
                stack[depth], stack[depth + 1] = (left, right) if lean > 0 else (right, left)
                depth += 2
                continue

            leaf = np.uint64(node - n_leaves)
            for j in range(0, LEAF, 4):
                a = b = c = d = _fill(0)
                for f in range(n_features):
                    x = _load(packets, p * n_features + f)
                    a = _add_square(a, x, _fill(leaves[leaf, f, j]))
                    b = _add_square(b, x, _fill(leaves[leaf, f, j + 1]))
                    c = _add_square(c, x, _fill(leaves[leaf, f, j + 2]))
                    d = _add_square(d, x, _fill(leaves[leaf, f, j + 3]))
                # Insertion sort without branches: each rank keeps the least, and passes the rest.
                for i in range(k):
                    kept = _load(best, i)
                    kept, a = _least(kept, a), _most(kept, a)
                    kept, b = _least(kept, b), _most(kept, b)
                    kept, c = _least(kept, c), _most(kept, c)
                    kept, d = _least(kept, d), _most(kept, d)
                    _store(best, i, kept)
        for i in range(len(ranks)):
            _store(out, i * n_packets + p, _load(best, ranks[i] - 1))
    return out
