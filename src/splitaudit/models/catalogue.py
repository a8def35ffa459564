"""scikit-learn's own estimators by name, and the tree ensemble that measures effects."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

lazy from sklearn.base import ClassifierMixin, RegressorMixin
lazy from sklearn.utils import all_estimators

from splitaudit.config.run import ModelConfig
from splitaudit.core.arrays import Floats, Ints
from splitaudit.core.features import Features
from splitaudit.core.target import Target
from splitaudit.errors import ConfigError, suggest_name
from splitaudit.models.inputs import build_matrix, get_class_labels
from splitaudit.models.preprocessor import Preprocessor

# Single-row leaves would hide a weak signal in noise. These leaves still memorize small groups.
ENSEMBLE_PARAMS: dict[str, Any] = {"n_estimators": 50, "min_samples_split": 5}
# The ensemble's name in the effects table, if it is not the run's model.
ENSEMBLE = "extra_trees"
# The maximum row count for the ensemble. More rows would cost time and change no verdict.
MAX_ENSEMBLE_ROWS = 5000
# The cap on `max_features` for regression, indicators included. Classification uses the root.
MAX_SPLIT_FEATURE_COUNT = 40
# Trees remove one indicator at each level of depth, so many indicators make them deep and slow.
MAX_ENSEMBLE_INDICATORS = 20
FOREST_PREFIXES = ("ExtraTrees", "RandomForest")
COMMON_PACKAGES = ("ensemble", "linear_model", "neighbors", "naive_bayes", "tree", "svm")


def _find_estimator_class(name: str, classes: tuple[str, ...]) -> Any:
    """Only names on scikit-learn's own list are looked up, so a config cannot import code."""
    estimator_type = "classifier" if classes else "regressor"
    mixin = ClassifierMixin if classes else RegressorMixin
    # Listing them all would import all of scikit-learn.
    for module in (import_module(f"sklearn.{package}") for package in COMMON_PACKAGES):
        member = getattr(module, name) if name in module.__all__ else None
        if isinstance(member, type) and issubclass(member, mixin):
            return member
    known = dict(all_estimators(type_filter=estimator_type))
    if name not in known:
        hint = "For another library's, use `model.py:make`."
        raise ConfigError(
            f"it is not a scikit-learn {estimator_type}. {suggest_name(name, known)} {hint}"
        )
    return known[name]


@dataclass(frozen=True)
class NamedEstimator:
    """An estimator of scikit-learn, which receives the imputed and scaled features."""

    name: str
    params: dict[str, Any]
    seed: int
    max_indicators: int | None = None

    @property
    def key(self) -> str:
        return repr(self)

    @property
    def is_live(self) -> bool:
        return False

    @property
    def is_threaded(self) -> bool:
        return self.name.startswith(FOREST_PREFIXES)

    def make_estimator(self, classes: tuple[str, ...]) -> Any:
        estimator_class, params = _find_estimator_class(self.name, classes), self.params
        accepted = estimator_class._get_param_names()
        for key in params.keys() - accepted:
            raise ConfigError(f"`{key}` is no parameter of it. {suggest_name(str(key), accepted)}")
        if isinstance(weights := params.get("class_weight"), dict):
            labels = dict(zip(classes, get_class_labels(classes).tolist(), strict=True))
            params = params | {
                "class_weight": {labels.get(str(k), k): w for k, w in weights.items()}
            }
        defaults = {"random_state": self.seed} if "random_state" in accepted else {}
        return estimator_class(**defaults | params)

    def build_features(self, preprocessor: Preprocessor, rows: Ints, train_count: int) -> Floats:
        return build_matrix(preprocessor, rows, train_count, self.max_indicators)

    def describe_error(self, error: BaseException) -> str:
        return f"{self.name} failed: {error}\nChange `model` or its `params`."


def configure_ensemble(features: Features, target: Target) -> ModelConfig:
    """Return the config of the extra trees that predict `target` from `features`.

    They are fast, need no tuning, and memorize as readily as users' models.
    """
    name, params = "ExtraTreesClassifier", ENSEMBLE_PARAMS
    if not target.classes:
        level_counts = [len(features.levels.get(feature, ())) for feature in features.names]
        count = sum(n if 0 < n <= MAX_ENSEMBLE_INDICATORS else 1 for n in level_counts)
        is_narrow = count <= 2 * MAX_SPLIT_FEATURE_COUNT
        max_features = 0.5 if is_narrow else max(MAX_SPLIT_FEATURE_COUNT, round(count**0.5))
        name, params = "ExtraTreesRegressor", params | {"max_features": max_features}
    max_indicators = MAX_ENSEMBLE_INDICATORS if features.category.any() else None
    return ModelConfig(sklearn=name, params=params, max_indicators=max_indicators)
