"""Time `nearest` beside the exact libraries, build and query together, on the same cores."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import faiss
import numpy as np
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree
from sklearn.neighbors import NearestNeighbors

from benchmarks.markdown import Row
from benchmarks.timing import scale_rows
from splitaudit.neighbors import Categories, nearest
from splitaudit.neighbors.rule import Floats
from splitaudit.neighbors.workers import Workers, count_usable_cores, one_blas_thread

Search = Callable[[Floats], object]
Random = np.random.Generator

CORE_COUNT = count_usable_cores()
LEVEL_COUNT = 5


def make_normal(random: Random, row_count: int, column_count: int) -> Floats:
    return random.normal(size=(row_count, column_count))


def make_clustered(random: Random, row_count: int, column_count: int) -> Floats:
    centres = 5 * make_normal(random, 100, column_count)
    return centres[random.integers(100, size=row_count)] + make_normal(
        random, row_count, column_count
    )


def make_correlated(random: Random, row_count: int, column_count: int) -> Floats:
    signal = make_normal(random, row_count, 4) @ make_normal(random, 4, column_count)
    return signal + 0.1 * make_normal(random, row_count, column_count)


def make_grid(random: Random, row_count: int, column_count: int) -> Floats:
    return make_normal(random, row_count, column_count).round(1)


def make_duplicates(random: Random, row_count: int, column_count: int) -> Floats:
    return make_normal(random, row_count // 10, column_count)[
        random.integers(row_count // 10, size=row_count)
    ]


def make_sorted(random: Random, row_count: int, column_count: int) -> Floats:
    table = make_normal(random, row_count, column_count)
    return table[table[:, 0].argsort()]


def make_outliers(random: Random, row_count: int, column_count: int) -> Floats:
    return make_normal(random, row_count, column_count) * np.where(
        random.random((row_count, column_count)) < 1e-3, 1e9, 1
    )


def make_half_constant(random: Random, row_count: int, column_count: int) -> Floats:
    return np.where(np.arange(column_count) % 2, make_normal(random, row_count, column_count), 0.1)


@dataclass(frozen=True)
class Case:
    name: str
    make: Callable[[Random, int, int], Floats]
    row_count: int
    query_count: int
    column_count: int
    min_speedup: int
    category_count: int = 0
    is_quick: bool = False

    def __str__(self) -> str:
        return (
            f"{self.name}: {self.row_count:,} × {self.column_count}, {self.query_count:,} queries"
        )


CASES = [
    Case("normal", make_normal, 100_000, 25_000, 4, 3),
    Case("normal", make_normal, 1_000_000, 250_000, 4, 3, is_quick=True),
    Case("normal", make_normal, 100_000, 25_000, 8, 3, is_quick=True),
    Case("normal", make_normal, 1_000_000, 100_000, 8, 3),
    Case("normal", make_normal, 100_000, 25_000, 12, 3),
    Case("normal", make_normal, 100_000, 25_000, 16, 3),
    Case("normal", make_normal, 1_000_000, 5_000, 16, 3),
    Case("clustered", make_clustered, 200_000, 50_000, 8, 3),
    Case("correlated", make_correlated, 200_000, 50_000, 16, 3, is_quick=True),
    Case("normal", make_normal, 100_000, 10_000, 32, 2),
    Case("normal", make_normal, 100_000, 10_000, 64, 2, is_quick=True),
    Case("normal", make_normal, 50_000, 10_000, 256, 2),
    Case("clustered", make_clustered, 100_000, 10_000, 64, 2),
    Case("correlated", make_correlated, 100_000, 10_000, 64, 2),
    Case("one-decimal grid", make_grid, 500_000, 125_000, 3, 1),
    Case("90% duplicates", make_duplicates, 500_000, 125_000, 8, 1),
    Case("sorted rows", make_sorted, 200_000, 50_000, 8, 1),
    Case("huge outliers", make_outliers, 200_000, 50_000, 8, 1),
    Case("half the columns constant", make_half_constant, 200_000, 50_000, 8, 1),
    Case(
        f"and 4 categories of {LEVEL_COUNT} levels",
        make_normal,
        200_000,
        50_000,
        4,
        1,
        category_count=4,
    ),
]


def fit_scikit_learn(algorithm: str, train: Floats) -> Search:
    model = NearestNeighbors(n_neighbors=1, algorithm=algorithm, n_jobs=CORE_COUNT)
    return partial(model.fit(train).kneighbors)


PEERS: dict[str, Callable[[Floats], Search]] = {
    "pykdtree": lambda train: KDTree(train).query,
    # Sliding midpoints build sooner than SciPy's default medians.
    "cKDTree": lambda train: partial(cKDTree(train, balanced_tree=False).query, workers=CORE_COUNT),
    "scikit-learn k-d tree": partial(fit_scikit_learn, "kd_tree"),
    "scikit-learn brute": partial(fit_scikit_learn, "brute"),
}


def run_peer(peer: str, train: Floats, queries: Floats) -> object:
    return PEERS[peer](train)(queries)


def search_faiss_flat(train: Floats, queries: Floats) -> object:
    index = faiss.IndexFlatL2(train.shape[1])
    index.add(train.astype(np.float32))
    return index.search(queries.astype(np.float32), 1)


def multiply_all_pairs(train: Floats, queries: Floats) -> None:
    """Every float32 dot product and nothing else: the limit for a search that prunes nothing."""
    rows, query_rows = train.astype(np.float32), queries.astype(np.float32)

    def multiply_batch(part: np.ndarray) -> None:
        block, out = query_rows[part], np.empty((1024, len(part)), dtype=np.float32)
        for tile in np.array_split(rows, len(rows) // 1024 + 1):
            np.matmul(tile, block.T, out=out[: len(tile)])

    with one_blas_thread(), Workers(CORE_COUNT) as workers:
        list(workers.map_batches(multiply_batch, np.arange(len(query_rows)), 1024))


def time_once(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def time_best(function: Callable[[], object]) -> float:
    """The best of up to seven runs, stopping once they have taken a second."""
    time.sleep(0.1)  # The previous library's idle threads keep spinning briefly.
    times = [time_once(function)]
    while len(times) < 7 and sum(times) < 1:
        times.append(time_once(function))
    return min(times)


def estimate_seconds(peer: str, train: Floats, queries: Floats) -> float:
    """Estimated seconds for a full run, which would take the slowest peers many minutes."""
    if peer == "pykdtree" and train.shape[1] > 127:  # It refuses more.
        return np.inf
    start = time.perf_counter()
    search = PEERS[peer](train)
    build_seconds, stride = time.perf_counter() - start, len(queries) // 32
    while (seconds := time_once(partial(search, queries[::stride].copy()))) < 0.15 and stride > 1:
        stride = stride // 4 or 1
    return build_seconds + seconds * stride


def measure_case(case: Case) -> Iterator[Row]:
    random = np.random.default_rng(0)
    table = case.make(random, case.row_count + case.query_count, case.column_count)
    codes = random.integers(LEVEL_COUNT, size=(len(table), case.category_count))
    # Peers get the same distances from one-hot columns.
    one_hot = np.hstack([table, np.eye(LEVEL_COUNT)[codes].reshape(len(table), -1) * 0.5**0.5])
    is_query = random.permutation(len(table)) < case.query_count
    categories = Categories(codes[~is_query], codes[is_query], np.ones(case.category_count))
    search = partial(
        nearest,
        table[~is_query],
        table[is_query],
        categories=categories if case.category_count else None,
    )
    train, queries = one_hot[~is_query], one_hot[is_query]

    distances = search()[1]  # Also loads the compiled code, as the imports above did the peers'.
    for query in range(0, case.query_count, case.query_count // 5):
        assert np.isclose(distances[query], np.linalg.norm(train - queries[query], axis=1).min())
    estimates = {peer: estimate_seconds(peer, train, queries) for peer in PEERS}
    peer_seconds, fastest = min(
        (time_best(partial(run_peer, peer, train, queries)), peer)
        for peer, expected in estimates.items()
        if expected < 2 * min(estimates.values())
    )
    nearest_seconds = time_best(search)

    def format_row(name: str, seconds: float, target: str) -> Row:
        return (
            str(case),
            f"{nearest_seconds:.3f} s",
            f"{name}, {seconds:.3f} s",
            f"{seconds / nearest_seconds:.1f}×",
            target,
        )

    yield format_row(
        fastest, peer_seconds, f"{case.min_speedup}×" if case.min_speedup > 1 else "never slower"
    )
    if case.column_count >= 32 and case.make is make_normal:
        yield format_row(
            "FAISS flat", time_best(partial(search_faiss_flat, train, queries)), "none: inexact"
        )
        yield format_row(
            "bare product",
            time_best(partial(multiply_all_pairs, train, queries)),
            "none: the limit",
        )


def measure_search(is_quick: bool = False) -> Iterator[Row]:
    for case in CASES:
        if case.is_quick or not is_quick:
            row_count, query_count = scale_rows(case.row_count), scale_rows(case.query_count)
            yield from measure_case(replace(case, row_count=row_count, query_count=query_count))
