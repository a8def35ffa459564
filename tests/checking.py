"""`check` on a frame that is saved as CSV, in this process."""

from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from splitaudit.audit.draft import draft_dataset, make_request_layout
from splitaudit.audit.request import AuditRequest
from splitaudit.commands.check import check_project
from splitaudit.io.read import read_files
from splitaudit.reporting.json_data import dump_result
from splitaudit.reporting.page import render_plain_text
from splitaudit.reporting.screen import render_screen
from tests.conftest import make_grouped_table

MEASURED = ["x0", "x1", "x2", "x3"]
REQUEST_FIELDS = AuditRequest.__dataclass_fields__.keys()


def audit_csv(frame, validation=None, **arguments):
    """Return the `AuditResult`, and leave the project in out/."""
    frame.to_csv("t.csv", index=False)
    fields = {key: arguments.pop(key) for key in REQUEST_FIELDS & arguments.keys()}
    if validation is not None:
        validation.to_csv("v.csv", index=False)
        fields["validation_files"] = ["v.csv"]
    return check_project(AuditRequest(["t.csv"], {"label": "y"} | arguments, **fields), Path("out"))


def dump_json(result):
    """Return what `check --json` prints."""
    return dump_result(result, render_plain_text(render_screen(result, "command")), "")


def run_check(frame, validation=None, **arguments):
    return dump_json(audit_csv(frame, validation, **arguments))


def list_alarms(data):
    return [(alarm["check"], alarm["columns"]) for alarm in data["alarms"]]


def get_finding(data, name, run="random"):
    [entry] = [entry for entry in data["runs"] if entry["run"] == run]
    return next(finding for finding in entry["findings"] if finding["check"] == name)


def draft_files(request):
    """Return the draft for a request whose files are on disk."""
    paths = [Path(name) for name in request.files + request.validation_files]
    return draft_dataset(read_files(paths, make_request_layout(request)), request)


def make_independent_table(size=400, share=0.5, seed=0):
    rng = np.random.default_rng(seed)
    y = (rng.random(size) < share).astype(int)
    return pd.DataFrame(rng.normal(size=(size, 4)) + 0.6 * y[:, None], columns=MEASURED).assign(y=y)


def make_undated_groups(count=40):
    return make_grouped_table(count).drop(columns="day")


def read_config():
    return yaml.safe_load(Path("out/config/config.yaml").read_text())
