"""Every path of the search gives the plain reference's answer, to the bit."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from threadpoolctl import threadpool_info, threadpool_limits

from splitaudit.errors import ConfigError, DataError
from splitaudit.neighbors import (
    Categories,
    Withhold,
    is_tied,
    nearest,
    paths,
    plain,
    rounding_slack,
    tree,
)
from splitaudit.neighbors.problem import prepare_problem
from splitaudit.neighbors.workers import Workers


def search_by_keyed_trees(problem, workers):
    keyed = range(problem.numeric, problem.train.shape[1])[::-1]
    return paths.search_by_tree(problem, workers, tree.Index(problem, workers, keyed))


FAST = [paths.search_by_product, paths.search_by_tree, search_by_keyed_trees]
PATHS = [paths.search_by_reference, *FAST]

# Each turns a table of normal draws into a shape that is hard for some path.
SHAPES = {
    "normal": lambda x, random: x,
    "one decimal": lambda x, random: x.round(1),
    "binary": lambda x, random: 1.0 * (x > 0),
    "a dozen patterns": lambda x, random: x[random.integers(min(12, len(x)), size=len(x))],
    "mostly one row": lambda x, random: x * (random.random((len(x), 1)) < 0.02),
    "sorted": lambda x, random: np.sort(x, axis=0),
    "outliers": lambda x, random: x * np.where(random.random(x.shape) < 0.02, 1e12, 1),
    "offset": lambda x, random: x.round(1) + 1e9,
    "far clusters": lambda x, random: x + 1e7 * random.integers(3, size=(len(x), 1)),
    "unequal scales": lambda x, random: x * 10.0 ** random.integers(-8, 9, size=x.shape[1]),
    "constant columns": lambda x, random: np.where(np.arange(x.shape[1]) % 2, x, 0.1),
    "near the margin": lambda x, random: x.round() + 3e-10 * random.normal(size=x.shape),
    "near float32's limit": lambda x, random: x.round() + 1e-7 * random.normal(size=x.shape),
    "adjacent floats": lambda x, random: np.where(x > 0, 0.1 + 0.2, 0.3),
    "any magnitude": lambda x, random: x * 10.0 ** random.integers(-170, 149),
    "every magnitude": lambda x, random: x * 10.0 ** random.integers(-170, 149, size=x.shape),
    "float32 underflow": lambda x, random: x * 1e-22,
    "float32 overflow": lambda x, random: x * 1e19,
}


def search_with(path, *args, leaf=tree.LEAF, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(paths, "run_fastest_path", path)
        patch.setattr(tree, "LEAF", leaf)
        return nearest(*args, **options)


def assert_identical(actual, expected):
    np.testing.assert_array_equal(actual[0], expected[0], strict=True)
    assert actual[1].tobytes() == expected[1].tobytes()


def make_random_search(shape, seed):
    random = np.random.default_rng(seed)
    n, m = random.choice([1, 2, 33, 400, 2500, 2500]), random.choice([1, 40, 150])
    table = SHAPES[shape](random.normal(size=(n + m, random.choice([0, 1, 2, 3, 8, 21]))), random)
    query_indices = np.where(random.random(m) < 0.3, random.integers(n, size=m), n + np.arange(m))
    options = {}
    if random.random() < 0.4:
        levels = random.choice([1, 2, 7, 300, 100_000], size=random.integers(4))
        codes = random.integers(levels, size=(n + m, len(levels))) - 3
        codes += random.choice([0, 0, 2**25, 2**60])
        weights = random.choice([0, 1e-9, 0.01, 1, 1, 2.5, 1e40], size=len(levels))
        options["categories"] = Categories(codes[:n], codes[query_indices], weights)
    if random.random() < 0.5:
        keys = random.integers(random.choice([1, 2, 3, 50, 10**9]), size=n + m)
        keys = np.sort(keys) if random.random() < 0.5 else keys
        options["withhold"] = Withhold(keys[:n], keys[query_indices])
    if random.random() < 0.3:
        options["slack"] = random.choice([0, 1e-12, 0.05, 3], size=m)
    return table[:n], table[query_indices], options


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", SHAPES)
@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(seed=st.integers(0, 2**32), threads=st.integers(1, 5), leaf=st.sampled_from([3, 20, 96]))
def test_every_path_equals_the_plain_reference_on_any_thread_count(shape, seed, threads, leaf):
    train, queries, options = make_random_search(shape, seed)
    expected = search_with(paths.search_by_reference, train, queries, threads=1, **options)
    for path in FAST:
        actual = search_with(path, train, queries, leaf=leaf, threads=threads, **options)
        assert_identical(actual, expected)


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("offset", [0, 5_000_000])
def test_one_decimal_data_gets_the_answer_of_exact_arithmetic(path, offset):
    tenths = np.random.default_rng(1).integers(40, 60, size=(460, 3)) + offset
    exact = [[Fraction(int(cell), 10) for cell in row] for row in tenths]
    index, distance = search_with(path, tenths[:400] / 10, tenths[400:] / 10, leaf=8)
    with_ties = 0
    for query, row, length in zip(exact[400:], index, distance, strict=True):
        squares = [sum((a - b) ** 2 for a, b in zip(t, query, strict=True)) for t in exact[:400]]
        assert row == squares.index(min(squares))
        assert length == pytest.approx(float(min(squares)) ** 0.5, abs=1e-9)
        with_ties += squares.count(min(squares)) > 1
    assert with_ties > 5


@pytest.mark.parametrize("path", FAST)
def test_rows_that_float32_puts_in_the_wrong_order_are_told_apart(path):
    random = np.random.default_rng(6)
    for _ in range(20):
        # Mostly zeros, so that the query is the centre and only the rows' rounding is at work.
        table = random.normal(size=(500, 60)) * (random.random((500, 60)) < 0.3)
        radii = 1 + 2e-9 * random.permutation(500)
        table *= (radii / np.linalg.norm(table, axis=1))[:, None]
        assert search_with(path, table, np.zeros((1, 60)))[0] == radii.argmin()


@pytest.mark.parametrize(("columns", "rank"), [(3, 3), (12, 2), (30, 30)])
def test_shards_of_a_large_search_gather_the_same_bytes(columns, rank):
    random = np.random.default_rng(2)
    table = (random.normal(size=(22_000, rank)) @ random.normal(size=(rank, columns))).round(1)
    train, queries = table[:19_000], table[19_000:]
    steps = []
    whole = nearest(train, queries, progress=steps.append)
    assert sum(steps) == len(queries) and len(steps) > 1
    for shard in (slice(0, 1), slice(1, 4), slice(4, 700), slice(None, None, -7)):
        assert_identical(nearest(train, queries[shard]), [part[shard] for part in whole])


def test_too_many_ties_for_the_screen_fall_back_to_the_tree(monkeypatch):
    monkeypatch.setattr(paths, "SMALL_PAIRS", 0)
    train = np.repeat(np.eye(300), 2, axis=0)
    index, distance = nearest(train, [train[77], np.zeros(300), train[598]])
    assert (index.tolist(), distance.tolist()) == ([76, 0, 598], [0, 1, 0])


@pytest.mark.parametrize("withheld", [False, True])
@pytest.mark.parametrize("crowd", ["patterns", "unseen level", "far query", "nothing"])
def test_the_tree_scans_few_leaves_for_many_ties(crowd, withheld):
    rows, nothing = np.arange(60_000)[:, None], np.empty((60_000, 0))
    train, query, categories = {
        "patterns": (rows % 12, [[5.5]], None),
        "unseen level": (nothing, nothing[:1], Categories(rows[::-1], [[-1]], [1])),
        "far query": (rows / len(rows), [[1e12]], None),
        "nothing": (nothing, nothing[:1], None),
    }[crowd]
    withhold = Withhold(rows[:, 0] // 24_000, [0]) if withheld else None
    problem, _ = prepare_problem(train, query, categories, withhold, None)
    (index, _), scanned = tree.Index(problem, Workers(1)).search_and_count(problem)
    assert index[0] == 24_000 * withheld + 5 * (crowd == "patterns")
    assert scanned < 1500


def test_categories_of_many_levels_get_trees_that_prune_and_keep_the_answers():
    random = np.random.default_rng(3)
    table = random.normal(size=(80_000, 6))
    codes = random.integers([40, 300, 900], size=(80_000, 3))
    categories = Categories(codes[:60_000], codes[60_000:], np.ones(3))
    problem, _ = prepare_problem(table[:60_000], table[60_000:], categories, None, None)
    some = problem.with_queries(np.arange(100))
    actual, scanned = paths._select_tree(problem, Workers(1)).search_and_count(some)
    assert_identical(actual, plain.search_all_pairs(some))
    assert scanned < tree.Index(problem, Workers(1)).search_and_count(some)[1] / 3


@pytest.mark.parametrize("path", PATHS)
class TestTheRule:
    def test_a_tie_goes_to_the_first_row_and_reports_that_rows_distance(self, path):
        index, distance = search_with(path, [[9], [1 + 4e-10], [1]], [[0]])
        assert (index[0], distance[0]) == (1, 1 + 4e-10)

    def test_ties_are_measured_from_the_smallest_and_do_not_chain(self, path):
        assert search_with(path, [[1 + 8e-10], [1 + 4e-10], [1]], [[0]])[0] == 1

    def test_slack_widens_the_tie_for_its_own_query(self, path):
        index, _ = search_with(path, [[3], [2]], [[0], [0]], slack=np.array([1, 0.9]))
        assert index.tolist() == [0, 1]

    def test_a_constant_column_adds_to_the_distance_but_blurs_no_ranking(self, path):
        index, distance = search_with(path, [[0, 2], [0, 1]], [[1e6, 0], [3, 6]])
        assert (index.tolist(), distance[1]) == ([1, 0], 5)

    def test_unequal_categories_add_their_weight(self, path):
        categories = Categories([[-1, 7], [4, 7]], [[4, 7], [5, 8]], [9, 16])
        index, distance = search_with(path, [[0], [2]], [[0], [0]], categories=categories)
        assert (index.tolist(), distance.tolist()) == ([1, 0], [2, 5])

    def test_a_query_with_every_row_withheld_gets_no_neighbour(self, path):
        index, distance = search_with(
            path, [[0], [1]], [[1], [1]], withhold=Withhold([7, 7], [7, 8])
        )
        assert (index.tolist(), distance.tolist()) == ([-1, 1], [np.inf, 0])

    def test_with_no_columns_the_first_row_that_is_not_withheld_wins(self, path):
        withhold = Withhold([1, 1, 2], [1, 2])
        index, distance = search_with(path, np.empty((3, 0)), np.empty((2, 0)), withhold=withhold)
        assert (index.tolist(), distance.tolist()) == ([2, 0], [0, 0])

    @pytest.mark.parametrize(
        "form",
        [np.ndarray.tolist, pd.DataFrame, np.asfortranarray, np.float32, np.uint8, np.object_],
    )
    def test_any_array_like_gives_the_same_answer(self, path, form):
        train, queries = np.random.default_rng(3).integers(99, size=(2, 50, 3)).astype(float)
        train.flags.writeable = queries.flags.writeable = False
        assert_identical(
            search_with(path, form(train), form(queries)), search_with(path, train, queries)
        )

    def test_the_callers_arrays_stay_unchanged_and_writable(self, path):
        table, keys = np.random.default_rng(4).normal(size=(400, 3)), np.arange(400)
        before = table.copy()
        search_with(path, table, table, withhold=Withhold(keys, keys))
        assert (table == before).all() and (keys == np.arange(400)).all()
        assert table.flags.writeable and keys.flags.writeable


def test_the_tie_rule_and_the_slack_match_hand_arithmetic():
    assert is_tied(np.array([2, 2 + 9e-10, 2 + 11e-10]), 2, 0).tolist() == [True, True, False]
    assert rounding_slack([[3, 4], [0, 0]]).tolist() == [20 * 2.0**-52, 0]


@pytest.mark.parametrize("queries", [[], np.empty((0, 2))])
def test_no_queries_give_empty_arrays(queries):
    assert_identical(nearest([[1, 2], [3, 4]], queries), (np.empty(0, np.int64), np.empty(0)))


CATEGORIES = Categories([[1]], [[1]], [1])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"train": [[1, np.nan]]}, r"`train\[0, 1\]` is nan, which is not finite"),
        ({"queries": [[-np.inf, 1]]}, r"`queries\[0, 0\]` is -inf, which is not finite"),
        ({"train": [[1, None]]}, "not finite"),
        ({"train": [[1, 1e200]]}, "overflow"),
        ({"train": [[1, 10**400]]}, "not real numbers"),
        ({"train": [["1", "2"]]}, "not real numbers"),
        ({"train": [[1, 2j]]}, "not real numbers"),
        ({"train": pd.DataFrame({"a": [1], "b": ["2"]})}, "not real numbers"),
        ({"train": [[1, pd.NA]]}, "not real numbers"),
        ({"train": np.ma.masked_equal([[1, 2]], 2)}, "masked"),
        ({"train": [[1, 2], [3]]}, "differ in length"),
        ({"train": [1, 2]}, r"shape \(2,\).*\(rows, columns\)"),
        ({"train": []}, "no rows"),
        ({"queries": [[1, 2, 3]]}, r"shape \(1, 3\).*\(rows, 2\)"),
        ({"slack": [-1]}, "negative"),
        ({"slack": [0, 0]}, "`slack` has shape"),
        ({"withhold": Withhold([1, 2], [1])}, "`withhold.train` has shape"),
        ({"withhold": Withhold([1], [0.5])}, "integer"),
        ({"categories": replace(CATEGORIES, queries=[[1, 2]])}, "`categories.queries` has shape"),
        ({"categories": replace(CATEGORIES, train=[["a"]])}, "integer"),
        ({"categories": replace(CATEGORIES, weights=[-1])}, "negative"),
    ],
)
def test_bad_input_is_refused_with_its_place_and_cause(change, message):
    with pytest.raises(DataError, match=message):
        nearest(**{"train": [[1, 2]], "queries": [[1, 2]], **change})


@pytest.mark.parametrize("threads", [0, -1, 1.5])
def test_a_thread_count_must_be_a_positive_integer(threads):
    with pytest.raises(ConfigError, match="`threads`"):
        nearest([[1]], [[1]], threads=threads)


def test_searches_at_once_agree_and_leave_blas_threads_as_they_were():
    train, queries = np.random.default_rng(5).normal(size=(2, 2000, 20))
    with threadpool_limits(2, user_api="blas"), ThreadPoolExecutor(4) as pool:
        before = threadpool_info()
        for actual in pool.map(lambda _: nearest(train, queries), range(8)):
            assert_identical(actual, nearest(train, queries))
        with pytest.raises(ZeroDivisionError) as _traceback_kept_alive:
            nearest(train, queries, progress=lambda k: k / 0)
        assert threadpool_info() == before


def test_small_tables_do_not_import_numba():
    script = """
import sys
import numpy as np
from splitaudit.neighbors import nearest
for shape in (150, 4), (5000, 3), (4000, 50):
    table = np.random.default_rng(0).normal(size=shape)
    nearest(table, table), nearest(table > 0, table > 0)
nearest(np.eye(400), np.zeros((400, 400)))
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("kernel", ["import", "split_nodes", "fill_nodes", "traverse_tree"])
@pytest.mark.parametrize("shape", ["normal", "adjacent floats"])
def test_a_failed_compile_falls_back_with_a_notice(monkeypatch, kernel, shape):
    def raise_error(*_):
        raise TypeError("numba has changed")

    random = np.random.default_rng(0)
    train, queries = np.split(SHAPES[shape](random.normal(size=(3000, 6)), random), [2500])
    expected = search_with(paths.search_by_reference, train, queries)
    monkeypatch.setattr(paths, "SMALL_PAIRS", 0)
    if kernel == "import":
        monkeypatch.setitem(sys.modules, tree.__name__, None)
    else:
        monkeypatch.setattr(tree.kernels, kernel, raise_error)
    with pytest.warns(RuntimeWarning, match="could not compile"):
        assert_identical(nearest(train, queries), expected)
