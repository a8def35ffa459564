"""The `fit` step: learn each fold's imputation and scaling."""

from dataclasses import fields

import numpy as np

from splitaudit.audit.predicting import fit_scalers
from splitaudit.models.scaling import Scaler
from splitaudit.workflow.steps.job import Job
from splitaudit.workflow.steps.load import load_run


def run(job: Job) -> None:
    current = load_run(job)
    scalers = current.scalers if job.computed else fit_scalers(current)
    names = current.dataset.features.names
    columns = {
        "fold": np.repeat(np.arange(len(scalers)), len(names)),
        "feature": names * len(scalers),
    }
    for field in fields(Scaler):
        columns[field.name] = np.concatenate([getattr(scaler, field.name) for scaler in scalers])
    job.write("fit", columns)
