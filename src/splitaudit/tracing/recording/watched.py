"""The library functions and estimator methods that the recorder watches."""

from types import FrameType

METRIC_FUNCTIONS = """
    accuracy_score average_precision_score balanced_accuracy_score brier_score_loss
    classification_report cohen_kappa_score confusion_matrix explained_variance_score f1_score
    fbeta_score hamming_loss jaccard_score log_loss matthews_corrcoef max_error
    mean_absolute_error mean_absolute_percentage_error mean_pinball_loss mean_poisson_deviance
    mean_squared_error mean_squared_log_error median_absolute_error precision_recall_curve
    precision_recall_fscore_support precision_score r2_score recall_score roc_auc_score roc_curve
    root_mean_squared_error root_mean_squared_log_error top_k_accuracy_score zero_one_loss
"""
READERS = "read_csv read_excel read_feather read_json read_parquet read_pickle read_table"
# Each entry has a kind, which names its handler `Recorder._record_KIND`, a module prefix and
# function names. Methods are watched in every module.
WATCHED = (
    ("source", "__main__", "<module>"),
    ("fit", "", "fit fit_transform fit_resample"),
    ("transform", "", "transform"),
    ("prediction", "", "predict predict_proba decision_function"),
    ("score", "", "score"),
    ("importances", "", "feature_importances_"),
    ("splitter", "", "split"),
    ("splitter", "sklearn.model_selection.", "_split"),
    ("metric", "sklearn.metrics.", METRIC_FUNCTIONS),
    ("metric", "imblearn.metrics.", "classification_report_imbalanced geometric_mean_score"),
    ("holdout", "sklearn.", "train_test_split"),
    ("cross_validation", "sklearn.", "cross_val_score cross_validate cross_val_predict"),
    ("read", "pandas.io.", READERS),
    ("read", "numpy.lib.", "genfromtxt loadtxt"),
    ("sample", "pandas.core.", "sample"),
    ("sample", "sklearn.utils.", "resample"),
    ("feature_scores", "sklearn.", "chi2 f_classif f_regression"),
    ("feature_scores", "sklearn.", "mutual_info_classif mutual_info_regression"),
    ("booster_data", "xgboost.core", "__init__"),
    ("booster_data", "lightgbm.basic", "__init__"),
    ("booster_training", "xgboost.training", "train"),
    ("booster_training", "lightgbm.engine", "train"),
    # These fit or predict many times, and report no score of the script's model.
    ("nothing", "sklearn.", "learning_curve validation_curve permutation_test_score"),
    ("nothing", "sklearn.", "permutation_importance partial_dependence"),
)
ENTRIES_BY_NAME: dict[str, list[tuple[str, str]]] = {}
for _kind, _prefix, _names in WATCHED:
    for _name in _names.split():
        ENTRIES_BY_NAME.setdefault(_name, []).append((_prefix, _kind))


def get_call_kind(frame: FrameType) -> str | None:
    """Return the kind of the function that `frame` runs, or None if it is not watched."""
    for prefix, kind in ENTRIES_BY_NAME.get(frame.f_code.co_name, ()):
        if str(frame.f_globals.get("__name__")).startswith(prefix):
            return kind
    return None
