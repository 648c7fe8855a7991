"""Graphs in which one error term of the importer is all that keeps an execution within bounds."""

import numpy as np
import pytest
from onnx_machine import EXACT
from onnx_models import refusal, save
from onnx_rounded import DOUBLE, HALF, SINGLE, TypedBuilder, bounds, check_bounds

CASES = {}


def case(name, kind, x, build, opset=18, **options):
    CASES[name] = (kind, np.array(x, float), build, opset, options)


def built(kind, x, build, opset=18):
    b = TypedBuilder(kind, np.shape(x), opset)
    return b.model(build(b))


def normalize(b, x, gain=1.0, bias=0.0, mean=0.0, variance=1.0, epsilon=0.0):
    return b("BatchNormalization", x, [gain], [bias], [mean], [variance], epsilon=epsilon)


def lost(b, value=1.0):
    """A constant that is `value` over the reals, and zero in any type."""
    large = 4 * abs(value) / float(np.finfo(b.kind).eps)
    return b("Sub", b("Add", [large], [value]), [large])


def blurred(b, value):
    """A constant that loses about half of its digits."""
    large = np.abs(value) / float(np.finfo(b.kind).eps) ** 0.5
    return b("Sub", b("Add", large, value), large)


def stretch(b, x, size, mode="linear"):
    transformation = {"coordinate_transformation_mode": "half_pixel"}
    return b("Resize", x, "", "", [1, 1, 1, size], mode=mode, **transformation)


def hinge(b, x, left, right, at=0.0):
    return b("Where", b("Greater", x, at), right, left)


SPREAD = np.random.default_rng(0).uniform(1, 2, (1, 40))
TINY = 1e-39

# What underflows early and is scaled late.
case("alpha", SINGLE, [[1e-20]], lambda b: b("Gemm", "x", [[1e-19]], alpha=1e30))
case("beta", SINGLE, [[0]], lambda b: b("Gemm", "x", [[1.0]], [TINY], beta=1e30))
case("beta by row", SINGLE, [[0], [0]], lambda b: b("Gemm", "x", [[1.0]], [[TINY], [0]], beta=1e30))
case("subnormal alpha", HALF, [[100]], lambda b: b("Gemm", "x", [[500.0]], alpha=1e-7))
case("subnormal beta", HALF, [[0]], lambda b: b("Gemm", "x", [[1.0]], [5e4], beta=1e-7))
case("alpha on the left", SINGLE, [[1e-20, 0]], lambda b: b("Gemm", [[1e-19]], "x", alpha=1e30))
case("gain", SINGLE, [[0]], lambda b: normalize(b, "x", gain=1e30, mean=1e-30, variance=1e20))
case("deviation", SINGLE, [[0]], lambda b: normalize(b, "x", mean=TINY, variance=1e-30))
case("subnormal gain", SINGLE, [[1e9]], lambda b: normalize(b, "x", gain=TINY, variance=1e-30))
case("subnormal scale", SINGLE, [[0]], lambda b: normalize(b, "x", 1e-30, 0.0, 1e15, 1e18))
case("subnormal epsilon", HALF, [[9]], lambda b: normalize(b, "x", variance=2e-4, epsilon=5e-5))
case("subnormal variance", HALF, [[9]], lambda b: normalize(b, "x", variance=5e-5, epsilon=2e-4))
case("folded filter", HALF, [[[1e3]]], lambda b: normalize(b, b("Conv", "x", [[[0.01]]]), 0.004))
case("std", SINGLE, [[0]], lambda b: b("Relu", "x"), normalization=(-TINY, 1e-30))
case("einsum", SINGLE, [1e-20], lambda b: b("Einsum", "x", [1e-19], [1e30], equation="i,i,i->i"))
case("subnormal factor", SINGLE, [1], lambda b: b("Mul", "x", b("Mul", [TINY], [1e30])))
case("subnormal weight", SINGLE, [1], lambda b: b("Mul", "x", b("Mul", [1e30], [TINY])))
case("subnormal dividend", SINGLE, [1], lambda b: b("Mul", "x", b("Div", [TINY], [1e-30])))
case("subnormal sum", SINGLE, [0], lambda b: b("Add", "x", b("Add", [1e-38], [1e-38])))

