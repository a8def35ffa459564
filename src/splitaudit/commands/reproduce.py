"""`reproduce`: rebuild an archive or evidence with the installed code, trusting nothing in it."""

import json
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

import pyarrow as pa

from splitaudit.commands.launch import build_targets
from splitaudit.config.model import Config
from splitaudit.errors import ConfigError, RecordError
from splitaudit.holdout.bag import ARCHIVE_FORMAT, Bag, open_verified_bag
from splitaudit.holdout.compare import Difference, compare_file, read_table
from splitaudit.holdout.masks import Masks
from splitaudit.holdout.restore import EvidenceRestorer, restore_archive
from splitaudit.installation import get_version, list_source_files
from splitaudit.workflow.cache import Cache
from splitaudit.workflow.dag import JobKey, get_job_key

# These directories describe one build, or repeat what another file holds.
IGNORED_DIRECTORIES = ("receipts", "logs", "shards")
FileReader = Callable[[str], bytes | None]


def _list_results(bag: Bag) -> list[str]:
    names = bag.list_project_files("results")
    return [name for name in names if PurePosixPath(name).parent.name not in IGNORED_DIRECTORIES]


def _compare_results(
    names: list[str], bag: Bag, read_archived: FileReader, read_rebuilt: FileReader
) -> list[Difference]:
    """Compare the rebuilt files `names`, and then the results that only `bag` has."""
    return [
        difference
        for name in dict.fromkeys([*names, *_list_results(bag)])
        for difference in compare_file(
            name, read_archived(name), read_rebuilt(name) if name in names else None
        )
    ]


def _count_classes_in_folds(split: bytes | None, labels: pa.ChunkedArray) -> int:
    table = read_table(split or b"")
    rows = pa.table({"label": labels.take(table["row"])} | {c: table[c] for c in ("fold", "role")})
    combinations = rows.group_by(rows.column_names).aggregate([]).to_pylist()
    return sum(entry["role"] in ("train", "validation") for entry in combinations)


def _archived_split_lacks_a_class(bag: Bag, project: Path, config: Config, split: str) -> bool:
    """Return whether the archived file `split` lacks a class in a fold that the rebuilt one has."""
    key = get_job_key(config, "repair", PurePosixPath(split).parent.name)
    try:
        repaired = read_table(bag.read_project_file(key.outputs["repaired"].as_posix()) or b"")
        labels = repaired[config.datasets[key.dataset].label]
        old, new = bag.read_project_file(split), (project / split).read_bytes()
        return _count_classes_in_folds(old, labels) < _count_classes_in_folds(new, labels)
    except pa.ArrowException, KeyError, OSError:
        return False


def _list_environment_changes(bag: Bag) -> list[str]:
    try:
        recorded = dict(json.loads(bag.read("data/versions.json")))
    except ValueError, TypeError:
        raise RecordError("The archive's data/versions.json is not readable.") from None
    lines = [
        f"{name} was {version} and is {get_version(name)} here."
        for name, version in recorded.items()
        if re.fullmatch(r"\w[\w.-]*", name) and get_version(name) != version
    ]
    changed = [
        name
        for name, path in list_source_files().items()
        if f"data/source/{name}" not in bag.files
        or bag.read(f"data/source/{name}") != path.read_bytes()
    ]
    if changed:
        lines.append(f"{len(changed)} source file(s) differ here, such as {changed[0]}.")
    return lines


def _build_jobs(keys: list[JobKey], project: Path) -> None:
    caches = dict.fromkeys(["XDG_CACHE_HOME", "TMPDIR"], str(project.parent))
    targets = [path for key in keys for path in key.outputs.values()]
    build_targets(targets, project, environment=caches)


def _list_jobs(bag: Bag, config: Config, targets: list[JobKey]) -> list[JobKey]:
    """Return `targets` and each test evaluation that `bag` holds, after their ancestors."""
    finals, results = [get_job_key(config, "final", run) for run in config.runs], _list_results(bag)
    targets = targets + [key for key in finals if key.outputs["final"].as_posix() in results]
    cache = Cache(config)
    return list(dict.fromkeys(job for key in targets for job in [*cache.get_ancestors(key), key]))


def _rebuild_archive(
    bag: Bag, project: Path, config: Config
) -> tuple[list[JobKey], list[Difference]]:
    keys = _list_jobs(bag, config, [get_job_key(config, "page", run) for run in config.runs])
    _build_jobs(keys, project)
    names = [path.as_posix() for key in keys for path in key.outputs.values()]
    return keys, _compare_results(
        names, bag, bag.read_project_file, lambda name: (project / name).read_bytes()
    )


