"""Shorten the start of the processes that are ours: the command line and Snakemake.

The Python API and `trace` leave the caller's imports as they are.
"""

import atexit
import gc
import sys
import traceback
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

# To fit one forest, scikit-learn imports most of SciPy and of itself, which takes twice as long
# as the modules that the fit uses. These imports become lazy in its modules.
LAZY_IN_SKLEARN = ("scipy", "scipy.stats", "scipy.optimize", "scipy.integrate", "scipy.spatial")
LAZY_SKLEARN_PACKAGES = (
    "callback",
    "compose",
    "ensemble",
    "linear_model",
    "metrics",
    "metrics.cluster",
    "neighbors",
    "preprocessing",
)
# Pandera imports these if they are installed, for frames and tests that we do not give it.
UNUSED_BY_PANDERA = ("polars", "hypothesis")
GC_THRESHOLD = 200_000


class LazySklearnLoader(SourceFileLoader):
    """Runs a module of scikit-learn as if its source declared `__lazy_modules__` (PEP 810)."""

    def __contains__(self, imported: str) -> bool:
        is_lazy_package = self.name.removeprefix("sklearn.") in LAZY_SKLEARN_PACKAGES
        return imported in LAZY_IN_SKLEARN or (
            is_lazy_package and imported.startswith(f"{self.name}.")
        )

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__lazy_modules__"] = self
        super().exec_module(module)


def _get_importing_package() -> str:
    names = (str(frame.f_globals.get("__name__")) for frame, _ in traceback.walk_stack(None))
    return next(n for n in names if "importlib" not in n and n != __name__).partition(".")[0]


class DeferringFinder(PathFinder):
    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name in UNUSED_BY_PANDERA and _get_importing_package() == "pandera":
            raise ModuleNotFoundError(name=name)
        spec = super().find_spec(name, path, target) if name.startswith("sklearn.") else None
        if spec and type(spec.loader) is SourceFileLoader:
            spec.loader = LazySklearnLoader(name, spec.loader.path)
            return spec
        return None


def defer_library_imports() -> None:
    """Make scikit-learn and pandera import less. Each name of scikit-learn loads on first use."""
    if DeferringFinder not in sys.meta_path:
        sys.meta_path.insert(0, DeferringFinder)


def reduce_garbage_collection() -> None:
    """Libraries create millions of long-lived objects. Rescanning them dominates a small run."""
    gc.set_threshold(GC_THRESHOLD)
    atexit.register(gc.freeze)
