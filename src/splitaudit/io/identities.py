"""Identities that no single column holds: pairs, spatial blocks, adjacent rows and similar rows."""

from collections.abc import Mapping
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from splitaudit.config.dataset import DatasetConfig, Identity
from splitaudit.core.arrays import Ints
from splitaudit.core.duplicates import find_duplicate_groups, hash_rows
from splitaudit.core.features import Features, SampleMetadata
from splitaudit.core.spatial_blocks import assign_grid_cells, encode_grid_cells, parse_size
from splitaudit.core.text import Column
from splitaudit.detection.clusters import (
    group_similar_texts,
    iterate_cluster_levels,
    vectorize_texts,
)
from splitaudit.detection.near_duplicates import group_near_duplicates
from splitaudit.detection.neighbor_pairs import find_neighbor_pairs
from splitaudit.errors import DataError
from splitaudit.io.cells import decode_codes, expand_codes
from splitaudit.io.feature_matrix import make_features
from splitaudit.io.ingest import IngestedTable
from splitaudit.io.names import normalize_identifiers, read_identities


def derive_pairs(first: Column, second: Column) -> Column:
    """Return each row's unordered pair of identifiers, or null if it lacks one of them."""
    groups = (read_identities(column)[0] for column in (first, second))
    ends = [
        decode_codes(g.codes, normalize_identifiers(g.values)).cast(pa.string()) for g in groups
    ]
    low = pc.min_element_wise(*ends, skip_nulls=False)
    # Identifiers have no spaces, so the separator cannot occur in one.
    return pc.binary_join_element_wise(low, pc.max_element_wise(*ends), " & ")


def derive_similar_texts(column: Column) -> Column:
    """Return, for each row, the alphabetically first text among its near-duplicates."""
    texts = read_identities(column)[0]
    order = np.asarray(pc.sort_indices(texts.values), dtype=np.int64)
    if not len(order):
        return texts.to_column()
    first = np.empty_like(order)
    first[order] = order[group_similar_texts(vectorize_texts(texts.values.take(order).to_pylist()))]
    return decode_codes(expand_codes(first, texts.codes, -1), texts.values)


def _derive_blocks(ingested: IngestedTable, columns: list[str], size: str) -> Column:
    first, second = (ingested.columns[name].to_numpy() for name in columns)
    if parse_size(size)[1] and ((np.abs(first) > 90).any() or (np.abs(second) > 360).any()):
        raise DataError(
            f"`size: {size}` has a unit, but `{columns[0]}` and `{columns[1]}` are not latitude "
            "and longitude. List the latitude first, or give projected coordinates a plain number."
        )
    groups = encode_grid_cells(cells := assign_grid_cells(first, second, size))
    distinct, rows = np.unique(groups, return_index=True)
    return decode_codes(groups, [f"{a:z.0f}/{b:z.0f}" for a, b in cells[rows[distinct >= 0]]])


def _group_similar_rows(identity: Identity, features: Features, threads: int) -> Ints:
    if identity.cluster_level:
        levels = list(islice(iterate_cluster_levels(features, threads), identity.cluster_level))
        return levels[-1] if levels else find_duplicate_groups(features.values)
    duplicates = find_duplicate_groups(features.values)
    metadata = SampleMetadata(np.zeros_like(duplicates), duplicates)
    pairs = find_neighbor_pairs(features, metadata, threads)
    return group_near_duplicates(features, duplicates, pairs, threads)


def _name_by_hash(groups: Ints, features: Features) -> Column:
    """Name each group after the smallest hash among its rows, whatever their order."""
    codes = np.unique_inverse(groups)[1]
    hashes = np.full(codes.max() + 1, np.iinfo(np.uint64).max, dtype=np.uint64)
    np.minimum.at(hashes, codes, hash_rows(features.values))
    return decode_codes(codes, [f"g{value:016x}" for value in hashes.tolist()])


def derive_identity(
    identity: Identity,
    ingested: IngestedTable,
    repaired_columns: Mapping[str, Column],
    config: DatasetConfig,
    threads: int,
) -> Column:
    """Return the name of each row's group, for an `identity` without a `column`."""
    if identity.size:
        return _derive_blocks(ingested, identity.grid, identity.size)
    if identity.pair:
        return derive_pairs(*(ingested.columns[name] for name in identity.pair))
    if identity.similar_text:
        return derive_similar_texts(ingested.columns[identity.similar_text])
    if identity.adjacent_rows:
        return pa.array(np.arange(len(ingested.locations)) // identity.adjacent_rows).cast("string")
    features = make_features(repaired_columns, config.features)
    return _name_by_hash(_group_similar_rows(identity, features, threads), features)
