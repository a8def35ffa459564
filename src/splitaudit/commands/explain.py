"""`explain`: show how 1-NN computes one prediction."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from splitaudit.commands.results import open_current_job
from splitaudit.errors import ConfigError
from splitaudit.model_selection.base import (
    EXCLUSION_REASONS,
    FoldRoles,
    SplitRole,
    get_train_validation_indices,
)
from splitaudit.models.preprocessor import Preprocessor
from splitaudit.models.scaling import (
    Scaler,
    get_category_codes,
    get_tie_slack,
    standardize_features,
)
from splitaudit.neighbors import is_tied
from splitaudit.reporting.markdown import render_template
from splitaudit.workflow.steps.job import Job
from splitaudit.workflow.steps.load import load_run


def _find_validation_fold(roles: FoldRoles, row: int) -> int:
    is_validated = roles == SplitRole.VALIDATION
    if not 0 <= row < roles.shape[1]:
        cause = f"does not exist: rows count from 0 to {roles.shape[1] - 1}"
    elif is_validated[:, row].any():
        return int(is_validated[:, row].argmax())
    elif (role := SplitRole(int(roles[:, row].min()))) in (SplitRole.TEST, SplitRole.SEALED):
        cause = "is in the locked test set"
    else:
        cause = (
            "is a training row"
            if role == SplitRole.TRAIN
            else f"is excluded ({EXCLUSION_REASONS[role]})"
        )
    examples = ", ".join(map(str, np.flatnonzero(is_validated.any(axis=0))[:8]))
    raise ConfigError(
        f"Row {row} {cause}, so it has no prediction. Try a validation row: {examples}."
    )


def _trace_features(
    job: Job, preprocessor: Preprocessor, scaler: Scaler, rows: list[int]
) -> list[dict[str, Any]]:
    """Return each feature's values for `rows`, from recorded to the term of the distance."""
    features, names = preprocessor.features.take(np.array(rows)), list(job.dataset.features)
    z = np.empty_like(features.values)
    z[:, ~features.category], z[:, features.category] = (
        standardize_features(features, scaler),
        get_category_codes(features),
    )
    squares = features.weights * np.where(features.category, z != z[0], (z - z[0]) ** 2)
    recorded = job.read("ingested", names).take(rows).to_pydict()
    log = job.read("repairs")
    log = log.filter(np.isin(log["row"].to_numpy(), rows[:1])).to_pylist()
    return [
        {
            "name": name,
            "category": features.category[index],
            "recorded": recorded[name],
            "repairs": [
                entry["reason"]
                for entry in log
                if entry["column"] == name and (job.run.repair_units or entry["kind"] != "unit")
            ],
            "filled": np.isnan(features.values[0, index]),
            "used": np.nan_to_num(features.values[0, index], nan=scaler.mean[index]),
            "shift": scaler.shift[index],
            "scale": scaler.scale[index],
            "weight": features.weights[index],
            "z": z[:, index],
            "squares": squares[:, index],
        }
        for index, name in enumerate(names)
    ]


def explain_prediction(run: str, row: int, configfile: Path | None) -> str:
    """Return Markdown that explains the prediction of validation row `row` in `run`."""
    with open_current_job(run, "predict", configfile) as job:
        return _render_explanation(job, row)


def _render_explanation(job: Job, row: int) -> str:
    run = load_run(job)
    data, preprocessor, roles = run.dataset, run.preprocessor, run.split.roles
    fold, query = _find_validation_fold(roles, row), np.array([row])
    scaler, train = run.scalers[fold], get_train_validation_indices(roles[fold])[0]
    nearest = preprocessor.neighbors(scaler, train, query)
    second = preprocessor.neighbors(scaler, train[train != nearest[0]], query)
    unscaled = replace(preprocessor, standardize=False)
    raw = unscaled.neighbors(unscaled.fit(*get_train_validation_indices(roles[fold])), train, query)
    matches: dict[str, Any] = {
        "row": (query, [0.0]),
        "nearest": nearest,
        "second": second,
        "raw": raw,
    }
    locations = data.ingested.locate_rows(
        [int(indices[0]) for indices, _ in matches.values() if indices[0] >= 0]
    )
    rows: dict[str, dict[str, Any]] = {
        key: {
            "row": int(indices[0]),
            "location": locations[indices[0]],
            "label": data.target.format_label(indices[0]),
            "distance": distance[0],
        }
        for key, (indices, distance) in matches.items()
        if indices[0] >= 0
    }
    compared = [rows[key] for key in ("row", "nearest", "second") if key in rows]
    return render_template(
        "explain.md.j2",
        run=job.run_name,
        numbers=not data.target.classes,
        fold=fold,
        settings=job.run,
        training=len(train),
        rows=rows,
        compared=compared,
        features=_trace_features(job, preprocessor, scaler, [entry["row"] for entry in compared]),
        tie=is_tied(
            second[1], nearest[1], get_tie_slack(preprocessor.features.take(query), scaler)
        )[0],
    )
