"""Holds an export to its module where a question looks, against the outputs' spread there."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper
from onnx.reference import ReferenceEvaluator
from torch import Tensor, nn

from milpc._call import Call
from milpc._problem import Network, Problem
from milpc._runs import InPrecision, evaluating_copy, run
from milpc._values import Error, Floats, floats

# Points in all the boxes of one check, and the fewest in one. ONNX's own evaluator, which is slow,
# gets only those.
PROBES, LEAST_PROBES = 32, 6
# A narrower box is widened to this many roundings, so that its points show the module's noise.
LEAST_REACH = 32
# The share of the spread that a double-precision export may be off by.
LEAST_SHARE = 1e-11
# How far a few points may underestimate the noise of the module's type, and that of float64, which
# is extrapolated from a narrower one's.
NOISE_MARGIN, DOUBLE_NOISE_MARGIN = 8, 64
# A constant's rounding may move a kink by this many roundings of the inputs, and explain at most
# this share of the spread.
KINK_ROUNDINGS, KINK_SHARE = 1024, 0.05


class Export:
    """A module in evaluation mode, and its ONNX. A box is a row of lower and of upper bounds."""

    def __init__(self, module: nn.Module, arguments: tuple[Tensor, ...], serialized: bytes) -> None:
        self._module, self.serialized = module, serialized
        self.shapes = [tuple(x.shape) for x in arguments]
        self._type = arguments[0].dtype
        self._other_type = torch.float32 if self._type == torch.float64 else torch.float64

    def check(
        self, boxes: Sequence[Floats], network: Network | None = None, steps: Sequence[float] = ()
    ) -> None:
        """The boxes are in the units of `network`, before its mean and std.

        A module takes any numbers, so an input that moves in `steps` is probed between them too.
        """
        if network and (network.mean is not None or network.std is not None):
            normalize = self._normalizer(network)
            boxes = [np.stack([normalize.evaluate(side) for side in box]) for box in boxes]
        for box in boxes:
            count = max(PROBES // len(boxes) if self._problem else 0, LEAST_PROBES)
            with np.errstate(all="ignore"):
                agrees = self._agrees(self._probes(box, count))
            if not agrees:
                raise Error(
                    f"torch exports {type(self._module).__name__} as another function than it "
                    f"computes on inputs from {box.min():g} to {box.max():g}, so no answer would "
                    "hold; look for a setting that ONNX lacks or holds only in float32, or an "
                    "F.dropout without training=self.training"
                )

    def _normalizer(self, network: Network) -> Problem:
        """The library says which axis a mean and a std run along."""
        x, y = (
            [
                helper.make_tensor_value_info(f"{letter}{i}", onnx.TensorProto.DOUBLE, shape)
                for i, shape in enumerate(self.shapes)
            ]
            for letter in "xy"
        )
        nodes = [helper.make_node("Identity", [f"x{i}"], [f"y{i}"]) for i in range(len(x))]
        graph = helper.make_graph(nodes, "inputs", x, y)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
        identity = Network(model.SerializeToString(), mean=network.mean, std=network.std)
        return Problem(Call({}), {"": identity})

    def _probes(self, box: Floats, count: int) -> Floats:
        """The middle, corners and inner points, as values of the module's type."""
        limits = torch.finfo(self._type)
        lower, upper = box.clip(limits.min / 2, limits.max / 2)
        middle = lower / 2 + upper / 2
        reach = np.maximum(upper / 2 - lower / 2, LEAST_REACH * limits.eps * np.abs(middle))
        steps = np.random.default_rng(0).uniform(-1, 1, (count, middle.size))
        steps[3::3] = np.sign(steps[3::3])
        # Uniform points of many dimensions all have the same mean, so some follow the diagonal.
        steps[5::3] = (steps[5::3] + 3 * steps[5::3, :1]) / 4
        steps[:3] = [[-1], [0], [1]]
        return floats(torch.tensor(middle + reach * steps).to(self._type), "the probes")

    def _arguments(self, x: Floats, dtype: torch.dtype) -> list[Tensor]:
        parts = torch.tensor(x).to(dtype).split([int(np.prod(shape)) for shape in self.shapes])
        return [part.reshape(shape) for part, shape in zip(parts, self.shapes, strict=True)]

    def _outputs(self, module: nn.Module, probes: Floats, dtype: torch.dtype) -> Tensor:
        return torch.stack([run(module, self._arguments(x, dtype)) for x in probes])

    def _in_other_type(self, probes: Floats) -> Floats | None:
        module = evaluating_copy(self._module).to(self._other_type)
        try:
            with InPrecision(self._type, self._other_type):
                outputs = self._outputs(module, probes, self._other_type)
        except Exception:
            return None  # it insists on its own type
        return floats(outputs, "its outputs")

    @cached_property
    def _problem(self) -> Problem | None:
        try:
            return Problem(Call({}), {"": Network(self.serialized)})
        except Error:
            return None  # milpc may still read it up to one of its tensors

    def _exported(self, probes: Floats) -> Floats:
        if self._problem:
            return np.stack([self._problem.evaluate(x) for x in probes])
        try:
            evaluator = ReferenceEvaluator(self.serialized)
            found = []
            for x in probes:
                arguments = (part.numpy() for part in self._arguments(x, self._type))
                feeds = dict(zip(evaluator.input_names, arguments, strict=True))
                found.append(np.concatenate([np.ravel(y) for y in evaluator.run(None, feeds)]))
        except Exception as error:
            name = type(self._module).__name__
            raise Error(f"cannot run the export of {name} to check it: {error}") from error
        return np.array(found, np.float64)

    def _agrees(self, probes: Floats) -> bool:
        found = self._exported(probes)
        actual = floats(self._outputs(self._module, probes, self._type), "its outputs")
        if found.shape != actual.shape:
            return False
        other = self._in_other_type(probes)
        eps = torch.finfo(self._type).eps
        share = max(4 * eps, LEAST_SHARE)
        if other is None:
            noise = DOUBLE_NOISE_MARGIN * eps * _largest(actual).max()
            return bool(_within(found, actual, share * _spread(actual) + noise).all())

        is_double = self._type == torch.float64
        precise, rough = (actual, other) if is_double else (other, actual)
        rough_eps = torch.finfo(torch.float32).eps if is_double else eps
        # What rounding does to each output, for each unit of a type's eps.
        sensitivity = _largest(rough - precise) / rough_eps + _largest(precise) / 4
        spread = _spread(precise)
        # An output whose terms cancel shows nothing of their size.
        cancels = 2 * _largest(rough - precise) >= _largest(precise)
        unseen = (cancels | (spread == 0)) * max(_largest(precise).max(), _largest(probes).max())
        double_noise = DOUBLE_NOISE_MARGIN * np.finfo(np.float64).eps * (sensitivity + unseen)
        least = share * spread + double_noise
        noise = NOISE_MARGIN * eps * sensitivity
        agrees = _within(found, precise, least + noise)
        if self._problem:
            # milpc evaluates in double precision, so only the rounding of constants is left. That
            # shifts an output but hardly changes its course, however much noise an offset makes.
            # Where terms cancel, it is all that there is.
            moved = KINK_ROUNDINGS * eps * _largest(probes).max() / _spread(probes).max()
            kink = np.minimum(noise, np.fmin(moved, KINK_SHARE) * spread)
            agrees &= _spread(found - precise) <= least + np.where(cancels, noise, kink)
        return bool((agrees | _within(found, actual, share * spread)).all())


def _largest(values: Floats) -> Any:
    """For each output, of its finite values."""
    return np.abs(values).max(axis=0, where=np.isfinite(values), initial=0)


def _spread(values: Floats) -> Any:
    return np.ma.masked_invalid(values).ptp(axis=0).filled(0)


def _within(found: Floats, wanted: Floats, allowed: Any) -> Any:
    return ((np.abs(found - wanted) <= allowed) | ~np.isfinite(wanted)).all(axis=0)
