"""Apply one history of records to a table: the resulting test set, and what has changed."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np

from splitaudit.config.dataset import DatasetConfig
from splitaudit.config.files import resolve_data_files
from splitaudit.hashes import hash_json
from splitaudit.holdout.migrations import format1
from splitaudit.holdout.partition import (
    Assignment,
    Reconciliation,
    RowIndex,
    build_index,
    draw_test_set,
    reconcile_rows,
)
from splitaudit.holdout.records import Record, read_dataset_records
from splitaudit.holdout.row_hashes import (
    LINE_BITS,
    HashSpec,
    RowHashes,
    compute_row_hashes,
    find_column,
    find_identity_collisions,
    hash_file_name,
)
from splitaudit.holdout.state import LockedTest, parse_state
from splitaudit.holdout.table import FullDataset
from splitaudit.model_selection.base import FoldRoles, SplitPlan, SplitRole
from splitaudit.model_selection.splitters import SPLITTERS, get_strictest_split

MAX_LISTED_COUNT = 8
# The other settings name columns or files. The rows show whether a new name is a real change.
DRAW_SETTINGS = ("split", "share", "seed")


@dataclass(frozen=True)
class TestSetChange:
    """A change that needs `splitaudit reseal`: its entry in `reseals`, and its error message."""

    record: Record
    message: str


@dataclass(frozen=True)
class Proposal:
    """The test set and the roles that apply once the `changes` are accepted."""

    test: LockedTest | None
    roles: FoldRoles
    changes: tuple[TestSetChange, ...] = ()


def _get_test_settings(config: DatasetConfig) -> Record | None:
    if not (test := config.test):
        return None
    if test.files:
        files = resolve_data_files(config)
        return {"split": "given", "files": [files.get_name(path) for path in files.sealed]}
    split = test.split or get_strictest_split(bool(config.identity), bool(config.time))
    settings: Record = {"split": split, "share": test.share, "seed": test.seed}
    if SPLITTERS[split].identity:
        declared = (identity.model_dump(exclude_defaults=True) for identity in config.identity)
        settings["identity"] = [
            [keys.pop("column", None), keys.pop("pattern", None), *([keys] if keys else [])]
            for keys in declared
        ]
    if SPLITTERS[split].time and config.time:
        settings["time"] = config.time.columns
    return settings


def _uses_row_order(settings: Record) -> bool:
    return bool(settings.get("time") == [])


def _is_same_draw(left: Record, right: Record) -> bool:
    same_values = all(left.get(key) == right.get(key) for key in DRAW_SETTINGS)
    return same_values and _uses_row_order(left) == _uses_row_order(right)


def _make_hash_spec(dataset: FullDataset, split: str, settings: Record) -> HashSpec:
    config, ordered = dataset.config, _uses_row_order(settings)
    columns = list(config.features)
    if ordered or split == "random":
        # Neither a boundary nor the features distinguish these rows, so all columns are hashed.
        columns = [name for name in dataset.ingested.columns if name != config.label]
    collisions = find_identity_collisions(dataset) if SPLITTERS[split].identity else []
    return HashSpec(split, ordered, columns, [config.label], collisions)


def _list_absent_columns(dataset: FullDataset, spec: HashSpec) -> list[str]:
    present = dataset.ingested.columns
    return [name for name in spec.labels + spec.columns if not find_column(name, present)]


def _update_hash_spec(dataset: FullDataset, spec: HashSpec) -> HashSpec:
    """Remove the absent columns from `spec`, and add the features and the label now in use."""
    absent = _list_absent_columns(dataset, spec)
    hashed = {find_column(name, dataset.ingested.columns) for name in spec.labels + spec.columns}
    columns, labels = (
        [name for name in old if name not in absent] + [name for name in new if name not in hashed]
        for old, new in (
            (spec.columns, dataset.config.features),
            (spec.labels, [dataset.config.label]),
        )
    )
    return replace(spec, columns=columns, labels=labels)


def _propose_draw(dataset: FullDataset, *changes: TestSetChange) -> Proposal:
    if not (settings := _get_test_settings(dataset.config)):
        return Proposal(None, np.zeros(dataset.row_count, dtype=np.int8), changes)
    split = settings["split"]
    if split in ("random", "grouped"):
        split = get_strictest_split(False, False, dataset.metadata.coincidental)
    spec = _make_hash_spec(dataset, split, settings)
    hashes = compute_row_hashes(dataset, spec)
    plan = SplitPlan(split, share=settings.get("share", 0), seed=settings.get("seed", 0))
    assignment, cutoff = draw_test_set(dataset.metadata, hashes, plan)
    index = build_index(hashes, assignment)
    digest = hashlib.sha256(np.sort(index.held["row_hash"]).tobytes()).hexdigest()
    test = LockedTest(hash_json([settings, digest]), settings, spec, cutoff, index)
    return Proposal(test, assignment.roles, changes)


def _format_setting(value: object) -> str:
    if isinstance(value, list):
        return " ".join(_format_setting(item) for item in value if item) or "the row order"
    return "not set" if value is None else str(value)


def _propose_redraw(dataset: FullDataset, old: Record) -> Proposal:
    if not (new := _get_test_settings(dataset.config)):
        message = "The config no longer has `test`, so every test row would go to development."
        return _propose_draw(dataset, TestSetChange({"change": "dropped"}, message))
    differences = ", ".join(
        f"`{key}` was {_format_setting(old.get(key))} and is {_format_setting(new.get(key))}"
        for key in old | new
        if old.get(key) != new.get(key)
    )
    cause = "No test row is left"
    if differences:
        cause = f"`test` or its boundary has changed ({differences})"
    message = f"{cause}, so the test set would be redrawn."
    return _propose_draw(dataset, TestSetChange({"change": "redrawn"}, message))


def _format_list(items: list[str], total: int) -> str:
    return ", ".join(items) + (f" and {total - len(items):,} more" if total > len(items) else "")


def _describe_row_changes(
    dataset: FullDataset, test: LockedTest, result: Reconciliation
) -> TestSetChange:
    altered, missing, lines = len(result.altered_rows), len(result.missing_entries), []
    if absent := _list_absent_columns(dataset, test.hash_spec):
        names = _format_list([f"`{name}`" for name in absent[:MAX_LISTED_COUNT]], len(absent))
        lines.append(f"The test rows are identified by {names}, which the table no longer has.")
    if altered:
        located = dataset.ingested.locate_rows(result.altered_rows[:MAX_LISTED_COUNT].tolist())
        names = _format_list(list(located.values()), altered)
        lines.append(f"{altered:,} test row(s) have been altered: {names}.")
    if missing:
        files = {hash_file_name(name): name for name in dataset.file_hashes}
        packed = result.missing_entries["location"][:MAX_LISTED_COUNT].tolist()
        locations = (divmod(location, 1 << int(LINE_BITS)) for location in packed)
        names = _format_list([f"{files.get(f, 'another file')}:{n}" for f, n in locations], missing)
        lines.append(f"{missing:,} test row(s) are missing. They were locked at {names}.")
    lost = int((test.index.held["role"] == SplitRole.TEST).sum()) - result.kept_count
    lines.append(f"The test set would lose {lost:,} row(s), and keep {result.kept_count:,}.")
    record = {"change": "rows", "altered": altered, "missing": missing, "left": lost}
    return TestSetChange(record, "\n  ".join(lines))


def _reindex_test(
    dataset: FullDataset, test: LockedTest, hashes: RowHashes, assignment: Assignment
) -> LockedTest:
    """Index the current rows. An identity keeps its side even while it has no row."""
    spec, old = _update_hash_spec(dataset, test.hash_spec), test.index
    hashes = hashes if spec == test.hash_spec else compute_row_hashes(dataset, spec)
    index = build_index(hashes, assignment)
    added = index.subtract(
        RowIndex(sealed_identities=old.sealed_identities, open_identities=old.open_identities)
    )
    index = replace(
        index,
        sealed_identities=np.append(old.sealed_identities, added.sealed_identities),
        open_identities=np.append(old.open_identities, added.open_identities),
    )
    return replace(test, hash_spec=spec, index=index)


def _propose_update(dataset: FullDataset, test: LockedTest) -> Proposal:
    settings = _get_test_settings(dataset.config)
    if not settings or not _is_same_draw(settings, test.settings):
        return _propose_redraw(dataset, test.settings)
    spec = test.hash_spec
    hashes = compute_row_hashes(dataset, spec)
    result = reconcile_rows(dataset.metadata, hashes, test.index, test.cutoff, spec.ordered)
    roles = result.assignment.roles
    has_other_rows = not result.unchanged_count or (
        hashes.in_test_file is not None and result.moved_count > 0
    )
    if not (roles == SplitRole.TEST).any() or (settings != test.settings and has_other_rows):
        return _propose_redraw(dataset, test.settings)
    has_changed = len(result.altered_rows) or len(result.missing_entries)
    changes = (_describe_row_changes(dataset, test, result),) if has_changed else ()
    updated = _reindex_test(dataset, test, hashes, result.assignment)
    return Proposal(replace(updated, settings=settings), roles, changes)


def _propose_migration(dataset: FullDataset, name: str, history: list[Record]) -> Proposal:
    settings, draws = _get_test_settings(dataset.config), format1.list_draws(history)
    matching = [draw for draw in draws if settings and _is_same_draw(draw["settings"], settings)]
    if not settings or not matching:
        return _propose_redraw(dataset, draws[-1]["settings"])
    draw = next((draw for draw in matching if draw["settings"] == settings), matching[-1])
    migrated, same_settings = (
        format1.migrate_draw(dataset, history, draw),
        draw["settings"] == settings,
    )
    # Format 1 never removed a row's hash, so a row that is missing from data that it has already
    # scored is no new change.
    was_scored = any(
        (look["data"], look["settings"]["seal"]) == ([*dataset.file_hashes.values()], migrated.id)
        for look in read_dataset_records(name, "looks")[-1:]
    )
    missing = 0 if was_scored and same_settings else migrated.missing_count
    roles = migrated.assignment.roles
    is_other_test = not same_settings and (missing or "files" in settings)
    if is_other_test or not (roles == SplitRole.TEST).any():
        return _propose_redraw(dataset, draw["settings"])
    spec = _make_hash_spec(dataset, draw.get("split", "given"), settings)
    index = build_index(compute_row_hashes(dataset, spec), migrated.assignment)
    change = TestSetChange(
        {"change": "rows", "altered": 0, "missing": missing, "left": missing},
        f"{missing:,} test row(s) are missing or altered. Records of format 1 cannot say which, "
        "and do not survive a re-save: run once on the data as it was, and change it afterwards.",
    )
    test = LockedTest(migrated.id, settings, spec, draw.get("cut"), index)
    return Proposal(test, roles, (change,) if missing else ())


def propose_test_set(dataset: FullDataset, name: str, history: list[Record]) -> Proposal:
    """Apply `history`, the `seals` records stored under `name`, to `dataset`."""
    if (state := parse_state(history)) is None:
        return _propose_migration(dataset, name, history)
    return _propose_update(dataset, state.test) if state.test else _propose_draw(dataset)
