"""Exports a torch module, leaves it untouched, and holds the export to it."""

import copy
import threading
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from onnx import ModelProto
from onnx.reference import ReferenceEvaluator
from torch import Tensor, nn

from milpc._questions import evaluate
from milpc._values import Error, Floats, Shape, floats

# torch's exporter keeps its state in globals.
_exporting = threading.Lock()

ASK_FOR_EXAMPLE = "pass milpc.Network(module, example=x), where x is a batch of one input"
# The export must match the module to this share of its largest output.
TOLERANCE = 1e-4
LEAST_OUTPUT = 1e-9  # stands for an output of zeros, which rounding may miss
PROBE_SCALES = (1, 30)


def export(original: nn.Module, example: Any, sample: Shape) -> ModelProto:
    """Without an example, the argument has the shape of the region's `sample`."""
    module = _evaluating_copy(original)
    tensors = (*module.parameters(), *module.buffers())
    dtype = next((t.dtype for t in tensors if t.is_floating_point()), torch.get_default_dtype())
    if example is None:
        arguments: tuple[Tensor, ...] = (_argument(module, sample, dtype),)
    else:
        if isinstance(example, dict):
            raise TypeError("an example is the module's argument, or a tuple of its arguments")
        examples = example if isinstance(example, tuple) else (example,)
        arguments = tuple(torch.zeros(torch.as_tensor(x).shape, dtype=dtype) for x in examples)
    with _exporting:
        try:
            # Left to itself, torch.onnx may fall back on a trace, which follows only one side of
            # a branch on the input's values.
            program = torch.export.export(module, arguments)
            # The optimizer rounds weights as it merges layers.
            exported = torch.onnx.export(program, optimize=False, verbose=False)
        except Exception as error:
            cause = str(_first_cause(error)).strip().partition("\n")[0]
            raise Error(f"torch cannot export {type(original).__name__}: {cause}") from error
    assert exported is not None
    model: ModelProto = exported.model_proto
    # These notes hold stack traces, by which the same module would differ from run to run.
    parts: tuple[Any, ...] = (model, model.graph, *model.graph.node)
    for part in parts:
        part.ClearField("metadata_props")
    _check_export(module, model, arguments)
    return model


def _first_cause(error: BaseException) -> BaseException:
    return _first_cause(error.__cause__) if error.__cause__ else error


def _exported_outputs(model: ModelProto, arguments: list[Tensor]) -> Floats | None:
    try:
        return evaluate(model, np.concatenate([floats(x, "x").ravel() for x in arguments]))
    except Error:
        pass  # milpc may still read it up to one of its tensors
    try:
        feeds = {i.name: x.numpy() for i, x in zip(model.graph.input, arguments, strict=True)}
        return np.concatenate([np.ravel(y) for y in ReferenceEvaluator(model).run(None, feeds)])
    except Exception:
        return None


def _module_outputs(module: nn.Module, arguments: list[Tensor]) -> Floats:
    with torch.no_grad():
        return floats(_flat(module(*(x.clone() for x in arguments))), "its outputs")


def _check_export(module: nn.Module, model: ModelProto, examples: tuple[Tensor, ...]) -> None:
    """The exporter silently drops some settings, such as a pool's divisor_override."""
    generator = torch.Generator().manual_seed(0)
    tolerance = max(TOLERANCE, 64 * torch.finfo(examples[0].dtype).eps)
    for scale in PROBE_SCALES:
        probe = [scale * torch.randn(x.shape, generator=generator).to(x.dtype) for x in examples]
        found, wanted = _exported_outputs(model, probe), _module_outputs(module, probe)
        if found is None or not np.isfinite(wanted).all() or _agree(found, wanted, tolerance):
            continue
        # The module's own rounding may be to blame.
        with suppress(RuntimeError):
            precise = _module_outputs(copy.deepcopy(module).double(), [x.double() for x in probe])
            if _agree(found, precise, tolerance):
                continue
        raise Error(
            f"torch exports {type(module).__name__} as another function than it computes, so no "
            "answer would hold; look for a setting that ONNX lacks, or an F.dropout without "
            "training=self.training"
        )


def _agree(found: Floats, wanted: Floats, tolerance: float) -> bool:
    allowed = tolerance * np.abs(wanted).max(initial=LEAST_OUTPUT)
    return found.shape == wanted.shape and bool(np.abs(found - wanted).max() <= allowed)


def _evaluating_copy(module: nn.Module) -> nn.Module:
    # Pruning and weight_norm keep computed weights, which deepcopy refuses.
    computed = {
        id(value): value.detach().clone()
        for part in module.modules()
        for value in vars(part).values()
        if isinstance(value, Tensor) and not value.is_leaf
    }
    try:
        return copy.deepcopy(module, computed).cpu().eval()
    except Exception as error:
        raise Error(f"cannot copy {type(module).__name__} to export it: {error}") from error


def _argument(module: nn.Module, sample: Shape, dtype: torch.dtype) -> Tensor:
    """A sample gets a batch axis. One that starts with a 1 may have it already."""
    if not sample:
        raise Error(f"the region does not give the shape of the module's input: {ASK_FOR_EXAMPLE}")
    probe = torch.randn(sample, generator=torch.Generator().manual_seed(0)).to(dtype)
    readings = [probe, probe[None]] if len(sample) > 1 and sample[0] == 1 else [probe[None]]
    accepted, failures = [], []
    for reading in readings:
        try:
            with torch.no_grad():
                accepted.append((reading, _flat(module(reading.clone()))))
        except Exception as error:
            failures.append(f"on the shape {tuple(reading.shape)}: {error}")
    if not accepted:
        raise Error(f"the module fails {', and '.join(failures)}; {ASK_FOR_EXAMPLE}")
    (argument, first), (_, last) = accepted[0], accepted[-1]
    if first.shape != last.shape or not torch.allclose(first, last, atol=1e-6, equal_nan=True):
        raise Error(f"the shape {sample} may or may not start with the batch: {ASK_FOR_EXAMPLE}")
    return argument


def _flat(outputs: Any) -> Tensor:
    if isinstance(outputs, Tensor):
        return outputs.flatten()
    parts = outputs.values() if isinstance(outputs, dict) else outputs
    return torch.cat([_flat(part) for part in parts if part is not None])