# Attributes and casts that the type lacks.
case("clip", HALF, [5], lambda b: b("Clip", "x", min=0.0, max=0.1), opset=10)
case("clip one side", HALF, [5], lambda b: b("Clip", "x", max=0.1), opset=10)
case("cast", DOUBLE, SPREAD, lambda b: b.cast("x", SINGLE))
case("input", SINGLE, SPREAD, lambda b: b("Relu", "x"))
case("slope", HALF, -SPREAD, lambda b: b("LeakyRelu", "x", alpha=0.5 + 2**-12))
case("mean", HALF, SPREAD, lambda b: b("Relu", "x"), normalization=(1.0004, 1.0))


case("offset", HALF, [0], lambda b: b("HardSigmoid", "x", alpha=1.0, beta=0.3))


def from_double(b, build):
    b.kind = DOUBLE
    return b.cast(build(), SINGLE)


case("cast constant", SINGLE, [1], lambda b: b("Sub", from_double(b, lambda: [1 + 1e-9]), "x"))

# A constant that rounding has changed, in each place that can read one.
READERS = {
    "factor": lambda b, c: b("Mul", "x", c),
    "term": lambda b, c: b("Add", "x", c),
    "divisor": lambda b, c: b("Div", "x", c),
    "matrix": lambda b, c: b("MatMul", "x", b("Reshape", c, [1, 1])),
    "transposed": lambda b, c: b("Gemm", "x", b("Transpose", b("Reshape", c, [1, 1])), transB=1),
    "bias": lambda b, c: b("Gemm", "x", [[1.0]], c),
    "filter": lambda b, c: b("Conv", b("Reshape", "x", [1, 1, 1]), b("Reshape", c, [1, 1, 1])),
    "filter's bias": lambda b, c: b("Conv", b("Reshape", "x", [1, 1, 1]), [[[1.0]]], c),
    "slope": lambda b, c: b("PRelu", "x", c),
    "limit": lambda b, c: b("Clip", "x", b("Reshape", c, np.zeros(0, int)), 9.0),
    "relu": lambda b, c: b("Mul", "x", b("Relu", c)),
    "leaky": lambda b, c: b("Mul", "x", b("LeakyRelu", b("Mul", c, -1.0), alpha=64.0)),
    "maximum": lambda b, c: b("Mul", "x", b("Max", c, [0.0])),
    "root": lambda b, c: b("Mul", "x", b("Sqrt", c)),
    "exponential": lambda b, c: b("Mul", "x", b("Exp", c)),
    "softmax": lambda b, c: b("Mul", "x", b("Softmax", b("Mul", c, [1.0, 0.0]))),
    "threshold": lambda b, c: hinge(b, "x", c, "x", c),
}
for name, read in READERS.items():
    for kind in (SINGLE, DOUBLE):
        reader = lambda b, read=read: read(b, blurred(b, [0.7]))  # noqa: E731
        case(f"blurred {name} in {kind.__name__}", kind, [[-1]], reader)
case("lost slope", SINGLE, [-1], lambda b: b("PRelu", "x", lost(b)))
case("lost leaky", SINGLE, [1], lambda b: b("Mul", "x", b("LeakyRelu", lost(b), alpha=0.01)))
case("lost double", DOUBLE, [1], lambda b: b("Mul", "x", b("Add", lost(b), [1.0])))

