"""The `audit` step: run every check on a finished run, and measure the effects and scenarios."""

from dataclasses import replace

import numpy as np

from splitaudit.audit.alarms import run_checks
from splitaudit.audit.context import AuditContext
from splitaudit.audit.cross_validation import CrossValidation
from splitaudit.audit.effects import compare_affected_rows, measure_effects
from splitaudit.audit.evaluating import get_headline_metric
from splitaudit.audit.finding_records import make_records
from splitaudit.audit.modelling import make_cross_validation, make_model_validation
from splitaudit.audit.run import Run
from splitaudit.audit.scenarios import score_scenarios
from splitaudit.audit.summary import ModelFacts, Review
from splitaudit.checks.registry import CHECKS
from splitaudit.models.catalogue import ENSEMBLE, MAX_ENSEMBLE_ROWS, configure_ensemble
from splitaudit.models.estimators import explain_missing_honest_score, get_traits
from splitaudit.models.factory import make_learner
from splitaudit.models.learners import Nearest


def _make_learners(run: Run) -> tuple[CrossValidation, CrossValidation, CrossValidation | None]:
    """Return 1-NN, our ensemble, and the model that measures alarms: the run's, if it refits."""
    dataset, model = run.dataset, run.config.get_model(run.scores.model)
    ensemble_config = configure_ensemble(dataset.features, dataset.target)
    learner = make_learner(
        ensemble_config,
        seed=run.config.seed,
        groups=dataset.metadata.units,
        cache=run.resources.store,
    )
    ensemble = make_cross_validation(run, replace(learner, name=ENSEMBLE), MAX_ENSEMBLE_ROWS)  # type: ignore[type-var]
    ensemble = ensemble.with_fewer_folds()
    model_cv = ensemble if model else None
    if model and not model.column:
        predictions = run.model_predictions[model.title]
        model_cv = replace(make_model_validation(run, model), cached_predictions=predictions)
        model_cv = model_cv.with_fewer_folds()
        if model.model_copy(update={"name": None}) == ensemble_config:
            ensemble = model_cv
    nearest = make_cross_validation(run, Nearest()).with_folds(run.folds)
    if len(run.nearest_predictions.row):
        rows = np.concatenate([fold.validation for fold in nearest.folds])
        nearest = replace(nearest, cached_predictions=run.nearest_predictions.select_rows(rows))
        return nearest, ensemble, model_cv
    # Validation rows without labels show what overlaps; the labelled rows measure its effect.
    shuffled = ensemble.resplit("random")
    model_cv = shuffled if model_cv is ensemble else model_cv and model_cv.resplit("random")
    return nearest.resplit("random"), shuffled, model_cv


def make_context(run: Run) -> AuditContext:
    """Return the inputs of the checks for `run`."""
    dataset, unconverted = run.dataset, run.dataset.unconverted_features
    nearest, ensemble, model = _make_learners(run)
    return AuditContext(
        metadata=dataset.metadata,
        roles=run.split.roles,
        has_real_duplicates=run.profile.has_real_duplicates,
        are_duplicates_expected=run.profile.are_duplicates_expected,
        target=dataset.target,
        preprocessor=run.preprocessor,
        profile=run.profile,
        nearest_predictions=run.nearest_predictions,
        nearest=nearest,
        ensemble=ensemble,
        model=model,
        repairs_units=run.config.repair_units,
        switched_features=unconverted
        if run.config.repair_units
        else unconverted and dataset.features,
        is_given=run.split.plan.kind == "given",
        is_dated=dataset.ingested.dated,
    )


def _review_run(run: Run) -> Review:
    context, metric = make_context(run), get_headline_metric(run)
    findings = run_checks(context, CHECKS)
    effects = list(measure_effects(context, findings, metric))
    if (model := run.config.get_model(run.scores.model)) and model.column:
        saved = run.model_predictions[model.title]
        effects += compare_affected_rows(context, findings, metric, model.title, saved)
    learner = (context.model or context.nearest).learner
    traits = get_traits(learner)
    return Review(
        findings=make_records(run.dataset, CHECKS, findings),
        effects=effects,
        scenarios=list(score_scenarios(context, findings, metric)),
        blocks=[row for p in run.profile.partitions for row in getattr(p, "curve", ())],
        model=ModelFacts(
            explain_missing_honest_score(learner), list(traits.steps), traits.search_scoring
        ),
        changes={
            name: finding.remedy.configure()
            for name, finding in findings.items()
            if finding.remedy and finding.is_alarm
        },
    )


def review_run(run: Run) -> Review:
    """Return the findings, effects and scenarios of `run`."""
    key = run.result_key, run.split.plan.kind == "given"
    return run.resources.memo.get("review", key, lambda: _review_run(run))
