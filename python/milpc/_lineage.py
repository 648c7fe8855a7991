"""Where a row's inputs come from: the user's variables, and the outputs of earlier rows."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import count
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from milpc import _bindings as c
from milpc._call import Call
from milpc._libraries import Library, Linear
from milpc._problem import Network, Problem
from milpc._regions import Box
from milpc._values import Error, Floats, feed

# Earlier rows that are bounded along with one. Those before them count as boxes.
MOST_ANCESTORS = 12
# Of the smallest step of an input's integer variables, in the search for a common one.
FINEST_DIVISION = 1000

_serials = count()


class Free(NamedTuple):
    """Any value between bounds."""

    key: Hashable
    lower: float
    upper: float
    is_whole: bool

    @property
    def start(self) -> float:
        middle = self.lower / 2 + self.upper / 2
        return float(math.floor(middle)) if self.is_whole else middle


class Output(NamedTuple):
    link: "Link"
    place: int

    @property
    def start(self) -> float:
        return float(self.link.y_start[self.place])


class Form(NamedTuple):
    """A value as a sum of sources, with bounds that may be tighter than theirs give."""

    weights: "dict[Free | Output, float]"
    constant: float
    lower: float
    upper: float
    is_whole: bool
    step: float = 0.0  # of the lattice from `lower` on which it lies, if it does

    @property
    def start(self) -> float:
        value = self.constant + sum(w * source.start for source, w in self.weights.items())
        return min(max(round(value) if self.is_whole else value, self.lower), self.upper)


@dataclass(eq=False)
class Link:
    """One row of an embedding. Its outputs are known once it has been compiled."""

    network: Network
    inputs: list[Form]
    is_pushed: list[bool]
    serial: int = field(default_factory=_serials.__next__)
    y_start: Floats = field(init=False)
    y_bounds: Floats = field(init=False)
    # Whether its rows give just the network's outputs, and bounds can be traced through it.
    composes: bool = field(init=False)

    @property
    def box(self) -> Floats:
        return np.array(
            [[form.lower for form in self.inputs], [form.upper for form in self.inputs]]
        )

    def output(self, place: int) -> Form:
        lower, upper = self.y_bounds[:, place].tolist()
        return Form({Output(self, place): 1.0}, 0.0, lower, upper, False)


Source: TypeAlias = Free | Output


def combine(parts: Iterable[tuple[Form, float]], constant: float) -> Form:
    weights: dict[Source, float] = {}
    lowers, uppers, constants = [constant], [constant], [constant]
    is_whole, steps = constant % 1 == 0, []
    for form, factor in parts:
        steps += [abs(factor) * form.step] if form.lower < form.upper else []
        for source, weight in form.weights.items():
            weights[source] = weights.get(source, 0.0) + factor * weight
        constants.append(factor * form.constant)
        lowers.append(factor * (form.lower if factor > 0 else form.upper))
        uppers.append(factor * (form.upper if factor > 0 else form.lower))
        is_whole &= form.is_whole and factor % 1 == 0
    weights = {source: weight for source, weight in weights.items() if weight}
    lower, upper = math.fsum(lowers), math.fsum(uppers)
    return Form(weights, math.fsum(constants), lower, upper, is_whole, _common_step(steps))


def _common_step(steps: list[float]) -> float:
    """0 unless they are all multiples of one, up to rounding."""
    if not steps or not min(steps):
        return 0.0
    ratios = [step / min(steps) for step in steps]
    fractions = [Fraction(ratio).limit_denominator(FINEST_DIVISION) for ratio in ratios]
    if not all(math.isclose(a, b, rel_tol=1e-14) for a, b in zip(ratios, fractions, strict=True)):
        return 0.0
    return min(steps) / math.lcm(*(fraction.denominator for fraction in fractions))


class Lineage:
    """What one embedding knows of a model's variables. The model learns it only at `commit`."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._new: dict[Hashable, tuple[Any, Form]] = {}

    def _definition(self, variable: Any) -> Form | None:
        key = self._library.key(variable)
        found = self._new.get(key) or self._library.memory(variable).definitions.get(key)
        return found[1] if found else None

    def _form_of(self, variable: Any) -> Form:
        name, lower, upper, is_whole = self._library.limits(variable)
        defined = self._definition(variable)
        if defined:
            if any(isinstance(s, Output) and s.link.is_pushed[s.place] for s in defined.weights):
                raise Error(f"{name} is a pushed output, which may stray, so it cannot be an input")
            # Where the two miss each other, the earlier rows already leave no solution.
            lower = min(max(lower, defined.lower), defined.upper)
            upper = max(min(upper, defined.upper), lower)
        if not math.isfinite(upper - lower):
            side = "upper" if math.isfinite(lower) else "lower"
            raise Error(f"the variable {name} has no finite {side} bound of its own, and needs one")
        if is_whole and math.ceil(lower - 1e-6) <= math.floor(upper + 1e-6):  # as solvers take it
            lower, upper = math.ceil(lower - 1e-6), math.floor(upper + 1e-6)
        elif lower > upper or is_whole:
            raise Error(f"the variable {name} has no value from {lower} to {upper}")
        if defined:
            return Form(defined.weights, defined.constant, lower, upper, is_whole, float(is_whole))
        free = Free(self._library.key(variable), lower, upper, is_whole)
        return Form({free: 1.0}, 0.0, lower, upper, is_whole, float(is_whole))

    def trace(self, linear: Linear) -> Form:
        return combine(((self._form_of(v), w) for v, w in linear.terms), linear.constant)

    def unknown_in(self, y: Linear, inputs: Iterable[Linear]) -> Any | None:
        """The one variable that y = an output decides, as in `state[t + 1] - state[t]`."""
        read = {self._library.key(variable) for x in inputs for variable, _ in x.terms}
        others = [v for v, _ in y.terms if self._library.key(v) not in read]
        return others[0] if len(others) == 1 and not self._definition(others[0]) else None

    def define(self, variable: Any, y: Linear, output: Form) -> None:
        key = self._library.key(variable)
        own = next(weight for v, weight in y.terms if self._library.key(v) == key)
        rest = [(self._form_of(v), -w / own) for v, w in y.terms if self._library.key(v) != key]
        self._new[key] = variable, combine([(output, 1 / own), *rest], -y.constant / own)

    def commit(self) -> None:
        for key, (variable, form) in self._new.items():
            self._library.memory(variable).definitions[key] = variable, form


