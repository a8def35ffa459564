"""Vector arithmetic for the tree, as generic LLVM vectors that fit any CPU.

A vector is BOXES float64 or ROWS float32 cells in a row. A set of lanes is an integer's bits.
"""

import sys
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

BOXES, ROWS = 16, 64

_INT = ir.IntType(64)
_FIRST = _INT(0)


class _Emitter:
    """Writes the instructions of one call, whose first argument sets the type of vector."""

    def __init__(self, context: Any, builder: Any, signature: Any, args: Any) -> None:
        self.builder = builder
        self.args = [
            context.make_array(kind)(context, builder, arg)
            if isinstance(kind, types.Array)
            else arg
            for kind, arg in zip(signature.args, args, strict=True)
        ]
        cell = signature.args[0].dtype
        self.width, self.lanes = cell.bitwidth, BOXES if cell == types.float64 else ROWS
        self.vector = ir.VectorType(context.get_value_type(cell), self.lanes)

    def get_pointer(self, array: Any, row: Any = _FIRST) -> Any:
        return self.builder.gep(self.builder.bitcast(array.data, self.vector.as_pointer()), [row])

    def load(self, array: Any, row: Any = _FIRST) -> Any:
        return self.builder.load(self.get_pointer(array, row), align=4)

    def broadcast(self, value: Any) -> Any:
        empty = ir.Constant(ir.VectorType(value.type, self.lanes), ir.Undefined)
        zeros = ir.Constant(ir.VectorType(ir.IntType(32), self.lanes), None)
        return self.builder.shuffle_vector(
            self.builder.insert_element(empty, value, _FIRST), empty, zeros
        )

    def broadcast_cell(self, array: Any, j: Any) -> Any:
        return self.broadcast(self.builder.load(self.builder.gep(array.data, [j])))

    def in_lane_order(self, bits: Any) -> Any:
        return bits if sys.byteorder == "little" else self.builder.bitreverse(bits)


def _compute_distances(
    typing: Any, lows: Any, highs: Any, query: Any, weights: Any, out: Any
) -> Any:
    """Set `out` to the squared distances to boxes, or without `highs` to points: columns by lanes.

    For a box, a lane repeats the operations of `rule.sum_squares`, unfused and in order, on the
    box's nearest point. Rounding is monotonic, so the result never exceeds that of any row in
    the box: these bounds need no margin.
    """
    boxes = highs != types.none
    flags = () if boxes else ("contract",)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        emitter = _Emitter(context, builder, signature, args)
        lows, highs, query, weights, out = emitter.args

        def get_closest_point(j: Any) -> tuple[Any, Any]:
            point, cell = emitter.load(lows, j), emitter.broadcast_cell(query, j)
            if boxes:
                high = emitter.load(highs, j)
                point = builder.select(builder.fcmp_ordered(">", point, cell), point, cell)
                point = builder.select(builder.fcmp_ordered("<", high, point), high, point)
            return point, cell

        def add_term(term: Any) -> None:
            builder.store(builder.fadd(builder.load(total), term, flags=flags), total)

        zero = ir.Constant(emitter.vector, None)
        total = cgutils.alloca_once_value(builder, zero)
        numeric = builder.sub(query.nitems, weights.nitems)
        with cgutils.for_range(builder, numeric) as loop:
            difference = builder.fsub(*reversed(get_closest_point(loop.index)))
            add_term(builder.fmul(difference, difference, flags=flags))
        with cgutils.for_range(builder, weights.nitems) as loop:
            unequal = builder.fcmp_ordered(
                "!=", *get_closest_point(builder.add(numeric, loop.index))
            )
            add_term(builder.select(unequal, emitter.broadcast_cell(weights, loop.index), zero))
        builder.store(builder.load(total), emitter.get_pointer(out), align=4)

    return types.none(lows, highs, query, weights, out), emit


def _make_comparison(operator: str) -> Any:
    def compare(typing: Any, values: Any, limit: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            emitter = _Emitter(context, builder, signature, args)
            values, limit = emitter.args
            mask = builder.fcmp_ordered(operator, emitter.load(values), emitter.broadcast(limit))
            bits = builder.bitcast(mask, ir.IntType(emitter.lanes))
            return builder.zext(emitter.in_lane_order(bits), _INT)

        return types.int64(values, values.dtype), emit

    return intrinsic(compare)


def _find_min_lane(typing: Any, values: Any, lane_mask: Any) -> Any:
    """The lane in `lane_mask` with about the lowest value, which must not be negative.

    Such floats sort as their bits do, so the last few bits can carry the lane through one minimum.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        emitter = _Emitter(context, builder, signature, args)
        values, lane_mask = emitter.args
        lanes, word = emitter.lanes, ir.IntType(emitter.width)
        words = ir.VectorType(word, lanes)
        keys = builder.and_(builder.bitcast(emitter.load(values), words), words([-lanes] * lanes))
        keys = builder.or_(keys, words(list(range(lanes))))
        bits = emitter.in_lane_order(builder.trunc(lane_mask, ir.IntType(lanes)))
        chosen = builder.bitcast(bits, ir.VectorType(ir.IntType(1), lanes))
        name = f"llvm.vector.reduce.umin.v{lanes}i{emitter.width}"
        least = cgutils.get_or_insert_function(builder.module, ir.FunctionType(word, [words]), name)
        key = builder.call(least, [builder.select(chosen, keys, words([-1] * lanes))])
        return builder.zext(builder.and_(key, word(lanes - 1)), _INT)

    return types.int64(values, types.int64), emit


def _prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """Start loading the cell at this flat offset. Only a hint, so it may lie past the end."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        cells = context.make_array(array)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(cells, [args[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        read, keep, data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(hint, [address, read, keep, data])

    return types.none(array, types.int64), emit


compute_distances, find_min_lane, prefetch = map(
    intrinsic, (_compute_distances, _find_min_lane, _prefetch)
)
mask_below, mask_within = _make_comparison("<"), _make_comparison("<=")
