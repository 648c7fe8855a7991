"""CVXPY, which has no model. A variable is an element of one of its expressions."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from milpc._libraries import Library, Limits, Linear, Memory, Rows, remembered_by
from milpc._values import Error, Floats, objects


@dataclass(frozen=True, eq=False)
class Element:
    """Indexing each would make an image slow to solve for. `place` counts column by column."""

    array: Any
    place: int


def opaque_elements(given: Any) -> NDArray[Any] | None:
    if not isinstance(given, cp.Expression):
        return None
    return objects(Element(given, i) for i in range(given.size)).reshape(given.shape, order="F")


def gather(elements: Sequence[Element]) -> Any:
    arrays = {id(element.array): element.array for element in elements}
    firsts = dict(zip(arrays, np.cumsum([0, *(a.size for a in arrays.values())]), strict=False))
    joined = cp.hstack([cp.vec(array, order="F") for array in arrays.values()])
    return joined[np.array([firsts[id(element.array)] + element.place for element in elements])]


def _per_element(value: Any, element: Element) -> Any:
    return np.broadcast_to(value, element.array.shape).flatten(order="F")[element.place]


def _has_attribute(element: Element, name: str) -> bool:
    chosen = element.array.attributes[name]
    if isinstance(chosen, bool):
        return chosen
    mask = np.zeros(element.array.shape, bool)
    mask[tuple(chosen)] = True
    return bool(_per_element(mask, element))


class Adapter(Library):
    def __init__(self, model: None) -> None:
        super().__init__(model)
        self.constraints = []
        self._memory = Memory()

    def memory(self, variable: Any = None) -> Memory:
        return self._memory if variable is None else remembered_by(variable.array)

    def key(self, variable: Any) -> Hashable:
        return id(variable.array), variable.place

    def unpack(self, given: Any) -> NDArray[Any] | None:
        """Differentiates a copy at 0. A parameter counts as a variable, so that it stays live."""
        if not isinstance(given, cp.Expression):
            return None
        leaves = [*given.variables(), *given.parameters()]
        zeros = {id(leaf): cp.Variable(leaf.shape, value=np.zeros(leaf.shape)) for leaf in leaves}
        copy = given.tree_copy(zeros)
        if not copy.is_affine():
            raise Error(f"{given} is not linear in its variables and parameters")
        terms: list[list[tuple[Any, float]]] = [[] for _ in range(given.size)]
        slopes = copy.grad
        for leaf in leaves:
            slope = slopes[zeros[id(leaf)]]
            entries = csc_array([[slope]] if np.isscalar(slope) else slope).tocoo()
            for place, element, weight in zip(entries.row, entries.col, entries.data, strict=True):
                terms[element].append((Element(leaf, int(place)), float(weight)))
        constants = np.ravel(copy.value, order="F").tolist()
        return objects(map(Linear, terms, constants)).reshape(given.shape, order="F")

    def linear(self, expression: Any) -> Linear | None:
        return expression if isinstance(expression, Linear) else None

    def limits(self, variable: Any) -> Limits:
        leaf = variable.array
        index = np.unravel_index(variable.place, leaf.shape, order="F")
        name = leaf.name() + (f"[{', '.join(map(str, index))}]" if index else "")
        if isinstance(leaf, cp.Parameter):
            ends = [leaf.value, leaf.value]
        else:
            ends = [getattr(end, "value", end) for end in leaf.bounds or (None, None)]
        lower, upper = (
            unbounded if end is None else float(_per_element(end, variable))
            for end, unbounded in zip(ends, (-math.inf, math.inf), strict=True)
        )
        is_boolean = _has_attribute(variable, "boolean")
        return Limits(
            name,
            max(lower, 0) if leaf.is_nonneg() or is_boolean else lower,
            min(upper, 0 if leaf.is_nonpos() else 1 if is_boolean else math.inf),
            is_boolean or _has_attribute(variable, "integer"),
        )

    def add_columns(self, lower: Floats, upper: Floats, is_whole: NDArray[np.bool_]) -> list[Any]:
        kinds = is_whole.astype(int) + (is_whole & (lower == 0) & (upper == 1))
        columns = np.empty(len(kinds), object)
        for kind in np.unique(kinds).tolist():
            chosen = np.flatnonzero(kinds == kind)
            array = cp.Variable(chosen.size, integer=kind == 1, boolean=kind == 2)
            columns[chosen] = opaque_elements(array)
            self._confine(array.__getitem__, lower[chosen], upper[chosen])
        return list(columns)

    def add_rows(self, rows: Rows) -> None:
        variables = gather(rows.variables)
        self._confine(lambda chosen: rows.matrix[chosen] @ variables, rows.lower, rows.upper)

    def _confine(self, body: Any, lower: Floats, upper: Floats) -> None:
        equal = lower == upper
        if (chosen := np.flatnonzero(equal)).size:
            self.constraints.append(body(chosen) == lower[chosen])
        if (chosen := np.flatnonzero(~equal & np.isfinite(lower))).size:
            self.constraints.append(body(chosen) >= lower[chosen])
        if (chosen := np.flatnonzero(~equal & np.isfinite(upper))).size:
            self.constraints.append(body(chosen) <= upper[chosen])

    def pack(self, variables: NDArray[Any]) -> Any:
        return cp.reshape(gather(list(variables.flat)), variables.shape, order="C")

    def values(self, variables: list[Any], result: Any) -> Sequence[float | None]:
        values = gather(variables).value
        return [None] if values is None else values.tolist()

    def start(self, variables: list[Any], values: list[float]) -> Any:
        for variable, value in zip(variables, values, strict=True):
            if variable.array.value is None:
                variable.array.value = np.zeros(variable.array.size)
            variable.array.value[variable.place] = value
