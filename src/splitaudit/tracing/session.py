"""`splitaudit.trace`: record a block, a script or a notebook, and audit it."""

import sys
from collections.abc import Sequence
from contextlib import closing, nullcontext
from pathlib import Path
from types import TracebackType

from splitaudit.errors import ConfigError
from splitaudit.tracing.outputs import verify_output_directory, write_outputs
from splitaudit.tracing.recording.monitor import CallMonitor
from splitaudit.tracing.recording.recorder import Recorder
from splitaudit.tracing.runner import ScriptError, read_cells, redirect_output, run_file

# Imported once the script has ended, so that it configures the numerical libraries itself.
lazy from splitaudit.tracing.audit import audit_recording
lazy from splitaudit.tracing.result import TraceAudit


class Recording:
    """The context manager that `trace` returns. After its block, it has the `audit`."""

    def __init__(self, output_directory: Path | None, correct_all: bool) -> None:
        self._output_directory = output_directory and output_directory.absolute()
        self._correct_all = correct_all
        self._audit: TraceAudit | None = None
        self.script_error: ScriptError | None = None

    @property
    def audit(self) -> TraceAudit:
        if self._audit is None:
            raise ConfigError("`audit` is available once the `with trace()` block has ended.")
        return self._audit

    def __enter__(self) -> Recording:
        if self._output_directory:
            verify_output_directory(self._output_directory)
        self._recorder = Recorder()
        self._monitor = CallMonitor(self._recorder)
        self._monitor.start()
        return self

    def __exit__(
        self,
        error_type: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._monitor.stop()
        with closing(self._recorder.store):
            if isinstance(error, KeyboardInterrupt):
                return
            script_error = ScriptError.from_exception(error) if error else self.script_error
            self._audit = audit_recording(
                self._recorder, script_error, self._correct_all, self._output_directory
            )
        if self._output_directory:
            write_outputs(self._audit, self._output_directory)


def trace(*, out: str | Path | None = None, correct_all: bool = False) -> Recording:
    """Audit the scores that a `with` block computes, and measure each leak at its line.

    Parameters
    ----------
    out
        A directory for the page, the corrected code and a project that Snakemake rebuilds.
    correct_all
        Replay every evaluation. By default only the main one is.

    Returns
    -------
    A `Recording`, whose `audit` is set when the block ends, even if it raised.
    """
    return Recording(None if out is None else Path(out), correct_all)


def trace_file(
    path: Path,
    arguments: Sequence[str] = (),
    output_directory: Path | None = None,
    correct_all: bool = False,
    output_to_stderr: bool = False,
) -> TraceAudit:
    """Run the script or notebook at `path` once, with `arguments`, and return its audit."""
    cells = read_cells(path)
    redirection = redirect_output(sys.stderr, 2) if output_to_stderr else nullcontext()
    with Recording(output_directory, correct_all) as recording, redirection:
        recording.script_error = run_file(path, cells, arguments)
    return recording.audit
