"""Square spatial blocks, for use as groups."""

import re
from collections.abc import Iterator

import numpy as np

from splitaudit.core.arrays import Floats, Ints

METRES_PER_DEGREE = 111_195
METRES_PER_UNIT = {"m": 1.0, "km": 1000.0, "mi": 1609.344, "": 1.0}
SIZE = re.compile(r"([0-9]*\.?[0-9]+(?:e[+-]?[0-9]{1,2})?) *(m|km|mi|)")
# Blocks are worth trying from where they join rows to where few are left to split.
MIN_ROWS_PER_BLOCK, MIN_BLOCK_COUNT, MAX_SIZE_COUNT = 1.5, 12, 6


def parse_size(text: str) -> tuple[float, bool]:
    """Return a block's side length, and whether `text` has a unit, which makes it metres."""
    match = SIZE.fullmatch(text.strip().lower())
    if not match or not float(match[1]):
        raise ValueError(
            f"`{text[:40]}` is no size. Write a length in m, km or mi for latitude and longitude, "
            "such as `10km`, or a plain number for projected coordinates"
        )
    return float(match[1]) * METRES_PER_UNIT[match[2]], bool(match[2])


def assign_grid_cells(first: Floats, second: Floats, size: str) -> Floats:
    """Return each row's two grid indices for blocks of `size`; NaN where a coordinate is missing.

    If `size` has a unit, `first` is the latitude and `second` the longitude. The grid does not
    depend on the data, so added rows never move a block.
    """
    side, is_geographic = parse_size(size)
    if not is_geographic:
        return np.floor(np.column_stack([first, second]) / side)
    step = side / METRES_PER_DEGREE
    band = np.floor(first / step)
    # Meridians draw together, so each band of latitude has its own width in degrees.
    width = step / np.cos(np.radians((band + 0.5) * step)).clip(1e-9)
    return np.column_stack([band, np.floor((second + 180) % 360 / width)])


def encode_grid_cells(cells: Floats) -> Ints:
    """Return a code for each row of the grid `cells`, and -1 where a coordinate is missing."""
    is_known, block_ids = ~np.isnan(cells).any(axis=1), np.full(len(cells), -1)
    block_ids[is_known] = np.unique(cells[is_known] @ [1, 1j], return_inverse=True)[1]
    return block_ids


def _generate_round_sizes(extent: float, is_geographic: bool) -> Iterator[str]:
    """Yield sizes of the form 5, 2 or 1 times a power of ten, from about `extent` downwards."""
    exponent = int(np.floor(np.log10(extent)))
    for side in (
        step * 10.0**power for power in range(exponent, exponent - 6, -1) for step in (5, 2, 1)
    ):
        unit = ("km" if side >= 1000 else "m") if is_geographic else ""
        yield (
            np.format_float_positional(side / METRES_PER_UNIT[unit], 6, fractional=False, trim="-")
            + unit
        )


def _get_extent(coordinates: Floats, is_longitude: bool) -> float:
    """Return the length of the shortest interval that holds `coordinates`; longitude wraps."""
    coordinates = coordinates[~np.isnan(coordinates)]
    if not is_longitude:
        return float(np.ptp(coordinates))
    degrees = np.sort(coordinates % 360)
    inner_gap = np.diff(degrees).max(initial=0)
    return float(min(np.ptp(degrees), 360 - inner_gap))


def find_block_sizes(first: Floats, second: Floats, is_geographic: bool) -> dict[str, Ints]:
    """Return each row's block for a few useful sizes, the smallest first.

    `first` and `second` are coordinates: latitude and longitude if `is_geographic`.
    """
    extent = max(_get_extent(first, is_longitude=False), _get_extent(second, is_geographic))
    ids_by_size: dict[str, Ints] = {}
    previous_count = 0
    for size in (
        _generate_round_sizes(extent * (METRES_PER_DEGREE if is_geographic else 1), is_geographic)
        if extent
        else []
    ):
        block_ids = encode_grid_cells(assign_grid_cells(first, second, size))
        count = int(block_ids.max()) + 1
        if count * MIN_ROWS_PER_BLOCK > (block_ids >= 0).sum():
            break
        if count >= max(MIN_BLOCK_COUNT, 1.2 * previous_count):
            ids_by_size[size], previous_count = block_ids, count
    sizes = list(ids_by_size)[::-1]
    spaced = np.linspace(0, len(sizes) - 1, min(len(sizes), MAX_SIZE_COUNT)).round().astype(int)
    return {sizes[index]: ids_by_size[sizes[index]] for index in spaced}
