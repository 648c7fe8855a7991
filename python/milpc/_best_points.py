"""The best few distinct points over named features, by cutting each one's surroundings out."""

import heapq
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import TypeAlias

import numpy as np

from milpc import _bindings as c
from milpc._answers import Optimum, Point, optimum_of
from milpc._call import Call
from milpc._features import Domain, Features, Ranges, ranges_of
from milpc._networks import Model
from milpc._values import Error, Floats, string

Cell: TypeAlias = list[Domain]


class BestPoints:
    def __init__(
        self,
        call: Call,
        model: Model,
        region: Ranges,
        sense: str,
        goal: str,
        subject_to: str | Sequence[str],
    ) -> None:
        ranges = ranges_of(region)
        self._call, self._sign = call, -1 if sense == "maximize" else 1
        self._features = features = Features(
            model, list(ranges), scores=False, only_read=not isinstance(region, Mapping)
        )
        self._whole = [features.domain(name, ranges[name]) for name in features.names]
        self._fixed = {name: ranges[name] for name in features.names if np.isscalar(ranges[name])}
        self._objective = c.Objective(
            c.SENSES.index(sense), string(features.expression(goal).objective())
        )
        self._assertions = features.assertions(subject_to)
        features.check(self._whole)

    def _solve(self, cell: Cell) -> Optimum:
        call = self._call
        problem = self._features.open(call, cell, self._assertions)
        return optimum_of(
            call.get(c.library.milpc_optimize, problem.handle, self._objective, call.options)
        )

    def _surroundings(self, x: Floats, apart: float) -> list[tuple[float, float]]:
        """For each feature, the nearest values below and above that count as others."""
        ends = []
        for value, domain in zip(x.tolist(), self._whole, strict=True):
            is_discrete = domain.is_whole or domain.levels
            step = 0 if is_discrete else apart * (domain.upper - domain.lower)
            below, above = (math.nextafter(value, side) for side in (-math.inf, math.inf))
            ends.append((min(value - step, below), max(value + step, above)))
        return ends

    def find(self, most: int, apart: float) -> Optimum:
        if not (most >= 1 and 0 < apart <= 1):
            raise Error("best must be at least 1, and apart a share above 0")
        first = self._solve(self._whole)
        order, status, points = count(), first.status, list[Point]()
        taken: list[list[tuple[float, float]]] = []
        # A cell waits under its optimum, or until that is known under its parent's.
        queue: list[tuple[float, int, Cell, Optimum | None]] = [
            (0, next(order), self._whole, first)
        ]
        while queue and len(points) < most:
            rank, _, cell, found = heapq.heappop(queue)
            if found is None:
                found = self._solve(cell)
                if status == "optimal" and found.status != "infeasible":
                    status, first = found.status, replace(first, reason=found.reason)
                if found.objective is not None:
                    heapq.heappush(queue, (self._sign * found.objective, -next(order), cell, found))
            elif found.x is not None and found.objective is not None:
                x, rank = found.x, self._sign * found.objective
                near = next(
                    (s for s in taken if all(a < v < b for v, (a, b) in zip(x, s, strict=True))),
                    None,
                )
                if near is None:
                    taken.append(near := self._surroundings(x, apart))
                    features = self._features.decode(x, self._whole) | self._fixed
                    points.append(Point(features, self._features.predict(x), found.objective))
                for part in _outside(cell, near) if status != "timed-out" else ():
                    heapq.heappush(queue, (rank, next(order), part, None))
        return replace(first, status=status, points=tuple(points))


def _outside(cell: Cell, surroundings: list[tuple[float, float]]) -> Iterator[Cell]:
    rest = list(cell)
    for i, (below, above) in enumerate(surroundings):
        for side in (cell[i].within(-math.inf, below), cell[i].within(above, math.inf)):
            if side:
                yield [*rest[:i], side, *rest[i + 1 :]]
        rest[i] = (
            cell[i].within(math.nextafter(below, above), math.nextafter(above, below)) or cell[i]
        )