# Constants that runtimes compute in different ways.
STALLING = [[1.0] + [2**-24] * 60]
case("constant sum", SINGLE, [0], lambda b: b("Add", "x", b("Sum", *np.array(STALLING).T)))
case("constant reduction", SINGLE, [0], lambda b: b("Add", "x", b("ReduceSum", STALLING, [-1])))
case("constant product", SINGLE, [0], lambda b: b("Add", "x", b("MatMul", STALLING, [[1.5]] * 61)))
case("our own exp", DOUBLE, [0], lambda b: b("Add", "x", b("Sub", b("Exp", 1.5), np.exp(1.5))))
case("exp underflows", DOUBLE, [0], lambda b: b("Add", "x", b("Mul", b("Exp", -800.0), 1e300)))
case("range", SINGLE, [0], lambda b: b("Add", "x", b("Range", 1.0, 1 + 2**-16, 5 * 2**-24)))
case("exp", SINGLE, [1], lambda b: b("Mul", "x", b("Exp", SPREAD)))
case("log", DOUBLE, [1], lambda b: b("Mul", "x", b("Log", SPREAD)))
case("softmax", SINGLE, [1], lambda b: b("Mul", "x", b("Softmax", [9.0, 0.0])))
case("quotient", SINGLE, [0], lambda b: b("Add", "x", b("Div", SPREAD, SPREAD[:, ::-1])))
case("leaky constant", HALF, [0], lambda b: b("Add", "x", b("LeakyRelu", -SPREAD, alpha=0.50024)))

# Sums that stall.
case("parts of a bias", SINGLE, [1], lambda b: b("Sum", "x", *[[2**-24]] * 60))
case("parts that cancel", SINGLE, [1], lambda b: b("Sum", "x", [1e9], [-1e9]))
case("residual", SINGLE, [[2**-24] * 60], lambda b: b("Add", b("MatMul", "x", [[1.0]] * 60), [1.0]))
case(
    "batched residual",
    SINGLE,
    [[[2**-24] * 60]],
    lambda b: b("Add", b("MatMul", "x", [[[1.0]] * 60]), [1.0]),
)
case(
    "scaled residual",
    SINGLE,
    [[[2**-25] * 60]],
    lambda b: b("Add", b("Mul", b("Conv", "x", [[[1.0] * 60]]), 2.0), [1.0]),
)

case("coordinates", SINGLE, [[[[0, 1] * 40]]], lambda b: stretch(b, "x", 93))
case("coordinates of doubles", DOUBLE, [[[[0, 1] * 40]]], lambda b: stretch(b, "x", 93))
case("whole coordinates", SINGLE, [[[[0, 0, 1] * 11]]], lambda b: stretch(b, "x", 77))

# A branch that rounds, though the proof of continuity looks through it.
case("branch", SINGLE, SPREAD, lambda b: hinge(b, "x", "x", b("Mul", "x", 1.7)))
case("tiny branch", SINGLE, [1e-20], lambda b: hinge(b, "x", 0.0, b("Mul", "x", 1e-19)))
case(
    "shifted branch",
    SINGLE,
    SPREAD,
    lambda b: hinge(b, "x", "x", b("Sub", b("Add", b("Mul", "x", 2.0), 1e6), 1e6)),
)


def through(build):
    """A branch that is x over the reals, behind a condition that is exact."""
    return lambda b: hinge(b, "x", 0.0, build(b))


def sum_of_products(b):
    return b("Sum", "x", *[b("Mul", "x", 2**-24)] * 30, *[b("Mul", "x", -(2**-24))] * 30)


def residual_branch(b):
    product = b("MatMul", "x", [[1.0]] * 60)
    return hinge(b, product, 1.0, b("Add", product, [1.0]))


def scaled_residual_branch(b):
    product = b("Mul", b("MatMul", "x", [[1.0]] * 60), 2.0)
    return hinge(b, product, 1.0, b("Add", product, [1.0]))


def woken_relu(b):
    """relu(−x) over the reals, but rounding lifts its operand above zero."""
    return b("Relu", b("Sub", b("Sub", b("Add", b("Sub", 0.75, "x"), 2.0**23), 2.0**23), 0.75))


