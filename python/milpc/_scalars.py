"""Gives a float64 export back the Python numbers that the exporter rounded to float32."""

import ast
from typing import Any

import numpy as np
import torch
from onnx import GraphProto, NodeProto, helper, numpy_helper
from torch.utils._pytree import tree_leaves


def restore_scalars(graph: GraphProto, source: torch.fx.Graph) -> None:
    """`graph` was translated from `source`, and its nodes still have their notes."""
    origins = {node.name: node for node in source.nodes}
    constants = {n.output[0]: _attribute(n) for n in graph.node if n.op_type == "Constant"}
    nodes: list[NodeProto] = []
    for node in graph.node:
        notes = {note.key: note.value for note in node.metadata_props}
        scopes = ast.literal_eval(notes.get("pkg.torch.onnx.name_scopes", "['']"))
        origin = origins.get(scopes[-1])
        nodes += _restored(node, constants, _double_numbers(origin) if origin else set())
    graph.ClearField("node")
    graph.node.extend(nodes)


def _double_numbers(origin: Any) -> set[float]:
    """The numbers that an operation in float64 is given, or has by default."""
    results = tree_leaves(origin.meta.get("val"))
    if not any(getattr(result, "dtype", None) == torch.float64 for result in results):
        return set()
    parameters = origin.target._schema.arguments if hasattr(origin.target, "_schema") else []
    defaults = [
        p.default_value for p in parameters[len(origin.args) :] if p.name not in origin.kwargs
    ]
    constants = [1 / 6] if origin.target == torch.ops.aten.hardsigmoid.default else []
    values = tree_leaves((origin.args, origin.kwargs, defaults, constants))
    return {value for value in values if type(value) in (int, float)}


def _attribute(node: NodeProto, name: str | None = None) -> Any:
    """The one of that name, or the first. None unless it is one float32."""
    found = next((a for a in node.attribute if name in (None, a.name)), None)
    if found is not None and found.type == found.TENSOR:
        array = numpy_helper.to_array(found.t)
        return array.item() if array.dtype == np.float32 and not array.ndim else None
    return found.f if found is not None and found.type == found.FLOAT else None


def _set_attribute(node: NodeProto, name: str, value: float) -> None:
    next(attribute for attribute in node.attribute if attribute.name == name).f = value


def _restored(node: NodeProto, constants: dict[str, Any], numbers: set[float]) -> list[NodeProto]:
    match node.op_type:
        case "Cast" | "CastLike":
            rounded = constants.get(node.input[0])
        case "LeakyRelu" | "HardSigmoid":
            rounded = _attribute(node, "alpha")
        case "BatchNormalization":
            rounded = _attribute(node, "epsilon")
        case _:
            return [node]
    with np.errstate(over="ignore"):
        originals = [number for number in numbers if float(np.float32(number)) == rounded]
    if len(originals) != 1 or originals[0] == rounded:
        return [node]

    name = f"{node.output[0]}.exact"
    value = numpy_helper.from_array(np.array(originals[0], np.float64))
    exact = helper.make_node("Constant", [], [name], value=value)
    if node.op_type == "LeakyRelu":
        return [exact, helper.make_node("PRelu", [*node.input, name], node.output, node.name)]
    if node.op_type == "HardSigmoid":
        product = helper.make_node("Mul", [*node.input, name], [f"{name}.product"])
        node.input[0] = product.output[0]
        _set_attribute(node, "alpha", 1)
        return [exact, product, node]
    if node.op_type == "BatchNormalization":
        variance = helper.make_node("Add", [node.input[4], name], [f"{name}.variance"])
        node.input[4] = variance.output[0]
        _set_attribute(node, "epsilon", 0)
        return [exact, variance, node]
    node.input[0] = name
    return [exact, node]
