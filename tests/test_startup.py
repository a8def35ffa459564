"""What the command line and Snakemake import, and the cache of compiled templates."""

import sys

from jinja2 import DictLoader, Environment

from splitaudit.reporting import markdown

DEFERRED_IMPORTS = """
import sys
from splitaudit.startup import defer_library_imports
defer_library_imports()

import pandera.pyarrow, pyarrow
pandera.pyarrow.DataFrameSchema().validate(pyarrow.table({"x": [1]}))
from sklearn.ensemble import ExtraTreesClassifier
assert ExtraTreesClassifier(2).fit([[0], [1]], [0, 1]).predict([[1]]) == 1
assert not {"scipy.stats", "sklearn.linear_model", "polars", "hypothesis"} & set(sys.modules)

# A user's model finds all that it would find without us.
import polars, sklearn
assert sklearn.metrics.pairwise.rbf_kernel and sklearn.metrics.cluster.rand_score
assert sklearn.metrics.roc_auc_score([0, 1, 1], [0.1, 0.4, 0.8]) == 1
assert len(sklearn.utils.all_estimators()) > 200
for module in [module for name, module in sys.modules.items() if name.startswith("sklearn.")]:
    for name in list(vars(module)):
        assert "lazy_import" not in type(getattr(module, name)).__name__, (module, name)
"""


def test_a_forest_loads_few_modules_and_every_other_name_still_resolves(project):
    project.run_command([sys.executable, "-c", DEFERRED_IMPORTS])


def test_a_compiled_template_is_reused_until_the_code_changes(tmp_path, monkeypatch):
    def render(code_version, function, directory=tmp_path / "cache"):
        monkeypatch.setattr(markdown, "fingerprint_module", lambda _: code_version)
        cache = markdown.CompiledTemplates(str(directory))
        environment = Environment(loader=DictLoader({"t": "{{ 'aB' | f }}"}), bytecode_cache=cache)
        environment.filters["f"] = function
        return environment.get_template("t").render()

    assert render(1, str.upper) == render(1, str.lower) == "AB"
    assert render(2, str.lower) == "ab"
    assert render(2, str.upper, tmp_path / "missing" / "cache") == "AB"
