"""A labelled data set, from a file, arrays or torch, as the library takes it."""

import os
from collections.abc import Sized
from ctypes import c_char_p, c_size_t
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from milpc import _bindings as c
from milpc._call import Call
from milpc._names import Names, listed, numbers
from milpc._values import Error, FilePath, Floats, copied, doubles, floats, is_instance, string


@dataclass(frozen=True, eq=False)
class Samples:
    inputs: Floats
    labels: Floats
    is_bytes: bool
    lines: tuple[int, ...] = ()
    first: int = 0
    titles: tuple[bytes, ...] = ()

    def part(self, start: int, stop: int) -> "Samples":
        own = slice(start, stop)
        inputs, labels, lines = self.inputs[own], self.labels[own], self.lines[own]
        return replace(self, inputs=inputs.copy(), labels=labels.copy(), lines=lines, first=start)

    def native(self) -> c.Data:
        # What Dask unpacks is read-only, which ctypes does not take.
        inputs, labels = (
            np.require(a, requirements=("C", "W")) for a in (self.inputs, self.labels)
        )
        count, *shape = inputs.shape
        lines = (c_size_t * count)(*self.lines) if self.lines else None
        titles = (c_char_p * len(self.titles))(*self.titles) if self.titles else None
        sample = c.Shape(len(shape), c.Dims(*shape))
        return c.Data(
            doubles(inputs),
            doubles(labels),
            count,
            sample,
            self.is_bytes,
            self.first,
            lines,
            titles,
        )


def read_samples(data: Any, labels: FilePath | None, names: Names, classes: Any) -> Samples:
    """`classes` are those of a fitted model, whose export has only their scores; or None."""
    if isinstance(data, str | os.PathLike):
        read = _by_titles(_read_file(data, labels), names)
        return replace(read, labels=_places(read.labels, classes))
    if labels is not None:
        raise Error("labels= goes with a file; give arrays as a pair (inputs, labels)")
    if isinstance(data, tuple) and len(data) == 2:
        x, y = data
    elif any(is_instance(data, "torch.utils.data", kind) for kind in ("Dataset", "DataLoader")):
        x, y = _gather(data)
    else:
        raise TypeError(
            "data is a path, a tuple (inputs, labels), or a torch Dataset or DataLoader, "
            f"not {type(data).__name__}"
        )
    inputs, places = _inputs(x, names), _places(y, classes)
    if not 1 <= inputs.ndim <= c.MAX_RANK:
        raise Error(f"the inputs must have 1 to {c.MAX_RANK} axes, of which the first is samples")
    if len(inputs) != len(places):
        raise Error(f"there are {len(inputs)} samples, but {len(places)} labels")
    return Samples(inputs, places, _holds_bytes(x))


def _places(labels: Any, classes: Any) -> Floats:
    if classes is None:
        return floats(labels, "the labels").ravel()
    known = {name: place for place, name in enumerate(np.asarray(classes).tolist())}
    given = np.ravel(labels).tolist()
    for i, label in enumerate(given):
        if label not in known:
            raise Error(
                f"sample {i}: there is no label {label!r}: the model's classes are {listed(known)}"
            )
    return floats([known[label] for label in given], "the labels")


def _read_file(path: FilePath, labels: FilePath | None) -> Samples:
    place = None if labels is None else string(labels)
    owned = Call({}).get(c.library.milpc_read_data, string(path), place)
    read = owned.fields
    shape = read.count, *read.shape.dims[: read.shape.rank]
    inputs = copied(read.inputs, int(np.prod(shape))).reshape(shape)
    lines = tuple(read.lines[: read.count]) if read.lines else ()
    titles = tuple(read.titles[: shape[1]]) if read.titles else ()
    return Samples(inputs, copied(read.labels, read.count), read.is_bytes, lines, titles=titles)


def _by_titles(read: Samples, names: Names) -> Samples:
    """The library matches titles to a graph's inputs, but does not know a fitted model's names."""
    places = {os.fsdecode(title): place for place, title in enumerate(read.titles)}
    if not places or len(places) < len(read.titles):
        return read
    if not any(name in places and np.prod(shape) == 1 for name, shape in names.ports()):
        return read
    order = numbers(places, "the columns", names).ravel().astype(int)
    return replace(read, inputs=read.inputs[:, order], titles=())


def _gather(data: Any) -> tuple[list[Any], list[Any]]:
    if is_instance(data, "torch.utils.data", "DataLoader"):
        pairs = [pair for x, y in data for pair in zip(x, y, strict=True)]
    elif isinstance(data, Sized) and not hasattr(data, "__iter__"):
        pairs = [data[i] for i in range(len(data))]  # type: ignore[index]
    else:
        pairs = list(data)
    return [x for x, _ in pairs], [floats(y, "a label").ravel() for _, y in pairs]


def _holds_bytes(x: Any) -> bool:
    sample = x[0] if isinstance(x, list | tuple) else x
    is_picture = is_instance(sample, "PIL.Image", "Image")
    return is_picture or str(getattr(sample, "dtype", "")).endswith("uint8")


def _inputs(x: Any, names: Names) -> Floats:
    if is_instance(x, "pandas", "DataFrame"):
        places = x.iloc[:0].T.assign(place=range(x.shape[1]))["place"]
        order = numbers(places, "the columns", names).ravel().astype(int)
        return floats(x.iloc[:, order], "the inputs")
    if not isinstance(x, list | tuple):
        return numbers(x, "the inputs")
    rows = [numbers(sample, f"sample {i}", names) for i, sample in enumerate(x)]
    for i, row in enumerate(rows):
        if row.shape != rows[0].shape:
            raise Error(f"sample {i} has the shape {row.shape}, and the first {rows[0].shape}")
    return floats(rows, "the inputs")
