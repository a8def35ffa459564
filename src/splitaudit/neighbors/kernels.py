"""The tree's compiled loops. Unsigned indices skip numba's check for negative ones."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from inspect import getsource
from typing import Any, NamedTuple, cast

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from splitaudit.neighbors import lanes, rule
from splitaudit.neighbors.lanes import (
    BOXES,
    ROWS,
    compute_distances,
    find_min_lane,
    mask_below,
    mask_within,
    prefetch,
)
from splitaudit.neighbors.rule import Floats, Integers, get_tie_limit, is_tied, sum_squares

NO_ROW = 2**62
SAMPLE_SIZE = 256


def _register_inline[Function: Callable[..., Any]](function: Function) -> Function:
    # Without reference counts, threads that share an array do not contend for its counter.
    return cast(Function, register_jitable(_nrt=False, forceinline=True)(function))


_register_inline(sum_squares)
_register_inline(get_tie_limit)
_register_inline(is_tied)


def _compile_kernel[Function: Callable[..., Any]](
    function: Function, allocates: bool = False
) -> Function:
    # numba's cache notices edits to this file alone, so the others go into the cached name.
    with suppress(OSError):
        sources = getsource(rule) + getsource(lanes)
        function.__qualname__ += f"_{zlib.crc32(sources.encode()):x}"
    kernel = numba.njit(function, nogil=True, _nrt=allocates, error_model="numpy")
    # numba tries the package directory, then the user's cache. With neither, compile each time.
    with suppress(RuntimeError):
        kernel.enable_caching()
    return cast(Function, kernel)


class Tree(NamedTuple):
    """Each node has up to 16 children, one to a lane. Node 0 is the root."""

    table: Floats
    keys: Integers  # empty when nothing is withheld
    order: Integers  # the rows, leaf by leaf
    centre: Floats  # subtracted from each column before it is rounded to float32
    start: Integers  # node, lane: where the child's rows begin in `order`
    size: Integers  # node, lane: how many of them count; 0 for the lanes after the last child
    child: Integers  # node, lane: a node, or ~block for the first block of a leaf
    lows: Floats  # node, column, lane: the child's bounding box
    highs: Floats
    first: Integers  # node, lane: the child's first row
    other: Integers  # node, lane: its first row with another key than that one, or NO_ROW
    required: Integers  # node: the category in which its rows must equal the query, or -1
    blocks: NDArray[np.float32]  # block, column, lane: the rounded cells of the leaves


@_register_inline
def _choose_cuts(
    table: Floats,
    sample: Integers,
    split_weights: Floats,
    depth: int,
    axes: Any,
    cuts: Floats,
    ends: Any,
) -> None:
    """Halve a sample `depth` times, each at the mean of its widest column. Cells form a heap."""
    ends[1, 0], ends[1, 1] = 0, len(sample)
    for cell in range(1, 1 << depth):
        start, stop = ends[cell, 0], ends[cell, 1]
        axis, cut, widest = 0, np.inf, 0.0
        for j in range(table.shape[1] if stop - start > 1 else 0):
            origin, total, squares = table[sample[start], j], 0.0, 0.0
            for i in range(start + 1, stop):
                difference = table[np.uint64(sample[np.uint64(i)]), np.uint64(j)] - origin
                total += difference
                squares += difference * difference
            mean = total / (stop - start)
            spread = (squares - total * mean) * split_weights[j]
            if spread > widest:
                axis, cut, widest = j, origin + mean, spread
        # The mean of two adjacent floats can round up and separate nothing. Then cut a step lower.
        for _ in range(2):
            middle = start
            for i in range(start, stop):
                row = sample[i]
                sample[i] = sample[middle]
                sample[middle] = row
                middle += table[row, axis] <= cut
            if middle < stop or widest == 0:
                break
            cut = np.nextafter(cut, -np.inf)
        axes[cell], cuts[cell] = axis, cut
        ends[2 * cell, 0], ends[2 * cell, 1] = start, middle
        ends[2 * cell + 1, 0], ends[2 * cell + 1, 1] = middle, stop


@_register_inline
def _rows_differ(a: Floats, b: Floats) -> bool:
    differ = False
    for j in range(len(a)):
        differ |= a[j] != b[j]
    return differ


@partial(_compile_kernel, allocates=True)
def split_nodes(
    table: Floats,
    keys: Integers,
    split_weights: Floats,
    order: Integers,
    starts: Integers,
    sizes: Integers,
    depths: Integers,
    child_sizes: Integers,
    nodes: Integers,
) -> None:
    """Sort each node's slice of `order` into up to 16 children, keeping the rows' order.

    `order` holds every row once for each row of `split_weights`.
    """
    sample, ends = np.empty(SAMPLE_SIZE, np.int64), np.empty((2 * BOXES, 2), np.int64)
    axes, cuts, counts = np.empty(BOXES, np.uint64), np.empty(BOXES), np.empty(BOXES, np.int64)
    for node in nodes:
        rows, depth = order[starts[node] : starts[node] + sizes[node]], depths[node]
        count = min(len(rows), max(6 << depth, min(len(rows) >> 5, SAMPLE_SIZE)))
        varied = 0
        for i in range(count):
            # An uneven stride, so that periodic data does not alias with the sample.
            sample[i] = rows[int((i + (i * 157 & 255) / 256) * (len(rows) / count))]
            varied = varied or _rows_differ(table[sample[i]], table[rows[0]])
        if not varied:
            for row in rows:
                if varied < count // 2 and _rows_differ(table[row], table[rows[0]]):
                    varied += 1
                    sample[varied] = row
        if not varied:
            # Of identical rows only the first can be nearest, or the first with another key.
            child_sizes[node, 0] = 1
            for i in range(len(rows) if len(keys) else 0):
                if keys[rows[i]] != keys[rows[0]]:
                    rows[1], rows[i], child_sizes[node, 0] = rows[i], rows[1], 2
                    break
            continue

        _choose_cuts(
            table,
            sample[:count],
            split_weights[starts[node] // len(table)],
            depth,
            axes,
            cuts,
            ends,
        )
        # Each row's number and cell share one integer, for a counting sort by cell.
        packed, counts[:] = np.empty(len(rows), np.int64), 0
        for i in range(len(rows)):
            prefetch(table, rows[min(i + 48, len(rows) - 1)] * table.shape[1])
            row, cell_index = np.uint64(rows[i]), np.uint64(1)
            for _ in range(depth):
                cell_index += cell_index + np.uint64(
                    table[row, axes[cell_index]] > cuts[cell_index]
                )
            packed[i] = rows[i] * BOXES + np.int64(cell_index) - (1 << depth)
        for i in range(len(rows)):
            counts[packed[i] & (BOXES - 1)] += 1
        lane = filled = 0
        for cell in range(BOXES):
            size = counts[cell]
            child_sizes[node, lane], counts[cell] = size, filled
            lane += size > 0
            filled += size
        for i in range(len(rows)):
            cell = packed[i] & (BOXES - 1)
            rows[np.uint64(counts[cell])] = packed[i] // BOXES
            counts[cell] += 1


@_register_inline
def _get_first_row(tree: Tree, node: int, lane: int, key: int) -> int:
    """Return the child's first row whose key differs from `key`."""
    row = tree.first[node, lane]
    withheld = len(tree.keys) > 0 and row != NO_ROW and tree.keys[row] == key
    return tree.other[node, lane] if withheld else row  # type: ignore[no-any-return]


