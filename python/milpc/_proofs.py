"""Proofs: where they are written, and checking them."""

from dataclasses import dataclass, field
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
    "minimum" or "maximum" of the `objective`, "radius-inf" or "radius-1", or a relation: "compare",
    "monotone", "lipschitz" or "fairness". Its `details` are the keywords that it was asked with.
    """

    kind: str
    real: bool
    bound: float | None
    objective: str | None
    details: dict[str, object] = field(default_factory=dict, hash=False)


def ask_for_proof(call: Call, problem: Problem, proof: FilePath | None) -> None:
    if proof is None:
        return
    for path in problem.files:
        call.run(c.library.milpc_check_output, string(proof), string(path))
    call.options.proof = string(proof)


def _relation_claim(found: c.Claim) -> Claim:
    relation = found.relation
    kind = c.RELATIONS[relation.kind]
    lists = {
        "rising" if kind == "monotone" else "inputs": relation.inputs,
        "falling": relation.falling,
        "outputs": relation.outputs,
    }
    details: dict[str, object] = {
        key: own.values[: own.count] for key, own in lists.items() if own.count
    }
    details |= {"norm": c.NORMS[relation.norm]} if kind == "lipschitz" else {}
    details |= {"classes": True} if relation.by_class else {}
    return Claim(kind, found.real, None if relation.by_class else found.bound, None, details)


def check(
    model: Model,
    region: Region,
    proof: FilePath,
    *,
    real: bool = False,
    other: "Model | None" = None,
    **options: Unpack[Options],
) -> Claim:
    """Returns what the proof shows, or raises Error with the first step that fails.

    A radius takes a Ball with its centre, its clip, its label and the `eps` that it was given,
    which by default is infinite. A comparison takes its second model as `other`.
    """
    call = Call(options)
    subject = Subject(model)
    problem = (
        subject.open(call, region, real)
        if other is None
        else subject.open_beside(Subject(other), call, region, real)
    )
    claim = call.get(c.library.milpc_check_proof, problem.handle, string(proof), call.options)
    found = claim.fields
    if c.CLAIMS[found.kind] == "relation":
        return _relation_claim(found)
    bound = found.bound if found.kind else None
    return Claim(c.CLAIMS[found.kind], found.real, bound, text(found.objective) or None)
