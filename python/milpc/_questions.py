"""What can be asked of a network. X_i and Y_j number its inputs and outputs, row-major.

With `real`, an answer speaks of the real numbers alone, and not also of every execution in the
model's own types. An answer's `reason` says why it is "unknown", or how far a "timed-out" got.
`proof` names a file for the proof of an unsat or a bound, and `has_proof` says if it was written.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, Unpack, cast

from milpc import _bindings as c
from milpc._answers import Optimum, evidence, optimum_of
from milpc._best_points import BestPoints
from milpc._call import STATUSES, Call, Options, Status
from milpc._features import Ranges, is_ranges
from milpc._names import Names, Values, numbers
from milpc._networks import Model, Subject
from milpc._problem import Problem
from milpc._program import Program
from milpc._proofs import ask_for_proof
from milpc._regions import Ball, Region, describe
from milpc._values import Error, FilePath, Floats, choice, copied, number, point, string

Verdict: TypeAlias = Literal["sat", "unsat", "timed-out", "unknown"]
VERDICTS: tuple[Verdict, ...] = ("unknown", "timed-out", "unsat", "sat")

# An expression such as "Y_3 - 0.5*X_0", or a weight for each output.
Objective: TypeAlias = str | Values


@dataclass(frozen=True, eq=False)
class Verification:
    """With "sat" come a counterexample `x` and its outputs `y`; "unsat" proves there is none."""

    verdict: Verdict
    method: str
    x: Floats | None
    y: Floats | None
    subproblems: int
    reason: str | None
    has_proof: bool = False

    def __bool__(self) -> bool:
        raise TypeError("a verification is neither true nor false: compare its .verdict")


@dataclass(frozen=True, eq=False)
class Radius:
    """`x` loses the label at the distance `radius`, and nothing nearer than `bound` does."""

    status: Status
    radius: float | None
    bound: float | None
    label: int
    method: str
    x: Floats | None
    y: Floats | None
    subproblems: int
    reason: str | None
    has_proof: bool = False


@dataclass(frozen=True, eq=False)
class Enclosure:
    """Bounds on the outputs. `unstable` counts open ReLUs; `empty` says that no input qualifies."""

    lower: Floats
    upper: Floats
    unstable: int
    empty: bool


def _objective(
    problem: Problem, minimize: Objective | None, maximize: Objective | None
) -> c.Objective | None:
    if minimize is not None and maximize is not None:
        raise Error("give minimize or maximize, not both")
    sense, goal = ("maximize", maximize) if minimize is None else ("minimize", minimize)
    if goal is None:
        return None
    if not isinstance(goal, str):
        weights = numbers(
            goal, "the objective's weights", Names(lambda: problem.ports["output"], "Y")
        )
        outputs = sum(math.prod(shape) for shape in problem.shapes("output"))
        if weights.size != outputs or not weights.ndim:
            raise Error(f"the objective is an expression, or a list of {outputs} weights")
        goal = " + ".join(f"{w!r}*Y_{j}" for j, w in enumerate(weights.ravel().tolist()))
    return c.Objective(c.SENSES.index(sense), string(goal))


def compile(
    model: Model,
    region: Region,
    *,
    minimize: Objective | None = None,
    maximize: Objective | None = None,
    scaled: bool = False,
    tolerance: float = 0.0,
    **options: Unpack[Options],
) -> Program:
    """The exact MILP of the model, feasible at just the points that meet the region.

    `scaled` lets it hold inputs, outputs and an objective of extreme size in other units.
    With a `tolerance`, smooth units are relaxed: the program keeps every true point, and no output
    in it is further than that from the model's.
    """
    call = Call(options)
    call.options.scaled = scaled
    call.options.tolerance = tolerance
    problem = Subject(model).open(call, region)
    objective = _objective(problem, minimize, maximize)
    compiled = call.get(c.library.milpc_compile, problem.handle, objective, call.options)
    return Program(compiled, problem.ports["input"], problem.ports["output"])


def verify(
    model: Model,
    region: Region,
    *,
    real: bool = False,
    proof: FilePath | None = None,
    **options: Unpack[Options],
) -> Verification:
    """Decides whether any input meets every assertion of the region."""
    call = Call(options)
    subject = Subject(model)
    problem = subject.open(call, region, real)
    ask_for_proof(call, problem, proof)
    answer = call.get(c.library.milpc_verify, problem.handle, call.options)
    subject.check_at(problem, point(answer.fields.x))
    return Verification(VERDICTS[answer.fields.outcome], *evidence(answer.fields))


def optimize(
    model: Model,
    region: "Region | Ranges",
    *,
    minimize: Objective | None = None,
    maximize: Objective | None = None,
    subject_to: str | Sequence[str] = (),
    best: int = 1,
    apart: float = 0.05,
    proof: FilePath | None = None,
    **options: Unpack[Options],
) -> Optimum:
    """Finds the global optimum among the inputs that meet every assertion of the region.

    The region may also name the features, each with bounds, a range, a list of levels or a value.
    The model may then be a dict of predictors, and the objective and `subject_to` use those names.
    Each of the `best` points differs from every better one in a discrete feature, or in another by
    the share `apart` of its range.
    """
    if (minimize is None) == (maximize is None):
        raise Error("give minimize or maximize, as in minimize='Y_0', but not both")
    call = Call(options)
    if is_ranges(region):
        goal = maximize if minimize is None else minimize
        if proof is not None or not isinstance(goal, str):
            raise Error("with named features the objective is an expression, and has no proof")
        sense = "maximize" if minimize is None else "minimize"
        return BestPoints(call, model, region, sense, goal, subject_to).find(best, apart)
    if subject_to or best != 1:
        raise Error("subject_to and best need a region of named features, as {'X_0': (0, 1)}")
    subject = Subject(model)
    problem = subject.open(call, cast("Region", region))
    objective = _objective(problem, minimize, maximize)
    ask_for_proof(call, problem, proof)
    answer = call.get(c.library.milpc_optimize, problem.handle, objective, call.options)
    subject.check_at(problem, point(answer.fields.x))
    return optimum_of(answer)


def radius(
    model: Model,
    center: Values,
    *,
    label: int | None = None,
    norm: Literal["inf", "1", 1] = "inf",
    clip: tuple[Values, Values] | None = None,
    eps: float | str = math.inf,
    integers: Sequence[int] = (),
    one_hot: Sequence[Sequence[int]] = (),
    real: bool = False,
    proof: FilePath | None = None,
    **options: Unpack[Options],
) -> Radius:
    """Finds the smallest change that loses the centre its label, by default the predicted one."""
    call = Call(options)
    measure = choice("norm", str(norm), c.NORMS)
    subject = Subject(model)
    defended: int | Literal["predicted"] = "predicted" if label is None else label
    ball = Ball(center, eps, clip, defended, integers=integers, one_hot=one_hot)
    problem = subject.open(call, ball, real)
    ask_for_proof(call, problem, proof)
    answer = call.get(c.library.milpc_radius, problem.handle, measure, call.options)
    found = answer.fields
    distance, bound = number(found.objective), number(found.bound)
    # Only now is it known how far the answer reaches.
    if reach := distance or bound:
        subject.check(problem, describe(Ball(center, reach, clip), subject.names))
    subject.check_at(problem, point(found.x))
    return Radius(STATUSES[found.outcome], distance, bound, problem.label, *evidence(found))


def bounds(
    model: Model, region: Region, *, real: bool = False, **options: Unpack[Options]
) -> Enclosure:
    """Encloses the outputs over the region."""
    call = Call(options)
    problem = Subject(model).open(call, region, real)
    enclosure = call.get(c.library.milpc_bounds, problem.handle, call.options)
    found = enclosure.fields
    lower, upper = (copied(side.values, side.count) for side in (found.lower, found.upper))
    return Enclosure(lower, upper, found.unstable, found.empty)


def evaluate(model: Model, x: Values) -> Floats:
    """The outputs at `x`, of the network as milpc reads it, in double precision."""
    subject = Subject(model)
    at = numbers(x, "x", subject.names)
    problem = Problem(Call({}), subject.serialize(at.shape))
    y = problem.evaluate(at)
    subject.check_at(problem, at)
    return y


def ir(
    model: Model,
    region: Region | None = None,
    *,
    format: Literal["text", "json", "dot", "html"] = "text",
    after: str | None = None,
    counterexample: Values | None = None,
    **options: Unpack[Options],
) -> str:
    """The lowered graph, with its bounds if there is a region.

    `after` names the last pass to run. An HTML page also draws the `counterexample`. A model that
    milpc cannot take is shown without bounds, and its refused nodes say why.
    """
    call = Call(options)
    if counterexample is not None and format != "html":
        raise Error("a counterexample goes with format='html'")
    subject = Subject(model)
    if region is None:
        problem = Problem(call, subject.serialize(()), admit_refused=True)
    else:
        problem = subject.open(call, region, admit_refused=True)
    if counterexample is None:
        return problem.dump(call, format, after)
    shown = numbers(counterexample, "the counterexample", subject.names)
    return problem.dump(call, format, after, shown)
