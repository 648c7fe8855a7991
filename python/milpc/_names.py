"""Puts values that carry labels in the model's order. The order that they come in never decides."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Number
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from milpc._values import Error, Floats, Shape, check_axes, floats, is_instance

Values: TypeAlias = ArrayLike | Mapping[Any, ArrayLike]

BY_POSITION = "to go by position, pass a list or an array in the model's order"


class Port(NamedTuple):
    """An input or output of a model."""

    name: str
    shape: Shape


@dataclass(frozen=True)
class Names:
    """What labels are matched to. `ports` is called only on need, since it may read the model."""

    ports: Callable[[], Sequence[Port]] = tuple
    letter: str = "X"


NO_NAMES = Names(letter="")


def numbers(values: Any, what: str, names: Names = NO_NAMES) -> Floats:
    """One number under a tensor's name stands for all its elements."""
    return arrange(values, what, names, lambda plain: floats(plain, what))


def arrange(
    values: Any, what: str, names: Names, read: Callable[[Any], NDArray[Any]]
) -> NDArray[Any]:
    """`read` makes an array of what has no labels."""
    parts = labelled(values, what)
    if parts is None:
        if not _holds_labels(values, what):
            return read(values)
        inner = names if len(values) == 1 else NO_NAMES
        return _joined([arrange(part, what, inner, read) for part in values], (len(values),))
    if not parts:
        raise Error(f"{what} must not be empty")
    pieces = {label: arrange(part, what, NO_NAMES, read) for label, part in parts.items()}
    if (grid := _grid(pieces, names.letter)) is None:
        return _by_name(pieces, what, names.ports())
    order, shape = grid
    array = _joined([pieces[label] for label in order], shape)
    if array.size == 1 and sum(math.prod(port.shape) for port in names.ports()) > 1:
        raise Error(f"{what}: only {order[0]!r} has a value; a plain number stands for all")
    return array


def _holds_labels(values: Any, what: str) -> bool:
    return isinstance(values, list | tuple) and any(
        labelled(part, what) is not None or _holds_labels(part, what)
        for part in values
        if not isinstance(part, Number)
    )


def labelled(values: Any, what: str) -> dict[Any, Any] | None:
    """The parts under their labels, or None where only their position tells them apart."""
    items = _items(values, what)
    if items is None:
        return None
    parts: dict[Any, Any] = {}
    for label, part in items:
        if label in parts:
            raise Error(f"{what}: the label {label!r} is there twice")
        parts[label] = part
    return parts


def _items(values: Any, what: str) -> Iterable[tuple[Any, Any]] | None:
    # A Pyomo slice claims to have every attribute, so it comes first.
    if is_instance(values, "pyomo.core.base.indexed_component_slice", "IndexedComponent_slice"):
        return list(values.wildcard_items())
    if is_instance(values, "pulp", "LpAffineExpression"):  # which is a dict
        return None
    if hasattr(type(values), "is_indexed"):
        return [(i, values[i]) for i in values.index_set()] if values.is_indexed() else None
    if is_instance(values, "pandas", "DataFrame"):
        return _frame_items(values, what)
    if is_instance(values, "xarray", "DataArray") and values.ndim:
        series = values.squeeze() if values.size > 1 else values
        if series.ndim > 1:
            raise Error(f"{what}: the model's axes have no names for {values.dims}; {BY_POSITION}")
        return list(series.to_series().items())
    if isinstance(values, Mapping) or is_instance(values, "pandas", "Series"):
        return list(values.items())
    if isinstance(values, tuple) and hasattr(values, "_fields"):
        return zip(values._fields, values, strict=True)
    if isinstance(values, np.ndarray | np.void) and values.dtype.names:
        return [(name, values[name]) for name in values.dtype.names]
    if isinstance(values, set | frozenset):
        raise Error(f"{what}: a set has no order; {BY_POSITION}")
    has_named_axes = is_instance(values, "torch", "Tensor") and any(getattr(values, "names", ()))
    if has_named_axes or hasattr(type(values), "columns"):
        raise Error(f"{what}: a {type(values).__name__}'s names cannot be matched; {BY_POSITION}")
    return None


def _frame_items(frame: Any, what: str) -> Iterable[tuple[Any, Any]] | None:
    rows, columns = frame.shape
    if rows == 1:
        return [(label, column.iloc[0]) for label, column in frame.items()]
    if columns == 1 and isinstance(next(iter(frame.index), None), str):
        return _items(frame.iloc[:, 0], what)
    if all(isinstance(label, str) for label in frame.columns):
        return list(frame.items())
    return [((r, c), value) for c, column in frame.items() for r, value in column.items()]


def _grid(pieces: Mapping[Any, Any], letter: str) -> tuple[list[Any], Shape] | None:
    """The labels in order, if they are X_0, X_1, …, or whole numbers that count without a gap."""
    variables = [f"{letter}_{i}" for i in range(len(pieces))]
    if letter and pieces.keys() == set(variables) and all(p.size == 1 for p in pieces.values()):
        return variables, (len(variables),)
    places = [label if isinstance(label, tuple) else (label,) for label in pieces]
    if len(set(map(len, places))) > 1 or not all(
        isinstance(i, Integral) for p in places for i in p
    ):
        return None
    shape = tuple((np.ptp(places, axis=0) + 1).tolist())
    return (sorted(pieces), shape) if math.prod(shape) == len(places) else None


def _joined(pieces: list[NDArray[Any]], shape: Shape) -> NDArray[Any]:
    flat = np.concatenate([piece.ravel() for piece in pieces])
    alike = all(piece.shape == pieces[0].shape for piece in pieces)
    return flat.reshape(shape + pieces[0].shape) if alike else flat


def _by_name(pieces: Mapping[Any, NDArray[Any]], what: str, ports: Sequence[Port]) -> NDArray[Any]:
    wanted = [port.name for port in ports]
    if pieces.keys() != set(wanted) or len(pieces) != len(wanted):
        known = f"the names {listed(wanted)}" if wanted else "any names that the model has"
        raise Error(f"{what}: the labels {listed(pieces)} do not match {known}; {BY_POSITION}")
    tensors = []
    for name, shape in ports:
        piece, size = pieces[name], math.prod(shape)
        check_axes(f"{what}, under {name!r}", piece.shape, [shape])
        if piece.size != size and (piece.size != 1 or piece.dtype == object):
            raise Error(f"{what}: {name!r} has {size} elements, and {piece.size} are given")
        tensors.append(np.resize(piece, shape))
    return tensors[0] if len(tensors) == 1 else np.concatenate([t.ravel() for t in tensors])


def listed(labels: Iterable[Any], most: int = 8) -> str:
    shown = [repr(label) for label in labels]
    return ", ".join(shown[:most] + ["…"] * (len(shown) > most))
