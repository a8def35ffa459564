"""The `report` step: gather a run's figures into its summary."""

from typing import Any

import numpy as np
import pyarrow.compute as pc

from splitaudit.audit.run import Run
from splitaudit.audit.summary import (
    ClassCount,
    DataFacts,
    FindingRecord,
    FindingWithEffects,
    RunSummary,
    SplitFacts,
)
from splitaudit.config.dataset import Boundaries
from splitaudit.core.duplicates import count_duplicates
from splitaudit.installation import get_versions
from splitaudit.io.cells import MISSING
from splitaudit.model_selection.base import EXCLUSION_REASONS, SplitRole
from splitaudit.model_selection.splitters import SPLITTERS
from splitaudit.models.catalogue import ENSEMBLE
from splitaudit.models.learners import NEAREST
from splitaudit.models.model_frame import get_column_names

# Spellings of a missing number that are also ordinary names of a class.
ORDINARY_CLASS_NAMES = ("none", "nil", "-")


def _count_classes(run: Run) -> list[ClassCount]:
    """Count each class's rows, and those that the run's model predicts correctly; largest first."""
    target, roles = run.dataset.target, run.split.roles
    if not (size := len(target.classes)):
        return []
    predictions = run.get_predictions(run.scores.model)
    y_true = target.strata[predictions.row]
    training = sum(np.bincount(target.strata[r == SplitRole.TRAIN], minlength=size) for r in roles)
    columns = (
        np.rint(training / len(roles)),
        np.bincount(y_true, minlength=size),
        np.bincount(y_true[y_true == predictions.outputs.value], minlength=size),
    )
    counts = [
        ClassCount(name, *map(int, row))
        for name, *row in zip(target.classes, *columns, strict=True)
    ]
    return sorted(counts, key=lambda count: -count.training - count.validation)


def _describe_split(run: Run) -> SplitFacts:
    roles, plan, config = run.split.roles, run.split.plan, run.dataset.config
    counts = np.array([np.bincount(fold, minlength=len(SplitRole)) for fold in roles])
    reasons = {
        reason: role
        for role, reason in EXCLUSION_REASONS.items()
        if role > SplitRole.SEALED and counts[:, role].any()
    }
    # The last fold's reason is the lasting one, since no row is too late for that fold.
    never_used = roles[-1][roles.min(axis=0) > SplitRole.SEALED]
    unused_counts = np.bincount(never_used, minlength=len(SplitRole))
    unused = {text: int(unused_counts[r]) for text, r in reasons.items() if unused_counts[r]}
    model, rows = run.config.get_model(run.scores.model), run.scores.rows
    if model and model.column and (missing_count := rows[NEAREST] - rows[model.title]):
        unused["no saved prediction"] = missing_count
    declared = {
        "identity": Boundaries(identity=config.identity).names,
        "time": Boundaries(time=config.time).names,
    }
    validated_count = int((roles == SplitRole.VALIDATION).any(axis=0).sum())
    return SplitFacts(
        plan,
        SPLITTERS[plan.kind].question,
        reached=validated_count / int(run.dataset.target.known.sum()),
        folds=[
            [fold, *row[: SplitRole.TEST].tolist(), int(row[SplitRole.NO_LABEL :].sum())]
            for fold, row in enumerate(counts)
        ],
        excluded={text: int((roles == r).any(axis=0).sum()) for text, r in reasons.items()},
        unused=unused,
        classes=_count_classes(run),
        declared=[*declared["identity"], *declared["time"]],
        apart=[n for f in run.review.findings if not f.count for n in declared.get(f.check, [])],
    )


def _describe_boundaries(run: Run, separated: list[str]) -> list[dict[str, Any]]:
    """Return each declared boundary whose name is in `separated`, for the templates to word."""
    config = run.dataset.config
    boundaries = [
        {"kind": identity.kind, "columns": identity.columns, "size": identity.size}
        for identity in config.identity
        if Boundaries(identity=[identity]).names[0] in separated
    ]
    if config.time and Boundaries(time=config.time).names[0] in separated:
        boundaries.append({"kind": "time", "columns": config.time.columns})
    return boundaries


def _list_raw_features(run: Run) -> list[str]:
    dataset, frame = run.dataset, run.dataset.frame
    if frame is None or not any(model.file for model in run.config.models):
        return []
    others = {*dataset.features.names, *dataset.ingested.lists, *frame.constant_names}
    return [name for name in frame.names or get_column_names(frame.features) if name not in others]


def _describe_data(run: Run) -> DataFacts:
    dataset, names = run.dataset, run.dataset.features.names
    is_development, log = dataset.is_development, dataset.repaired.repairs
    log = log.filter(is_development[log["row"].to_numpy()])
    repairs = log.group_by(["column", "reason"], use_threads=False).aggregate([([], "count_all")])
    statistics = {key: values.tolist() for key, values in vars(run.scalers[0]).items()}
    is_constant = np.any([scaler.constant for scaler in run.scalers], axis=0)
    missing_count = int(np.isnan(dataset.features.values).sum())
    return DataFacts(
        rows=int(is_development.sum()),
        labelled=int(dataset.target.known.sum()),
        sealed=int((dataset.sides == SplitRole.TEST).sum()),
        set_apart=int((dataset.sides == SplitRole.SEALED).sum()),
        repeats=count_duplicates(dataset.metadata.twins),
        empty=missing_count - int((~is_development).sum()) * len(names),
        converted=pc.sum(pc.equal(log["kind"], "unit")).as_py() or 0,
        coincidental=dataset.metadata.coincidental,
        blank_like=[
            name
            for name in dataset.target.classes
            if name.lower() in MISSING and name.lower() not in ORDINARY_CLASS_NAMES
        ],
        repairs=repairs.rename_columns({"count_all": "count"}).to_pylist(),
        features=[
            {"feature": name}
            | {key: None if np.isnan(v) else v for key, v in zip(statistics, row, strict=True)}
            for name, *row in zip(names, *statistics.values(), strict=True)
        ],
        constant=[name for name, flag in zip(names, is_constant, strict=True) if flag],
        source=None,
        provenance={},
        files=[],
        repeated_header_count=dataset.ingested.repeated_header_count,
        raw_features=_list_raw_features(run),
    )


def _attach_effects(run: Run, finding: FindingRecord) -> FindingWithEffects:
    is_unrepaired = finding.check == "mixed_units" and not run.config.repair_units
    cause = "units" if is_unrepaired else finding.check
    effects = [effect for effect in run.review.effects if effect.cause == cause]
    effects.sort(key=lambda effect: (effect.model == NEAREST, effect.model == ENSEMBLE))
    return FindingWithEffects(run.name, finding, effects)


def summarize_run(run: Run) -> RunSummary:
    """Return the summary of `run`. What only files have, such as hashes, is left empty."""
    review, split = run.review, _describe_split(run)
    raised = [_attach_effects(run, f) for f in review.findings if f.status in ("leak", "suspect")]
    settings = run.config.dump_settings()
    return RunSummary(
        run=run.name,
        dataset=run.dataset.name,
        label=run.dataset.config.label,
        noun=run.dataset.config.noun,
        settings=settings | {"kept_apart": _describe_boundaries(run, split.apart)},
        scored=run.scores,
        findings=review.findings,
        effects=review.effects,
        alarms=sorted((a for a in raised if a.finding.bears), key=lambda alarm: -alarm.cost),
        notes=[note for note in raised if not note.finding.bears],
        split=split,
        data=_describe_data(run),
        hashes={},
        versions=get_versions(),
        scenarios=review.scenarios,
        model=review.model,
    )