@_register_inline
def _round_to_float32(cell: float, centre: float) -> np.float32:
    """Centre and round `cell`. Clipping only shortens a difference, and avoids inf - inf."""
    return np.float32(min(max(cell - centre, -1e30), 1e30))


@_compile_kernel
def fill_nodes(tree: Tree, nodes: Integers) -> None:
    """Copy the leaves of `nodes` and compute child bounds. Deeper nodes must be filled first."""
    table, keys = tree.table, tree.keys
    for node in nodes:
        for lane in range(BOXES):
            size, child = tree.size[node, lane], tree.child[node, lane]
            rows = tree.order[tree.start[node, lane] :][: size if child < 0 else 0]
            first = other = NO_ROW
            # The next leaf's rows are scattered over the table: fetch them meanwhile.
            for row in tree.order[tree.start[node, lane] + size :][: len(rows)]:
                prefetch(table, row * table.shape[1])
            for j in range(table.shape[1]):
                low, high, centre = np.inf, -np.inf, tree.centre[j]
                for i in range(len(rows)):
                    cell = table[np.uint64(rows[i]), j]
                    low, high = min(low, cell), max(high, cell)
                    block = np.uint64(~child + i // ROWS)
                    tree.blocks[block, j, i & (ROWS - 1)] = _round_to_float32(cell, centre)
                for i in range(BOXES if child >= 0 else 0):
                    low = min(low, tree.lows[child, j, i])
                    high = max(high, tree.highs[child, j, i])
                tree.lows[node, j, lane], tree.highs[node, j, lane] = low, high
            if child >= 0:
                for i in range(BOXES):
                    first = min(first, tree.first[child, i])
                for i in range(BOXES if len(keys) else 0):
                    other = min(other, _get_first_row(tree, child, i, keys[first]))
            elif size:
                first = rows[0]
                for i in range(size if len(keys) else 0):
                    if keys[rows[i]] != keys[first]:
                        other = rows[i]
                        break
            tree.first[node, lane], tree.other[node, lane] = first, other


@_register_inline
def _find_first_lane(tree: Tree, node: int, lane_mask: int, key: int, best_row: int) -> int:
    """Return the lane in `lane_mask` with the first row before `best_row`, or -1."""
    lane = -1
    for i in range(BOXES):
        row = _get_first_row(tree, node, i, key)
        if lane_mask >> i & 1 and row < best_row:
            best_row, lane = row, i
    return lane


@_register_inline
def _filter_by_category(tree: Tree, node: int, query: Floats, step: Integers) -> None:
    """Keep the lanes that can equal the query in the node's required category."""
    j = tree.required[node]
    if j >= 0:
        step[1] = mask_within(tree.lows[node, j], query[j]) & ~mask_below(
            tree.highs[node, j], query[j]
        )


@_compile_kernel
def traverse_tree(
    tree: Tree,
    queries: Floats,
    weights: Floats,
    slacks: Floats,
    keys: Integers,
    index: Integers,
    square: Floats,
    path: Integers,
    bounds: Floats,
    query32: NDArray[np.float32],
    weights32: NDArray[np.float32],
    squares32: NDArray[np.float32],
) -> int:
    """Fill `index` and `square`; return the scanned block count. `path` onward are buffers.

    Each level of `path` holds a node and its unvisited lanes, and of `bounds` their distances.
    A child is visited if it may hold a nearer row, or a tied row before `best_row`. So any
    number of tied rows costs one descent, to the earliest of them.

    Leaves are scanned in float32, with unit roundoff u. A row at distance d is within r + d of the
    centre if the query is within r, so rounding both moves d by at most u(2r + d). The K terms of
    the sum stretch it by under (K + 2)u more. `absolute_error` and `relative_error` allow
    twice that, and 1e-17 per term covers underflow.
    """
    scanned, columns = 0, queries.shape[1]
    relative_error = (1 + 2.0**-23) ** (columns + 4)
    for q in range(len(queries)):
        query, slack, key = queries[q], slacks[q], keys[q] if len(keys) else 0
        radius = 0.0
        for j in range(columns):
            query32[j] = _round_to_float32(query[j], tree.centre[j])
            radius += (query[j] - tree.centre[j]) ** 2 * (j < columns - len(weights))
        absolute_error = 2.0**-22 * np.sqrt(radius) + 1e-17 * columns
        min_square = smallest = best_square = limit = np.inf
        limit32, best_row, needs_rescan = np.float32(np.inf), NO_ROW, False
        level, child = -1, 0
        while level >= 0 or child == 0:
            if child >= 0:
                level += 1
                for line in range(0, BOXES, 8):
                    prefetch(tree.child, child * BOXES + line)
                    prefetch(tree.size, child * BOXES + line)
                    prefetch(tree.start, child * BOXES + line)
                path[level, 0], path[level, 1] = child, (1 << BOXES) - 1
                compute_distances(
                    tree.lows[child], tree.highs[child], query, weights, bounds[level]
                )
                _filter_by_category(tree, child, query, path[level])
            node, child, lane = path[level, 0], -1, -1
            remaining = path[level, 1] & mask_within(bounds[level], limit)
            if remaining:
                nearer = remaining & mask_below(bounds[level], min_square)
                lane = (
                    find_min_lane(bounds[level], nearer)
                    if nearer
                    else _find_first_lane(tree, node, remaining, key, best_row)
                )
            if lane < 0:
                level -= 1
                if level < 0 and needs_rescan:
                    child, needs_rescan = 0, False
                continue
            path[level, 1] = remaining ^ (1 << lane)
            if len(keys) and _get_first_row(tree, node, lane, key) == NO_ROW:
                continue
            child = tree.child[node, lane]
            size, block = tree.size[node, lane] if child < 0 else 0, ~child
            for offset in range(0, size, ROWS):
                for line in range(0, ROWS, 8):
                    prefetch(tree.order, tree.start[node, lane] + offset + line)
                compute_distances(tree.blocks[block], None, query32, weights32, squares32)
                block += 1
                scanned += 1
                unvisited = (2 << (min(size - offset, ROWS) - 1)) - 1
                while unvisited & mask_within(squares32, limit32):
                    row_lane = find_min_lane(squares32, unvisited & mask_within(squares32, limit32))
                    unvisited ^= 1 << row_lane
                    row = tree.order[tree.start[node, lane] + offset + row_lane]
                    if len(keys) and tree.keys[row] == key:
                        continue
                    exact = sum_squares(tree.table[row], query, weights)
                    if exact < min_square:
                        previous_smallest, min_square, smallest = smallest, exact, np.sqrt(exact)
                        # Above every square whose rounded root is tied; `is_tied` decides.
                        limit = get_tie_limit(smallest, slack) ** 2 * (1 + 1e-15)
                        limit32 = np.float32(
                            ((get_tie_limit(smallest, slack) + absolute_error) * relative_error)
                            ** 2
                        )
                        if not is_tied(np.sqrt(best_square), smallest, slack):
                            # Rows after the previous `best_row` may still be tied.
                            needs_rescan |= is_tied(previous_smallest, smallest, slack)
                            best_row = NO_ROW
                    if row < best_row and is_tied(np.sqrt(exact), smallest, slack):
                        best_row, best_square = row, exact
        index[q], square[q] = -1 if best_row == NO_ROW else best_row, best_square
    return scanned
