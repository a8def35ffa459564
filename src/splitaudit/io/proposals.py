"""Propose every partition that a table's columns allow. Proposing decides nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from splitaudit.core.arrays import (
    Bools,
    Floats,
    Ints,
    bin_by_quantile,
    get_first_occurrence,
    is_monotonic,
)
from splitaudit.core.features import Features
from splitaudit.core.spatial_blocks import find_block_sizes
from splitaudit.core.target import Target
from splitaudit.core.text import Column, extract_pattern, factorize_column
from splitaudit.detection import thresholds
from splitaudit.detection.clusters import embed_texts, vectorize_texts
from splitaudit.detection.orders import (
    are_coordinates,
    encode_values,
    is_clock,
    is_sorted,
    is_sorted_by_label,
)
from splitaudit.detection.partitions import Candidate
from splitaudit.detection.screening import count_group_members
from splitaudit.io.cells import expand_codes
from splitaudit.io.column_names import is_id_name, is_key_name, split_words
from splitaudit.io.column_profiles import ColumnProfile
from splitaudit.io.dates import find_time_parts, is_time_part
from splitaudit.io.identities import derive_pairs, derive_similar_texts
from splitaudit.io.prefixes import iterate_part_patterns
from splitaudit.io.times import assemble_times

# Matching a pattern takes about a microsecond for each distinct value.
MAX_MATCHED_CELL_COUNT = 200_000
MAX_PAIRED_COLUMN_COUNT = 8
LATITUDE_WORDS = {"lat", "latitude", "north", "northing"}


def _get_signature(groups: Ints) -> bytes:
    """Return bytes that are equal for two arrays if they partition the rows in the same way."""
    return np.where(groups < 0, -1, get_first_occurrence(groups)).tobytes()


def _count_groups(groups: Ints) -> Ints:
    counts = np.bincount(groups[groups >= 0])
    return counts[counts > 0]


def _is_designed(sizes: Ints) -> bool:
    """Return whether `sizes` have under a quarter of the variance that random draws would give."""
    is_enough = len(sizes) >= thresholds.MIN_DESIGNED_GROUP_COUNT
    return is_enough and bool(sizes.var() <= sizes.mean() / 4)


def _encode_column(column: Column) -> Ints:
    return factorize_column(column)[0]


@dataclass(frozen=True, eq=False)
class Pool:
    """The rows on which candidates are built: all rows, or a sample of a long table.

    Attributes:
        rows: Their indices in the table, ascending.
        row_count: The number of rows in the table.
        features: Their features.
        target: Their labels. Test rows may have none.
        profiles: Their columns.
        is_searched: Which of them the forests are fitted on.
        sampled_fraction: The fraction of the table's usable rows that they are.
        has_test_rows: Whether the user gave test rows, which may be later in any order.
    """

    rows: Ints
    row_count: int
    features: Features
    target: Target
    profiles: Sequence[ColumnProfile]
    is_searched: Bools
    sampled_fraction: float
    has_test_rows: bool

    def can_hold_out(self, groups: Ints, are_few_allowed: bool = False) -> bool:
        """Return whether `groups` are many, repeat, and leave enough rows when one is held out."""
        sizes = _count_groups(groups[self.is_searched])
        row_count = self.is_searched.sum()
        min_shared_count = thresholds.MIN_SHARED_FRACTION * self.sampled_fraction * row_count
        return bool(
            len(sizes) >= thresholds.MIN_HELD_OUT_GROUP_COUNT
            and (are_few_allowed or len(sizes) >= thresholds.MIN_GROUP_COUNT or _is_designed(sizes))
            and sizes.max() <= thresholds.MAX_GROUP_FRACTION * row_count
            and sizes[sizes > 1].sum() >= min_shared_count
        )

    @cached_property
    def _profiles_by_signature(self) -> dict[bytes, list[ColumnProfile]]:
        """The columns that can be held out, with those that group the rows alike together."""
        profiles: dict[bytes, list[ColumnProfile]] = {}
        for profile in self.profiles:
            if self.can_hold_out(profile.groups, are_few_allowed=profile.is_code):
                profiles.setdefault(_get_signature(profile.groups), []).append(profile)
        return profiles

    def _find_equivalent_names(self, groups: Ints) -> tuple[str, ...]:
        return tuple(p.name for p in self._profiles_by_signature.get(_get_signature(groups), []))

    def _iterate_parts(self, profile: ColumnProfile) -> Iterator[tuple[str, Ints]]:
        if not (profile.is_text and profile.is_code) or profile.is_counter:
            return
        if profile.groups.max() < thresholds.MIN_GROUP_COUNT:
            return
        first_rows = np.unique(np.append(-1, profile.groups), return_index=True)[1][1:] - 1
        values = pc.utf8_trim_whitespace(profile.text.take(first_rows))
        patterns = iterate_part_patterns(values[:200].to_pylist(), profile.numbers is not None)
        # The leading digits of a value that repeats are only a range of such values.
        if self.can_hold_out(profile.groups):
            patterns = (pattern for pattern in patterns if "{" not in pattern)
        for pattern in islice(patterns, max(MAX_MATCHED_CELL_COUNT // len(values), 1)):
            parts = extract_pattern(values, pattern)
            if not parts.null_count and pc.min(pc.binary_length(parts)).as_py():
                yield pattern, expand_codes(_encode_column(parts), profile.groups, -1)

    def _make_group_candidate(
        self, profiles: Sequence[ColumnProfile], groups: Ints, pattern: str | None = None
    ) -> Candidate:
        """Return the candidate of `profiles`, which are equivalent, the likeliest key first."""
        first, *others = sorted(
            profiles, key=lambda p: (not p.is_identifier, not is_key_name(p.name))
        )
        sizes = _count_groups(groups)
        variation, is_designed = sizes.std() / sizes.mean(), _is_designed(sizes)
        is_balanced = variation <= thresholds.MAX_BALANCED_SIZE_VARIATION
        is_many = len(sizes) >= thresholds.MIN_IDENTIFIER_COUNT
        if pattern:
            # Any code can be cut by counting characters, but a separator was put there to divide.
            is_code = is_balanced or "{" not in pattern
        else:
            is_regular = variation <= thresholds.MAX_SIZE_VARIATION or first.is_contiguous
            is_code = first.is_code and (first.is_text or is_regular)
        # No model needs a category that has more levels than rows in a level, all equally frequent.
        is_panel = is_code and is_many and is_balanced and len(sizes) > sizes.mean() >= 2
        is_scale = len(sizes) <= thresholds.MAX_SCALE_LENGTH and not (is_many and is_balanced)
        # A measurement that is constant in each subject is how a model recognizes the subject.
        is_subject = is_code and is_many and first.is_identifier and not pattern
        omitted = tuple(p.name for p in profiles if p.is_identifier or not is_subject)
        return Candidate(
            "group",
            (first.name, *(p.name for p in others if p.is_identifier)),
            {"identity": {"column": first.name, "pattern": pattern} if pattern else first.name},
            groups,
            omitted=() if is_panel and not pattern else omitted,
            is_plausible=bool(is_code and (is_many or is_designed)),
            is_named=is_id_name(first.name),
            is_numeric=is_scale and not (first.is_text or first.is_contiguous),
            keeps_columns=not first.is_identifier,
        )

    def propose_groups(self) -> Iterator[Candidate]:
        """Yield each column's values, then the parts of its cells."""
        signatures = set(self._profiles_by_signature)
        for profiles in self._profiles_by_signature.values():
            yield self._make_group_candidate(profiles, profiles[0].groups)
        for profile in self.profiles:
            for pattern, groups in self._iterate_parts(profile):
                if self.can_hold_out(groups) and (key := _get_signature(groups)) not in signatures:
                    signatures.add(key)
                    part = self._make_group_candidate([profile], groups, pattern)
                    # Columns that are equivalent to the whole would tell its part.
                    columns = self._find_equivalent_names(profile.groups) or (profile.name,)
                    yield replace(part, omitted=columns)

    def propose_pairs(self) -> Iterator[Candidate]:
        """Yield two columns whose pairs occur in both orders, twice as often as by chance."""
        codes = [p for p in self.profiles if p.is_code and self.can_hold_out(p.groups)]
        codes = sorted(codes, key=lambda p: -p.groups.max())[:MAX_PAIRED_COLUMN_COUNT]
        for first, second in combinations([p for p in self.profiles if p in codes], 2):
            if np.mean(pc.is_in(first.preview, second.text)) < 0.5 * self.sampled_fraction:
                continue
            # Two counts that rise together also occur in both orders. Identifiers are unrelated.
            are_numbers = first.numbers is not None and second.numbers is not None
            if (
                are_numbers
                and np.corrcoef(first.groups, second.groups)[0, 1] > thresholds.MAX_PAIR_CORRELATION
            ):
                continue
            both = _encode_column(pa.concat_arrays([first.text, second.text])).reshape(2, -1)
            one, other = both[:, (both >= 0).all(axis=0) & (both[0] != both[1])]
            observed, chance = (
                np.isin(one * both.size + partner, partner * both.size + one).sum()
                for partner in (other, np.random.default_rng(0).permutation(other))
            )
            min_count = thresholds.MIN_SHARED_FRACTION * self.sampled_fraction * len(self.rows)
            if observed >= 2 * chance and observed >= min_count:
                names = first.name, second.name
                groups = _encode_column(derive_pairs(first.text, second.text))
                config = {"identity": {"pair": list(names)}}
                yield Candidate("pair", names, config, groups, names, is_plausible=True)

    @cached_property
    def _sorted_features(self) -> tuple[str, ...]:
        """The features that the file is sorted by. They are the file's order by another name."""
        columns = zip(self.features.names, self.features.values.T, strict=True)
        return tuple(
            name for name, values in columns if is_sorted(values[: thresholds.SAMPLE_SIZE])
        )

    @cached_property
    def _row_counters(self) -> tuple[str, ...]:
        """The columns that number the rows in the file's order."""
        return tuple(
            p.name
            for p in self.profiles
            if p.numbers is not None and is_monotonic(p.numbers) and p.is_counter
        )

    @cached_property
    def _block_sizes(self) -> list[int]:
        size = -(-len(self.rows) // thresholds.BLOCK_COUNT)
        is_long = size > 2 * thresholds.SHORT_BLOCK_SIZE
        return [size, *[thresholds.SHORT_BLOCK_SIZE] * is_long] if size > 1 else []

    def _cut_order(self, names: list[str], times: Floats, is_date: bool) -> Iterator[Candidate]:
        """Yield the order `times` in periods to predict forward, and in blocks of each size."""
        if is_sorted_by_label(self.target, times):
            return
        is_file_order, codes = is_sorted(times), encode_values(times)
        omitted = (
            *names,
            *self._find_equivalent_names(codes),
            *self._sorted_features * is_file_order,
        )
        # Years and day numbers are also the ages of things, unless the file runs through them.
        is_counted = not (times % 1 > 0).any() and not (np.diff(times) < 0).any()
        is_plausible = is_date or (
            is_counted and (is_time_part(times, 0) or self.can_hold_out(codes))
        )
        config = {"time": {"parts": names} if len(names) > 1 else {"column": names[0]}}
        counters = self._row_counters if is_monotonic(times) else ()
        columns = tuple(dict.fromkeys([*names, *counters]))
        candidate = Candidate(
            "time", columns, config, codes, omitted, is_plausible, is_date, times=times
        )
        periods = bin_by_quantile(times, thresholds.PERIOD_COUNT)
        if (is_date or is_file_order or self.has_test_rows) and codes.max() >= periods.max() > 2:
            yield replace(candidate, groups=periods, is_forward=True)
        for size in self._block_sizes:
            if self.can_hold_out(blocks := bin_by_quantile(times, -(-len(self.rows) // size))):
                yield replace(candidate, groups=blocks)

    def propose_times(self) -> Iterator[Candidate]:
        """Yield the order of each date, and of each number that could be a clock."""
        numbers = {profile.name: profile.numbers for profile in self.profiles}
        if parts := find_time_parts(numbers):
            times = assemble_times([np.asarray(numbers[name]) for name in parts])
            if not any(map(np.any, times.problems.values())):
                yield from self._cut_order(parts, times.values, is_date=True)
        for profile in self.profiles:
            if profile.dates is not None:
                yield from self._cut_order([profile.name], profile.dates, is_date=True)
            elif (values := profile.numbers) is not None and (
                is_clock(values) or is_time_part(values, 0)
            ):
                yield from self._cut_order([profile.name], values, is_date=False)

    def propose_file_blocks(self, is_plausible: bool) -> Iterator[Candidate]:
        """Yield blocks of adjacent rows, unless the file is sorted by the label."""
        if not is_sorted_by_label(self.target, self.rows.astype(float)):
            for index, size in enumerate(self._block_sizes):
                size = size if index else round(size / self.sampled_fraction)
                config, blocks = {"identity": {"adjacent_rows": size}}, self.rows // size
                if self.can_hold_out(blocks):
                    columns, omitted = self._row_counters, self._sorted_features
                    yield Candidate("order", columns, config, blocks, omitted, is_plausible)

    def propose_spatial_blocks(self) -> Iterator[Candidate]:
        """Yield blocks of several sizes, for adjacent columns that could be coordinates."""
        for axes in pairwise(p for p in self.profiles if p.numbers is not None):
            first, second = (np.asarray(p.numbers) for p in axes)
            if not are_coordinates(first, second):
                continue
            names = [p.name for p in axes]
            is_latitude = [not LATITUDE_WORDS.isdisjoint(split_words(name)) for name in names]
            if np.nanmax(np.abs(second)) <= 90 and (
                is_latitude[1] or np.nanmax(np.abs(first)) > 90
            ):
                first, second, names = second, first, names[::-1]
            on_globe = bool(np.nanmax(np.abs(first)) <= 90)
            for size, blocks in find_block_sizes(first, second, on_globe).items():
                if blocks.max() + 1 >= thresholds.BLOCK_COUNT and self.can_hold_out(blocks):
                    config = {"identity": {"grid": names, "size": size}}
                    yield Candidate(
                        "spatial",
                        tuple(names),
                        config,
                        blocks,
                        is_named=any(is_latitude),
                        keeps_columns=True,
                    )

    def propose_similar_texts(self) -> Iterator[Candidate]:
        """Yield the near-duplicate groups of each column of sentences."""
        if self.row_count > thresholds.MAX_TEXT_ROW_COUNT or self.sampled_fraction < 1:
            return
        for profile in self.profiles:
            # A few long answers, as in a survey, are the levels of a category.
            is_varied = np.median(count_group_members(profile.groups)) < thresholds.MIN_GROUP_COUNT
            if profile.is_prose and is_varied and profile.dates is None:
                groups = _encode_column(derive_similar_texts(profile.text))
                if groups.max() < profile.groups.max() and self.can_hold_out(groups):
                    names, embedding = (profile.name,), None
                    if profile.name in self.features.names:
                        embedding = embed_texts(
                            vectorize_texts(profile.text.fill_null("").to_pylist())
                        )
                    config = {"identity": {"similar_text": profile.name}}
                    yield Candidate(
                        "similar",
                        names,
                        config,
                        groups,
                        names,
                        True,
                        embedding=embedding,
                        keeps_columns=True,
                    )
