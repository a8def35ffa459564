"""Move whole groups between folds until every fold has every class.

Whether that can be done is as hard as colouring a graph, so the search is exhaustive but has a
budget, which only many rare classes that share their groups can use up.
"""

from collections.abc import Iterator

import numpy as np

from splitaudit.core.arrays import Floats, Ints

# How many groups the search may evaluate in total, and per missing class.
MAX_EVALUATIONS, MAX_CANDIDATES = 50_000, 32
# A linked list: a missing class, the fold that lacks it, and the remaining entries.
type MissingClasses = tuple[int, int, MissingClasses] | None


class _AssignmentState:
    """Each group's fold, and in `group_counts[fold, class]` the groups with that class."""

    def __init__(
        self, fold_ids: Ints, sizes: Ints, groups: Ints, classes: Ints, group_counts: Ints
    ) -> None:
        """`groups` and `classes` list each pair that occurs once, sorted by group."""
        self.fold_ids, self.sizes, self.group_counts = fold_ids.copy(), sizes, group_counts
        self.pinned, self.evaluation_count = np.zeros(len(fold_ids), dtype=bool), 0
        self._classes = classes
        self._group_starts = np.append(0, np.bincount(groups, minlength=len(fold_ids)).cumsum())
        self._members = groups[np.argsort(classes, kind="stable")]
        self._class_starts = np.append(0, group_counts.sum(axis=0).cumsum())

    def get_classes(self, group: int) -> Ints:
        return self._classes[self._group_starts[group] : self._group_starts[group + 1]]

    def get_required_classes(self, group: int) -> Ints:
        """Return the classes that only `group` contributes to its fold."""
        classes = self.get_classes(group)
        return np.asarray(classes[self.group_counts[self.fold_ids[group], classes] == 1])

    def move_group(self, group: int, fold: int) -> None:
        classes = self.get_classes(group)
        self.group_counts[self.fold_ids[group], classes] -= 1
        self.group_counts[fold, classes] += 1
        self.fold_ids[group] = fold

    def iter_moves(self, label: int, fold: int, later: MissingClasses) -> Iterator[MissingClasses]:
        """Try each move that adds `label` to `fold`, least harmful first; yield what is missing."""
        members = self._members[self._class_starts[label] : self._class_starts[label + 1]]
        free = members[~self.pinned[members]]
        self.evaluation_count += 1
        if len(free) < np.count_nonzero(self.group_counts[:, label] == 0):
            return
        smallest = free[np.argsort(self.sizes[free], kind="stable")[:MAX_CANDIDATES]].tolist()
        self.evaluation_count += len(smallest)
        for group in sorted(smallest, key=lambda group: len(self.get_required_classes(group))):
            source_fold, missing = int(self.fold_ids[group]), later
            for lost in self.get_required_classes(group).tolist():
                missing = lost, source_fold, missing
                self.evaluation_count += 1
            self.move_group(group, fold)
            self.pinned[group] = True
            yield missing
            self.pinned[group] = False
            self.move_group(group, source_fold)

    def cover_classes(self, missing: MissingClasses) -> bool:
        """A depth-first search in which no group moves twice."""
        stack: list[Iterator[MissingClasses]] = [iter([missing])]
        while stack and self.evaluation_count < MAX_EVALUATIONS:
            try:
                missing = next(stack[-1])
            except StopIteration:
                stack.pop()
                continue
            while missing and self.group_counts[missing[1], missing[0]]:
                missing = missing[2]
            if not missing:
                return True
            stack.append(self.iter_moves(*missing))
        return False

    def balance_sizes(self, target: Floats, candidates: Ints) -> None:
        """Move groups that no class requires, while the fold sizes get closer to `target`."""
        excess, moved = np.bincount(self.fold_ids, self.sizes, len(target)) - target, True
        while moved:
            moved = False
            for group in candidates.tolist():
                source_fold, fold, size = (
                    self.fold_ids[group],
                    int(excess.argmin()),
                    self.sizes[group],
                )
                if excess[source_fold] - excess[fold] > size + 0.5 and not len(
                    self.get_required_classes(group)
                ):
                    self.move_group(group, fold)
                    excess[[source_fold, fold]] += -size, size
                    moved = True


def ensure_class_coverage(
    fold_ids: Ints, groups: Ints, labels: Ints, shares: Floats, order: Ints
) -> Ints:
    """Return each group's fold: `fold_ids`, changed only if that gives every fold every class.

    `groups` and `labels` are dense codes, one for each row. A class in fewer groups than there are
    folds cannot be in every fold, and is skipped. `order` is a shuffle of the groups.
    """
    count, width = len(shares), int(labels.max()) + 1
    rows = np.bincount(fold_ids[groups] * width + labels, minlength=count * width).reshape(
        count, -1
    )
    if rows[:, rows.sum(axis=0) >= count].all():
        return fold_ids
    pairs = np.sort(groups * width + labels)
    members, classes = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], width)
    group_counts = np.bincount(
        fold_ids[members] * width + classes, minlength=count * width
    ).reshape(count, -1)
    possible = group_counts.sum(axis=0) >= count
    group_counts *= possible
    missing_folds, missing_classes = np.nonzero((group_counts == 0) & possible)
    target = shares * len(groups)
    # A hold-out with fewer rows than there are classes would have to outgrow its share.
    capacity = max(np.ceil(target.min()), rows.sum(axis=1).min())
    if not 0 < len(missing_classes) < MAX_EVALUATIONS or capacity < possible.sum():
        return fold_ids

    missing: MissingClasses = None
    # The rarest classes have the fewest candidate moves, so they come first.
    for index in np.argsort(-group_counts.sum(axis=0)[missing_classes], kind="stable"):
        missing = int(missing_classes[index]), int(missing_folds[index]), missing
    is_coverable = possible[classes]
    state = _AssignmentState(
        fold_ids, np.bincount(groups), members[is_coverable], classes[is_coverable], group_counts
    )
    if not state.cover_classes(missing):
        return fold_ids
    state.balance_sizes(target, order[: MAX_CANDIDATES * np.count_nonzero(state.pinned)])
    return state.fold_ids
