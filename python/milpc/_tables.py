"""Variables, expressions and values in any container, as an array in the model's order."""

import math
from collections.abc import Callable, Iterator, Sequence, ValuesView
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from milpc._names import BY_POSITION, NO_NAMES, Names, Port, arrange, labelled, listed
from milpc._values import Error, check_axes, floats, is_instance, objects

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


def _named_columns(given: Any, what: str) -> dict[str, Any] | None:
    if is_instance(given, "pandas", "DataFrame"):
        if given.columns.has_duplicates:
            raise Error(f"{what}: two columns have one name")
        columns = {label: column.to_numpy(object) for label, column in given.items()}
    else:
        columns = labelled(given, what) or {}
    return columns if any(isinstance(label, str) for label in columns) else None


class Table:
    """Rows that have been read, and are yet to be matched to a model."""

    def __init__(self, given: Any, what: str, unpack: Unpack) -> None:
        self._what = what
        rows = given if isinstance(given, list | tuple) and labelled(given, what) is None else []
        if rows and _named_columns(rows[0], what):
            named = [_named_columns(row, what) or {} for row in rows]
            if any(row.keys() != named[0].keys() for row in named):
                raise Error(f"{what}: the rows differ in their names")
            given = {label: [row[label] for row in named] for label in named[0]}
        columns = _named_columns(given, what)
        self._columns = columns and {k: elements(v, what, unpack) for k, v in columns.items()}
        if not columns and is_instance(given, "pandas", "DataFrame"):
            given = given.sort_index(axis=1).to_numpy(object)
        self._array = objects([]) if columns else elements(given, what, unpack)
        # Of one row, for a torch module.
        shape = (len(columns),) if columns else self._array.shape
        self.sample = shape[1:] or shape or (1,)

    def match(self, ports: Sequence[Port], letter: str) -> NDArray[Any]:
        """A row for each sample. Columns that the model does not read are passed over."""
        width = sum(math.prod(port.shape) for port in ports)
        if self._columns:
            numbered = [Port(f"{letter}_{i}", (1,)) for i in range(width)]
            return self._by_name(
                self._columns, numbered if f"{letter}_0" in self._columns else ports
            )
        array, shapes = self._array, [port.shape for port in ports]
        if array.size == width and (array.shape[:1] != (width,) or array.ndim == 1 or width == 1):
            check_axes(self._what, array.shape, shapes)
        elif array.size and math.prod(array.shape[1:]) == width:
            check_axes(self._what, array.shape[1:], shapes)
        elif array.size != width:
            raise Error(
                f"{self._what} has the shape {array.shape}, where a row has {width} elements"
            )
        return array.reshape(-1, width)

    def _by_name(self, columns: dict[str, NDArray[Any]], ports: Sequence[Port]) -> NDArray[Any]:
        if missing := [port.name for port in ports if port.name not in columns]:
            raise Error(
                f"{self._what} lacks {listed(missing)}, and has {listed(columns)}; name the "
                f"model's features with Network(model, features=), or {BY_POSITION}"
            )
        parts = []
        for name, shape in ports:
            if not columns[name].size or columns[name].size % math.prod(shape):
                raise Error(f"{self._what}: {name!r} has no whole rows of the shape {shape}")
            parts.append(columns[name].reshape(-1, math.prod(shape)))
        count = max(map(len, parts))
        if not {len(part) for part in parts} <= {1, count}:
            raise Error(f"{self._what}: the columns differ in length")
        return np.hstack([np.broadcast_to(part, (count, part.shape[1])) for part in parts])
