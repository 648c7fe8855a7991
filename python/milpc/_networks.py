"""From whatever holds a model to an open problem."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeAlias

from numpy.typing import ArrayLike

from milpc import _bindings as c
from milpc._call import Call
from milpc._regions import Described, box_shape, native_region, sample_shape
from milpc._values import FilePath, Shape, check_axes, floats, is_instance, string, strings, vector

if TYPE_CHECKING:
    from onnx import ModelProto
    from torch.nn import Module

Source: TypeAlias = "FilePath | bytes | ModelProto | Module"


@dataclass(frozen=True, eq=False)
class Network:
    """A model, with the way to read it.

    example: for a torch module, its argument with a batch of one, or a tuple of its arguments.
    shapes: sizes of symbolic dimensions, or shapes of inputs, by name.
    outputs: tensors that replace the model's outputs, as to cut off a Softmax.
    mean, std: the model reads (x − mean) / std, while regions and answers are in x's units.
    """

    model: Source
    _: KW_ONLY
    example: Any = None
    shapes: Mapping[str, int | Sequence[int]] = field(default_factory=dict)
    outputs: str | Sequence[str] = ()
    mean: ArrayLike | None = None
    std: ArrayLike | None = None


# A mapping names the networks of a VNN-LIB 2.0 query.
Model: TypeAlias = "Source | Network | Mapping[str, Source | Network]"
# Each holds a path or bytes. A lone network has the empty name.
Networks: TypeAlias = dict[str, Network]


def to_onnx(module: "Module", example: Any) -> "ModelProto":
    """The module in evaluation mode, as milpc reads it. Export once to ask many questions.

    `example` is the module's argument with a batch of one, or a tuple of its arguments.
    """
    from milpc._torch import export

    return export(module, example, ())


def serialize(model: Model, sample: Shape) -> Networks:
    named = model if isinstance(model, Mapping) else {"": model}
    return {name: _serialize(network, sample) for name, network in named.items()}


def _serialize(given: "Source | Network", sample: Shape) -> Network:
    network = given if isinstance(given, Network) else Network(given)
    source: Any = network.model
    if is_instance(source, "torch.nn", "Module"):
        from milpc._torch import export

        source = export(source, network.example, sample)
    if is_instance(source, "onnx", "ModelProto"):
        source = source.SerializeToString()
    if not isinstance(source, str | os.PathLike | bytes):
        raise TypeError(
            f"a model is a path, an onnx.ModelProto or a torch module, not {type(source).__name__}"
        )
    return replace(
        network,
        model=source,
        example=None,
        mean=None if network.mean is None else floats(network.mean, "mean"),
        std=None if network.std is None else floats(network.std, "std"),
    )


def _native_network(name: str, network: Network) -> c.Network:
    native = c.Network(name=string(name) or None)
    if isinstance(network.model, bytes):
        native.bytes, native.byte_count = network.model, len(network.model)
    elif isinstance(network.model, str | os.PathLike):
        native.path = string(network.model)
    shapes = [
        f"{key}={','.join(map(str, size)) if isinstance(size, Sequence) else size}"
        for key, size in network.shapes.items()
    ]
    outputs = [network.outputs] if isinstance(network.outputs, str) else network.outputs
    native.shapes, native.shape_count = strings(shapes), len(shapes)
    native.outputs, native.output_count = strings(outputs), len(outputs)
    if network.mean is not None:
        native.mean = vector(network.mean, "mean")
    if network.std is not None:
        native.std = vector(network.std, "std")
    return native


class Problem:
    """Networks and a region, read by the library."""

    def __init__(
        self,
        call: Call,
        model: Model,
        region: Described | None,
        sample: Shape = (),
        real: bool = False,
    ) -> None:
        networks = serialize(model, sample or sample_shape(region))
        natives = (c.Network * len(networks))(*(_native_network(*n) for n in networks.items()))
        where = None if region is None else native_region(region, real)
        self.handle = call.get(c.library.milpc_open, natives, len(natives), where)
        signature = c.library.milpc_describe(self.handle).contents
        self.label: int = signature.label
        self.shapes: dict[str, list[Shape]] = {role: [] for role in c.ROLES}
        for tensor in signature.tensors[: signature.tensor_count]:
            self.shapes[c.ROLES[tensor.role]].append(tuple(tensor.shape.dims[: tensor.shape.rank]))
        check_axes("the bounds", box_shape(region), self.shapes["input"])
