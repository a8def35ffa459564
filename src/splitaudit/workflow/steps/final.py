"""The `final` step: fit on all development rows, score the locked test set, and record that."""

from dataclasses import replace

import numpy as np

from splitaudit.audit.context import SplitOverlap
from splitaudit.audit.dataset import Dataset
from splitaudit.audit.evaluating import score_predictions
from splitaudit.audit.finding_records import make_records
from splitaudit.audit.modelling import predict_once
from splitaudit.audit.scoring import RunScores
from splitaudit.audit.summary import FindingRecord
from splitaudit.checks import identity, time, twins
from splitaudit.core.features import SampleMetadata
from splitaudit.errors import ConfigError, SplitError
from splitaudit.holdout import records
from splitaudit.holdout.evaluations import log_test_evaluation
from splitaudit.metrics.intervals import ClusterStructure
from splitaudit.model_selection.base import FoldRoles, SplitRole, get_train_validation_indices
from splitaudit.model_selection.splitters import SPLITTERS
from splitaudit.models.evaluation import Fold, Predictions
from splitaudit.models.learners import NEAREST
from splitaudit.reporting.markdown import render_template
from splitaudit.workflow.steps.evaluations import load_evaluation
from splitaudit.workflow.steps.job import Job
from splitaudit.workflow.steps.load import load_run, load_table
from splitaudit.workflow.steps.predictions import write_model_predictions, write_nearest_predictions
from splitaudit.workflow.steps.score import write_scores


def _log_result(job: Job, scores: RunScores, nearest: Predictions, fold: Fold) -> records.Record:
    """The checksums identify the test evaluations of every release, so they must not change."""
    fields = {"total": len(fold.validation), **scores.as_record()}
    if scores.answers:
        fields["correct"] = scores.correct(NEAREST)
        score, baseline = fields["correct"], scores.scores[scores.baseline]["accuracy"].value
    else:
        score, baseline = (scores.scores[name]["mae"].value for name in (NEAREST, scores.baseline))
    distance = float(np.sum(np.asarray(nearest.outputs.distance)))
    checksums = [score, len(nearest.row), baseline, len(fold.train), distance]
    evaluation = load_evaluation(job, SplitRole.TEST)
    return log_test_evaluation(evaluation, fields, checksums, job.former_names)


def _check_overlap(
    dataset: Dataset, metadata: SampleMetadata, roles: FoldRoles
) -> list[FindingRecord]:
    overlap = SplitOverlap(metadata, roles[None], has_real_duplicates=not metadata.coincidental)
    findings = {
        "twins": twins.check_duplicates(overlap),
        "identity": identity.check_group_overlap(overlap),
        "time": time.check_temporal_overlap(overlap),
    }
    findings = {name: replace(f, is_alarm=f.status == "leak") for name, f in findings.items()}
    return make_records(dataset, (twins.CHECK, identity.CHECK, time.CHECK), findings)


def run(job: Job) -> None:
    if not (test := job.read_json("grouping")["seal"]):
        raise ConfigError(
            f"The dataset `{job.dataset_name}` has no locked test set. Give it one, such as "
            "`test: 0.2`."
        )
    current, table, splitter = load_run(job), load_table(job), SPLITTERS[test["settings"]["split"]]
    sides = current.dataset.sides
    target, metadata = table.target.with_positive_of(current.dataset.target), table.relate_rows()
    roles = np.where(sides == SplitRole.TEST, np.int8(SplitRole.VALIDATION), sides)
    roles[~target.known] = SplitRole.NO_LABEL
    fold = Fold(0, *get_train_validation_indices(roles))
    if not len(fold.validation):
        raise SplitError("No test row has a label. `splitaudit predict` labels such rows.")
    model = job.run.get_model(current.scores.model)
    preprocessor = current.make_preprocessor(table.features)
    predictions = predict_once(current, model, preprocessor, target, metadata, fold)
    clusters = ClusterStructure(metadata.units, metadata.time if splitter.time else None)
    scores = score_predictions(current, target, metadata, predictions, clusters)
    # Logged before any result is written, so that no test score exists without its record.
    record = _log_result(job, scores, predictions[NEAREST], fold)

    write_scores(job, "final_scores", scores)
    write_nearest_predictions(job, "final_predictions", predictions[NEAREST], target)
    lead = predictions[scores.lead]
    model_predictions = lead.filter(np.full(len(lead.row), bool(scores.model)))
    write_model_predictions(job, "final_model", {scores.lead: model_predictions}, target)
    looks, seals, openings = (
        records.read_dataset_records(job.dataset_name, kind) for kind in records.DATASET_KINDS
    )
    held_out_count = int(np.isin(sides, (SplitRole.TEST, SplitRole.SEALED)).sum())
    text = render_template(
        "final.md.j2",
        scores=scores,
        scores_without_groups=replace(scores, breakdown=[]),
        run=job.run_name,
        noun=job.dataset.noun,
        question=splitter.question,
        record=record,
        first=(first := record["earlier"]) and first | {"headline": records.get_headline(first)},
        reseals=records.get_latest_field(seals, "reseals", []),
        evaluation_count=len(looks),
        test_evaluation_count=len(openings),
        training_count=len(fold.train),
        unscored_count=held_out_count - len(fold.validation),
        findings=_check_overlap(current.dataset, metadata, roles),
    )
    job.write_text("final", text)
