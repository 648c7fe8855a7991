"""Python's values as C's, and back. A ctypes structure keeps alive what is assigned to it."""

import math
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from ctypes import c_char_p, c_double, c_uint32
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from milpc import _bindings as c

Floats: TypeAlias = NDArray[np.float64]
FilePath: TypeAlias = str | os.PathLike[str]
Shape: TypeAlias = tuple[int, ...]


class Error(Exception):
    """Input was refused, or the work failed. The message is the one that the command prints."""

    __module__ = "milpc"


def is_instance(value: object, module: str, name: str) -> bool:
    """Imports nothing: no value has a class of a module that is not loaded yet."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def floats(values: Any, what: str) -> Floats:
    """A copy, since the caller's threads may change the original while the library reads it.

    It goes by position alone, so what a user gives goes through `numbers` first.
    """
    if is_instance(values, "torch", "Tensor"):
        values = values.detach().cpu().double().numpy()
    try:
        if values is None or np.iscomplexobj(values):
            raise Error(f"{what} must be real numbers")
        array = np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise Error(f"{what} must be numbers: {error}") from None
    if not array.size:
        raise Error(f"{what} must not be empty")
    return array


def objects(items: Iterable[Any]) -> NDArray[Any]:
    """A flat array. NumPy's own conversion would look inside a library's expressions."""
    return np.fromiter(items, dtype=object)


def doubles(array: Floats) -> Any:
    return np.ctypeslib.as_ctypes(array.ravel())


def vector(values: Any, what: str) -> c.Vector:
    array = floats(values, what)
    if array.ndim > c.MAX_RANK:
        raise Error(f"{what} has {array.ndim} axes, and the limit is {c.MAX_RANK}")
    return c.Vector(doubles(array), array.size, c.Shape(array.ndim, c.Dims(*array.shape)))


def feed(rows: Sequence[tuple[Mapping[int, float], float]]) -> c.Feed:
    """Each row has the weights of its sources, and its bias."""
    starts = [0, *accumulate(len(weights) for weights, _ in rows)]
    return c.Feed(
        len(rows),
        (c_uint32 * len(starts))(*starts),
        (c_uint32 * starts[-1])(*(source for weights, _ in rows for source in weights)),
        (c_double * starts[-1])(*(weight for weights, _ in rows for weight in weights.values())),
        (c_double * len(rows))(*(bias for _, bias in rows)),
    )


def string(text: FilePath) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise Error(f"{os.fspath(text)[:80]!r} holds a NUL character")
    return encoded


def strings(texts: Sequence[str]) -> Any:
    return (c_char_p * len(texts))(*(string(text) for text in texts))


def text(raw: bytes) -> str:
    return raw.decode(errors="backslashreplace")


def choice(what: str, word: str, words: Sequence[str]) -> int:
    if word not in words:
        raise Error(f"{what} is one of {', '.join(words)}, not {word!r}")
    return words.index(word)


def count(what: str, number: int) -> int:
    """ctypes would wrap a number that does not fit."""
    if not 0 <= number < 2**31 or number != int(number):
        raise Error(f"{what} must be a whole number from 0 to {2**31 - 1}, not {number}")
    return int(number)


def fraction(what: str, written: str) -> float:
    """As the command reads it, such as "2/255"."""
    numerator, slash, divisor = written.partition("/")
    try:
        return float(numerator) / (float(divisor) if slash else 1)
    except (ValueError, ZeroDivisionError):
        raise Error(f"{what} is a number or a fraction, such as '2/255', not {written!r}") from None


def copied(pointer: Any, size: int) -> NDArray[Any]:
    return np.ctypeslib.as_array(pointer, (size,)).copy() if size else np.empty(0, pointer._type_)


def point(found: c.Vector) -> Floats | None:
    return copied(found.values, found.count) if found.values else None


def number(value: float) -> float | None:
    return None if math.isnan(value) else value


def check_axes(what: str, given: Shape, tensors: Sequence[Shape]) -> None:
    """Refuses an image with its axes in another order, whose elements would be misnumbered."""
    axes, *wanted = ([size for size in shape if size != 1] for shape in (given, *tensors))
    if len(wanted) == 1 and axes != wanted[0] and sorted(axes) == sorted(wanted[0]):
        raise Error(f"{what}: the shape is {given}, where the model has {tensors[0]}")
