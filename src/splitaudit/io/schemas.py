"""The one entry point to pandera's validation."""

import threading
from typing import Any

import pyarrow as pa
lazy from pandera.config import ValidationDepth, config_context

# Pandera keeps its configuration in globals, and workflow steps share a process.
_lock = threading.Lock()


def validate_schema(schema: Any, table: pa.Table, lazy: bool = False) -> None:
    """Validate `table` against the pandera `schema`, whatever the PANDERA_* variables say.

    With `lazy`, all failures are collected in one SchemaErrors; else the first raises SchemaError.
    """
    depth = ValidationDepth.SCHEMA_AND_DATA
    with _lock, config_context(validation_enabled=True, validation_depth=depth):
        schema.validate(table, lazy=lazy)
