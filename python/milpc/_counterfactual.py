"""The cheapest change to a row that gives a wanted prediction."""

import math
from collections.abc import Collection, Mapping, Sequence
from ctypes import c_bool
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from milpc import _bindings as c
from milpc._answers import Optimum, optimum_of
from milpc._call import Call, Options, Status
from milpc._features import Domain, Features, Ranges, ranges_of
from milpc._names import labelled, listed
from milpc._problem import Network, Source
from milpc._values import Error, Floats, doubles, vector

# The cheapest point lies on the edge of what is wanted, where the predictor's own rounding decides.
# So these margins are tried in turn, as shares of the outputs' size.
MARGINS = (1e-7, 1e-6, 1e-5, 1e-4)
# They are tried first within this share of each range from that point.
NEARBY = 1e-2
# What is found there stands if it costs at most this share more.
NEARLY = 1e-4
# A change below this share of the value is only its rounding to float32.
ROUNDING = 2.0**-23


@dataclass(frozen=True, eq=False)
class Counterfactual:
    """The predictor itself gives `prediction` at `features`. No change below `bound` would do.

    `changes` has the features that differ, each with its old and its new value.
    """

    status: Status
    cost: float | None
    bound: float | None
    features: dict[str, Any] | None = None
    changes: dict[str, tuple[Any, Any]] | None = None
    prediction: Any = None
    reason: str | None = None


class _Wish:
    """A class that is to lead, or the bounds of a lone output."""

    def __init__(self, features: Features, wanted: Any) -> None:
        predictor = features.predictors["y"]
        self._outputs, self._leader = predictor.outputs, None
        if predictor.outputs > 1:
            classes = predictor.classes or list(range(predictor.outputs))
            if wanted not in classes:
                raise Error(f"the wanted class is one of {listed(classes)}, not {wanted!r}")
            self._leader = classes.index(wanted)
        elif not isinstance(wanted, tuple) or len(wanted) != 2:
            raise Error("the wanted prediction is a tuple (lower, upper), of which one may be None")
        else:
            ends = zip(wanted, (-math.inf, math.inf), strict=True)
            self._lower, self._upper = (float(no if end is None else end) for end, no in ends)
            if not self._lower < self._upper:
                raise Error(f"no run can be held to {wanted}: give a lower and a higher bound")

    def assertions(self, margin: float) -> list[str]:
        if self._leader is not None:
            others = (j for j in range(self._outputs) if j != self._leader)
            return [f"(>= Y_{self._leader} (+ Y_{j} {margin!r}))" for j in others]
        ends = ((">=", self._lower + margin), ("<=", self._upper - margin))
        return [f"({relation} Y_0 {end!r})" for relation, end in ends if math.isfinite(end)]

    def is_met(self, y: Any) -> bool:
        if self._leader is not None:
            return bool(y[self._leader] > np.delete(y, self._leader).max())
        return bool(self._lower <= y <= self._upper)


def _domain(features: Features, name: str, given: Any, now: float) -> Domain:
    """It always holds the value that the feature has."""
    given = features.levels(name) if given is None else given
    if given is None:
        raise Error(f"feature {name!r} needs a range in the region, unless it is fixed")
    domain = features.domain(name, given)
    if domain.levels or domain.lower == domain.upper or features.levels(name):
        levels = domain.levels or np.arange(domain.lower, domain.upper + 0.5).tolist()
        return Domain.of_levels([*levels, now])
    if domain.is_whole and now % 1:
        raise Error(f"feature {name!r} takes whole numbers, but is {now}")
    return domain._replace(lower=min(domain.lower, now), upper=max(domain.upper, now))


def _is_category(features: Features, name: str, domain: Domain) -> bool:
    return bool(features.levels(name)) and domain.is_whole