def _make_unmasking_reader(bag: Bag, masks: Masks) -> FileReader:
    """Releases differ in which column names they mask, so digests are compared unmasked."""

    def read_file(name: str) -> bytes | None:
        content = bag.read_project_file(name)
        if content and name.endswith(".digests"):
            with suppress(ValueError):
                return json.dumps(masks.unmask(json.loads(content))).encode()
        return content

    return read_file


def _rebuild_evidence(
    bag: Bag, project: Path, config: Config, restorer: EvidenceRestorer
) -> tuple[list[JobKey], list[Difference]]:
    """Build the evidence again, so that both sides of the comparison are redacted."""
    draws = [
        JobKey("relate", d) for d in restorer.list_datasets_to_redraw() if d in config.datasets
    ]
    if draws:
        _build_jobs(draws, project)
    for key in draws:
        relations, grouping = (project / key.outputs[name] for name in ("relations", "grouping"))
        restorer.require_same_test_set(key.dataset, relations, grouping)
    restorer.restore_evaluations()
    targets = [get_job_key(config, "report", run) for run in config.runs]
    evidence = get_job_key(config, "evidence", targets[0].run)
    if len(config.runs) > 1 or "results/answer.json" in _list_results(bag):
        targets, evidence = [*targets, JobKey("answer")], JobKey("all_evidence")
    keys = _list_jobs(bag, config, targets)
    _build_jobs([*keys, evidence], project)
    with open_verified_bag(project / evidence.outputs[evidence.rule]) as rebuilt:
        readers = (_make_unmasking_reader(source, restorer.masks) for source in (bag, rebuilt))
        return keys, _compare_results(_list_results(rebuilt), bag, *readers)


def _describe_failure(difference: Difference, keys: list[JobKey]) -> str:
    rules = {path.with_suffix(""): key.rule for key in keys for path in key.outputs.values()}
    path = Path(difference.file)
    rule = rules.get(path.with_suffix(""), path.stem)
    return (
        f"Not reproduced. The first rule that differs is `{rule}`, in {difference.file}: "
        f"{difference.description}."
    )


def _describe_success(differences: list[Difference], job_count: int) -> Iterator[str]:
    if not differences:
        yield (
            f"Reproduced: the artefacts of all {job_count} jobs are equal by value; so are the "
            "reports."
        )
        return
    yield "With other code or libraries these differ, which is no failure:"
    for file in dict.fromkeys(difference.file for difference in differences):
        yield f"  {file}: {'; '.join(d.description for d in differences if d.file == file)}"
    yield "Reproduced: the data, splits, fits, predictions and the scores' values agree."


def reproduce_bag(path: Path, run_code: bool = False, data: Sequence[Path] = ()) -> Iterator[str]:
    """Rebuild the archive or evidence at `path`, and yield the lines of the comparison.

    Args:
        path: The zip file.
        run_code: Whether a model or scorer that is code may be run.
        data: For evidence, the withheld files, or directories that contain them.

    Raises:
        RecordError: The file is damaged, or a result that must agree does not.
    """
    with open_verified_bag(path) as bag, tempfile.TemporaryDirectory(prefix="splitaudit-") as root:
        project, is_archive = Path(root, "project"), bag.read_format() == ARCHIVE_FORMAT
        if data and is_archive:
            raise ConfigError(f"{path} holds its own data. Leave out --data.")
        restorer = None if is_archive else EvidenceRestorer(bag, project, data)
        config = (
            restorer.restore_project(run_code)
            if restorer
            else restore_archive(bag, project, run_code)
        )
        yield from (changes := _list_environment_changes(bag))
        keys, differences = (
            _rebuild_evidence(bag, project, config, restorer)
            if restorer
            else _rebuild_archive(bag, project, config)
        )
        if failure := next((d for d in differences if d.is_essential or not changes), None):
            message = _describe_failure(failure, keys)
            is_other_split = changes and PurePosixPath(failure.file).name == "split.parquet"
            if is_other_split and _archived_split_lacks_a_class(bag, project, config, failure.file):
                message += (
                    " The archived split leaves a class out of a fold. Release 0.1.0 could do "
                    "that, and later ones move groups to avoid it. Rebuild this archive with the "
                    "release that made it."
                )
            raise RecordError(message)
    yield from _describe_success(differences, len(keys))
