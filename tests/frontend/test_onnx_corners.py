"""Where readings of ONNX part ways, milpc gives what onnxruntime gives, or refuses by name."""

import json
import os
import re

import numpy as np
import pytest
from onnx import TensorProto
from onnx_corners import CORNERS, INT32_MAX, INT64_MAX, corner_model, integers
from onnx_models import Builder, ask, evaluate, flat, input_option, reference, refusal, run, save
from onnxruntime.capi import onnxruntime_pybind11_state as runtime

SEEDS = range(int(os.environ.get("MILPC_SEEDS", "60")))
RUNTIME_ERRORS = (runtime.Fail, runtime.InvalidArgument, runtime.RuntimeException)
INF = float("inf")
ODD = 2**53 + 1


def ramp(shape):
    """Distinct negative numbers, so that a padding of zeros would show."""
    values = np.random.default_rng(0).permutation(int(np.prod(shape)))
    return -1 - values.reshape(shape).astype(np.float32)


def build(function, shape, folder):
    b = Builder(19)
    model = b.model(function(b, b.input(shape)))
    return model, save(model, folder)


def check(function, shape, folder):
    model, path = build(function, shape, folder)
    wanted = flat(reference(model, [ramp(shape)]))
    np.testing.assert_allclose(evaluate(path, [ramp(shape)]), wanted, 1e-5, 1e-5)
    return path


@pytest.mark.parametrize("corner", CORNERS)
def test_random_attributes(corner, tmp_path):
    agreed = 0
    for seed in SEEDS:
        model, x = corner_model(corner, seed)
        try:
            wanted = flat(reference(model, [x]))
        except RUNTIME_ERRORS:
            continue
        done = run("eval", save(model, tmp_path), input_option([x]), "--json")
        if done.returncode:
            assert done.returncode == 1, seed
            assert f"({model.graph.node[0].op_type})" in done.stderr, seed
            continue
        np.testing.assert_allclose(json.loads(done.stdout)["y"], wanted, 1e-4, 1e-4, err_msg=seed)
        agreed += 1
    assert agreed > len(SEEDS) / 2