case("flushed branch", SINGLE, [1e9], through(lambda b: b("Mul", "x", TINY)))
case("late branch", SINGLE, [[1e-30]], through(lambda b: normalize(b, "x", 1e30, variance=1e20)))
case("blurred branch", SINGLE, [1], through(lambda b: b("Mul", "x", blurred(b, [0.7]))))
case("long branch", SINGLE, [1], through(sum_of_products))
case(
    "branch of parts",
    SINGLE,
    [1],
    through(lambda b: b("Sum", "x", *[2**-24] * 30, *[-(2**-24)] * 30)),
)
case("woken branch", SINGLE, [0.1], through(woken_relu))
case("biased branch", SINGLE, [0.3], lambda b: hinge(b, "x", 1e6, b("Add", "x", 1e6)))
case("residual branch", SINGLE, [[2**-24] * 60], residual_branch)
case("scaled residual branch", SINGLE, [[2**-25] * 60], scaled_residual_branch)


@pytest.mark.parametrize("name", CASES)
def test_executions_stay_within_bounds(name, tmp_path):
    kind, x, build, opset, options = CASES[name]
    model = built(kind, x, build, opset)
    point = x if name == "input" else x.astype(kind)
    assert check_bounds(model, tmp_path, point.ravel(), point.ravel(), **options)


# No one execution meets all these roundings at their worst, so the bounds are held to their count.
COUNTED = {
    "matrix, with a scale and a sum fused in": (
        6,
        SINGLE,
        [[1.1, 1.3]],
        lambda b: b("MatMul", "x", [[3.3], [1.7]]),
    ),
    "filter, with a scale and a sum fused in": (
        6,
        SINGLE,
        [[[1.1, 1.3]]],
        lambda b: b("Conv", "x", [[[3.3, 1.7]]]),
    ),
    "normalization": (7, SINGLE, [[1]], lambda b: normalize(b, "x", gain=3.0)),
    "normalized branch": (7, SINGLE, [[1]], lambda b: hinge(b, "x", 0.0, normalize(b, "x", 3.0))),
    "--std": (3, SINGLE, [1], lambda b: b("Relu", "x"), "--std=3"),
    "attribute": (2, HALF, [1.9], lambda b: b("HardSigmoid", "x", alpha=0.5007, beta=0.0)),
    "einsum": (2, SINGLE, [1], lambda b: b("Einsum", "x", [3.0], [5.0], equation="i,i,i->i")),
    "resize": (4, SINGLE, [[[[1, 1]]]], lambda b: stretch(b, "x", 4)),
    "scaler": (
        2**29,
        DOUBLE,
        [[1.1]],
        lambda b: b("Scaler", "x", scale=[1.0], domain="ai.onnx.ml"),
    ),
    "root": (2, SINGLE, [0], lambda b: b("Add", "x", b("Sqrt", 4.0))),
    "scaled rectified root": (
        3,
        SINGLE,
        [0],
        lambda b: b("Add", "x", b("Mul", b("Relu", b("Sqrt", 4.0)), 3.0)),
    ),
    "large exp": (32 * 9, SINGLE, [0], lambda b: b("Add", "x", b("Exp", 8.0))),
    "small tanh": (32 * 8, SINGLE, [0], lambda b: b("Add", "x", b("Tanh", 0.125))),
    "small softmax": (32 * 4, SINGLE, [0], lambda b: b("Add", "x", b("Softmax", [0.0] * 4))),
    "scaled root": (3, SINGLE, [0], lambda b: b("Add", "x", b("Mul", b("Sqrt", 4.0), 3.0))),
    "cast root": (1, SINGLE, [0], lambda b: b("Add", "x", from_double(b, lambda: b("Sqrt", 4.0)))),
    "dequantized": (
        2,
        SINGLE,
        [0],
        lambda b: b("Add", "x", b("DequantizeLinear", np.int32(5), 3.0)),
    ),
}


@pytest.mark.parametrize("name", COUNTED)
def test_bounds_pay_for_each_rounding(name, tmp_path):
    count, kind, x, build, *options = COUNTED[name]
    point = np.array(x, kind)
    lower, upper = np.array(bounds(built(kind, x, build), tmp_path, point, point, *options))
    share = max((upper - lower) / (upper + lower))
    assert count * 0.999 <= share / float(np.finfo(kind).eps / 2) <= 4 * count


