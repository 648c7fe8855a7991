"""Proofs: where they are written, and checking them."""

from dataclasses import dataclass
from typing import Unpack

from milpc import _bindings as c
from milpc._call import Call, Options
from milpc._networks import Model, Subject
from milpc._problem import Problem
from milpc._regions import Region
from milpc._values import FilePath, string, text


@dataclass(frozen=True)
class Claim:
    """What a valid proof shows. `kind` is "unsat", or else says what `bound` is a bound on:
    "minimum" or "maximum" of the `objective`, "radius-inf" or "radius-1".
    """

    kind: str
    real: bool
    bound: float | None
    objective: str | None


def ask_for_proof(call: Call, problem: Problem, proof: FilePath | None) -> None:
    if proof is None:
        return
    for path in problem.files:
        call.run(c.library.milpc_check_output, string(proof), string(path))
    call.options.proof = string(proof)


def check(
    model: Model, region: Region, proof: FilePath, *, real: bool = False, **options: Unpack[Options]
) -> Claim:
    """Returns what the proof shows, or raises Error with the first step that fails.

    A radius takes a Ball with its centre, its clip, its label and the `eps` that it was given,
    which by default is infinite.
    """
    call = Call(options)
    problem = Subject(model).open(call, region, real)
    claim = call.get(c.library.milpc_check_proof, problem.handle, string(proof), call.options)
    found = claim.fields
    bound = found.bound if found.kind else None
    return Claim(c.CLAIMS[found.kind], found.real, bound, text(found.objective) or None)
