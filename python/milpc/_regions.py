"""Where the inputs lie, and what is asserted of them."""

import os
from collections.abc import Iterable, Sequence
from ctypes import c_size_t
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from milpc import _bindings as c
from milpc._names import NO_NAMES, Names, Values, numbers
from milpc._values import (
    Error,
    FilePath,
    Floats,
    Shape,
    check_axes,
    choice,
    count,
    doubles,
    floats,
    fraction,
    string,
    vector,
)

Norm: TypeAlias = Literal["inf", "1", "2", 1, 2] | float

SIDES = ("lower", "upper")
_NORMS: tuple[Norm, ...] = ("inf", "1", "2")


@dataclass(frozen=True, eq=False, kw_only=True)
class Discrete:
    """What any region may add, by the inputs' places in the flat x.

    integers: these are whole numbers, as those of an integer type always are.
    one_hot: in each of these groups, one input is 1 and the others are 0.
    """

    integers: Sequence[int] = ()
    one_hot: Sequence[Sequence[int]] = ()


@dataclass(frozen=True, eq=False)
class Box(Discrete):
    """lower ≤ x ≤ upper. A `label` asserts that some other class scores at least as high."""

    lower: Values
    upper: Values
    label: int | None = None


@dataclass(frozen=True, eq=False)
class Ball(Discrete):
    """The inputs are within `eps` of the centre in `norm`, and inside `clip`: (lower, upper).

    `eps` may be a fraction, as "2/255". The sides of `clip`, and in the norm "inf" `eps` too, may
    be arrays that broadcast to the centre, as one per channel.
    A `label` asserts that some other class scores at least as high as that one; "predicted" stands
    for the class that the model gives the centre.
    """

    center: Values
    eps: Values
    clip: tuple[Values, Values] | None = None
    label: int | Literal["predicted"] | None = None
    norm: Norm = "inf"


@dataclass(frozen=True)
class Property(Discrete):
    """VNN-LIB, in a file or as text. `real` asks about the real numbers alone."""

    path: FilePath | None = None
    text: str | None = None
    real: bool = False


Described: TypeAlias = Box | Ball | Property
Region: TypeAlias = Described | FilePath | tuple[Values, Values]


def describe(region: Region, names: Names = NO_NAMES) -> Described:
    """Spells out the shorthands, and copies the numbers into NumPy arrays in the model's order."""
    described = _spell_out(region, names)
    if not isinstance(region, Discrete):
        return described
    groups = tuple(_places(group) for group in region.one_hot)
    return replace(described, integers=_places(region.integers), one_hot=groups)


def norm_number(norm: Norm) -> int:
    return choice("norm", str(norm).removesuffix(".0"), c.NORMS)


def _places(inputs: Iterable[int]) -> tuple[int, ...]:
    if np.asarray(inputs).dtype == bool:
        raise Error("inputs are given by their places, not by a mask")
    return tuple(count("an input's place", place) for place in inputs)


def _spell_out(region: Region, names: Names) -> Described:
    match region:
        case Property(path, text) if (path is None) == (text is None):
            raise Error("a property takes either a path or text")
        case Property():
            return region
        case str() | os.PathLike():
            return Property(region)
        case Box(lower, upper, label):
            return Box(*_named_sides((lower, upper), names), _plain_label(label))
        case Ball(center, eps, clip, label, norm):
            eps = fraction("eps", eps) if isinstance(eps, str) else eps
            label = label if label == "predicted" else _plain_label(label)
            sides = None if clip is None else _named_sides(clip, names)
            center, eps = numbers(center, "the centre", names), numbers(eps, "eps", names)
            if norm_number(norm) and eps.size > 1:
                raise Error(f"a ball in the norm {norm} has one eps")
            return replace(_ball(center, eps, sides, label), norm=_NORMS[norm_number(norm)])
        # A list is not taken, since [(0, 1), (2, 3)] is also a way to write a pair per input.
        case tuple((_, _)):
            return Box(*_named_sides(region, names))
    raise TypeError(
        "a region is a tuple (lower, upper), a Box, a Ball, a Property or a VNN-LIB file's path, "
        f"not {type(region).__name__}"
    )


