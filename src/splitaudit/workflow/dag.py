"""What the cache needs to know of each rule: its dependencies, outputs, settings and records.

`check` and archives follow this graph without Snakemake. The rules in workflow/rules state the
same files, and tests/test_rules.py holds the two equal.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Literal

from splitaudit.config.dataset import DatasetConfig
from splitaudit.config.model import Config
from splitaudit.config.run import RunConfig
from splitaudit.holdout.records import DATASET_KINDS

DIRECTORIES = {"dataset": "results/datasets/{dataset}", "run": "results/{run}", "all": "results"}
DATASET_KEYS = tuple(key for key in DatasetConfig.model_fields if key != "noun")
PREPROCESSING_KEYS = ("repair_units", "fit_on", "scaling")
MODEL_KEYS = (*PREPROCESSING_KEYS, "model", "seed", "sample", "threshold")
SCORE_KEYS = tuple(key for key in RunConfig.model_fields if key not in ("dataset", "shards"))


@dataclass(frozen=True)
class Artefact:
    """It `holds_rows` if it can hold or quote a row, a cell, an identity or one row's figure."""

    file: str
    holds_rows: bool


@dataclass(frozen=True, kw_only=True)
class RuleSpec:
    """One rule of the workflow.

    Attributes:
        progress: What the rule is doing, for its log and for progress displays.
        scope: Whether it has one job for each dataset, one for each run, or one in all.
        needs: The rules before it. It can read their outputs, and those of their ancestors.
        outputs: Its artefacts, by name.
        keys: The run keys that it can read. It reruns when one of them changes.
        records: The kinds of record whose change reruns it. `former_seals` are the `seals` of
            the datasets that are no longer in the config.
        is_report: Whether people read its outputs, which are then renamed once they are stale.
        entry_point: `module:function` in workflow/steps, if that is not `<rule>:run`.
    """

    progress: str
    scope: Literal["dataset", "run", "all"]
    needs: tuple[str, ...]
    outputs: dict[str, Artefact]
    keys: tuple[str, ...] = ()
    records: tuple[str, ...] = ()
    is_report: bool = False
    entry_point: str = ""


def _declare_artefacts(holds_rows: bool, /, *files: str, **named: str) -> dict[str, Artefact]:
    """An artefact's name is its file's stem, unless it is in `named`."""
    by_name = {Path(file).stem: file for file in files} | named
    return {name: Artefact(file, holds_rows) for name, file in by_name.items()}


with_rows, without_rows = partial(_declare_artefacts, True), partial(_declare_artefacts, False)

RULES = {
    "verify": RuleSpec(
        progress="Checking the data's hashes",
        scope="dataset",
        needs=(),
        outputs=with_rows("verified.parquet", "provenance.json"),
    ),
    "ingest": RuleSpec(
        progress="Reading the table",
        scope="dataset",
        needs=("verify",),
        outputs=with_rows("ingested.parquet", "notes.parquet", "places.parquet", "reading.json"),
    ),
    "repair": RuleSpec(
        progress="Converting units and missing values",
        scope="dataset",
        needs=("ingest",),
        outputs=with_rows("repaired.parquet", "repairs.parquet", "identities.parquet"),
    ),
    "relate": RuleSpec(
        progress="Finding duplicates and groups",
        scope="dataset",
        needs=("repair",),
        outputs=with_rows("relations.parquet", "grouping.json"),
        records=("seals", "former_seals"),
    ),
    "survey": RuleSpec(
        progress="Searching for undeclared groups",
        scope="dataset",
        needs=("relate",),
        outputs=with_rows("pairs.parquet", "clue_keys.parquet", "synthetic.parquet", "clues.json"),
    ),
    "split": RuleSpec(
        progress="Splitting the rows into folds",
        scope="run",
        needs=("relate",),
        outputs=with_rows("split.parquet") | without_rows("plan.json"),
        keys=("split", "given", "validation", "folds", "gap", "seed"),
    ),
    "fit": RuleSpec(
        progress="Fitting the preprocessing",
        scope="run",
        needs=("split",),
        outputs=with_rows("fit.parquet"),
        keys=PREPROCESSING_KEYS,
    ),
    "predict_shard": RuleSpec(
        progress="Searching for nearest neighbours",
        scope="run",
        needs=("fit",),
        outputs=with_rows(shard="shards/{shard}.parquet"),
        keys=(*PREPROCESSING_KEYS, "shards"),
        entry_point="predict:run_shard",
    ),
    "predict": RuleSpec(
        progress="Predicting by nearest neighbour",
        scope="run",
        needs=("fit", "predict_shard"),
        outputs=with_rows("predictions.parquet"),
        keys=(*PREPROCESSING_KEYS, "shards"),
    ),
    "baseline": RuleSpec(
        progress="Predicting the baseline",
        scope="run",
        needs=("split",),
        outputs=with_rows("baseline.parquet"),
    ),
    "model_shard": RuleSpec(
        progress="Fitting the model on some folds",
        scope="run",
        needs=("fit", "survey"),
        outputs=with_rows(model_shard="shards/model-{shard}.parquet"),
        keys=(*MODEL_KEYS, "shards"),
        entry_point="model:run_shard",
    ),
    "model": RuleSpec(
        progress="Fitting the model",
        scope="run",
        needs=("fit", "survey", "model_shard"),
        outputs=with_rows("model.parquet"),
        keys=(*MODEL_KEYS, "shards"),
    ),
    "score": RuleSpec(
        progress="Scoring the predictions",
        scope="run",
        needs=("predict", "baseline", "model"),
        outputs=without_rows("scores.parquet", "scored.json"),
        keys=SCORE_KEYS,
        records=("looks",),
    ),
    "audit": RuleSpec(
        progress="Checking for leakage",
        scope="run",
        needs=("score", "survey"),
        outputs=with_rows("findings.parquet")
        | without_rows(
            "effects.parquet", "scenarios.parquet", "blocks.parquet", "model_facts.json"
        ),
        keys=(*MODEL_KEYS, "metric"),
    ),
    "report": RuleSpec(
        progress="Writing the report",
        scope="run",
        needs=("score", "audit"),
        outputs=with_rows("report.md", "summary.json"),
        keys=SCORE_KEYS,
        is_report=True,
    ),
    "page": RuleSpec(
        progress="Drawing the report's charts",
        scope="run",
        needs=("report",),
        outputs=with_rows(page="report.html"),
        keys=(*PREPROCESSING_KEYS, "model"),
        is_report=True,
    ),
    "final": RuleSpec(
        progress="Evaluating on the locked test set",
        scope="run",
        needs=("score",),
        outputs=without_rows("final.md", "final_scores.parquet")
        | with_rows("final_predictions.parquet", "final_model.parquet"),
        keys=SCORE_KEYS,
        records=DATASET_KINDS,
        is_report=True,
    ),
    "archive": RuleSpec(
        progress="Packing the archive",
        scope="run",
        needs=("page", "final"),
        outputs=with_rows("archive.zip"),
        keys=SCORE_KEYS,
        records=DATASET_KINDS,
        is_report=True,
    ),
    "evidence": RuleSpec(
        progress="Packing the evidence",
        scope="run",
        needs=("report", "final"),
        outputs=without_rows("evidence.zip"),
        keys=SCORE_KEYS,
        records=DATASET_KINDS,
        is_report=True,
    ),
    "answer": RuleSpec(
        progress="Estimating the inflation",
        scope="all",
        needs=("report",),
        outputs=with_rows("answer.json"),
        is_report=True,
    ),
    "answer_page": RuleSpec(
        progress="Writing the answer's page",
        scope="all",
        needs=("report", "answer"),
        outputs=with_rows(answer_page="answer.html")
        | without_rows(answer_figure="answer.svg", methods="methods.md"),
        is_report=True,
    ),
    "comparison": RuleSpec(
        progress="Comparing the runs",
        scope="all",
        needs=("report",),
        outputs=with_rows("comparison.md", comparison_page="comparison.html"),
        records=("looks",),
        is_report=True,
    ),
    "all_evidence": RuleSpec(
        progress="Packing the evidence of all runs",
        scope="all",
        needs=("evidence", "answer"),
        outputs=without_rows(all_evidence="evidence.zip"),
        records=DATASET_KINDS,
        is_report=True,
        entry_point="evidence:run_all",
    ),
}


