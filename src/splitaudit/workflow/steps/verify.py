"""Check each file against its manifest before anything parses it."""

from pathlib import Path

from splitaudit.config.files import DataFiles, make_absolute, resolve_data_files
from splitaudit.errors import DataError
from splitaudit.hashes import hash_file
from splitaudit.workflow.steps.job import Job


def _verify_file(path: Path, files: DataFiles, manifest: str | None) -> str:
    """Return the SHA-256 of `path`, or raise DataError if `manifest` does not pin that hash."""
    digest, pin = hash_file(path), files.pins.get(make_absolute(path))
    if manifest and not pin:
        raise DataError(f"{path} is not listed in {manifest}. If it belongs, run `splitaudit pin`.")
    if pin and pin.sha256 != digest:
        raise DataError(
            f"{path} does not match {manifest}.\n  pinned: {pin.sha256}\n  found:  {digest}\n"
            "Restore the file or, if you meant to change it, run `splitaudit pin`."
        )
    return digest


def run(job: Job) -> None:
    files, manifest = resolve_data_files(job.dataset), job.dataset.manifest
    hashes = {path: _verify_file(path, files, manifest) for path in files.tables}
    job.write_rows(
        "verified",
        (
            {"file": files.get_name(p), "sha256": h, "pinned": bool(manifest)}
            for p, h in hashes.items()
        ),
    )
    source = files.source and {
        "file": files.get_name(files.source),
        "sha256": _verify_file(files.source, files, manifest),
    }
    metadata = files.manifest.model_dump(exclude={"files"}) if files.manifest else {}
    job.write_json("provenance", {**metadata, "source": source})