def _named_sides(pair: Any, names: Names) -> tuple[Floats, Floats]:
    has_other_names = getattr(pair, "_fields", SIDES) != SIDES or hasattr(pair, "keys")
    if has_other_names or isinstance(pair, set | frozenset) or len(pair) != 2:
        raise Error(f"bounds are a tuple (lower, upper), not this {type(pair).__name__}")
    lower, upper = pair
    return _sides(
        numbers(lower, "the lower bounds", names), numbers(upper, "the upper bounds", names)
    )


def _sum_outwards(center: Floats, step: Floats) -> Floats:
    """Rounded away from the centre, so that a proof covers the whole ball."""
    with np.errstate(invalid="ignore"):
        total = center + step
        taken = total - center
        lost = (center - (total - taken)) + (step - taken)  # exactly: Knuth's two-sum
        falls_short = np.sign(lost) * np.sign(step) > 0
    return np.where(falls_short, np.nextafter(total, np.copysign(np.inf, step)), total)


def _spread(values: Floats, center: Floats, what: str) -> Floats:
    if values.size in (1, center.size):
        return values
    try:
        return np.broadcast_to(values, center.shape).copy()
    except ValueError:
        raise Error(f"{what} has the shape {values.shape}, the centre {center.shape}") from None


def _ball(center: Floats, eps: Floats, clip: tuple[Floats, Floats] | None, label: Any) -> Ball:
    """The library takes one eps, so the clip stands for any smaller ones."""
    sides = None if clip is None else _sides(*(_spread(s, center, "clip") for s in clip))
    if eps.size > 1:
        eps = _spread(eps, center, "eps")
        check_axes("eps", eps.shape, [center.shape])
        if not (eps >= 0).all():
            raise Error("eps must be at least 0")
        reach = eps.reshape(center.shape)
        lower, upper = _sum_outwards(center, -reach), _sum_outwards(center, reach)
        if sides is not None:
            check_axes("clip", sides[0].shape, [center.shape])
            low, high = (np.resize(side, center.shape) for side in sides)
            lower, upper = np.maximum(lower, low), np.minimum(upper, high)
        sides = lower, upper
    return Ball(center, float(eps.max()), sides, label)


def _plain_label(label: int | str | None) -> int | None:
    if isinstance(label, str):
        raise Error(f"a label is a class's number, or 'predicted' for a ball, not {label!r}")
    return None if label is None else count("the label", label)


def _sides(lower: Values, upper: Values) -> tuple[Floats, Floats]:
    low, high = floats(lower, "the lower bounds"), floats(upper, "the upper bounds")
    if low.shape != high.shape and low.size != 1 and high.size != 1:
        raise Error(f"the lower bounds have the shape {low.shape}, the upper {high.shape}")
    low, high = np.broadcast_arrays(low, high)
    return low.copy(), high.copy()


def sample_shape(region: Described | None) -> Shape:
    """Empty where the region does not say."""
    if region is None or isinstance(region, Property):
        return ()
    return tuple(floats(region.center if isinstance(region, Ball) else region.lower, "x").shape)


def box_shape(region: Described | None) -> Shape:
    if isinstance(region, Ball):
        return floats(region.clip[0], "clip").shape if region.clip else ()
    return sample_shape(region)


def native_inputs(places: Sequence[int]) -> c.Inputs:
    return c.Inputs((c_size_t * len(places))(*places), len(places))


def native_region(region: Described, real: bool) -> c.Region:
    native = c.Region(real=real, integers=native_inputs(region.integers))
    native.one_hot = (c.Inputs * len(region.one_hot))(*map(native_inputs, region.one_hot))
    native.one_hot_count = len(region.one_hot)
    if isinstance(region, Property):
        native.vnnlib_path = None if region.path is None else string(region.path)
        native.vnnlib_text = None if region.text is None else string(region.text)
        native.real = real or region.real
        return native
    if isinstance(region, Ball):
        native.center = vector(region.center, "the centre")
        native.eps = floats(region.eps, "eps").item()
        native.norm = norm_number(region.norm)
    sides = region.clip if isinstance(region, Ball) else (region.lower, region.upper)
    if sides:
        lower, upper = _sides(*sides)
        native.box = c.Box(doubles(lower), doubles(upper), lower.size)
    if region.label == "predicted":
        native.labelling = c.LABELLINGS.index("predicted")
    elif region.label is not None:
        native.labelling, native.label = c.LABELLINGS.index("given"), region.label
    return native
