"""`assess`: generate a case, grade it, and record the first submission apart from practice."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from splitaudit.config.document import read_yaml
from splitaudit.errors import ConfigError, suggest_name
from splitaudit.holdout import records
from splitaudit.holdout.records import ASSESSMENTS
from splitaudit.model_selection.splitters import SPLITTERS
from splitaudit.reporting.markdown import call_macro
from splitaudit.tutorial.cases import SCENARIOS, TRAINING_ROW_COUNT, Case, make_case

CASES = list(SCENARIOS)
TOLERANCE = 0.015
NUMBER_PATTERN = re.compile(r"([+-]?(?:\d{1,9}(?:\.\d{0,20})?|\.\d{1,20})) ?(?:°? ?c|cm)?")
Answers = dict[str, float | str]


@dataclass(frozen=True)
class Attempt:
    """The `number`th attempt of `learner` at the case `name`."""

    learner: str
    name: str
    number: int
    case: Case

    def render(self, macro: str, *values: object) -> str:
        """Return the output of `macro` of the assessment's template."""
        return call_macro("assessment.md.j2", macro, self, self.case, *values)


def _normalize_text(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _count_attempts(stored: list[records.Record], learner: str, name: str) -> int:
    return sum(
        record["key"] == _normalize_text(learner) and record["case"] == name for record in stored
    )


def get_next_attempt(learner: str, name: str) -> Attempt:
    """Return the next attempt of `learner` at case `name`. It is the same until submitted."""
    if name not in SCENARIOS:
        raise ConfigError(f"There is no case `{name}`. {suggest_name(name, SCENARIOS)}")
    if not _normalize_text(learner):
        raise ConfigError("Give the learner's name with --learner.")
    number = _count_attempts(records.read_records(ASSESSMENTS), learner, name) + 1
    return Attempt(
        learner.strip(), name, number, make_case(name, f"{_normalize_text(learner)}/{number}")
    )


def parse_answer(case: Case, question: str, raw_answer: str) -> float | str:
    """Return `raw_answer` as a number or a choice of `question`, or raise ConfigError."""
    text = (
        _normalize_text(raw_answer)
        .replace("−", "-")
        .replace(",", ".")
        .strip("`'\"()")
        .removesuffix(".")
    )
    if isinstance(case.answers[question], float):
        if match := NUMBER_PATTERN.fullmatch(text):
            return float(match[1])
        raise ConfigError(f"`{raw_answer[:40]}` is not a number. Type one such as 1.5.")
    choices = {
        "split": [kind for kind in SPLITTERS if kind != "given"],
        "nearest": [str(row + 1) for row in range(TRAINING_ROW_COUNT)],
        "baseline": list(case.scenario.classes),
        "claim": list("abcd"),
    }[question]
    if (text := re.sub("[ -]", "_", text.removeprefix("row "))) not in choices:
        raise ConfigError(f"`{raw_answer[:40]}` is not one of {', '.join(choices)}.")
    return text


def _is_equal(given: float | str, expected: float | str) -> bool:
    if isinstance(given, str) or isinstance(expected, str):
        return given == expected
    return abs(given - expected) <= TOLERANCE


def submit_answers(attempt: Attempt, answers: Answers) -> str:
    """Record `answers`, and only then return the feedback, so that none is seen unrecorded."""
    case = attempt.case
    is_correct = {
        question: _is_equal(answers[question], answer) for question, answer in case.answers.items()
    }

    def make_record(stored: list[records.Record]) -> records.Record:
        attempt_count = _count_attempts(stored, attempt.learner, attempt.name)
        return {
            "learner": attempt.learner,
            "key": _normalize_text(attempt.learner),
            "case": attempt.name,
            "kind": "practice" if attempt_count else "first",
            "attempt": attempt_count + 1,
            "table": case.recorded.tolist(),
            "answers": answers,
            "expected": case.answers,
            "right": is_correct,
            "score": sum(is_correct.values()),
            "out_of": len(is_correct),
        }

    mistakes = {
        question: next(
            (mistake for mistake, value in known.items() if _is_equal(answers[question], value)),
            None,
        )
        for question, known in case.mistakes.items()
    }
    return attempt.render("feedback", records.append_record(ASSESSMENTS, make_record)[-1], mistakes)


def prompt_answers(
    attempt: Attempt, show: Callable[[str], None], read: Callable[[str], str]
) -> Answers:
    """Display each question with `show`, and call `read` until its answer is valid."""
    answers: Answers = {}
    show(attempt.render("scenario"))
    for question in attempt.case.answers:
        show(attempt.render("question", question))
        while question not in answers:
            try:
                answers[question] = parse_answer(attempt.case, question, read(f"{question}> "))
            except ConfigError as error:
                print(f"{error} Try again.")
    return answers


def submit_file(path: Path, learner: str, name: str | None) -> Iterator[str]:
    """Submit the YAML file `path` for case `name`, or for each case in it, and yield feedback.

    Nothing is recorded unless every answer in the file is valid.
    """
    document = read_yaml(path)
    if name and name not in document:
        document = {name: document}
    submissions = []
    for case_name in [name] if name else document:
        attempt, raw_answers = get_next_attempt(learner, str(case_name)), document[case_name]
        questions, answers = attempt.case.answers, {}
        for question in {**questions, **(raw_answers if isinstance(raw_answers, dict) else {})}:
            try:
                if question not in questions:
                    raise ConfigError(
                        f"This is not a question. {suggest_name(str(question), questions)}"
                    )
                if not isinstance(raw_answers, dict) or raw_answers.get(question) is None:
                    raise ConfigError("The answer is missing.")
                answers[question] = parse_answer(attempt.case, question, str(raw_answers[question]))
            except ConfigError as error:
                raise ConfigError(
                    f"{path}: {case_name}: {question}: {error} Nothing was submitted."
                ) from None
        submissions.append((attempt, answers))
    return (submit_answers(*submission) for submission in submissions)