def test_arithmetic_on_a_lost_constant_rounds_too(tmp_path):
    def reach(build):
        return bounds(built(SINGLE, [0], lambda b: b("Add", "x", build(b))), tmp_path, [0], [0])[1][
            0
        ]

    assert reach(lambda b: b("Mul", lost(b), 3.0)) >= 3 * reach(lost) * (1 + 2**-25)


def test_the_sine_of_a_doubt_of_whole_turns_is_doubtful(tmp_path):
    model = built(SINGLE, [0], lambda b: b("Add", "x", b("Sin", lost(b, np.pi / 5))))
    lower, upper = bounds(model, tmp_path, [0], [0])
    assert lower[0] <= 0 < np.sin(np.pi / 5) <= upper[0]


UNBOUNDED = {
    "variance": ("to zero", HALF, lambda b: normalize(b, "x", variance=0.0, epsilon=1e-5)),
    "divisor": ("by zero", HALF, lambda b: b("Div", "x", 1e-5)),
    "constant divisor": ("lost", HALF, lambda b: b("Add", "x", b("Div", 1e-3, 1e-5))),
    "pole": ("lost", SINGLE, lambda b: b("Add", "x", b("Pow", b("Add", lost(b), 1.0), -2.0))),
}


@pytest.mark.parametrize("name", UNBOUNDED)
def test_what_rounding_may_ruin_is_refused_unless_real(name, tmp_path):
    words, kind, build = UNBOUNDED[name]
    model = built(kind, [[0]], build)
    assert words in refusal(save(model, tmp_path))
    assert bounds(model, tmp_path, [0], [0.001], "--real")


# Each result fits a half, and a value on the way to it does not.
OVERFLOWS = {
    "alpha": ([[300]], lambda b: b("Gemm", "x", [[300.0]], alpha=0.01)),
    "early alpha": ([[300]], lambda b: b("Gemm", "x", [[0.01]], alpha=300.0)),
    "mean": ([[4e4, 4e4]], lambda b: b("ReduceMean", "x", [-1])),
    "mean of tensors": ([4e4], lambda b: b("Mean", "x", "x")),
    "pool": ([[[4e4, 4e4]]], lambda b: b("AveragePool", "x", kernel_shape=[2])),
    "deviation": ([[4e4]], lambda b: normalize(b, "x", gain=0.01, variance=0.01)),
    "gain": ([[4e4]], lambda b: normalize(b, "x", gain=9.0, variance=900.0)),
    "scale": ([[0]], lambda b: normalize(b, "x", gain=4e3, variance=1e-3)),
    "difference": ([[1e4]], lambda b: normalize(b, "x", gain=0.01, mean=-6e4)),
    "einsum": ([300], lambda b: b("Einsum", "x", [300.0], [0.01], equation="i,i,i->i")),
    "einsum's own sum": ([4e4, 4e4], lambda b: b("Einsum", "x", [0.01], equation="i,j->j")),
    "--mean": ([1e4], lambda b: b("Relu", "x"), "--mean=-6e4", "--std=100"),
}


@pytest.mark.parametrize("name", OVERFLOWS)
def test_overflow_on_the_way_is_seen(name, tmp_path):
    x, build, *options = OVERFLOWS[name]
    model = built(HALF, x, build)
    assert abs(EXACT.run(model, x, (-6e4, 100) if options else None)[0]) < 6e4
    assert bounds(model, tmp_path, x, x, *options) is None
    assert bounds(model, tmp_path, x, x, *options, "--real")


def test_scale_may_be_folded_into_a_layer_that_others_read(tmp_path):
    b = TypedBuilder(HALF, (1, 1, 1), 18)
    filtered = b("Conv", "x", [[[0.01]]])
    assert check_bounds(b.model(normalize(b, filtered, 0.004), filtered), tmp_path, [1e3], [1e3])
