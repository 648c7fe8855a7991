"""What the library's searches give."""

from dataclasses import dataclass
from typing import Any

from milpc import _bindings as c
from milpc._call import STATUSES, Owned, Status
from milpc._values import Floats, number, point, text


@dataclass(frozen=True, eq=False)
class Point:
    """Named features, what each predictor itself gives there, and the objective."""

    features: dict[str, Any]
    predictions: dict[str, Any]
    objective: float


@dataclass(frozen=True, eq=False)
class Optimum:
    """The best point found, its objective, and a bound that no point passes.

    With named features, `points` has the best few, from the best on.
    """

    status: Status
    objective: float | None
    bound: float | None
    method: str
    x: Floats | None
    y: Floats | None
    subproblems: int
    reason: str | None
    has_proof: bool = False
    points: tuple[Point, ...] = ()


def evidence(found: c.Answer) -> tuple[str, Floats | None, Floats | None, int, str | None, bool]:
    reason = None if found.reason is None else text(found.reason)
    return (
        text(found.method),
        point(found.x),
        point(found.y),
        found.subproblems,
        reason,
        found.has_proof,
    )


def optimum_of(answer: Owned) -> Optimum:
    found = answer.fields
    status = STATUSES[found.outcome]
    return Optimum(status, number(found.objective), number(found.bound), *evidence(found))
