"""Variables, expressions and values in any container, as an array in the model's order."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence, ValuesView
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from milpc._names import BY_POSITION, NO_NAMES, Names, Port, arrange, labelled, listed
from milpc._values import Error, Shape, check_axes, floats, is_instance, objects

# Gives the elements of a modelling library's own array, or None for anything else.
Unpack: TypeAlias = Callable[[Any], NDArray[Any] | None]


def elements(given: Any, what: str, unpack: Unpack, names: Names = NO_NAMES) -> NDArray[Any]:
    """Parts of unlike shapes are joined into one row."""

    def read(plain: Any) -> NDArray[Any]:
        if (unpacked := unpack(plain)) is not None:
            return unpacked
        if is_instance(plain, "torch", "Tensor"):
            plain = floats(plain, what)
        if isinstance(plain, np.ndarray | np.generic):
            flat = objects(np.asarray(plain).ravel().tolist())
            if plain.dtype == object:
                flat = objects(
                    part if (one := unpack(part)) is None else one.item() for part in flat
                )
            return flat.reshape(plain.shape)
        if isinstance(plain, str) or not isinstance(plain, Sequence | Iterator | ValuesView):
            return objects([plain]).reshape(())
        parts = [elements(part, what, unpack) for part in plain]
        if len({part.shape for part in parts}) == 1:
            return np.stack(parts)
        return objects(element for part in parts for element in part.flat)

    return arrange(given, what, names, read)


class Matched(NamedTuple):
    """A row for each sample, with their labels if they have any."""

    cells: NDArray[Any]
    labels: list[Any] | None = None
    # Whether the labels came in another order than the rows have, so that a position is no match.
    is_reordered: bool = False

    def beside(self, rows: "Matched", what: str = "y") -> NDArray[Any]:
        """The cells in the order of other rows: by label if both have them, or by position."""
        if len(self.cells) != len(rows.cells):
            raise Error(f"{what} has {len(self.cells)} rows, where {len(rows.cells)} are needed")
        if self.labels is None or rows.labels is None:
            if not (self.is_reordered or rows.is_reordered):
                return self.cells
            raise Error(
                f"{what}: rows with labels out of order cannot be matched to rows with none"
            )
        places = {label: place for place, label in enumerate(self.labels)}
        if self.labels == rows.labels:
            return self.cells
        if len(places) < len(self.labels) or places.keys() != set(rows.labels):
            raise Error(f"{what} has the rows {listed(self.labels)}, and not {listed(rows.labels)}")
        return self.cells[[places[label] for label in rows.labels]]


def _is_pandas(given: Any) -> bool:
    return is_instance(given, "pandas", "DataFrame") or is_instance(given, "pandas", "Series")


def _are_counts(labels: Iterable[Any]) -> bool:
    return all(isinstance(label, Integral) for label in labels)


def _parts(given: Any, what: str) -> dict[Any, Any] | None:
    """By their labels. A frame has columns, and labels that are pairs give parts with parts."""
    if is_instance(given, "pandas", "DataFrame"):
        if given.columns.has_duplicates:
            raise Error(f"{what}: two columns have one name")
        return dict(given.items())
    parts = labelled(given, what)
    if not parts or not all(isinstance(label, tuple) and len(label) == 2 for label in parts):
        return parts
    nested: dict[Any, dict[Any, Any]] = {}
    for (first, second), part in parts.items():
        nested.setdefault(first, {})[second] = part
    return nested


class Table:
    """Rows in any container, which are yet to be matched to a model."""

    def __init__(self, given: Any, what: str, unpack: Unpack) -> None:
        self._given, self._what, self._unpack = given, what, unpack
        self._is_frame = is_instance(given, "pandas", "DataFrame")
        has_rows = is_instance(given, "pandas", "Series") and given.index.has_duplicates
        self._parts = {} if has_rows else _parts(given, what) or {}
        is_list = not self._parts and isinstance(given, list | tuple)
        self._outer = list(given if is_list else self._parts.values())
        self._inner = {}
        if self._outer and (is_list or not _is_pandas(self._outer[0])):
            self._inner = _parts(self._outer[0], what) or {}
        self.labels = [*self._parts, *self._inner]

    def _read(self, given: Any) -> NDArray[Any]:
        plain = given.to_numpy(object) if _is_pandas(given) else given
        return elements(plain, self._what, self._unpack)

    @cached_property
    def _array(self) -> NDArray[Any]:
        return self._read(self._given)

    @property
    def sample(self) -> Shape:
        """The shape of one row, which a torch module needs."""
        for labels in (self._inner, self._parts):
            if any(isinstance(label, str) for label in labels):
                return (len(labels),)
        if self._parts and not self._is_frame:
            return self._read(self._outer[0]).shape or (len(self._outer),)
        return self._array.shape[1:] or self._array.shape or (1,)

    def match(self, ports: Sequence[Port], letter: str) -> Matched:
        """Columns that the model does not read are passed over."""
        width = sum(math.prod(port.shape) for port in ports)
        if f"{letter}_0" in self.labels:
            ports = [Port(f"{letter}_{i}", (1,)) for i in range(width)]
        names, shapes = {port.name for port in ports}, [port.shape for port in ports]
        if names <= self._parts.keys():
            return self._joined({name: self._rows(self._parts[name], s) for name, s in ports})
        if names <= self._inner.keys():
            rows = [_parts(row, self._what) or {} for row in self._outer]
            if not all(names <= row.keys() for row in rows):
                raise Error(f"{self._what}: the rows differ in their names")
            cells = [
                np.hstack([self._rows(row[name], s).cells for name, s in ports]) for row in rows
            ]
            return self._in_order(np.vstack(cells), self._given, self._parts)
        flat = () if self._is_frame or not self._inner else labelled(self._given, self._what) or ()
        if width == 1 and len({label[1] for label in flat if isinstance(label, tuple)}) > 1:
            return self._rows(self._given, (1,))  # the pairs label the rows
        # Only a table of one column may be a flat one that is keyed by its rows.
        is_flat = self._parts and not self._is_frame and not self._read(self._outer[0]).ndim
        columns = self._parts if self._is_frame or (is_flat and width > 1) else self._inner
        is_lone = self._is_frame and len(columns) == width == 1 and letter == "Y"
        if any(isinstance(label, str) for label in columns) and not is_lone:
            raise self._lacking(ports, columns)
        if self._is_frame and list(columns) != sorted(columns):
            raise Error(f"{self._what}: the columns' numbers are out of order; {BY_POSITION}")
        if is_flat and width > 1:
            return Matched(self._shaped(elements(self._given, self._what, self._unpack), shapes))
        if self._parts and not _is_pandas(self._given):
            if any(self._read(part).size != width for part in self._outer):
                if _are_counts(self._parts):  # one sample, such as an image
                    return Matched(self._shaped(self._array, shapes))
                raise self._lacking(ports, self._parts)
            cells = [self._shaped(self._read(part), shapes) for part in self._outer]
            # Other names over plain lists may as well be those of columns.
            has_pairs = any(isinstance(label, tuple) for label in flat)
            if width > 1 and not (has_pairs or _are_counts(self._parts)):
                raise self._lacking(ports, self._parts)
            return self._in_order(np.vstack(cells), self._given, self._parts)
        return self._in_order(self._shaped(self._array, shapes), self._given, self._parts)

    def _lacking(self, ports: Sequence[Port], labels: Collection[Any]) -> Error:
        return Error(
            f"{self._what} lacks {listed(p.name for p in ports if p.name not in labels)}, and has "
            f"{listed(labels)}; Network(model, features=) names a model's features; {BY_POSITION}"
        )

    def _shaped(self, array: NDArray[Any], shapes: list[Shape]) -> NDArray[Any]:
        width = sum(map(math.prod, shapes))
        if array.size == width:
            check_axes(self._what, array.shape, shapes)
        elif array.size and math.prod(array.shape[1:]) == width:
            check_axes(self._what, array.shape[1:], shapes)
        else:
            raise Error(
                f"{self._what} has the shape {array.shape}, where a row has {width} elements"
            )
        return array.reshape(-1, width)

    def _in_order(self, cells: NDArray[Any], given: Any, parts: Iterable[Any]) -> Matched:
        """The rows have the index of `given`, or the labels of its parts, if any.

        pandas keeps its order, and other counts rise.
        """
        if _is_pandas(given):
            return Matched(cells, list(given.index))
        labels = list(parts)
        if len(labels) != len(cells):
            return Matched(cells)
        order = np.argsort(labels) if _are_counts(labels) else np.arange(len(labels))
        rising = [labels[place] for place in order]
        return Matched(cells[order], rising, rising != labels)

    def _rows(self, column: Any, shape: Shape) -> Matched:
        parts = None if _is_pandas(column) or math.prod(shape) > 1 else labelled(column, self._what)
        cells = self._shaped(self._read(list(parts.values()) if parts else column), [shape])
        is_lone = not parts and len(cells) == 1
        return Matched(cells) if is_lone else self._in_order(cells, column, parts or ())

    def _joined(self, columns: dict[str, Matched]) -> Matched:
        """A lone value stands in every row."""
        lead = max(columns.values(), key=lambda c: (len(c.cells), bool(c.labels)))
        if any(c.labels and (c.is_reordered or c.labels != lead.labels) for c in columns.values()):
            lead = lead._replace(is_reordered=True)
        cells = [
            np.repeat(c.cells, len(lead.cells), axis=0)
            if len(c.cells) == 1 and not c.labels
            else c.beside(lead, f"{self._what}[{name!r}]")
            for name, c in columns.items()
        ]
        return lead._replace(cells=np.hstack(cells))