def _ancestors(link: Link) -> list[Link]:
    """The nearest, in the order in which they can be run."""
    found = [link]
    for reader in found:
        for source in (source for form in reader.inputs for source in form.weights):
            link = source.link if isinstance(source, Output) and source.link.composes else reader
            if link not in found and len(found) <= MOST_ANCESTORS:
                found.append(link)
    return sorted(found[1:], key=lambda ancestor: ancestor.serial)


def is_entangled(link: Link) -> bool:
    """Whether its inputs may fill less than their box."""
    sources = [source for form in link.inputs for source in form.weights]
    return len(set(sources)) < len(sources) or bool(_ancestors(link))


def open_context(call: Call, link: Link) -> tuple[Problem, c.Feed]:
    """The networks before a link, and how they and their variables feed it."""
    ancestors = _ancestors(link)
    outputs = [Output(a, place) for a in ancestors for place in range(len(a.y_start))]
    forms = [form for reader in (*ancestors, link) for form in reader.inputs]
    inner = set(outputs)
    roots = list(dict.fromkeys(s for form in forms for s in form.weights if s not in inner))
    # A problem needs an input, even if all its networks read constants.
    roots = roots or [Free(None, 0.0, 0.0, False)]
    numbers = {source: number for number, source in enumerate([*roots, *outputs])}
    rows = [({numbers[s]: w for s, w in form.weights.items()}, form.constant) for form in forms]
    ends = [s[1:3] if isinstance(s, Free) else s.link.y_bounds[:, s.place] for s in roots]
    whole = [i for i, source in enumerate(roots) if isinstance(source, Free) and source.is_whole]
    region = Box(*np.array(ends, np.float64).T, integers=whole)
    networks = {str(ancestor.serial): ancestor.network for ancestor in ancestors}
    own = len(rows) - len(link.inputs)
    context = Problem(call, networks, region, real=True, feed=(len(roots), feed(rows[:own])))
    return context, feed(rows[own:])
