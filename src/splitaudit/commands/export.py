"""`export`: write each fold's rows, as the user recorded them."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from splitaudit.commands.ledger import GeneratedFileManifest
from splitaudit.commands.outputs import check_outputs
from splitaudit.commands.results import open_current_job
from splitaudit.errors import ConfigError
from splitaudit.io.write import append_columns, write_table
from splitaudit.model_selection.base import get_train_validation_indices
from splitaudit.workflow.steps.ingest import read_verified
from splitaudit.workflow.steps.load import load_run

# The column that is added for each kind of identity that no column holds.
DERIVED_COLUMN_NAMES = {
    "grid": "block",
    "adjacent_rows": "row_block",
    "near": "near_copy_group",
    "pair": "pair",
    "cluster_level": "cluster",
    "similar_text": "text_group",
}


def export_folds(
    run: str, output_directory: Path, file_format: str, configfile: Path | None
) -> Iterator[str]:
    """Write each fold of `run` to `output_directory`, and yield a line about each file."""
    with open_current_job(run, "fit", configfile) as job:
        table, fold_roles = read_verified(job).to_table(), load_run(job).split.roles
        derived = job.read("identities").columns
    for identity, column in zip(job.dataset.identity, derived, strict=True):
        if not identity.column:
            table = append_columns(table, {DERIVED_COLUMN_NAMES[identity.kind]: column})
    rows_by_path = {
        output_directory / f"fold-{fold}" / f"{name}.{file_format}": rows
        for fold, roles in enumerate(fold_roles)
        for name, rows in zip(
            ("train", "validation"), get_train_validation_indices(roles), strict=True
        )
    }
    check_outputs(rows_by_path, configfile)
    for other in sorted(set(output_directory.glob("fold-*/*")) - rows_by_path.keys()):
        raise ConfigError(f"{other} is not part of this export. Choose an empty directory.")
    with tempfile.TemporaryDirectory(prefix="splitaudit-") as staging_directory:
        names = {path: path.relative_to(output_directory).as_posix() for path in rows_by_path}
        files = {name: Path(staging_directory, name) for name in names.values()}
        for path, rows in rows_by_path.items():
            write_table(table.take(rows), files[names[path]])
        manifest = GeneratedFileManifest(output_directory)
        manifest.refuse_foreign(files)
        manifest.write(files)
    for path, rows in rows_by_path.items():
        yield f"{path}: {len(rows):,} rows"
