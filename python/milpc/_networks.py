"""From whatever holds a model, and a region in any form, to what the library reads."""

import math
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from milpc._boxes import boxes_of
from milpc._call import Call
from milpc._names import Names, Port, numbers
from milpc._problem import Network, Networks, Problem, Source
from milpc._regions import Box, Described, Region, describe, sample_shape
from milpc._values import Error, Floats, Shape, is_instance

if TYPE_CHECKING:
    from onnx import ModelProto
    from torch.nn import Module

    from milpc._export_check import Export
    from milpc._fitted import Fitted

# A mapping names the networks of a VNN-LIB 2.0 query.
Model: TypeAlias = "Source | Network | Mapping[str, Source | Network]"


class Subject:
    """The model of one question. It exports what is not ONNX, and holds each export to its source.

    With `scores`, a fitted classifier ends before its probabilities.
    """

    def __init__(self, model: Model, scores: bool = False) -> None:
        self._scores = scores
        named = model if isinstance(model, Mapping) else {"": model}
        self._given = {k: n if isinstance(n, Network) else Network(n) for k, n in named.items()}
        self.exports: dict[str, Export | Fitted] = {}
        self.networks: Networks = {}
        self.names = Names(lambda: self._inputs)

    @cached_property
    def _inputs(self) -> list[Port]:
        return [port for network in self._given.values() for port in _inputs_of(network)]

    def serialize(self, sample: Shape) -> Networks:
        """`sample` is the shape of the input of a module that has no example."""
        for name, network in self._given.items():
            source, export = _source(network, sample, self._scores)
            if export:
                self.exports[name] = export
            names = Names(lambda n=network: _inputs_of(n))  # type: ignore[misc]
            mean = None if network.mean is None else numbers(network.mean, "mean", names)
            std = None if network.std is None else numbers(network.std, "std", names)
            outputs = network.outputs or getattr(export, "outputs", ())
            self.networks[name] = replace(
                network, model=source, example=None, outputs=outputs, mean=mean, std=std
            )
        return self.networks

    def open(
        self, call: Call, region: Region, real: bool = False, admit_refused: bool = False
    ) -> Problem:
        where = describe(region, self.names)
        problem = Problem(call, self.serialize(sample_shape(where)), where, real, admit_refused)
        self.check(problem, where)
        return problem

    def open_beside(self, other: "Subject", call: Call, region: Region, real: bool) -> Problem:
        """A comparison, whose region is in this model's names."""
        where = describe(region, self.names)
        pair = [subject.serialize(sample_shape(where)) for subject in (self, other)]
        if any(len(networks) != 1 for networks in pair):
            raise Error("a comparison takes two models")
        first, second = (next(iter(networks.values())) for networks in pair)
        problem = Problem(call, {"": first, "other": second}, where, real, compares=True)
        self.check(problem, where)
        if other.exports:
            other.open(call, region, real)
        return problem

    def check(self, problem: Problem, region: Described) -> None:
        """Refuses a module whose export computes something else in the region."""
        if not self.exports:
            return
        boxes, shapes = boxes_of(problem, region), problem.shapes("input")
        starts = np.cumsum([0, *map(math.prod, shapes)])
        whole = np.isin(range(starts[-1]), [*chain(region.integers, *region.one_hot)])
        boxes = [np.where(whole, [np.ceil(box[0]), np.floor(box[1])], box) for box in boxes]
        steps = whole.astype(float).tolist()
        for name, export in self.exports.items():
            sizes = [math.prod(shape) for shape in export.shapes]
            # A query may run one model several times, so it is checked on all inputs that it fits.
            for first in range(len(shapes)):
                ends = starts[first : first + len(sizes) + 1]
                if np.diff(ends).tolist() == sizes:
                    own = slice(ends[0], ends[-1])
                    export.check([box[:, own] for box in boxes], self.networks[name], steps[own])

    def check_at(self, problem: Problem, x: Floats | None) -> None:
        if x is not None:
            self.check(problem, Box(x, x))

    @property
    def has_modules(self) -> bool:
        return bool(self.exports)


def _is_fitted(source: Any) -> bool:
    kinds = ("sklearn.base.BaseEstimator", "xgboost.Booster", "lightgbm.Booster", "keras.Model")
    return any(is_instance(source, *kind.rsplit(".", 1)) for kind in kinds)


def _is_module(source: Any) -> bool:
    return is_instance(source, "torch.nn", "Module") and not _is_fitted(source)


def _source(
    network: Network, sample: Shape, scores: bool = False
) -> tuple[Any, "Export | Fitted | None"]:
    source: Any = network.model
    if _is_fitted(source):
        from milpc._fitted import Fitted

        fitted = Fitted(source, scores)
        return fitted.serialized, fitted
    if _is_module(source):
        from milpc._torch import export

        exported = export(source, network.example, sample)
        return exported.serialized, exported
    if is_instance(source, "onnx", "ModelProto"):
        return source.SerializeToString(), None
    if not isinstance(source, str | os.PathLike | bytes):
        raise TypeError(
            "a model is a path, an onnx.ModelProto, a torch module or a fitted estimator, "
            f"not {type(source).__name__}"
        )
    return source, None


def _inputs_of(network: Network) -> list[Port]:
    if network.features is not None:
        return [Port(name, (1,)) for name in network.features]
    if _is_module(network.model) and network.example is None:
        return []
    source, export = _source(network, ())
    if features := getattr(export, "features", None):
        return [Port(name, (1,)) for name in features]
    outputs = network.outputs or getattr(export, "outputs", ())
    plain = replace(network, model=source, outputs=outputs, mean=None, std=None)
    return Problem(Call({}), {"": plain}).ports["input"]


def prepare(model: Model, region: Region) -> tuple[Networks, Described]:
    """A question for another process, which has no module to check an export by."""
    subject = Subject(model)
    where = describe(region, subject.names)
    networks = subject.serialize(sample_shape(where))
    problem = None
    if subject.has_modules:
        with suppress(Error):  # that process will meet the same error, and report it
            problem = Problem(Call({}), networks, where)
    if problem:
        subject.check(problem, where)
    return networks, where


def to_onnx(module: "Module", example: Any, region: Region | None = None) -> "ModelProto":
    """The module in evaluation mode, as milpc reads it.

    `example` is the module's argument with a batch of one, or a tuple of its arguments. The export
    is checked around it, and in `region`. Later questions have no module to check it by.
    """
    import onnx

    from milpc._torch import examples_of, export

    exported = export(module, example, ())
    x = np.concatenate([numbers(part, "the example").ravel() for part in examples_of(example)])
    # An example may be there only for its shape, and hold anything.
    x = np.nan_to_num(x, posinf=0, neginf=0)
    exported.check([np.stack([x - reach, x + reach]) for reach in (0, 1, np.abs(x) / 2)])
    if region is not None:
        Subject(Network(module, example=example)).open(Call({}), region)
    return onnx.load_model_from_string(exported.serialized)
