"""What a validation score really measures, and how much of it is leakage."""

from splitaudit.errors import ConfigError, DataError, RecordError, SplitauditError, SplitError

# Loaded on first use, so that the command line starts without the numerical libraries.
lazy from splitaudit.api import check
lazy from splitaudit.neighbors import nearest
lazy from splitaudit.reporting.audit_view import Audit
lazy from splitaudit.splitter import Splitter
lazy from splitaudit.tracing.session import trace

__all__ = [
    "Audit",
    "ConfigError",
    "DataError",
    "RecordError",
    "SplitError",
    "SplitauditError",
    "Splitter",
    "check",
    "nearest",
    "trace",
]
