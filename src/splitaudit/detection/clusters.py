"""Groups of rows that no column identifies: clusters of similar rows, and near-duplicate texts."""

from collections.abc import Iterator, Sequence

import numpy as np
lazy from scipy.sparse import csr_matrix
lazy from sklearn.feature_extraction.text import TfidfVectorizer

from splitaudit.core.arrays import Floats, Ints, find_connected_components
from splitaudit.core.duplicates import find_exact_duplicates
from splitaudit.core.features import Features
from splitaudit.detection.neighbor_pairs import fit_search_space
from splitaudit.detection.thresholds import MIN_TEXT_SIMILARITY
from splitaudit.neighbors import Withhold

# Near-duplicates share one of their rarest words, so only texts that do are compared.
RARE_WORD_COUNT = 5
EMBEDDING_SIZE = 16
# A word, or one character of a script that is written without spaces.
TOKEN_PATTERN = r"[\u0e00-\u0eff\u3040-\u9fff]|[^\W\u0e00-\u0eff\u3040-\u9fff]+"


def iterate_cluster_levels(features: Features, threads: int) -> Iterator[Ints]:
    """Yield each row's cluster at ever coarser levels, as the index of the cluster's first row.

    Each level joins every cluster to the nearest other one (Borůvka's algorithm). A row without
    any value is in no cluster but its own.
    """
    all_rows = np.arange(len(features.values))
    rows = np.flatnonzero(~np.isnan(features.values).all(axis=1))
    clusters = all_rows.copy()
    clusters[rows] = rows[find_exact_duplicates(features.values[rows])]
    preprocessor, scaler = fit_search_space(features, rows, threads)
    while len(np.unique(own := clusters[rows])) > 1:
        neighbors, distances = preprocessor.neighbors(scaler, rows, rows, Withhold(own, own))
        order = np.lexsort((distances, own))
        closest = order[np.unique(own[order], return_index=True)[1]]
        clusters = find_connected_components(
            len(all_rows),
            np.append(all_rows, rows[closest]),
            np.append(clusters, neighbors[closest]),
        )
        yield clusters


def vectorize_texts(texts: Sequence[str]) -> csr_matrix:
    """Return a TF-IDF vector of unit length for each text. It is zero for a text without words."""
    vectorizer = TfidfVectorizer(token_pattern=TOKEN_PATTERN, sublinear_tf=True)
    # The vectorizer refuses an empty vocabulary.
    return vectorizer.fit_transform([*texts, "x"])[:-1]


def embed_texts(vectors: csr_matrix) -> Floats:
    """Return a random projection of TF-IDF `vectors`, in which similar texts stay close."""
    projection = np.random.default_rng(0).normal(size=(vectors.shape[1], EMBEDDING_SIZE))
    return np.asarray(vectors @ projection)


def group_similar_texts(vectors: csr_matrix) -> Ints:
    """For each TF-IDF vector, return the first that a chain of near-duplicates reaches."""
    texts, words = vectors.nonzero()
    frequencies = np.bincount(words, minlength=1)[words]
    order = np.lexsort((words, frequencies, texts))
    order = order[frequencies[order] > 1]
    ranks = np.arange(len(order)) - np.searchsorted(texts[order], texts[order])
    rarest = order[ranks < RARE_WORD_COUNT]
    # Among the texts with a word, those that also share the other rare words become adjacent.
    signatures = np.bincount(texts[rarest], words[rarest], vectors.shape[0])
    rarest = rarest[np.lexsort((signatures[texts[rarest]], words[rarest]))]
    texts, words = texts[rarest], words[rarest]
    pairs = [
        np.array([texts[:-lag], texts[lag:]])[:, words[:-lag] == words[lag:]]
        for lag in range(1, RARE_WORD_COUNT)
    ]
    left, right = np.unique(np.concatenate(pairs, axis=1), axis=1)
    similarities = np.asarray(vectors[left].multiply(vectors[right]).sum(axis=1)).ravel()
    is_linked = similarities >= MIN_TEXT_SIMILARITY
    return find_connected_components(vectors.shape[0], left[is_linked], right[is_linked])
