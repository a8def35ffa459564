"""Screen the candidate partitions, confirm the best by refitting, and put those in order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import inf

from splitaudit.detection import thresholds
from splitaudit.detection.partitions import Candidate
from splitaudit.detection.refitting import Measurement, Refitter, are_crossed
from splitaudit.detection.screening import screen_candidates

# Test rows that rule a partition in put it first, and those that rule it out put it last.
APPLICABILITY_RANKS = {True: 0, None: 1, False: 2}
# Among candidates that are not plausible, one that names a column says more than one that does not.
KIND_RANKS = {"spatial": 2, "order": 3, "similar": 4}


@dataclass(frozen=True, eq=False)
class _Screened:
    candidate: Candidate
    effect: float
    information: float

    @property
    def is_promising(self) -> bool:
        """Whether it is worth a refit. The screen cannot read text, nor see a slow drift."""
        candidate = self.candidate
        is_informed = self.information >= thresholds.MIN_INFORMATION
        if candidate.is_plausible + candidate.is_forward + is_informed > 1:
            return True
        if candidate.is_plausible and (candidate.kind == "similar" or candidate.is_identifier):
            return True
        if candidate.kind == "similar":
            return self.effect >= thresholds.MIN_CLUSTER_EFFECT / 3
        factor = 1 if candidate.is_plausible else 2
        return self.effect >= factor * thresholds.MIN_SCREENED_EFFECT

    def is_redundant(self, confirmed: _Screened) -> bool:
        """Return whether a refit would add nothing to the candidate that is `confirmed`."""
        own, other = self.candidate, confirmed.candidate
        is_optional = not (own.is_plausible or own.is_named or own.applies)
        # An identifier accounts for the measurements that are constant in its groups.
        is_accounted_for = other.is_identifier and _has_most_of(confirmed.effect, self.effect)
        return own.family == other.family or (is_optional and is_accounted_for)


def _has_most_of(effect: float, other_effect: float) -> bool:
    return effect >= thresholds.MIN_EXPLAINED_FRACTION * other_effect


def _order_for_refits(screened: Sequence[_Screened]) -> list[_Screened]:
    """Return the promising candidates: first the best variant of each family, then the others.

    The best variant is the finest that has most of its family's largest effect.
    """
    families: dict[object, list[_Screened]] = {}
    for entry in screened:
        if entry.is_promising:
            families.setdefault(entry.candidate.family, []).append(entry)
    ranked = []
    for variants in families.values():
        largest = max(entry.effect for entry in variants)
        variants.sort(key=lambda e: (not _has_most_of(e.effect, largest), -e.candidate.group_count))
        for position, entry in enumerate(variants):
            candidate = entry.candidate
            priority = max(entry.effect, thresholds.MIN_SCREENED_EFFECT) * entry.information**0.5
            is_preferred = (
                candidate.is_plausible and candidate.kind != "order"
            ) or candidate.is_named
            is_later = position > 0 and not candidate.is_forward
            key = not candidate.is_proven, candidate.applies is not True, is_later, not is_preferred
            ranked.append(
                ((*key, 0 if is_preferred else KIND_RANKS.get(candidate.kind, 1), -priority), entry)
            )
    return [entry for _, entry in sorted(ranked, key=lambda pair: pair[0])]


def measure_candidates(refitter: Refitter, candidates: Sequence[Candidate]) -> list[Measurement]:
    """Refit the most promising candidates. Of each family, at most one is confirmed."""
    if not candidates:
        return []
    screened = list(
        map(_Screened, candidates, *screen_candidates(refitter.sample, candidates), strict=True)
    )
    measurements: list[Measurement] = []
    confirmed: list[_Screened] = []
    for entry in _order_for_refits(screened):
        if not any(entry.is_redundant(earlier) for earlier in confirmed):
            measurements.append(measurement := refitter.measure(entry.candidate))
            if measurement.is_confirmed:
                confirmed.append(entry)
        if len(measurements) == thresholds.MAX_REFIT_COUNT:
            break
    return measurements


def _is_superseded(measurement: Measurement, others: Sequence[Measurement]) -> bool:
    """Return whether a column that holds as a group and as a time is better read the other way.

    It is a time if it is a date, or if its order adds to the effect of its values.
    """
    own = measurement.candidate
    for other in others:
        pair = {own.kind: measurement, other.candidate.kind: other}
        if pair.keys() != {"group", "time"} or own.applies != other.candidate.applies:
            continue
        group, time = pair["group"], pair["time"]
        if not set(time.candidate.columns).isdisjoint(group.candidate.columns):
            adds_effect = not _has_most_of(group.effect.value, time.effect.value)
            # A fit that had the column itself would find any number ordered.
            is_ordered = (group if group.candidate.omitted else time).is_ordered
            is_time = time.candidate.is_named or (adds_effect and (is_ordered or bool(own.applies)))
            if is_time == (own.kind == "group"):
                return True
    return False


def _is_explained(measurement: Measurement, earlier: Measurement) -> bool:
    """Return whether `measurement` shows nothing but the leak that `earlier` shows."""
    own, other = measurement.candidate, earlier.candidate
    if own.applies and not other.applies and measurement.is_plausible:
        return False
    shared = measurement.find_shared_votes(own.groups)
    contained = measurement.find_shared_votes(other.groups)[shared].sum()
    # A few long periods contain most neighbors, whatever makes them alike.
    is_contained = _has_most_of(int(contained), int(shared.sum())) and (
        own.kind == "time" or not other.is_forward
    )
    if own.is_proven:
        return bool(is_contained)
    is_smaller = _has_most_of(earlier.effect.value, measurement.effect.value)
    return is_smaller and bool(is_contained or not measurement.is_plausible or own.kind == "order")


def _get_rank(measurement: Measurement, largest_effect: float) -> tuple[bool, int, float]:
    """Return the sort key: minor effects last, plausible ones first, then the most informative."""
    candidate = measurement.candidate
    is_minor = measurement.effect.value < thresholds.MINOR_EFFECT_FRACTION * largest_effect
    is_preferred = (measurement.is_plausible and candidate.kind != "order") or candidate.is_named
    weight = thresholds.NEAR_DUPLICATE_WEIGHT if candidate.is_proven else 1
    kind_rank = 0 if is_preferred else KIND_RANKS.get(candidate.kind, 1)
    return is_minor, kind_rank, -weight * measurement.information


def select_distinct(measurements: Sequence[Measurement]) -> list[Measurement]:
    """Return `measurements` in order of support, without those that an earlier one accounts for."""
    selected: list[Measurement] = []
    effects = [m.effect.value for m in measurements if m.is_plausible or m.candidate.is_forward]
    for measurement in sorted(measurements, key=lambda m: _get_rank(m, max(effects, default=0))):
        if not _is_superseded(measurement, measurements) and not any(
            _is_explained(measurement, earlier) for earlier in selected
        ):
            selected.append(measurement)
    return selected


def _is_repetition(measurement: Measurement, earlier: Measurement) -> bool:
    """Return whether a scenario for `measurement` would tell nothing beside one for `earlier`."""
    own, other = measurement.candidate, earlier.candidate
    if own.kind == other.kind == "time" or not set(own.columns).isdisjoint(other.columns):
        return True
    is_identified = other.is_identifier and not measurement.is_plausible
    return is_identified and _is_explained(measurement, earlier)


def select_possible(
    measurements: Sequence[Measurement], selected: Sequence[Measurement]
) -> list[Measurement]:
    """Return the best supported of the other `measurements`, to stand beside those `selected`."""
    reported = list(selected)
    for measurement in sorted(measurements, key=lambda m: _get_rank(m, -inf)):
        is_eligible = measurement.is_possible or (
            measurement.is_confirmed and measurement.candidate.kind == "group"
        )
        if is_eligible and not any(_is_repetition(measurement, earlier) for earlier in reported):
            reported.append(measurement)
    return reported[len(selected) : thresholds.SCENARIO_COUNT]


def iterate_crossed(refitter: Refitter, selected: Sequence[Measurement]) -> Iterator[Measurement]:
    """Yield the first two identifiers that cross, if having both new costs more than either."""
    identifiers = [m for m in selected if m.candidate.kind == "group" and m.is_plausible]
    for first, second in combinations(identifiers, 2):
        one, other = first.candidate, second.candidate
        if are_crossed(one.groups, other.groups):
            candidate = replace(
                one,
                kind="crossed",
                columns=(one.columns[0], other.columns[0]),
                config={"identity": [one.config["identity"], other.config["identity"]]},
                omitted=one.omitted + other.omitted,
                keeps_columns=one.keeps_columns or other.keeps_columns,
            )
            both = refitter.measure(candidate, crossed_with=other.groups)
            largest = max(first.effect.value, second.effect.value)
            if both.is_confirmed and both.effect.value > largest:
                yield both
            return


def measure_block_sizes(
    refitter: Refitter, confirmed: Measurement, candidates: Sequence[Candidate]
) -> tuple[Measurement, list[Measurement]]:
    """Return the smallest blocks or clusters with most of the largest effect, and every size."""
    curve = [
        confirmed if candidate is confirmed.candidate else refitter.measure(candidate)
        for candidate in candidates
        if candidate.family == confirmed.candidate.family
    ]
    eligible = [measurement for measurement in curve if measurement.is_confirmed]
    largest = max(measurement.effect.value for measurement in eligible)
    return next(m for m in eligible if _has_most_of(m.effect.value, largest)), curve
