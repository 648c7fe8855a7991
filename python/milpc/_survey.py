"""One call of the library's certification, in a form that can travel to a cluster."""

import os
from dataclasses import dataclass

from milpc import _bindings as c
from milpc._call import Call, Options, Owned
from milpc._problem import Network, native_network
from milpc._regions import Ball, native_region
from milpc._samples import Samples
from milpc._values import FilePath, Floats, point, string, vector


@dataclass(frozen=True, eq=False)
class Survey:
    network: Network
    samples: Samples
    ball: Ball  # its centre and eps do not count
    radii: list[float]
    real: bool
    seconds: float
    options: Options
    results: FilePath | None
    counterexamples: FilePath | None
    proofs: FilePath | None
    no_branching: bool = False
    identity: bytes | None = None

    def run(self) -> Owned:
        paths = self.results, self.counterexamples, self.proofs
        plan = c.Plan(
            native_region(self.ball, self.real),
            vector(self.radii, "eps"),
            self.seconds,
            self.no_branching,
            *(None if path is None else string(path) for path in paths),
            self.identity,
        )
        network, call = native_network("", self.network), Call(self.options)
        return call.get(c.library.milpc_certify, network, self.samples.native(), plan, call.options)


def points_of(certified: Owned, first: int = 0) -> dict[int, Floats]:
    """The counterexamples that the call found."""
    samples = certified.fields.samples[: certified.fields.count]
    return {i: x for i, sample in enumerate(samples, first) if (x := point(sample.x)) is not None}


def paths_of(certified: Owned, field: str) -> dict[int, str]:
    samples = certified.fields.samples[: certified.fields.count]
    return {i: os.fsdecode(path) for i, s in enumerate(samples) if (path := getattr(s, field))}