@dataclass(frozen=True)
class JobKey:
    """One rule applied to one dataset, run or shard."""

    rule: str
    dataset: str = ""
    run: str = ""
    shard: int = 0

    @property
    def spec(self) -> RuleSpec:
        return RULES[self.rule]

    @cached_property
    def directory(self) -> Path:
        return Path(DIRECTORIES[self.spec.scope].format(dataset=self.dataset, run=self.run))

    @cached_property
    def outputs(self) -> dict[str, Path]:
        return {
            name: self.directory / artefact.file.format(shard=self.shard)
            for name, artefact in self.spec.outputs.items()
        }

    @cached_property
    def row_free_outputs(self) -> list[Path]:
        """The outputs that evidence may include."""
        return [p for name, p in self.outputs.items() if not self.spec.outputs[name].holds_rows]

    @property
    def _file_stem(self) -> str:
        return f"{self.rule}_{self.shard}" if self.rule.endswith("_shard") else self.rule

    @cached_property
    def receipt(self) -> Path:
        return self.directory / "receipts" / f"{self._file_stem}.json"

    @cached_property
    def log(self) -> Path:
        return self.directory / "logs" / f"{self._file_stem}.log"


def get_job_key(config: Config, rule: str, run: str, shard: int = 0) -> JobKey:
    """Return the job of `rule` that serves `run`."""
    scope = RULES[rule].scope
    if scope == "all":
        return JobKey(rule)
    return JobKey(rule, config.dataset_of(run), run if scope == "run" else "", shard)


def count_shards(run: RunConfig) -> int:
    """Return the number of shard jobs. A single shard is computed by the gathering rule."""
    return run.shards if run.shards > 1 else 0


def list_dependencies(config: Config, key: JobKey, with_final: bool = False) -> Iterator[JobKey]:
    """Yield the jobs directly before `key`. A `final` job is among them only if `with_final`."""
    for rule in key.spec.needs:
        if RULES[rule].scope != "run":
            yield JobKey(rule, key.dataset)
            continue
        for name in [key.run] if key.run else config.runs:
            run = config.runs[name]
            job_counts = {
                "predict_shard": count_shards(run),
                "model_shard": count_shards(run),
                "model": bool(run.model),
                "final": with_final,
            }
            for shard in range(job_counts.get(rule, 1)):
                yield get_job_key(config, rule, name, shard)


def list_job_keys(config: Config) -> set[JobKey]:
    """Return every job that `config` allows, whether or not a target needs it."""
    dataset_rules = [rule for rule, spec in RULES.items() if spec.scope == "dataset"]
    keys = {JobKey(rule, dataset) for rule in dataset_rules for dataset in config.datasets}
    keys |= {get_job_key(config, rule, run) for rule in RULES for run in config.runs}
    return keys | {dependency for key in keys for dependency in list_dependencies(config, key)}
