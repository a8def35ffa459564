"""Check that a command's output paths overwrite none of the user's files."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from splitaudit.config.files import get_table_paths, resolve_data_files
from splitaudit.errors import ConfigError
from splitaudit.io.config_file import load_config

SUFFIXES = (".csv", ".tsv", ".txt", ".parquet")
PROBLEM_FILE_HEADER = b'"file","line","column","value","problem"\n'


def _list_data_files(configfile: Path | None) -> list[Path]:
    paths: list[Path] = []
    # An error in another dataset, or the lack of a config, is not this command's to report.
    with suppress(ConfigError):
        for dataset in load_config([configfile] if configfile else []).datasets.values():
            with suppress(ConfigError):
                paths += get_table_paths(dataset)
                paths += resolve_data_files(dataset).names
    return paths


def _is_problem_file(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(PROBLEM_FILE_HEADER)) == PROBLEM_FILE_HEADER


def check_outputs(paths: Iterable[Path], configfile: Path | None, *inputs: Path) -> None:
    """Raise ConfigError if one of `paths` is in `inputs` or is a data file of `configfile`.

    An earlier output may be replaced. The allowed suffixes exclude configs and records.
    """
    protected = [*inputs, *_list_data_files(configfile)]
    for path in paths:
        if path.suffix.lower() not in SUFFIXES:
            raise ConfigError(f"Cannot write {path}. End its name with {', '.join(SUFFIXES)}.")
        if path.exists() and any(other.exists() and path.samefile(other) for other in protected):
            raise ConfigError(f"This would overwrite the data in {path}. Choose another name.")
        # Invalid cells are listed beside the output, under a name that the user did not choose.
        if (problems_path := path.with_suffix(".problems.csv")).exists() and not _is_problem_file(
            problems_path
        ):
            raise ConfigError(
                f"Writing {path} would replace your file {problems_path}. Choose another name."
            )
