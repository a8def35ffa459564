"""`python -m benchmarks [SECTION...]` prints the tables of docs/performance.md.

`python -m benchmarks quick [DIRECTORY]` prints the headline timings, and `real`, `fresh`, `design`
and `files DIRECTORY` measure the audit on real tables. real/README.md describes them.
"""

import sys
from argparse import ArgumentParser
from contextlib import chdir
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.markdown import print_table
from benchmarks.real.tasks import RDATASETS_SETS
from benchmarks.timing import compile_package
lazy from benchmarks.real import runner

RATIOS = ["Work", "Ours", "Against", "Ratio", "Target"]
GROWTH = ["Usual size", "Ten times the rows", "Growth"]
COVERAGE = ["Metric", "Score covered", "Width", "Effect covered", "Width", "Beats, no signal"]
# For each section: its module, the function that yields its rows, and its header.
SECTIONS = {
    "headline": ("headline", "measure_headline", RATIOS),
    "search": ("search", "measure_search", RATIOS),
    "check": ("check", "measure_check", RATIOS),
    "command": ("command", "measure_workflow", RATIOS),
    "tables": ("sweep", "measure_tables", ["Table", *GROWTH]),
    "interfaces": ("sweep", "measure_interfaces", ["Interface", *GROWTH]),
    "features": ("features", "measure_features", ["`check` with", *GROWTH]),
    "coverage": ("coverage", "measure_metrics", COVERAGE),
    "scorers": ("coverage", "measure_scorers", COVERAGE),
    "selection": ("selection", "measure_selection", ["Simulation", "Best", "Corrected", "Covered"]),
    "audit": ("audit", "measure_audit", ["Simulation", "Result"]),
    "drift": ("coverage", "measure_drift", ["Time split", "Covered"]),
    "test_rows": ("test_rows", "measure", ["Test rows", "Cases", "`honest`", "Shuffled", "Apart"]),
    "traces": ("traces", "measure_traces", ["Measure", "Developed on", "Other half"]),
    "faults": ("faults", "measure_faults", ["Fault", "Equal to a clean build"]),
}


def print_section(name: str, **options: bool) -> None:
    module, function, header = SECTIONS[name]
    measure = getattr(import_module(f"benchmarks.{module}"), function)
    # The checkout is a project, in whose records `splitaudit.check` would log every call.
    with TemporaryDirectory() as directory, chdir(directory):
        print_table(name, header, measure(**options))


def run_timings(command: str, argv: list[str]) -> None:
    """`time-files` times `check` on real files. `quick` adds the other headline timings."""
    is_quick = command == "quick"
    parser = ArgumentParser(prog=f"python -m benchmarks {command}")
    parser.add_argument(
        "directory", type=Path, nargs="?" if is_quick else None, help="CSV files and a tasks.yaml"
    )
    parser.add_argument(
        "--every", type=int, default=5 if is_quick else 1, metavar="K", help="time every K-th file"
    )
    arguments = parser.parse_args(argv)
    compile_package()
    if arguments.directory:
        measure_files = import_module("benchmarks.headline").measure_files
        print_table("files", RATIOS, measure_files(arguments.directory, arguments.every))
    if is_quick:
        print_section("headline")
        print_section("features", is_quick=True)
        print_section("search", is_quick=True)


def main(argv: list[str]) -> None:
    command = argv[0] if argv else None
    if command in (*RDATASETS_SETS, "files"):
        runner.main(command, argv[1:])
    elif command in ("quick", "time-files"):
        run_timings(command, argv[1:])
    else:
        parser = ArgumentParser(prog="python -m benchmarks", description=__doc__)
        parser.add_argument("sections", nargs="*", choices=SECTIONS, help="all by default")
        sections = parser.parse_args(argv).sections or SECTIONS
        compile_package()
        for name in sections:
            print_section(name)


if __name__ == "__main__":
    main(sys.argv[1:])
