"""Rebuild a script's steps as one Pipeline, from its source columns to its model."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from sklearn.base import clone, is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder
lazy from imblearn.over_sampling import RandomOverSampler
lazy from imblearn.pipeline import make_pipeline as make_resampling_pipeline

# `fix.py` files of release 0.3.0 import the last two from here.
from splitaudit.tracing.estimators import EarlyStopping, create_frame, select_column
from splitaudit.tracing.lineage.graph import Graph, Node, Origin, Resampling, Step
from splitaudit.tracing.trials import Fold


@dataclass(frozen=True)
class SourceColumn:
    """A column that no recorded step produced. `consumer` is the first array that uses it."""

    column_id: int
    name: str
    consumer: Node


def list_source_columns(graph: Graph, node: Node) -> list[SourceColumn]:
    """Return the columns that `node` is computed from, with unique names, in order of first use."""
    columns: dict[int, SourceColumn] = {}
    used_names: set[str] = set()

    def visit(consumer: Node) -> None:
        names = dict(zip(consumer.column_ids.tolist(), consumer.names or (), strict=False))
        for origin, column_ids in graph.group_columns(consumer).items():
            if origin.step:
                visit(origin.step.applied_to)
                continue
            for column_id in (i for i in column_ids if i not in columns):
                name = names.get(column_id) or _name_column(origin, column_id, len(columns))
                while name in used_names:
                    name += "_"
                used_names.add(name)
                columns[column_id] = SourceColumn(column_id, name, consumer)

    visit(node)
    is_plain = not any(origin.step for origin in graph.group_columns(node))
    order = dict.fromkeys(node.column_ids.tolist()) if is_plain else columns
    return [columns[column_id] for column_id in order]


def _name_column(origin: Origin, column_id: int, position: int) -> str:
    """Name a column that the script passed in an array. The boosters reject these characters."""
    if origin.node.names is None:
        return f"x{position}"
    return re.sub(r'[\[\]<>{}:,"]', "_", origin.node.names[origin.column_ids.index(column_id)])


def create_unfitted_step(step: Step) -> Any:
    """Return a clone of the step's transformer that accepts categories new to the training rows."""
    transformer = clone(step.fit.estimator)
    for part in (transformer, *transformer.get_params().values()):
        if isinstance(part, OneHotEncoder) and part.handle_unknown == "error":
            part.set_params(handle_unknown="ignore")
        elif isinstance(part, OrdinalEncoder) and part.handle_unknown == "error":
            part.set_params(handle_unknown="use_encoded_value", unknown_value=-1)
    return transformer


