"""Create the learner that a run's `model` describes."""

from typing import Any

lazy import sklearn

from splitaudit.config.code import find_model_files, hash_model_files
from splitaudit.config.run import ModelConfig
from splitaudit.core.arrays import Ints
from splitaudit.hashes import hash_json
from splitaudit.installation import list_installed_libraries
from splitaudit.models.catalogue import NamedEstimator
from splitaudit.models.estimators import Estimator, ProgressFactory
from splitaudit.models.evaluation import Learner
from splitaudit.models.store import MemoryStore, PredictionStore
from splitaudit.models.user_code import FileEstimator, LiveEstimator


def make_learner(
    model: ModelConfig,
    *,
    seed: int,
    groups: Ints,
    cache: PredictionStore | None,
    progress: ProgressFactory | None = None,
    live: Any = None,
) -> Learner:
    """Return the learner for a `sklearn`, `python` or `pickle` model.

    Args:
        model: the run's model.
        seed: the value for each `random_state` that is unset.
        groups: each row's independent unit, for a group splitter inside user code.
        cache: stores predictions between calls.
        progress: takes the number of fits, and returns a function that counts finished ones.
        live: an estimator object that replaces the file of `model`. It is fitted in this process.
            Its code cannot be hashed, so only a MemoryStore may hold its predictions.
    """
    if live is not None:
        store = cache if isinstance(cache, MemoryStore) else MemoryStore()
        live_source = LiveEstimator(model.title, live, seed, sklearn.get_config())
        return Estimator(model.title, live_source, groups, store, progress)
    if model.sklearn:
        named_source = NamedEstimator(model.sklearn, model.params, seed, model.max_indicators)
        return Estimator(model.title, named_source, None, cache, progress)
    function = model.python and model.python.rpartition(":")[2]
    key = hash_json(
        [hash_model_files(model), function, repr(model.params), seed, list_installed_libraries()]
    )
    files = tuple(find_model_files(model).values())
    source = FileEstimator(model.title, files, function, model.params, seed, key)
    return Estimator(model.title, source, groups, cache, progress)
