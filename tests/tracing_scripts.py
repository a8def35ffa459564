"""Run a few lines of a script under `trace`, on small generated tables."""

import textwrap

import pytest

from splitaudit.tracing.session import trace_file

PREAMBLE = """\
import numpy as np, pandas as pd
lazy from imblearn.over_sampling import SMOTE, RandomOverSampler
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import *
from sklearn.model_selection import GridSearchCV, KFold, train_test_split
from sklearn.model_selection import cross_val_predict, cross_val_score, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import *
rng = np.random.default_rng(0)
df = pd.DataFrame(rng.normal(size=(200, 4)), columns=list("abcd"))
df["y"] = (df.a + rng.normal(size=200) > 1).astype(int)
X, y = df[list("abcd")], df.y
noise, coin = rng.normal(size=(100, 500)), np.arange(100) % 2
"""
SPLIT = "X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)"
SCORE = "value = LogisticRegression().fit(X_train, y_train).score(X_test, y_test)"


def list_checks(findings):
    return [(finding["check"], finding["line"]) for finding in findings]


def score_inside(steps, model="LogisticRegression()", rows="X, y"):
    """Return an expression for the score of the correct Pipeline on the scripts' usual split."""
    return (
        f"(lambda a, b, c, d: make_pipeline({steps}, {model}).fit(a, c).score(b, d))"
        f"(*train_test_split({rows}, random_state=0))"
    )


def list_script_cases(scripts):
    """Return the keys of `scripts` as test parameters, marked if they need imbalanced-learn."""
    return [
        pytest.param(name, marks=[pytest.mark.imblearn] if "fit_resample" in source else [])
        for name, source in scripts.items()
    ]


class Script:
    """A script file. `source` follows the preamble, and may mark one line with `# leak`."""

    def __init__(self, directory, source):
        self.text = PREAMBLE + textwrap.dedent(source)
        self.path = directory / "analysis.py"
        self.path.write_text(self.text)

    def trace(self, **options):
        return trace_file(self.path, **options)

    def find_line(self, marker="# leak"):
        return next(n for n, line in enumerate(self.text.splitlines(), 1) if marker in line)

    def evaluate(self, expression):
        """Return the value of `expression` after an untraced run."""
        namespace = {}
        exec(self.text, namespace)
        return eval(expression, namespace)
