"""ONNX's own node tests, for every operator in the table.

Each runs twice: with its data as the model's input, and folded, with every input constant.
"""

import json
import re
import warnings

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx_models import flat, operator_table, reference, run, save

TABLE = operator_table()
ALL_INPUTS_ARE_DATA = {"Add", "Concat", "Max", "Mean", "Min", "Sub", "Sum"}
ALL_INPUTS_ARE_DATA |= {"Attention", "Div", "Gemm", "LayerNormalization", "MatMul", "Mul"}
TYPES = {np.dtype(name) for name in ("float16", "float32", "float64")}
# Where these have data, which may then be of any type.
DISCRETE_DATA = {
    **dict.fromkeys(["And", "Equal", "Or", "Xor", "Gather", "GatherElements"], (0, 1)),
    **dict.fromkeys(["DequantizeLinear", "Not", "QLinearConv", "QLinearMatMul"], (0,)),
    "Where": (0, 1, 2),
}

# These cases must be refused, and are then reported as skipped.
REFUSED = {
    r"(?i)(cast|quantize).*(float[468]|int[24]|e4m3|e5m2)": "types under 8 bits, or float8",
    r"training_mode|training_dropout(_default)?(_mask)?$": "training mode",
    r"maxpool_.*(argmax|ceil|dilations)": "MaxPool's indices, ceil_mode and dilation are refused",
    r"averagepool_.*dilations_same": "onnxruntime pads it otherwise",
    r"reduce_max_empty_set_bool": "the maximum of no elements",
    r"scatter.*(mean|mul|max|min)": "Scatter's reductions other than add",
    r"onehot_with_(negative_)?axis": "indices are integers",
    r"attention.*(past|softcap|qk_matmul|padded_kv|nonpad|cache|window|nan_rob)": "see the table",
    r"shrink_hard": "the function jumps",
}


# ONNX's expected values count a window's overhang as padding. PyTorch and onnxruntime do not.
JUDGED_BY_ONNXRUNTIME = "averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"


def node_cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = collect_testcases(None)
    return [
        case
        for case in cases
        if len(case.model.graph.node) == 1 and case.model.graph.node[0].op_type in TABLE
    ]


def as_array(value):
    return (
        numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)
    )


def data_positions(case):
    """Which of the case's inputs can be inputs of a model."""
    op = case.model.graph.node[0].op_type
    inputs = case.data_sets[0][0]
    if TABLE[op].startswith("constants only") or op in ("Constant", "If"):
        return []
    if op in DISCRETE_DATA and all(
        as_array(x).dtype.kind in "biuf" and as_array(x).size for x in inputs
    ):
        return list(DISCRETE_DATA[op])
    positions = range(len(inputs)) if op in ALL_INPUTS_ARE_DATA else [0]
    tensors = (np.ndarray, np.generic, onnx.TensorProto)
    arrays = {k: as_array(inputs[k]) for k in positions if isinstance(inputs[k], tensors)}
    return [k for k, a in arrays.items() if a.dtype in TYPES and a.size and np.isfinite(a).all()]


def prepare(case, positions):
    """The model with its other inputs constant and its outputs' shapes as more outputs."""
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    graph = model.graph
    inputs, outputs = ([as_array(v) for v in values] for values in case.data_sets[0])
    for k in reversed(range(len(inputs))):
        if k not in positions:
            graph.initializer.append(numpy_helper.from_array(inputs[k], graph.input[k].name))
            del graph.input[k]
    if not positions:
        graph.input.append(helper.make_tensor_value_info("unused", onnx.TensorProto.FLOAT, [1]))
    if all(opset.domain for opset in model.opset_import):
        model.opset_import.append(helper.make_opsetid("", 13))  # for Shape
    names = [output.name for output in graph.output]
    if graph.node[0].op_type == "TopK":  # its indices are refused
        names, outputs = names[:1], outputs[:1]
    del graph.output[:]
    wanted = []
    for name, array in zip(names, outputs, strict=True):
        graph.node.append(helper.make_node("Shape", [name], [f"{name}.shape"]))
        for tensor, values in ((name, array), (f"{name}.shape", np.array(array.shape))):
            if values.size:
                graph.output.add(name=tensor)
                wanted.append(values)
    return model, [inputs[k] for k in positions] or [[0.0]], wanted


def reason(case, reasons):
    return next((why for pattern, why in reasons.items() if re.search(pattern, case.name)), None)


CASES = node_cases()
RUNS = [pytest.param(case, [], id=f"{case.name}-folded") for case in CASES] + [
    pytest.param(case, data_positions(case), id=case.name) for case in CASES if data_positions(case)
]


@pytest.mark.parametrize(("case", "positions"), RUNS)
def test_node(case, positions, tmp_path):
    graph = case.model.graph
    if not all(v.type.HasField("tensor_type") for v in (*graph.input, *graph.output)):
        pytest.skip("a model's inputs and outputs are tensors, not sequences or optionals")
    model, inputs, wanted = prepare(case, positions)
    path = save(model, tmp_path)
    np.save(tmp_path / "x.npy", flat(inputs))
    done = run("eval", path, "--input", tmp_path / "x.npy", "--json")
    why = reason(case, REFUSED)
    arrays = [as_array(value) for values in case.data_sets[0] for value in values]
    if any(a.dtype.kind in "OU" for a in arrays):
        why = "strings are not supported"
    elif any(np.isnan(flat([a])).any() for a in arrays) or np.isinf(flat(wanted)).any():
        why = "NaN and infinite values are refused"
    if why:
        assert done.returncode == 1, done.stderr
        pytest.skip(why)
    assert done.returncode == 0, done.stderr
    if case.name.endswith(JUDGED_BY_ONNXRUNTIME):
        wanted = reference(model, [np.float32(x) for x in inputs])
    coarse = any(a.dtype.itemsize == 2 and a.dtype.kind not in "iu" for a in arrays)
    tolerance = 1e-2 if coarse else 1e-4
    np.testing.assert_allclose(json.loads(done.stdout)["y"], flat(wanted), tolerance, tolerance)