class _Search:
    def __init__(
        self,
        call: Call,
        features: Features,
        wish: _Wish,
        center: Floats,
        domains: list[Domain],
        costs: Floats,
        assertions: list[str],
    ) -> None:
        self._call, self._features, self._wish = call, features, wish
        self._center, self._domains, self._assertions = center, domains, assertions
        self._is_category = np.array(
            [_is_category(features, *pair) for pair in zip(features.names, domains, strict=True)]
        )
        self._widths = np.array([domain.upper - domain.lower for domain in domains])
        self._prices = costs
        if not (np.isfinite(self._prices) & (self._prices >= 0)).all():
            raise Error("each cost must be finite and at least 0")

    def _solve(self, domains: Sequence[Domain], margin: float) -> Optimum:
        call, flags = self._call, self._is_category.tolist()
        problem = self._features.open(
            call, domains, self._assertions + self._wish.assertions(margin)
        )
        costs = c.Costs(vector(self._center, "the row"), doubles(self._prices))
        if any(flags):
            costs.is_category = (c_bool * len(flags))(*flags)
        return optimum_of(call.get(c.library.milpc_cheapest, problem.handle, costs, call.options))

    def _confirmed(self, x: Floats) -> Floats | None:
        plain = np.where(np.abs(x - self._center) <= ROUNDING * np.abs(x), self._center, x)
        return next(
            (p for p in (plain, x) if self._wish.is_met(self._features.predict(p)["y"])), None
        )

    def _clear_of_rounding(self, edge: Floats, y: Floats) -> tuple[Floats | None, Optimum | None]:
        """A point that the predictor confirms, and the search for it if it is far from the edge."""
        steps = NEARBY * self._widths
        nearby = [
            d.within(x - s, x + s) or d for d, x, s in zip(self._domains, edge, steps, strict=True)
        ]
        size = float(np.abs([*y, *np.ravel(self._features.predict(self._center)["y"])]).max()) or 1
        for margin in MARGINS:
            x, wide = self._solve(nearby, margin * size).x, None
            # Where the outputs only tie, a far point may be the cheapest.
            if x is None or self._cost(x) > (1 + NEARLY) * self._cost(edge):
                wide = self._solve(self._domains, margin * size)
                x = wide.x
            if x is None or (x := self._confirmed(x)) is not None:
                break
        return x, wide

    def _cost(self, x: Floats) -> float:
        change = np.abs(x - self._center)
        return float(self._prices @ np.where(self._is_category, change > 0, change))

    def find(self, old: Mapping[str, Any]) -> Counterfactual:
        first, wide = self._solve(self._domains, 0.0), None
        if first.x is None or first.y is None:
            return Counterfactual(first.status, None, first.bound, reason=first.reason)
        if (x := self._confirmed(first.x)) is None:
            x, wide = self._clear_of_rounding(first.x, first.y)
        worst = wide if wide and first.status == "optimal" else first
        if x is None and worst.status == "timed-out":
            return Counterfactual("timed-out", None, first.bound, reason=worst.reason)
        if x is None:
            reason = "the prediction only reaches the edge of what is wanted, within rounding"
            return Counterfactual("unknown", None, first.bound, reason=reason)
        found = self._features.decode(x, self._domains)
        moved = [name for name, differs in zip(found, x != self._center, strict=True) if differs]
        changes = {name: (old[name], found[name]) for name in moved}
        new = {name: found[name] if name in moved else old[name] for name in found}
        cost, prediction = self._cost(x), self._features.predict(x)["y"]
        bound = first.bound and min(first.bound, cost)
        return Counterfactual(worst.status, cost, bound, new, changes, prediction, worst.reason)


def counterfactual(
    model: "Source | Network",
    row: Any,
    wanted: Any,
    region: Ranges,
    *,
    costs: Mapping[str, float] | None = None,
    fixed: Collection[str] = (),
    rising: Collection[str] = (),
    falling: Collection[str] = (),
    subject_to: str | Sequence[str] = (),
    **options: Unpack[Options],
) -> Counterfactual:
    """Finds the cheapest change to `row` that makes the predictor give what is `wanted`.

    That is a class, or a tuple (lower, upper). `region` is as in `optimize`. `costs` are for each
    unit, or for any change of a category. By default a category costs 1, and so does a whole range.
    """
    call = Call(options)
    values = labelled(row, "the row") or {f"X_{i}": value for i, value in enumerate(np.ravel(row))}
    values = {name: v.item() if isinstance(v, np.generic) else v for name, v in values.items()}
    ranges, prices = ranges_of(region), labelled(costs, "costs") or {}
    fixed, rising, falling = (
        [n] if isinstance(n, str) else list(n) for n in (fixed, rising, falling)
    )
    if unknown := [name for name in (*prices, *fixed, *rising, *falling) if name not in values]:
        raise Error(f"the row has no {listed(unknown)}")
    features = Features(model, list(values), scores=True, only_read=True)
    center, domains, unit_costs = [], [], []
    for name in features.names:
        now = features.encode(name, values[name])
        if name in (*rising, *falling) and features.is_coded(name):
            raise Error(f"the categories of {name!r} have no order")
        domain = (
            Domain(now, now) if name in fixed else _domain(features, name, ranges.get(name), now)
        )
        ends = now if name in rising else -math.inf, now if name in falling else math.inf
        domains.append(domain.within(*ends) or domain)
        center.append(now)
        width = 1 if _is_category(features, name, domain) else domain.upper - domain.lower
        unit_costs.append(prices.get(name, 1 / (width or 1)))
    features.check(domains)
    wish, assertions = _Wish(features, wanted), features.assertions(subject_to)
    search = _Search(
        call, features, wish, np.array(center), domains, np.array(unit_costs, float), assertions
    )
    return search.find(values)
