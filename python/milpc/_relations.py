"""Questions about two models, or two points of one.

Inputs are chosen by their numbers or names, and `outputs` by their numbers. What a region asserts
of outputs is left out.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Literal, TypeAlias, Unpack

import numpy as np

from milpc import _bindings as c
from milpc._answers import evidence
from milpc._call import Call, Options
from milpc._names import listed
from milpc._networks import Model, Subject
from milpc._problem import Problem
from milpc._proofs import ask_for_proof
from milpc._regions import Region, native_inputs, norm_number
from milpc._values import Error, FilePath, Floats, count, point

Choice: TypeAlias = int | str | Sequence[int | str]
Finding: TypeAlias = Literal[
    "holds", "violated", "optimal", "bounded", "unbounded", "timed-out", "unknown"
]
FINDINGS: tuple[Finding, ...] = ("unknown", "timed-out", "holds", "violated")
DEFAULT_GAP = 0.01


@dataclass(frozen=True, eq=False)
class Relation:
    """`reached` is the difference, fall or slope at the points, and nothing passes `bound`.

    A question with a verdict "holds" or is "violated". A bound is "optimal" if it is within the gap
    of what is reached, and else "bounded", or "unbounded" at a jump. `other_x` is the second point,
    and `other_y` the outputs there, or those of the second model.
    """

    status: Finding
    reached: float | None
    bound: float | None
    other_x: Floats | None
    other_y: Floats | None
    method: str
    x: Floats | None
    y: Floats | None
    subproblems: int
    reason: str | None
    has_proof: bool = False

    def __bool__(self) -> bool:
        raise TypeError("a relation is neither true nor false: compare its .status")


def _places(choice: Choice, what: str, subject: Subject | None = None) -> c.Inputs:
    chosen = [choice] if isinstance(choice, int | Integral | str) else list(choice)
    places: list[int] = []
    for item in chosen:
        if not isinstance(item, str):
            places.append(count(what, item))
            continue
        ports = subject.names.ports() if subject else ()
        names = [port.name for port in ports]
        if item not in names:
            raise Error(f"{what}: {item!r} is no number, and not among the names {listed(names)}")
        starts = np.cumsum([0, *(math.prod(port.shape) for port in ports)])
        places += range(starts[names.index(item)], starts[names.index(item) + 1])
    return native_inputs(places)


def _call(options: Options) -> Call:
    call = Call(options)
    if options.get("gap") is None:
        call.options.gap = DEFAULT_GAP
    return call


def _ask(
    call: Call,
    subject: Subject,
    problem: Problem,
    relation: c.Relation,
    limit: float | None,
    proof: FilePath | None,
) -> Relation:
    if limit is not None and math.isnan(limit):
        raise Error("the limit must be a number")
    ask_for_proof(call, problem, proof)
    answer = call.get(
        c.library.milpc_relate,
        problem.handle,
        relation,
        math.nan if limit is None else limit,
        call.options,
    )
    found = answer.fields
    reached, bound = (None if math.isnan(v) else v for v in (found.objective, found.bound))
    status = FINDINGS[found.outcome]
    if limit is None and bound is not None and status != "holds":
        status = (
            "optimal" if status == "violated" else "bounded" if bound < math.inf else "unbounded"
        )
    for x in (found.x, found.other_x):
        subject.check_at(problem, point(x))
    return Relation(
        status, reached, bound, point(found.other_x), point(found.other_y), *evidence(found)
    )


def compare(
    model: Model,
    other: Model,
    region: Region,
    *,
    limit: float | None = None,
    classes: bool = False,
    outputs: Choice = (),
    real: bool = False,
    proof: FilePath | None = None,
    **options: Unpack[Options],
) -> Relation:
    """Bounds the largest difference of two models' outputs at one input.

    Or it decides whether `limit` is such a bound, or whether their `classes` always agree.
    """
    call, subject = _call(options), Subject(model)
    problem = subject.open_beside(Subject(other), call, region, real)
    relation = c.Relation(
        c.RELATIONS.index("compare"), classes, outputs=_places(outputs, "outputs")
    )
    return _ask(call, subject, problem, relation, limit, proof)


def monotone(
    model: Model,
    region: Region,
    *,
    rising: Choice = (),
    falling: Choice = (),
    outputs: Choice = (),
    real: bool = False,
    proof: FilePath | None = None,
    **options: Unpack[Options],
) -> Relation:
    """Decides whether the outputs only ever rise with some inputs, and fall with others.

    That is about the real numbers. No execution goes the wrong way by more than `bound`.
    """
    call, subject = _call(options), Subject(model)
    problem = subject.open(call, region, real)
    relation = c.Relation(
        c.RELATIONS.index("monotone"),
        inputs=_places(rising, "rising", subject),
        falling=_places(falling, "falling", subject),
        outputs=_places(outputs, "outputs"),
    )
    return _ask(call, subject, problem, relation, None, proof)


def lipschitz(
    model: Model,
    region: Region,
    *,
    norm: Literal["inf", "1", "2", 1, 2] = "inf",
    inputs: Choice = (),
    outputs: Choice = (),
    limit: float | None = None,
    proof: FilePath | None = None,
    **options: Unpack[Options],
) -> Relation:
    """Bounds the change of any one output for each unit of a move within the region's box."""
    call, subject = _call(options), Subject(model)
    problem = subject.open(call, region, real=True)
    relation = c.Relation(
        c.RELATIONS.index("lipschitz"),
        norm=norm_number(norm),
        inputs=_places(inputs, "inputs", subject),
        outputs=_places(outputs, "outputs"),
    )
    return _ask(call, subject, problem, relation, limit, proof)


def fairness(
    model: Model,
    region: Region,
    inputs: Choice,
    *,
    limit: float | None = None,
    classes: bool = False,
    outputs: Choice = (),
    real: bool = False,
    proof: FilePath | None = None,
    **options: Unpack[Options],
) -> Relation:
    """As `compare`, of one model at two points that differ only in `inputs`."""
    call, subject = _call(options), Subject(model)
    problem = subject.open(call, region, real)
    relation = c.Relation(
        c.RELATIONS.index("fairness"),
        classes,
        inputs=_places(inputs, "inputs", subject),
        outputs=_places(outputs, "outputs"),
    )
    return _ask(call, subject, problem, relation, limit, proof)
