"""Limits on input, far above real use. docs/tables.md states them."""

from splitaudit.errors import DataError

MAX_COLUMN_COUNT = 50_000
MAX_CELL_BYTES = 100_000
MAX_LINE_BYTES = 4 << 20
MAX_FILE_BYTES = 4 << 30
MAX_CELL_COUNT = 500_000_000
MAX_CLASS_COUNT = 10_000
MIN_DECOMPRESSION_LIMIT = 128 << 20
MAX_COMPRESSION_RATIO = 500


def check_limit(file: object, unit: str, size: int, limit: int) -> None:
    """Raise DataError if `size`, counted in `unit`, exceeds `limit` for `file`."""
    if size > limit:
        raise DataError(
            f"{file} is past the limit of {limit:,} {unit}. Check that it is the table you "
            "meant; if so, cut it down or save it as several plain files."
        )


def get_decompression_limit(compressed_size: int) -> int:
    """Return the most bytes that `compressed_size` may expand to, against decompression bombs."""
    return min(
        MAX_FILE_BYTES, max(MIN_DECOMPRESSION_LIMIT, MAX_COMPRESSION_RATIO * compressed_size)
    )
