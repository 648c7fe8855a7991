"""MAP estimation in Markov random fields."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, Unpack

import numpy as np
from numpy.typing import NDArray

from milpc import _bindings as c
from milpc._call import STATUSES, Call, Options, Owned, Status
from milpc._program import Program
from milpc._values import FilePath, choice, copied, count, number, string, text

Relaxation: TypeAlias = Literal["lp-s", "qp-rl", "socp-ms", "sdp-l", "socp-c", "socp-q", "lp-cycle"]


@dataclass(frozen=True, eq=False)
class Labelling:
    """The best labels found, their energy, and a bound below every labelling's.

    The `reason` of an infeasible field names a variable that has no label left, if there is one.
    """

    status: Status
    bound: float | None
    energy: float | None
    labels: NDArray[np.int64] | None
    method: str
    reason: str | None = None


def _open(call: Call, field: FilePath, evidence: FilePath | None) -> Owned:
    known = None if evidence is None else string(evidence)
    return call.get(c.library.milpc_open_field, string(field), known)


def map(
    field: FilePath,
    *,
    evidence: FilePath | None = None,
    relaxation: Relaxation | None = None,
    clique: int = 4,
    **options: Unpack[Options],
) -> Labelling:
    """Finds the labelling of least energy of a random field or Bayesian network in UAI format.

    Under a relaxation, `status` speaks of the bound alone and the labels are rounded from it.
    `clique` is the size of the cliques that socp-q takes.
    """
    call = Call(options)
    method = choice("relaxation", relaxation or "exact", c.RELAXATIONS)
    opened = _open(call, field, evidence)
    answer = call.get(c.library.milpc_map, opened, method, count("clique", clique), call.options)
    found = answer.fields
    labels = copied(found.labels, found.variable_count).astype(np.int64) if found.labels else None
    bound, energy = number(found.bound), number(found.energy)
    reason = text(found.reason) if found.reason else None
    return Labelling(STATUSES[found.outcome], bound, energy, labels, text(found.method), reason)


def compile_field(
    field: FilePath,
    *,
    evidence: FilePath | None = None,
    relaxation: Literal["lp-s", "lp-cycle"] | None = None,
    **options: Unpack[Options],
) -> Program:
    """The integer program, or a relaxation of it. y_A_I is 1 where variable A has label I."""
    call = Call(options)
    method = choice("relaxation", relaxation or "exact", c.RELAXATIONS)
    opened = _open(call, field, evidence)
    return Program(call.get(c.library.milpc_compile_field, opened, method, call.options), [], [])


def ir_field(field: FilePath, *, evidence: FilePath | None = None) -> str:
    """Every cost of the field, as `milpc ir` prints it."""
    call = Call({})
    dump = call.get(c.library.milpc_dump_field, _open(call, field, evidence))
    return text(dump.fields.data)
