"""Exports a torch module, and leaves it untouched."""

import inspect
import math
import threading
from typing import Any

import numpy as np
import torch
from onnx import ModelProto
from torch import Tensor, nn

from milpc._export_check import Export
from milpc._names import numbers
from milpc._runs import evaluating_copy, fingerprint, run
from milpc._scalars import restore_scalars
from milpc._values import Error, Shape

ASK_FOR_EXAMPLE = "pass milpc.Network(module, example=x), where x is a batch of one input"
# Every export is checked this far from zero, besides in the region of each question.
PROBE_REACHES = (1, 30)
EXPORTS_KEPT = 8

# torch's exporter keeps its state in globals. The lock also guards the exports that are kept.
_exporting = threading.Lock()
_kept: dict[tuple[int, bytes, str], bytes] = {}


def export(original: nn.Module, example: Any, sample: Shape) -> Export:
    """Without an example, the argument has the shape of the region's `sample`."""
    module = evaluating_copy(original)
    arguments = _arguments(module, example, sample)
    with _exporting:
        try:
            # The parameters of `forward` name the inputs.
            parameters = " ".join(inspect.signature(module.forward).parameters)
            key = id(original), fingerprint(module, arguments), parameters
        except Exception as error:
            raise _cannot_export(module, error) from error
        known = _kept.pop(key, None)
        exported = Export(module, arguments, known or _translate(module, arguments))
        if not known:
            ones = np.ones(sum(x.numel() for x in arguments))
            exported.check([np.stack([-ones, ones]) * reach for reach in PROBE_REACHES])
        _kept[key] = exported.serialized
        if len(_kept) > EXPORTS_KEPT:
            del _kept[next(iter(_kept))]
    return exported


def _translate(module: nn.Module, arguments: tuple[Tensor, ...]) -> bytes:
    try:
        # Left to itself, torch.onnx may fall back on a trace, which follows only one side of a
        # branch on the input's values.
        program = torch.export.export(module, arguments)
        # The optimizer rounds weights as it merges layers.
        exported = torch.onnx.export(program, optimize=False, verbose=False)
    except Exception as error:
        raise _cannot_export(module, error) from error
    assert exported is not None and exported.exported_program is not None
    if any(map(_drops_divisor, program.graph.nodes)):
        raise Error(
            f"torch exports {type(module).__name__} as another function than it computes: ONNX "
            "has no divisor_override; multiply the pool's result instead"
        )
    model: ModelProto = exported.model_proto
    restore_scalars(model.graph, exported.exported_program.graph)
    # These notes hold stack traces, by which the same module would differ from run to run.
    parts: tuple[Any, ...] = (model, model.graph, *model.graph.node)
    for part in parts:
        part.ClearField("metadata_props")
    serialized: bytes = model.SerializeToString()
    return serialized


def _drops_divisor(node: Any) -> bool:
    """Probes would miss it where only a corner of the region shows the pool's result."""
    axes = {torch.ops.aten.avg_pool2d.default: 2, torch.ops.aten.avg_pool3d.default: 3}
    if node.target not in axes:
        return False
    pool = node.normalized_arguments(None, normalize_to_only_use_kwargs=True).kwargs
    window = math.prod(np.broadcast_to(pool["kernel_size"], axes[node.target]))
    is_uneven = pool["ceil_mode"] or (np.any(pool["padding"]) and not pool["count_include_pad"])
    return pool["divisor_override"] not in ([None] if is_uneven else [None, window])


def _cannot_export(module: nn.Module, error: BaseException) -> Error:
    if error.__cause__:
        return _cannot_export(module, error.__cause__)
    cause = str(error).strip().partition("\n")[0]
    return Error(f"torch cannot export {type(module).__name__}: {cause}")


def examples_of(example: Any) -> tuple[Any, ...]:
    if isinstance(example, dict) or hasattr(example, "_fields"):
        raise TypeError("an example is the module's argument, or a plain tuple of its arguments")
    return example if isinstance(example, tuple) else (example,)


def _arguments(module: nn.Module, example: Any, sample: Shape) -> tuple[Tensor, ...]:
    examples = () if example is None else examples_of(example)
    tensors = (*module.parameters(), *module.buffers(), *examples)
    types = (t.dtype for t in tensors if isinstance(t, Tensor) and t.is_floating_point())
    dtype = next(types, torch.get_default_dtype())
    if example is None:
        return (_argument(module, sample, dtype),)
    return tuple(torch.zeros(numbers(x, "the example").shape, dtype=dtype) for x in examples)


def _argument(module: nn.Module, sample: Shape, dtype: torch.dtype) -> Tensor:
    """A sample gets a batch axis. One that starts with a 1 may have it already."""
    if not sample:
        raise Error(f"the region does not give the shape of the module's input: {ASK_FOR_EXAMPLE}")
    probe = torch.randn(sample, generator=torch.Generator().manual_seed(0)).to(dtype)
    readings = [probe, probe[None]] if len(sample) > 1 and sample[0] == 1 else [probe[None]]
    accepted, failures = [], []
    for reading in readings:
        try:
            accepted.append((reading, run(module, [reading])))
        except Exception as error:
            failures.append(f"on the shape {tuple(reading.shape)}: {error}")
    if not accepted:
        raise Error(f"the module fails {', and '.join(failures)}; {ASK_FOR_EXAMPLE}")
    (argument, first), (_, last) = accepted[0], accepted[-1]
    if first.shape != last.shape or not torch.allclose(first, last, atol=1e-6, equal_nan=True):
        raise Error(f"the shape {sample} may or may not start with the batch: {ASK_FOR_EXAMPLE}")
    return argument
