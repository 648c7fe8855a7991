"""Predictors over the same named features, and the values that each feature may take."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from milpc._call import Call
from milpc._expressions import Category, Expression, Meaning
from milpc._names import labelled, listed
from milpc._networks import Model
from milpc._predictor import Predictor
from milpc._problem import Problem
from milpc._regions import Property
from milpc._values import Error, Floats, feed, is_instance

# For each feature: a tuple of bounds, a range of whole numbers, a list of levels, or one value. A
# data frame stands for what its columns span.
Ranges: TypeAlias = Mapping[str, Any] | Any


class Domain(NamedTuple):
    """The numbers between the bounds, or only the whole ones, or only the `levels`."""

    lower: float
    upper: float
    is_whole: bool = False
    levels: tuple[float, ...] | None = None

    @classmethod
    def of_levels(cls, levels: Iterable[float]) -> "Domain":
        rising = tuple(sorted(set(levels)))
        is_whole = all(level % 1 == 0 for level in rising)
        has_gaps = len(rising) > 1 and not (is_whole and rising[-1] - rising[0] < len(rising))
        return cls(
            rising[0], rising[-1], is_whole and len(rising) > 1, rising if has_gaps else None
        )

    def within(self, lower: float, upper: float) -> "Domain | None":
        lower, upper = max(lower, self.lower), min(upper, self.upper)
        if self.levels:
            left = [level for level in self.levels if lower <= level <= upper]
            return Domain.of_levels(left)._replace(is_whole=self.is_whole) if left else None
        if self.is_whole:
            lower, upper = math.ceil(lower), math.floor(upper)
        return Domain(float(lower), float(upper), self.is_whole) if lower <= upper else None

    def assertion(self, variable: str) -> str:
        if self.levels:
            return f"(or {' '.join(f'(= {variable} {level!r})' for level in self.levels)})"
        return f"(<= {self.lower!r} {variable} {self.upper!r})"


def is_ranges(region: Any) -> bool:
    return isinstance(region, Mapping) or is_instance(region, "pandas", "DataFrame")


def ranges_of(region: Ranges) -> dict[str, Any]:
    if not is_instance(region, "pandas", "DataFrame"):
        return labelled(region, "the region") or {}
    spans: dict[str, Any] = {}
    for name, column in region.items():
        if column.dtype.kind in "iu":
            spans[name] = range(column.min(), column.max() + 1)
        elif column.dtype.kind == "f":
            spans[name] = column.min(), column.max()
        else:
            spans[name] = column.dropna().unique().tolist()
    return spans


class Features:
    """X_i is the i-th of `names`. The outputs of all the predictors follow one another."""

    def __init__(
        self, model: Model, names: Sequence[str], scores: bool, only_read: bool = False
    ) -> None:
        self.names = list(names)
        named = model if isinstance(model, Mapping) else {"y": model}
        self.predictors = {k: Predictor(p, (len(names),), names, scores) for k, p in named.items()}
        if only_read:  # a row of data may hold more, such as its label
            self.names = [name for name in names if self._readers(name)]
        self._places: dict[str, list[int]] = {}
        for key, predictor in self.predictors.items():
            if missing := [name for name in predictor.features if name not in self.names]:
                advice = "" if predictor.is_named else "; Network(model, features=) names them"
                raise Error(f"nothing is said of the features {listed(missing)}{advice}")
            if key in self.names:
                raise Error(f"{key!r} names both a feature and a predictor")
            self._places[key] = [self.names.index(name) for name in predictor.features]

    def _readers(self, name: str) -> list[tuple[Predictor, int]]:
        return [(p, p.features.index(name)) for p in self.predictors.values() if name in p.features]

    def is_coded(self, name: str) -> bool:
        return any(predictor.is_coded(place) for predictor, place in self._readers(name))

    def levels(self, name: str) -> list[Any] | None:
        """Those that an encoder knows."""
        return next((p.known[place] for p, place in self._readers(name) if place in p.known), None)

    def encode(self, name: str, value: Any) -> float:
        codes = {predictor.encode(place, value) for predictor, place in self._readers(name)}
        if len(codes) > 1:
            raise Error(f"the predictors were fitted on different categories of {name!r}")
        if not codes and not (isinstance(value, Real) and math.isfinite(value)):
            raise Error(f"no predictor reads {name!r}, so it takes a number, and not {value!r}")
        return codes.pop() if codes else float(value)

    def encode_known(self, name: str, value: Any) -> float:
        """A model may pass over a category that it has never seen, such as a mistyped one."""
        if self.is_coded(name) and value not in (known := self.levels(name) or []):
            raise Error(f"{name!r} has the categories {listed(known)}, and not {value!r}")
        return self.encode(name, value)

    def decode(self, x: Floats, domains: Sequence[Domain]) -> dict[str, Any]:
        point: dict[str, Any] = {}
        for name, value, domain in zip(self.names, x.tolist(), domains, strict=True):
            levels = next((p.levels[i] for p, i in self._readers(name) if p.is_coded(i)), None)
            point[name] = (
                levels[int(value)] if levels else int(value) if domain.is_whole else value + 0.0
            )
        return point

    def domain(self, name: str, given: Any) -> Domain:
        encode = partial(self.encode_known, name)
        known = None if self.is_coded(name) else self.levels(name)
        if isinstance(given, str) or not isinstance(given, Iterable):
            return Domain.of_levels([encode(given)])
        if isinstance(given, tuple) and not self.is_coded(name):
            if len(given) != 2 or not encode(given[0]) <= encode(given[1]):
                raise Error(f"feature {name!r}: a tuple is (lower, upper), and a list has levels")
            if not known:
                return Domain(encode(given[0]), encode(given[1]))
            given = [level for level in known if given[0] <= level <= given[1]]
        elif isinstance(given, range) and known:
            given = [level for level in known if level in given]
        elif isinstance(given, range) and given.step == 1 and given and not self.is_coded(name):
            return Domain(float(given[0]), float(given[-1]), True)
        if not (levels := [encode(level) for level in given]):
            raise Error(f"feature {name!r} has no value to take")
        return Domain.of_levels(levels)

    def expression(self, text: str) -> Expression:
        names: dict[str, Meaning] = {}
        for i, name in enumerate(self.names):
            is_coded = self.is_coded(name)
            names[name] = (
                Category(f"X_{i}", partial(self.encode_known, name)) if is_coded else f"X_{i}"
            )
        first = 0
        for key, predictor in self.predictors.items():
            outputs = [f"Y_{first + j}" for j in range(predictor.outputs)]
            subscripts = predictor.classes or range(len(outputs))
            names[key] = dict(zip(subscripts, outputs, strict=True)) if outputs[1:] else outputs[0]
            first += predictor.outputs
        return Expression(text, {f"Y_{j}": f"Y_{j}" for j in range(first)} | names)

    def open(self, call: Call, domains: Sequence[Domain], assertions: Iterable[str]) -> Problem:
        outputs = sum(predictor.outputs for predictor in self.predictors.values())
        lines = [f"(declare-const X_{i} Real)" for i in range(len(domains))]
        lines += [f"(declare-const Y_{j} Real)" for j in range(outputs)]
        bounds = [domain.assertion(f"X_{i}") for i, domain in enumerate(domains)]
        lines += [f"(assert {assertion})" for assertion in (*bounds, *assertions)]
        whole = [i for i, domain in enumerate(domains) if domain.is_whole]
        rows = [({place: 1.0}, 0.0) for places in self._places.values() for place in places]
        networks = {key: predictor.network for key, predictor in self.predictors.items()}
        region = Property(text="\n".join(lines), integers=whole)
        return Problem(call, networks, region, real=True, feed=(len(domains), feed(rows)))

    def check(self, domains: Sequence[Domain]) -> None:
        """Holds each export to its source."""
        random = np.random.default_rng(0)
        count = max(len(domain.levels or "1") for domain in domains)
        ends = [
            np.tile(np.resize(random.permutation(d.levels), count), (2, 1)).T
            if d.levels
            else np.tile(d[:2], (count, 1))
            for d in domains
        ]
        boxes = np.stack(ends, axis=-1)
        for key, places in self._places.items():
            steps = [float(domains[place].is_whole) for place in places]
            self.predictors[key].check(list(boxes[:, :, places]), steps)

    def predict(self, x: Floats) -> dict[str, Any]:
        """By the predictors themselves: a number, or an array if there are several outputs."""
        self.check([Domain(value, value) for value in x])
        runs = {
            key: self.predictors[key].run(x[None, places])[0]
            for key, places in self._places.items()
        }
        return {key: y if y.size > 1 else y.item() for key, y in runs.items()}

    def assertions(self, subject_to: str | Iterable[str]) -> list[str]:
        texts = [subject_to] if isinstance(subject_to, str) else subject_to
        return [self.expression(text).assertion() for text in texts]
