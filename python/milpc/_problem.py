"""Networks and a region, read by the library."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from milpc import _bindings as c
from milpc._call import Call
from milpc._names import Port, Values
from milpc._regions import Described, box_shape, native_region
from milpc._values import (
    FilePath,
    Floats,
    Shape,
    check_axes,
    choice,
    copied,
    string,
    strings,
    text,
    vector,
)

if TYPE_CHECKING:
    from onnx import ModelProto
    from torch.nn import Module


class Estimator(Protocol):
    """A fitted model of scikit-learn, XGBoost, LightGBM or Keras."""

    def predict(self, rows: Any, /) -> Any: ...


Source: TypeAlias = "FilePath | bytes | ModelProto | Module | Estimator"


@dataclass(frozen=True, eq=False)
class Network:
    """A model, with the way to read it.

    example: for a torch module, its argument with a batch of one, or a tuple of its arguments.
    shapes: sizes of symbolic dimensions, or shapes of inputs, by name.
    outputs: tensors that replace the model's outputs, as to cut off a Softmax.
    features: a name for each input element, in the model's order, if it has none of its own.
    mean, std: the model reads (x − mean) / std, while regions and answers are in x's units.
    """

    model: Source
    _: KW_ONLY
    example: Any = None
    shapes: Mapping[str, int | Sequence[int]] = field(default_factory=dict)
    outputs: str | Sequence[str] = ()
    mean: Values | None = None
    std: Values | None = None
    features: Sequence[str] | None = None


# Each holds a path or bytes. A lone network has the empty name.
Networks: TypeAlias = dict[str, Network]


def native_network(name: str, network: Network) -> c.Network:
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
    def __init__(
        self,
        call: Call,
        networks: Networks,
        region: Described | None = None,
        real: bool = False,
        admit_refused: bool = False,
        feed: "tuple[int, c.Feed] | None" = None,
        compares: bool = False,
    ) -> None:
        natives = (c.Network * len(networks))(*(native_network(*n) for n in networks.items()))
        where = c.Region() if region is None else native_region(region, real)
        where.admit_refused, where.compares = admit_refused, compares
        if feed:
            where.shared_inputs, where.feed = feed
        self.handle = call.get(c.library.milpc_open, natives, len(natives), where)
        signature = c.library.milpc_describe(self.handle).contents
        self.label: int = signature.label
        paths = [*(native.path for native in natives), where.vnnlib_path]
        self.files = [os.fsdecode(path) for path in paths if path]
        self.ports: dict[str, list[Port]] = {role: [] for role in c.ROLES}
        for tensor in sorted(signature.tensors[: signature.tensor_count], key=lambda t: t.first):
            shape = tuple(tensor.shape.dims[: tensor.shape.rank])
            self.ports[c.ROLES[tensor.role]].append(Port(text(tensor.name), shape))
        check_axes("the bounds", box_shape(region), self.shapes("input"))

    def shapes(self, role: str) -> list[Shape]:
        return [port.shape for port in self.ports[role]]

    def evaluate(self, x: Floats) -> Floats:
        y = Call({}).get(c.library.milpc_eval, self.handle, vector(x, "x"))
        return copied(y.fields.values, y.fields.count)

    def dump(self, call: Call, format: str, after: str | None, x: Floats | None = None) -> str:
        kind = choice("format", format, c.FORMATS)
        last = None if after is None else string(after)
        shown = None if x is None else vector(x, "the counterexample")
        dump = call.get(c.library.milpc_dump, self.handle, kind, last, shown, call.options)
        return text(dump.fields.data)