@dataclass(frozen=True)
class PipelineBuilder:
    """Express arrays as transformers of a frame of `columns`.

    `create_step` gives the transformer for a step: an unfitted clone, or the script's fit frozen.
    """

    graph: Graph
    columns: list[SourceColumn]
    create_step: Callable[[Step], Any] = create_unfitted_step

    def build_transformers(self, node: Node, resamplers: dict[Resampling, Any]) -> list[Any]:
        """Return the steps that compute `node`, with `resamplers` where the script ran them."""
        base, transformers, pending = None, [], dict(resamplers)
        for origin in [*self._find_chain(node), None]:
            step = origin and origin.step
            consumer = step.applied_to if step else node
            due = [resampling for resampling in pending if resampling in consumer.resamplings]
            for resampling in due:
                if resampling.source.column_ids.tolist() == self._list_base_ids(base):
                    transformers.append(pending.pop(resampling))
            transformers += self._build_branches(consumer, base)
            transformers += [pending.pop(resampling) for resampling in due if resampling in pending]
            if step:
                transformers += self._build_step(step, base is None and not transformers)
                base = origin
        return transformers

    def build_pipeline(self, fold: Fold, first_steps: list[Any]) -> Any:
        """Return the script's steps, resamplers and model for `fold` as one unfitted estimator.

        It starts with `first_steps`, which compute the source columns.
        """
        model = clone(fold.fit.estimator)
        resamplers = {
            resampling: clone(resampling.fit.estimator)
            if resampling.fit
            else RandomOverSampler(random_state=0)
            for resampling in fold.training.resamplings
            if resampling.fit or (is_classifier(model) and find_spec("imblearn"))
        }
        transformers = self.build_transformers(fold.training, resamplers)
        if transformers:
            transformers += _restore_names(model, fold.training)
        # imbalanced-learn takes no Pipeline as a step, and its own may chain several resamplers.
        chains = (t.named_steps.values() if isinstance(t, Pipeline) else [t] for t in transformers)
        transformers = [*map(clone, first_steps), *(step for chain in chains for step in chain)]
        if fold.fit.stopping_set:
            model = EarlyStopping(model, fold.fit.parameters or None)
        create = make_resampling_pipeline if resamplers else make_pipeline
        return create(*transformers, model) if transformers else model

    def _find_chain(self, node: Node) -> list[Origin]:
        """Return the steps that every column of `node` passed through, the earliest first."""
        chains = [
            [*self._find_chain(origin.step.applied_to), origin] if origin.step else []
            for origin in self.graph.group_columns(node)
        ]
        return [origin for origin in chains[0] if all(origin in chain for chain in chains)]

    def _list_base_ids(self, base: Origin | None) -> list[int]:
        return list(base.column_ids) if base else [column.column_id for column in self.columns]

    def _address_columns(self, column_ids: list[int], base: Origin | None) -> list[Any]:
        """Return the columns' names in the source frame, or their positions in a step's output."""
        if base:
            return [base.column_ids.index(column_id) for column_id in column_ids]
        names = {column.column_id: column.name for column in self.columns}
        return [names[column_id] for column_id in column_ids]

    def _build_step(self, step: Step, has_source_frame: bool) -> list[Any]:
        names = [] if has_source_frame else _restore_names(step.fit.estimator, step.applied_to)
        return [*names, self.create_step(step)]

    def _build_branches(self, node: Node, base: Origin | None) -> list[Any]:
        """Return the transformers that take the output of `base` to `node`: none if they are equal.

        A `base` of None is the source frame.
        """
        column_ids, base_ids = node.column_ids.tolist(), self._list_base_ids(base)
        if node.is_vector:
            position = base_ids.index(column_ids[0])
            return [FunctionTransformer(select_column, kw_args={"position": position})]
        if column_ids == base_ids:
            return []
        known_ids = set(base_ids)
        kept_ids = [column_id for column_id in column_ids if column_id in known_ids]
        branches: list[tuple[Any, Any]] = []
        output_ids: list[int] = []
        for origin, origin_ids in self.graph.group_columns(node).items():
            if origin.step and origin is not base:
                is_whole = set(origin_ids) == set(origin.column_ids)
                picks = (
                    [] if is_whole else [_pick_columns(self._address_columns(origin_ids, origin))]
                )
                branches.append(self._build_branch(origin.step, base, picks))
                output_ids += origin.column_ids if is_whole else origin_ids
            elif kept_ids:
                branches.append(("passthrough", self._address_columns(kept_ids, base)))
                output_ids, kept_ids = output_ids + kept_ids, []
        named = [(f"part{number}", *branch) for number, branch in enumerate(branches, 1)]
        transformers = [ColumnTransformer(named)]
        if output_ids != column_ids:
            positions = {column_id: position for position, column_id in enumerate(output_ids)}
            transformers.append(_pick_columns([positions[column_id] for column_id in column_ids]))
        return transformers

    def _build_branch(self, step: Step, base: Origin | None, picks: list[Any]) -> tuple[Any, Any]:
        """Return the transformer of one entry of a `ColumnTransformer`, and its columns."""
        input_ids, base_ids = step.applied_to.column_ids.tolist(), self._list_base_ids(base)
        if set(input_ids) <= set(base_ids):
            columns = self._address_columns(input_ids, base)
            transformers = [*self._build_step(step, base is None), *picks]
            selection = columns[0] if step.applied_to.is_vector else columns
        else:
            earlier = self._build_branches(step.applied_to, base)
            transformers = [*earlier, *self._build_step(step, False), *picks]
            selection = slice(None)
        return make_pipeline(*transformers) if transformers[1:] else transformers[0], selection


def _pick_columns(positions: list[int]) -> Any:
    return ColumnTransformer([("columns", "passthrough", positions)])


def _restore_names(estimator: Any, node: Node) -> list[Any]:
    parts = (estimator, *estimator.get_params().values())
    # The encoders of category_encoders select by `cols`.
    if node.names and any(isinstance(p, ColumnTransformer) or hasattr(p, "cols") for p in parts):
        return [FunctionTransformer(create_frame, kw_args={"columns": list(node.names)})]
    return []