@pytest.mark.parametrize("rounding", ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"])
@pytest.mark.parametrize(
    "transformation", ["half_pixel", "half_pixel_symmetric", "asymmetric", "align_corners"]
)
@pytest.mark.parametrize("length", [14, 20, 24])
def test_nearest_resize_breaks_ties_as_the_runtime(length, transformation, rounding, tmp_path):
    form = {"coordinate_transformation_mode": transformation, "nearest_mode": rounding}

    def every_size(b, x):
        return b("Concat", *(b("Resize", x, "", "", [n], **form) for n in range(1, 80)), axis=0)

    check(every_size, [length], tmp_path)


@pytest.mark.parametrize(
    ("scales", "form"),
    [
        ([1, 1, 1.1, 1.1], {"mode": "linear"}),
        ([1, 1, 1.1, 2], {"mode": "linear"}),
        ([1, 1, 1.1, 2], {"mode": "linear", "antialias": 1}),
        ([1, 1, 1.1, 2], {"mode": "cubic"}),
        ([1, 1.1, 2, 1], {"mode": "cubic"}),
        ([1, 1, 1, 0.7], {"mode": "nearest"}),
    ],
)
def test_a_scale_gives_the_runtimes_length_and_samples(scales, form, tmp_path):
    check(lambda b, x: b("Resize", x, "", np.float32(scales), **form), [1, 5, 5, 10], tmp_path)


def same(b, op, x, kernel, stride, side="UPPER", **form):
    weights = [np.ones((1, 1, kernel))] if "Conv" in op else []
    form |= {"kernel_shape": [kernel], "strides": [stride], "auto_pad": f"SAME_{side}"}
    return b(op, x, *weights, **form)


def crop(b, x, sizes, **form):
    roi = np.float32([0, 0.2, 0.2, 0, 1, 1.2, 1.2, 1])
    form["coordinate_transformation_mode"] = "tf_crop_and_resize"
    return b("Resize", b("Unsqueeze", x, [3]), roi, "", sizes, **form)


@pytest.mark.parametrize(
    ("op", "cause", "function"),
    [
        ("AveragePool", "stride", lambda b, x: same(b, "AveragePool", x, 2, 4)),
        ("AveragePool", "dilated", lambda b, x: same(b, "AveragePool", x, 2, 1, dilations=[2])),
        ("MaxPool", "stride", lambda b, x: same(b, "MaxPool", x, 1, 4, "LOWER")),
        ("Conv", "stride", lambda b, x: same(b, "Conv", x, 2, 4)),
        ("ConvTranspose", "stride", lambda b, x: same(b, "ConvTranspose", x, 1, 2)),
        ("Slice", "negative step", lambda b, x: b("Slice", x, [-1], [INT32_MAX], [2], [-1])),
        ("Slice", "negative step", lambda b, x: b("Slice", x, [-1], [INT64_MAX], [2], [-1])),
        ("Squeeze", "empty list", lambda b, x: b("Squeeze", x, integers([]))),
        ("ScatterND", "twice", lambda b, x: b("ScatterND", x, [[0, 0, 1], [0, 0, -7]], [1.0, 2.0])),
        ("Resize", "keeps its length", lambda b, x: crop(b, x, [1, 1, 8, 1])),
        ("Resize", "channels last", lambda b, x: crop(b, x, [1, 2, 9, 1], mode="cubic")),
        (
            "Resize",
            "negative axis",
            lambda b, x: b(
                "Resize", x, "", "", [4], axes=[-1], keep_aspect_ratio_policy="not_larger"
            ),
        ),
    ],
)
def test_a_disagreement_is_refused_by_name(op, cause, function, tmp_path):
    assert re.search(rf"\({op}\): .*{cause}", refusal(build(function, [1, 1, 8], tmp_path)[1]))


@pytest.mark.parametrize(("kernel", "stride", "side"), [(1, 2, "UPPER"), (2, 4, "LOWER")])
def test_a_stride_above_the_kernel_is_read_where_no_window_moves(kernel, stride, side, tmp_path):
    check(lambda b, x: same(b, "Conv", x, kernel, stride, side), [1, 1, 8], tmp_path)


@pytest.mark.parametrize(
    "constant",
    [
        lambda b: b("Mod", [ODD], [2]),
        lambda b: b("Mod", np.uint64([2**64 - 1]), np.uint64([2])),
        lambda b: b("Mod", b("Constant", value_ints=[ODD]), [2]),
        lambda b: b("Mod", b("Concat", b("Max", [ODD], [0]), axis=0), [2]),
        lambda b: b("Sub", [ODD], [ODD - 1]),
        lambda b: b("Add", [ODD - 2], [2]),
        lambda b: b("Mul", [2**27 + 1], [2**27 + 1]),
        lambda b: b("Div", [ODD], [3]),
        lambda b: b("Pow", [3], [35]),
        lambda b: b("Neg", [-INT64_MAX - 1]),
        lambda b: b("Equal", [ODD], [ODD - 1]),
        lambda b: b("Greater", [ODD], [ODD - 1]),
        lambda b: b("ReduceSum", [ODD - 2, 2, 2 - ODD]),
        lambda b: b("ReduceProd", [2**27 + 1, 2**27 + 1]),
        lambda b: b("MatMul", [[2**30 + 1, -(2**30)]], [[2**30 + 1], [2**30 + 2]]),
        lambda b: b("Range", ODD - 1, ODD, 1),
        lambda b: b("Cast", [ODD], to=TensorProto.INT32),
        lambda b: b("Cast", [2.0**63], to=TensorProto.INT64),
        lambda b: [2**60 + 2**36 + 1],  # its double lies halfway between two float32
    ],
)
def test_an_int64_never_loses_digits(constant, tmp_path):
    _, path = build(lambda b, x: b("Add", x, b("Cast", constant(b), to=1)), [1], tmp_path)
    assert "int64" in refusal(path)


@pytest.mark.parametrize(("end", "step"), [(INT64_MAX, 1), (-INT64_MAX, -1), (-INT64_MAX - 1, -1)])
@pytest.mark.parametrize(
    "route",
    [
        lambda b, end: b("Unsqueeze", b("Constant", value_int=end), [0]),
        lambda b, end: b("Gather", b("Concat", [1], [end], axis=0), [1]),
        lambda b, end: b("Cast", b("Reshape", end, [1]), to=TensorProto.INT64),
        lambda b, end: b("Max", b("Min", [end], [INT64_MAX]), [-INT64_MAX]),
        lambda b, end: b("Clip", [end], -9, 9),
        lambda b, end: b("Where", b("Equal", [end], [-1]), [0], [end]),
        lambda b, end: b("Add", b("Mul", [end], [1]), b("Mul", [end], [0])),
        lambda b, end: b("Cast", b("Clip", b("Cast", [end], to=1), -9.0, 9.0), to=7),
    ],
)
def test_an_extreme_end_reaches_its_slice(route, end, step, tmp_path):
    check(lambda b, x: b("Slice", x, [2], route(b, end), [0], [step]), [5], tmp_path)


def padded(b, x, pads=(0, 0, 1, 0, 0, 0, 1, 2), value=-INF):
    return b("Pad", x, pads, value)


@pytest.mark.parametrize(
    "before",
    [
        padded,
        lambda b, x: b("Transpose", padded(b, x, [0, 1, 0, 0, 0, 1, 1, 0]), perm=[0, 3, 1, 2]),
        lambda b, x: padded(b, padded(b, x, [0, 0, 1, 0, 0, 0, 0, 0]), [0, 0, 0, 1, 0, 0, 0, 1]),
        lambda b, x: padded(b, padded(b, x), [0, 0, 0, 1, 0, 0, 0, 0], -3.0),
        lambda b, x: b("Cast", b("Identity", padded(b, b("Relu", b("Add", x, 9.0)))), to=1),
        lambda b, x: b("Unsqueeze", padded(b, b("Squeeze", x, [0]), [0, 1, 0, 0, 1, 1]), [0]),
        lambda b, x: b("Neg", padded(b, x, [0] * 8)),
    ],
)
def test_a_pad_of_minus_infinity_before_a_max_pool(before, tmp_path):
    def pooled(b, x):
        return b("MaxPool", before(b, x), kernel_shape=[3, 3], strides=[2, 1], pads=[1, 0, 0, 0])

    path = check(pooled, [1, 2, 3, 4], tmp_path)
    assert ask("compile", path, "--box=-20:1", "-o", tmp_path / "model.lp")["maxpool_binaries"]


@pytest.mark.parametrize(
    ("op", "cause", "form"),
    [
        ("Relu", "-infinity", {}),
        ("AveragePool", "-infinity", {"kernel_shape": [2, 2]}),
        ("MaxPool", "wholly in the padding", {"kernel_shape": [2, 2]}),
    ],
)
def test_minus_infinity_that_goes_further_is_refused(op, cause, form, tmp_path):
    _, path = build(lambda b, x: b(op, padded(b, x), **form), [1, 1, 3, 3], tmp_path)
    assert re.search(rf"\({op}\): .*{cause}", refusal(path))


def test_minus_infinity_is_no_output(tmp_path):
    assert "(Output)" in refusal(build(padded, [1, 1, 3, 3], tmp_path)[1])
