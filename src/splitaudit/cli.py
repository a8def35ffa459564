"""The command line. The commands load on first use, so that `--help` is instant."""

import atexit
import csv
import json
import os
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal
lazy from getpass import getuser

from typer import Argument, Context, Exit, Option, Typer
lazy from rich.console import Console
lazy from rich.markdown import Markdown

from splitaudit.errors import (
    ConfigError,
    SplitauditError,
    describe_error,
    escape_control_characters,
)
from splitaudit.startup import defer_library_imports, reduce_garbage_collection
lazy from splitaudit import installation
lazy from splitaudit.audit.request import AuditRequest
lazy from splitaudit.commands import project
lazy from splitaudit.commands.check import check_project, get_result_paths
lazy from splitaudit.commands.explain import explain_prediction
lazy from splitaudit.commands.export import export_folds
lazy from splitaudit.commands.launch import exec_snakemake
lazy from splitaudit.commands.predict import predict_rows
lazy from splitaudit.commands.reproduce import reproduce_bag
lazy from splitaudit.commands.reseal import reseal_dataset
lazy from splitaudit.commands.status import describe_records, export_attempts
lazy from splitaudit.commands.verify import verify_bag
lazy from splitaudit.config.document import parse_option
lazy from splitaudit.io.config_file import load_config
lazy from splitaudit.reporting.json_data import dump_result
lazy from splitaudit.reporting.page import render_plain_text
lazy from splitaudit.reporting.screen import render_screen
lazy from splitaudit.tracing.outputs import verify_output_directory, write_outputs
lazy from splitaudit.tracing.session import trace_file
lazy from splitaudit.tutorial import assessment

