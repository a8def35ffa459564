"""Estimators for what a script did outside any estimator. The generated code imports them."""

import copy
import importlib
import inspect
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import ttest_ind
from sklearn.base import BaseEstimator, MetaEstimatorMixin, TransformerMixin, clone, is_classifier
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import train_test_split
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if

# The share of the training rows on which a corrected fit stops early.
STOPPING_FRACTION = 0.2


def fit_estimator(
    estimator: Any, features: Any, target: Any, parameters: dict[str, Any], stopping_set: Any
) -> Any:
    """Fit a clone of `estimator` with the keyword arguments `parameters`.

    `stopping_set` is None, or the features and target for early stopping.
    """
    # A callback keeps the state of its last fit.
    parameters = copy.deepcopy(parameters)
    if stopping_set is not None and "X_val" in inspect.signature(estimator.fit).parameters:
        parameters |= {"X_val": stopping_set[0], "y_val": stopping_set[1]}
    elif stopping_set is not None:
        parameters["eval_set"] = [stopping_set]
    fitted = clone(estimator)
    fitted.fit(features, target, **parameters)
    return fitted


def _delegate(method: str) -> Any:
    def call(self: EarlyStopping, features: Any) -> Any:
        return getattr(self.estimator_, method)(features)

    call.__name__ = method
    return available_if(lambda self: hasattr(self.estimator, method))(call)


class EarlyStopping(MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Fit a booster that stops early on a part of its own training rows.

    `fit_parameters` are passed to the `fit` of `estimator`, such as LightGBM's `callbacks`.
    """

    def __init__(self, estimator: Any, fit_parameters: dict[str, Any] | None = None) -> None:
        self.estimator = estimator
        self.fit_parameters = fit_parameters

    def fit(self, X: Any, y: Any) -> EarlyStopping:
        can_stratify = is_classifier(self) and np.unique_counts(np.asarray(y)).counts.min() > 1
        X_fit, X_stop, y_fit, y_stop = train_test_split(
            X, y, test_size=STOPPING_FRACTION, stratify=y if can_stratify else None, random_state=0
        )
        parameters = self.fit_parameters or {}
        self.estimator_ = fit_estimator(self.estimator, X_fit, y_fit, parameters, (X_stop, y_stop))
        return self

    @property
    def classes_(self) -> Any:
        return self.estimator_.classes_

    def __sklearn_tags__(self) -> Any:
        return get_tags(self.estimator)

    predict = _delegate("predict")
    predict_proba = _delegate("predict_proba")


class NativeBooster(BaseEstimator):  # type: ignore[misc]
    """`xgboost.train` or `lightgbm.train` as an estimator. `predict` is the booster's own.

    `arguments` are the keyword arguments of `train`, without the data.
    """

    def __init__(self, library: str, arguments: dict[str, Any]) -> None:
        self.library = library
        self.arguments = arguments

    @classmethod
    def from_arguments(cls, arguments: dict[str, Any]) -> tuple[NativeBooster, Any]:
        """Return the estimator for a call of `train`, and the last validation set of the call."""
        library = "xgboost" if "dtrain" in arguments else "lightgbm"
        sets = [data for data, _ in arguments.get("evals") or []] or arguments.get("valid_sets")
        data_keys = ("dtrain", "evals", "evals_result", "train_set", "valid_sets", "valid_names")
        settings = {k: v for k, v in arguments.items() if k not in data_keys and v is not None}
        last_set = sets[-1] if isinstance(sets, list | tuple) and sets else sets
        return cls(library, copy.deepcopy(settings)), last_set

    def fit(self, X: Any, y: Any, eval_set: Any = ()) -> NativeBooster:
        module, arguments = importlib.import_module(self.library), copy.deepcopy(self.arguments)
        if self.library == "xgboost":
            sets = [(self._wrap(*pair), "validation") for pair in eval_set]
            self.booster_ = module.train(dtrain=self._wrap(X, y), evals=sets, **arguments)
        else:
            datasets = [module.Dataset(*pair) for pair in eval_set] or None
            training_set = module.Dataset(X, y)
            self.booster_ = module.train(train_set=training_set, valid_sets=datasets, **arguments)
        return self

    def predict(self, X: Any) -> Any:
        return self.booster_.predict(self._wrap(X) if self.library == "xgboost" else X)

    def _wrap(self, features: Any, target: Any = None) -> Any:
        return importlib.import_module("xgboost").DMatrix(features, target, enable_categorical=True)


class MedianFill(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Fill the missing values of a frame's `columns` with their training medians."""

    def __init__(self, columns: list[str]) -> None:
        self.columns = columns

    def fit(self, X: Any, y: Any = None) -> MedianFill:
        self.medians_ = X[self.columns].median()
        return self

    def transform(self, X: Any) -> Any:
        return X.fillna(self.medians_)


class GroupMeans(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Return a frame's `columns`, computing those in `keys` as the training mean of the target.

    `keys` maps each computed column to the column whose values define its groups.
    """

    def __init__(self, keys: dict[str, str], columns: list[str]) -> None:
        self.keys = keys
        self.columns = columns

    def fit(self, X: Any, y: Any) -> GroupMeans:
        target = pd.Series(np.asarray(y, float), X.index)
        self.means_ = {key: target.groupby(X[key]).mean() for key in self.keys.values()}
        self.overall_mean_ = target.mean()
        return self

    def transform(self, X: Any) -> Any:
        means = {
            name: X[key].map(self.means_[key]).astype(float) for name, key in self.keys.items()
        }
        return X.assign(**pd.DataFrame(means).fillna(self.overall_mean_))[self.columns]


class ScaledSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Select the unscaled columns that `selector` picks from the output of `scaler`."""

    def __init__(self, scaler: Any, selector: Any) -> None:
        self.scaler = scaler
        self.selector = selector

    def fit(self, X: Any, y: Any) -> ScaledSelector:
        self.selector_ = clone(self.selector).fit(clone(self.scaler).fit_transform(X), y)
        return self

    def _get_support_mask(self) -> Any:
        return self.selector_.get_support()


def compute_welch_scores(X: Any, y: Any) -> Any:
    """Return each column's absolute t statistic between two classes of unequal variance."""
    return abs(ttest_ind(X[y == y[0]], X[y != y[0]], equal_var=False).statistic)


def compute_mean_gaps(X: Any, y: Any) -> Any:
    """Return each column's absolute difference between the means of two classes."""
    return abs(X[y == y[0]].mean(axis=0) - X[y != y[0]].mean(axis=0))


def select_column(features: Any, position: int) -> Any:
    """Return one column as a vector, which a text vectorizer needs."""
    return np.asarray(features)[:, position]


def create_frame(features: Any, columns: list[str]) -> pd.DataFrame:
    """Name the columns of an array, for a step that selects by name or by dtype."""
    return pd.DataFrame(np.asarray(features), columns=columns).infer_objects()
