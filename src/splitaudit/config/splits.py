"""Check that a split has the columns and keys that it needs."""

from splitaudit.config.duration import parse_gap
from splitaudit.config.run import RunConfig
from splitaudit.errors import suggest_name
from splitaudit.model_selection.splitters import SPLITTERS, get_strictest_split


def find_split_problem(name: str, identity: bool, time: bool) -> str | None:
    if name not in SPLITTERS:
        return f"`{name}` is not a split. {suggest_name(name, SPLITTERS)}"
    for key, declared in (("identity", identity), ("time", time)):
        if getattr(SPLITTERS[name], key) and not declared:
            return f"The `{name}` split needs `{key}`. Declare it, or choose another `split`."
    return None


def find_run_problem(run: RunConfig, identity: bool, time: bool) -> str | None:
    """Return a message if the split keys of `run` conflict or need an undeclared column."""
    name = run.split or ("given" if run.given else get_strictest_split(identity, time))
    has_folds = (run.folds or 1) > 1
    if problem := find_split_problem(name, identity, time):
        return problem
    if (name == "given") != bool(run.given):
        return "`split: given` and the key `given` go together. Add one or remove the other."
    if run.given and (has_folds or run.validation):
        return "A given partition takes no `folds` or `validation`. Remove it."
    if has_folds and run.validation:
        return "`validation` is the share for a single fold. Remove it, or `folds`."
    if parse_gap(run.gap)[0] and not (SPLITTERS[name].time or (run.given and time)):
        return f"`gap` applies to time splits only, and this one is `{name}`. Remove it."
    return None
