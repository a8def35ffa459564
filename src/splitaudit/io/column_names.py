"""Predicates on column names. Callers use them only where the column's values agree."""

import re

WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# The names that this package, pandas and pyarrow give to a column without a header.
GENERATED_PREFIXES = ("(column ", "Unnamed: ", "__index_level_")
ID_WORDS = {"id", "ids", "uid", "uuid", "rowid", "rownames", "identifier"}
SUBJECT_WORDS = {"subject", "subj", "patient", "participant", "speaker", "person", "user"}
SUBJECT_WORDS |= {"specimen", "animal", "mouse", "donor"}
# These also end the names of measurements, such as `population_num` and `price_index`.
KEY_WORDS = {"key", "index", "idx", "row", "serial", "no", "nr", "num", "number", "code"}
COUNTER_WORDS = {"", "i", "n", "obs", "case", "record", "sample", "sno", "sl", "sr", "seq"}
FOLD_WORDS = {"fold", "folds", "kfold", "split", "partition"}
FOLD_QUALIFIERS = {"id", "no", "num", "number", "k", "cv", "outer", "test"}
PREDICTION_WORDS = {"pred", "preds", "predicted", "prediction", "predictions", "proba", "prob"}
PREDICTION_WORDS |= {"oof", "yhat", "hat"}


def split_words(name: str) -> list[str]:
    """Split `name` at punctuation, digits and camel case into lower-case words, or `[""]`."""
    return [word.lower() for word in WORD.findall(name)] or [""]


def is_id_name(name: str) -> bool:
    """True for `mouse_id`, `patient` and `Subject No`; false for `age_patient` and `zip_code`."""
    words = split_words(name)
    if name.startswith(GENERATED_PREFIXES) or words[0] == "id":
        return True
    is_subject = words[0] in SUBJECT_WORDS and KEY_WORDS.issuperset(words[1:])
    return is_subject or (words[-1] in ID_WORDS and "per" not in words)


def is_key_name(name: str) -> bool:
    """True for names that may be an identifier's, such as `Sample Number` and `zip_code`."""
    return is_id_name(name) or split_words(name)[-1] in KEY_WORDS


def is_counter_name(name: str) -> bool:
    """True for the usual names of a row number, such as `n`, `#`, `Serial No` and `custid`."""
    words = split_words(name)
    # R reads an unnamed first column as `X`.
    is_counter = name == "X" or COUNTER_WORDS.issuperset(words)
    return is_counter or is_key_name(name) or words[-1].endswith("id")


def is_fold_name(name: str) -> bool:
    """True for `fold`, `cv_fold` and `split_id`; false for `fold_change`."""
    words = set(split_words(name)) - FOLD_QUALIFIERS
    return bool(words) and words <= FOLD_WORDS


def is_prediction_name(name: str) -> bool:
    """True for `pred`, `y_hat` and `oof_proba`."""
    return not PREDICTION_WORDS.isdisjoint(split_words(name))
