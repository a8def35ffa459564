"""From the recorded events to the audit of a whole script."""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path

import numpy as np

from splitaudit.tracing.correction import correct_evaluation, inspect_evaluation
from splitaudit.tracing.evaluations import choose_main_evaluation, create_evaluations, is_tuning
from splitaudit.tracing.lineage.linker import Linker
from splitaudit.tracing.recording.events import CrossValidation, Event, MetricCall
from splitaudit.tracing.recording.locations import Location
from splitaudit.tracing.recording.recorder import Recorder
from splitaudit.tracing.result import TraceAudit, create_result
from splitaudit.tracing.runner import ScriptError, redirect_output
from splitaudit.tracing.trials import TrialCollector


@contextmanager
def _isolate_replay() -> Iterator[None]:
    """Hide the estimators' logs and warnings, and leave NumPy's random state as the script did."""
    random_state = np.random.get_state()
    try:
        with (
            Path(os.devnull).open("w") as sink,
            redirect_output(sink, sink.fileno()),
            redirect_stderr(sink),
            warnings.catch_warnings(action="ignore"),
        ):
            yield
    finally:
        np.random.set_state(random_state)


def _apply_to_events(
    function: Callable[[Event], None], events: list[Event], missed: dict[Location, str]
) -> None:
    """A script can pass any object as data, so an event that fails is added to `missed`."""
    for event in events:
        try:
            function(event)
        except Exception as error:
            missed.setdefault(event.location, f"{type(error).__name__}: {error}")


def audit_recording(
    recorder: Recorder,
    script_error: ScriptError | None,
    correct_all: bool,
    output_directory: Path | None,
) -> TraceAudit:
    """Link the recorded calls, and audit each evaluation.

    Only the main evaluation is replayed, unless `correct_all` is set. Its project is written to
    `output_directory`, if there is one.
    """
    linker, missed = Linker(), dict(recorder.errors)
    with _isolate_replay():
        _apply_to_events(linker.add_event, recorder.events, missed)
        has_score_call = any(isinstance(e, MetricCall | CrossValidation) for e in recorder.events)
        collector = TrialCollector(linker, has_score_call)
        _apply_to_events(collector.add_event, recorder.events, missed)
        missed |= dict.fromkeys(collector.unlinked, "no recorded prediction matches this metric")
        graph = linker.graph
        evaluations = create_evaluations(collector.trials, graph)
        main = choose_main_evaluation(evaluations) if evaluations else None
        audits = {
            evaluation: correct_evaluation(
                graph, evaluation, evaluations, output_directory if evaluation is main else None
            )
            if evaluation is main or correct_all
            else inspect_evaluation(graph, evaluation, evaluations)
            for evaluation in evaluations
        }
        tuning = [audits[e] for e in evaluations if is_tuning(e, evaluations)]
        return create_result(
            list(audits.values()), audits[main] if main else None, tuning, missed, script_error
        )