app = Typer(
    help="What a validation score really measures, and how much of it is leakage.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
RunName = Annotated[str, Argument(help="A run in the config.")]
ConfigFile = Annotated[Path | None, Option(help="Instead of config/config.yaml.")]
Archive = Annotated[
    Path, Argument(help="An archive.zip or evidence.zip.", exists=True, dir_okay=False)
]


def _make_columns_option(help: str) -> Any:
    return Option(help=f"{help} Separate names by commas, or repeat the option.")


def _parse_names(values: list[str] | None) -> list[str]:
    return [name.strip() for row in csv.reader(values or []) for name in row if name.strip()]


def _parse_identities(values: list[str]) -> list[Any]:
    """Each value is column names, or a form of the config such as `{pair: [a, b]}`."""
    parsed = [parse_option(value) for value in values]
    lists = [
        _parse_names([v]) if isinstance(v, str) else v if isinstance(v, list) else [v]
        for v in parsed
    ]
    return [identity for identities in lists for identity in identities]


def _print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        print(escape_control_characters(line))


def _print_markdown(markdown: str) -> None:
    """Render `markdown` on a terminal, and print its source, unwrapped, elsewhere."""
    if not sys.stdout.isatty():
        print(markdown.rstrip() + "\n")
        return
    Console().print(Markdown(markdown, hyperlinks=False), "")


@app.callback(invoke_without_command=True)
def _handle_global_options(
    version: Annotated[bool, Option("--version", help="Show the version.")] = False,
) -> None:
    if version:
        print(installation.get_version("splitaudit"))
        raise Exit


@app.command()
def check(
    files: Annotated[
        list[str], Argument(help="CSV, TSV, ARFF, Parquet or xlsx files, stacked in order.")
    ],
    label: Annotated[str, Option(help="The column to predict.")],
    out: Annotated[Path | None, Option(help="The project directory. [default: NAME-audit]")] = None,
    identity: Annotated[
        list[str] | None, _make_columns_option("The person, site or device.")
    ] = None,
    time: Annotated[str | None, Option(help="The column of dates or times.")] = None,
    features: Annotated[list[str] | None, _make_columns_option("Use just these features.")] = None,
    ignore: Annotated[
        list[str] | None, _make_columns_option("Never use these as features.")
    ] = None,
    columns: Annotated[
        list[str] | None, _make_columns_option("The names, for a file without a header.")
    ] = None,
    validation_file: Annotated[list[str] | None, Option(help="Audit your own partition.")] = None,
    fold_column: Annotated[str | None, Option(help="Audit your own folds.")] = None,
    prediction_column: Annotated[
        list[str] | None,
        _make_columns_option("Your saved predictions, or each class's probability."),
    ] = None,
    model: Annotated[
        list[str] | None,
        Option(
            help="A scikit-learn name or model.py:make; repeat to compare. [default: extra trees]"
        ),
    ] = None,
    metric: Annotated[
        str | None, Option(help="Such as roc_auc or mae, any scikit-learn scorer, or file.py:name.")
    ] = None,
    task: Annotated[
        Literal["classification", "regression"] | None,
        Option(help="The kind of prediction. [default: inferred]"),
    ] = None,
    positive: Annotated[str | None, Option(help="The class that scores are about.")] = None,
    threshold: Annotated[
        float | None, Option(help="The probability from which the positive class is predicted.")
    ] = None,
    sample_weight: Annotated[
        str | None, Option(help="The column of weights, for fitting and scoring.")
    ] = None,
    by: Annotated[str | None, Option(help="The column to break the score down by.")] = None,
    split: Annotated[
        str | None, Option(help="The split to audit, such as crossed. [default: the strictest]")
    ] = None,
    gap: Annotated[
        str | None, Option(help="The gap between training and validation in time, such as 30d.")
    ] = None,
    time_format: Annotated[str | None, Option(help="Such as %d/%m/%Y.")] = None,
    label_case: Annotated[
        Literal["keep", "merge"] | None,
        Option(help="Whether to merge labels that differ only by case."),
    ] = None,
    decimal: Annotated[Literal["point", "comma"] | None, Option(help="The decimal mark.")] = None,
    encoding: Annotated[str | None, Option(help="The text encoding. [default: utf-8]")] = None,
    sheet: Annotated[str | None, Option(help="The workbook's sheet.")] = None,
    fail_on: Annotated[
        Literal["leak", "suspect"] | None, Option(help="Exit with 3 on this.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Audit a table's validation score, and write a report and an editable project."""
    defer_library_imports()
    if time_format and not time:
        raise ConfigError("--time-format describes the column that --time names. Add --time.")
    keys = {
        "label": label,
        "identity": _parse_identities(identity or []),
        "time": {"column": time, "format": time_format}
        if time_format
        else time and parse_option(time),
        "columns": _parse_names(columns),
        "task": task,
        "positive": positive,
        "sample_weight": sample_weight,
        "by": by,
        "label_case": label_case,
        "decimal": decimal,
        "encoding": encoding,
        "sheet": sheet,
    }
    request = AuditRequest(
        files,
        {key: value for key, value in keys.items() if value},
        features=_parse_names(features),
        ignore=_parse_names(ignore),
        validation_files=validation_file or [],
        metric=metric,
        model=model[0] if model and len(model) == 1 else model,
        fold_columns=[fold_column] if fold_column else [],
        prediction_columns=_parse_names(prediction_column),
        threshold=threshold,
        gap=gap,
        split=split,
    )
    directory = out or Path(f"{Path(files[0]).name.split('.')[0].strip('*?') or 'data'}-audit")
    with Console(stderr=True).status("Reading the table") as spinner:
        result = check_project(
            request, directory, with_page=not as_json, report_progress=spinner.update
        )
    paths = get_result_paths(result, directory)
    if as_json:
        verdict = render_plain_text(render_screen(result, "command"))
        print(json.dumps(dump_result(result, verdict, str(paths["Report"])), indent=1))
    else:
        _print_markdown(render_screen(result, "command", paths))
    if fail_on and result.fails(fail_on):
        raise Exit(3)


@app.command()
def trace(
    file: Annotated[Path, Argument(help="A .py or .ipynb file.", exists=True, dir_okay=False)],
    arguments: Annotated[
        list[str] | None, Argument(help="The script's own arguments, after --.")
    ] = None,
    out: Annotated[
        Path | None, Option(help="Write the page, the fix and a project to this directory.")
    ] = None,
    correct_all: Annotated[
        bool, Option("--correct-all", help="Replay every score, not only the main one.")
    ] = False,
    fail_on: Annotated[
        Literal["leak", "suspect"] | None, Option(help="Exit with 3 on this, or if not audited.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Run a script or notebook once, with your rights, and measure each leak at its line."""
    directory = out or Path(f"{file.stem}-trace")
    if not as_json:
        verify_output_directory(directory)
    audit = trace_file(file, arguments or [], out, correct_all, output_to_stderr=as_json)
    if as_json:
        print(json.dumps(audit.to_dict(), indent=1), flush=True)
        # This runs before the script's own exit handlers, which may print.
        atexit.register(os.dup2, 2, 1)
    else:
        print()
        _print_markdown(audit.markdown)
        _print_lines(f"Wrote {path}" for path in write_outputs(audit, directory))
    if fail_on and audit.fails(fail_on):
        raise Exit(3)


@app.command()
def init(
    directory: Annotated[Path, Argument(help="The project directory to create.")] = Path(),
) -> None:
    """Create a project directory with the shipped examples."""
    project.init_project(directory)
    quoted_path = shlex.quote(str(directory))
    _print_lines(
        [
            "The project is ready. Next:",
            f"  cd {quoted_path}",
            "  splitaudit run results/grouped/report.md",
        ]
    )


@app.command(
    context_settings={
        "ignore_unknown_options": True,
        "allow_extra_args": True,
        "allow_interspersed_args": False,
    }
)
def run(context: Context) -> None:
    """Run the workflow in this directory. Give targets first, then any of Snakemake's flags."""
    exec_snakemake(context.args)


@app.command()
def pin(configfile: ConfigFile = None) -> None:
    """Write the data's hashes into the manifests."""
    _print_lines(project.pin_datasets(load_config([configfile] if configfile else [])))


@app.command()
def reseal(
    dataset: Annotated[str, Argument(help="A dataset in the config.")],
    configfile: ConfigFile = None,
) -> None:
    """Accept a change to the locked test set, and record that."""
    _print_markdown(reseal_dataset(dataset, configfile))


@app.command()
def export(
    run: RunName,
    out: Annotated[Path, Option(help="The output directory.")],
    file_format: Annotated[Literal["csv", "parquet"], Option("--format")] = "csv",
    configfile: ConfigFile = None,
) -> None:
    """Write each fold's training and validation rows, with their original columns."""
    _print_lines(export_folds(run, out, file_format, configfile))


@app.command()
def explain(
    run: RunName,
    row: Annotated[int, Argument(help="A validation row, counted from 0.")],
    configfile: ConfigFile = None,
) -> None:
    """Show one prediction's arithmetic."""
    _print_markdown(explain_prediction(run, row, configfile))


@app.command()
def predict(
    run: RunName,
    file: Annotated[Path, Argument(help="The new rows.")],
    out: Annotated[Path, Option(help="A .csv, .tsv or .parquet file to write.")],
    configfile: ConfigFile = None,
) -> None:
    """Label new rows, fitted on all labelled rows outside the test set."""
    _print_lines([predict_rows(run, file, out, configfile)])


@app.command()
def verify(archive: Archive) -> None:
    """Name each changed, missing or added file in an archive."""
    _print_lines([verify_bag(archive)])


@app.command()
def reproduce(
    archive: Archive,
    # An option takes one value, so the files after the first arrive as arguments.
    more_data: Annotated[
        list[Path] | None, Argument(hidden=True, exists=True, metavar="FILE")
    ] = None,
    data: Annotated[
        list[Path] | None,
        Option(
            help="What an evidence.zip leaves out: files, or directories to search.",
            exists=True,
            metavar="FILE...",
        ),
    ] = None,
    run_code: Annotated[
        bool, Option("--run-code", help="Run the archive's model, which is code. Read it first.")
    ] = False,
) -> None:
    """Rebuild an archive with the installed code, and compare every artefact."""
    if more_data and not data:
        raise ConfigError("Name one archive, and put --data before the data files.")
    _print_lines(reproduce_bag(archive, run_code, [*(data or []), *(more_data or [])]))


@app.command()
def assess(
    case: Annotated[
        str | None, Argument(help="sensor-site or future-period. [default: both]")
    ] = None,
    learner: Annotated[
        str | None, Option(help="Whose attempt it is. [default: your login]")
    ] = None,
    answers: Annotated[Path | None, Option(help="Submit a YAML file of answers.")] = None,
    show: Annotated[bool, Option("--show", help="Print the case without submitting.")] = False,
) -> None:
    """Take the lesson's assessment. The first submission is kept apart from retries."""
    learner = getuser() if learner is None else learner
    if answers and not show:
        for feedback in assessment.submit_file(answers, learner, case):
            _print_markdown(feedback)
        return
    for name in [case] if case else assessment.CASES:
        attempt = assessment.get_next_attempt(learner, name)
        try:
            _print_markdown(
                attempt.render("sheet")
                if show
                else assessment.submit_answers(
                    attempt, assessment.prompt_answers(attempt, _print_markdown, input)
                )
            )
        except EOFError, KeyboardInterrupt:
            raise ConfigError(
                f"This attempt at {name} was abandoned, and does not count."
            ) from None


@app.command()
def status(
    export: Annotated[
        Path | None, Option(help="Write the assessment's results to this CSV.")
    ] = None,
) -> None:
    """Show what the records hold: evaluations, locked test sets and assessments."""
    _print_markdown(describe_records())
    _print_lines([export_attempts(export)] if export else [])


def main() -> None:
    reduce_garbage_collection()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except (SplitauditError, OSError, MemoryError) as error:
        sys.exit(f"splitaudit: {describe_error(error)}")
