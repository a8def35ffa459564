"""The `score` step: score each learner's predictions beside the baseline."""

import hashlib
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from splitaudit.audit.predicting import expand_baselines
from splitaudit.audit.run import Run
from splitaudit.audit.scoring import RunScores, score_run
from splitaudit.audit.scoring_columns import read_groups
from splitaudit.config.run import get_scorer_source
from splitaudit.core.features import SampleMetadata
from splitaudit.core.target import Target
from splitaudit.errors import ConfigError, DataError
from splitaudit.io.feature_matrix import make_features
from splitaudit.metrics.definitions import METRICS, Metric, get_default_metric
from splitaudit.metrics.intervals import ClusterStructure
from splitaudit.metrics.scorers import find_metric_problem, get_metric
from splitaudit.metrics.selection import Selection, correct_selection
from splitaudit.models.evaluation import Predictions
from splitaudit.models.inputs import build_frame
from splitaudit.models.learners import BASELINES, NEAREST
from splitaudit.models.model_frame import ModelFrame


@dataclass(frozen=True)
class RunSelection:
    """The `selection` among the models of `runs`, in the metric named `metric`."""

    runs: list[str]
    metric: str
    selection: Selection


def _load_metric(name: str, run: Run) -> Metric:
    """A user's scorer gets the X that a user's model gets, for the rows that it scores."""
    dataset, frame = run.dataset, run.dataset.frame
    if frame is None and get_scorer_source(name):
        # `dataset.features` lacks the locked rows, which the final test scores.
        features = make_features(dataset.repaired.columns, dataset.config.features)
        frame = ModelFrame(build_frame(features), None)
    return get_metric(name, run.resources.scorer, frame)


def get_requested_metric(run: Run) -> Metric:
    """Return the metric that the run's config names, or else the default for its target."""
    dataset, resources = run.dataset, run.resources
    name = run.config.metric or get_default_metric(dataset.target)
    if problem := find_metric_problem(name, dataset.target.task):
        raise ConfigError(problem)
    return resources.memo.get("metric", (name, dataset.key), lambda: _load_metric(name, run))


def get_headline_metric(run: Run) -> Metric:
    """Return the requested metric, or the one that took its place in the run's scores."""
    metric = get_requested_metric(run)
    return metric if metric.name == run.scores.metric else METRICS[run.scores.metric]


def score_predictions(
    run: Run,
    target: Target,
    metadata: SampleMetadata,
    predictions: dict[str, Predictions],
    clusters: ClusterStructure,
) -> RunScores:
    """Call `score_run` with the metric, threshold and groups of `run`."""
    dataset, metric, threshold = run.dataset, get_requested_metric(run), run.config.threshold
    by = read_groups(dataset.ingested, dataset.repaired.identities, dataset.config, target.known)
    return score_run(target, metadata, predictions, clusters, metric, threshold=threshold, by=by)


def correct_run_selection(runs: Sequence[Run]) -> list[RunSelection]:
    """Correct the best score of each set of `runs` with the same labels, folds and metric.

    The candidates are the runs' models, named `run`, or `run: model` where a run has several.
    """
    comparable: dict[Hashable, list[Run]] = {}
    for run in runs:
        target = run.dataset.target
        arrays = (run.split.roles, target.values, target.weights)
        digests = [hashlib.sha256(array).digest() for array in arrays if array is not None]
        key = (*digests, run.scores.positive, run.scores.metric)
        comparable.setdefault(key, []).append(run)
    selections = []
    for members in (members for members in comparable.values() if len(members) > 1):
        candidates = {
            run.name + f": {model}" * (len(run.config.models) > 1): run.get_predictions(model)
            for run in members
            for model in run.model_predictions or [""]
        }
        first = members[0]
        metric, target = get_headline_metric(first), first.dataset.target
        if selection := correct_selection(metric, target, candidates, first.clusters):
            selections.append(RunSelection([run.name for run in members], metric.name, selection))
    return selections


def evaluate_run(run: Run) -> RunScores:
    """Score 1-NN, the baseline and the models of `run` in every metric that fits."""
    return run.resources.memo.get("scores", run.result_key, lambda: _evaluate_run(run))


def _evaluate_run(run: Run) -> RunScores:
    dataset, config = run.dataset, run.config
    for model in config.models:
        if model.column and not len(run.model_predictions[model.title].row):
            raise DataError(f"No labelled validation row has a prediction in `{model.title}`.")
    predictions = {
        NEAREST: run.nearest_predictions,
        BASELINES[dataset.target.task]: expand_baselines(run),
        **run.model_predictions,
    }
    return score_predictions(run, dataset.target, dataset.metadata, predictions, run.clusters)
