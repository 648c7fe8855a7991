"""A deep residual network, large enough to be attacked and bounded on its own graph."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

SIDE, CHANNELS, BLOCKS, CLASSES = 20, 48, 7, 100


@pytest.fixture(scope="module")
def resnet():
    random = np.random.default_rng(0)
    nodes, tensors = [], []

    def node(op, *inputs, **attributes):
        names = [x if isinstance(x, str) else f"c{len(nodes)}_{k}" for k, x in enumerate(inputs)]
        tensors.extend(
            numpy_helper.from_array(np.float32(x), name)
            for x, name in zip(inputs, names, strict=True)
            if not isinstance(x, str)
        )
        nodes.append(helper.make_node(op, names, [f"t{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def layer(x, inputs):
        weights = random.normal(size=(CHANNELS, inputs, 3, 3)) / (9 * inputs) ** 0.5
        gain, shift, mean, variance = random.uniform(0.7, 1.3, (4, CHANNELS))
        y = node("Conv", x, weights, pads=[1, 1, 1, 1])
        return node("BatchNormalization", y, gain, shift, mean, variance)

    x = node("Relu", layer(node("Div", "x", 0.3), 3))
    for _ in range(BLOCKS):
        x = node("Relu", node("Add", x, layer(node("Relu", layer(x, CHANNELS)), CHANNELS)))
    x = node("Flatten", node("GlobalMaxPool", x))
    y = node("MatMul", x, random.normal(size=(CHANNELS, CLASSES)))
    ends = (
        [helper.make_tensor_value_info(name, 1, shape)]
        for name, shape in (("x", [1, 3, SIDE, SIDE]), (y, [1, CLASSES]))
    )
    graph = helper.make_graph(nodes, "resnet", *ends, tensors)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    center = random.uniform(0, 1, (1, 3, SIDE, SIDE)).astype("f4")

    def forward(x):
        return session.run(None, {"x": np.float32(x).reshape(center.shape)})[0][0]

    return model, center, forward


@pytest.fixture
def files(milpc, resnet):
    model, center, run = resnet
    onnx.save(model, "resnet.onnx")
    np.save("center.npy", center)
    return center, run


@pytest.mark.parametrize("meaning", [[], ["--real"]])
def test_a_gradient_step_finds_another_class(milpc, files, meaning):
    center, run = files
    label = run(center).argmax()
    ball = ["--center", "center.npy", "--eps", 0.25, "--label", label]
    reply = milpc.json("verify", "resnet.onnx", *ball, *meaning)
    assert (reply["verdict"], reply["method"]) == ("sat", "attack")
    assert np.abs(reply["x"] - center.ravel()).max() <= 0.25
    assert run(reply["x"]).argmax() != label


def patch_property(center, width, assertion):
    lines = [f"(declare-const X_{i} Real)" for i in range(center.size)]
    lines += [f"(declare-const Y_{j} Real)" for j in range(CLASSES)]
    for i, value in enumerate(center.ravel().tolist()):
        lines.append(f"(assert (<= {value!r} X_{i} {value + width * (i in (210, 211))!r}))")
    Path("patch.vnnlib").write_text("\n".join([*lines, f"(assert {assertion})"]))
    return "patch.vnnlib"


def test_a_zonotope_bounds_a_patch_closely(milpc, files):
    center, run = files
    corners = np.tile(center.ravel(), (4, 1))
    corners[:, 210:212] += np.float32([[0, 0], [0, 1e-3], [1e-3, 0], [1e-3, 1e-3]])
    most = max(run(corner)[0] for corner in corners)
    question = ["verify", "resnet.onnx", "patch.vnnlib", "--real", "--no-attack", "--timeout"]
    patch_property(center, 1e-3, f"(>= Y_0 {most + 1e-2})")
    reply = milpc.json(*question, 100)
    assert (reply["verdict"], reply["method"]) == ("unsat", "zonotope")
    patch_property(center, 1e-3, f"(>= Y_0 {most - 1e-3})")
    assert milpc.json(*question, 2)["verdict"] != "unsat"
