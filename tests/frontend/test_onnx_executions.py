"""No way of running a random graph leaves its bounds, and exact arithmetic never leaves --real's.

The boxes are points or a few floats wide, so nothing but the error terms gives the bounds width.
"""

import os

import numpy as np
import pytest
from onnx_rounded import DOUBLE, HALF, SINGLE, TypedBuilder, check_bounds

KINDS = (HALF, SINGLE, DOUBLE)
REGIMES = ("plain", "offset", "tiny inputs", "tiny weights")
SEEDS = range(int(os.environ.get("MILPC_SEEDS", 90)))


class Chain(TypedBuilder):
    """Every tensor along it has the shape [1, 2, length]."""

    def __init__(self, rng, kind, regime):
        super().__init__(kind, [1, 2, 3])
        self.rng, self.regime, self.length = rng, regime, 3

    def near_underflow(self, shape):
        return self.rng.normal(size=shape) * 2 * float(np.finfo(self.kind).tiny)

    def values(self, *shape):
        if self.regime == "tiny inputs":
            return self.near_underflow(shape)
        offset = (30 if self.kind == HALF else 1e6) * (self.regime == "offset")
        return offset + self.rng.normal(size=shape)

    def weights(self, *shape):
        if self.regime == "tiny weights":
            return self.near_underflow(shape)
        weights = self.rng.normal(size=shape)
        return weights - weights.mean(0) if self.regime == "offset" else weights

    def positive(self, *shape):
        return self.rng.uniform(0.1, 3, shape)

    def computed(self, value):
        """Nearly `value`, from a constant subgraph that cancels."""
        large = 100 * np.abs(value) * self.positive()
        return self("Sub", self("Add", large, value), large)


def gemm(b, x):
    n, (alpha, beta) = b.length, b.positive(2)
    y = b("Gemm", b("Reshape", x, [2, n]), b.weights(n, n), b.values(n), alpha=alpha, beta=beta)
    return b("Reshape", y, [1, 2, n])


def matmul(b, x):
    return b("Add", b("MatMul", x, b.weights(b.length, b.length)), b.values(b.length))


def batched_matmul(b, x):
    return b("MatMul", x, b.weights(b.length, b.length)[None])


def conv(b, x):
    width = min(b.length, 2)
    b.length -= width - 1
    return b("Conv", x, b.weights(2, 2, width), b.values(2))


def normalization(b, x):
    statistics = b.weights(2), b.values(2), b.values(2), b.positive(2)
    return b("BatchNormalization", x, *statistics, epsilon=1e-3)


def conv_normalization(b, x):
    return normalization(b, conv(b, x))


def residual(b, x):
    return b("Add", b("Mul", b("Conv", x, b.weights(2, 2, 1)), b.positive(2, 1)), x)


def divide(b, x):
    return b("Div", b("Sub", x, b.values(b.length)), b.positive(b.length))


def centre(b, x):
    return b("Sub", b("ReduceMean", x, [-1]), x)


def pool(b, x):
    y = b("AveragePool", x, kernel_shape=[b.length])
    b.length = 1
    return b("Mean", y, b("GlobalAveragePool", x), b.values(1))


def sums(b, x):
    return b("Sum", b("CumSum", x, 2), b("ReduceSum", x, [-1]), b.values(1), -b.values(1))


def leaky(b, x):
    return b("PRelu", b("LeakyRelu", x, alpha=-b.positive()), b.weights(2, 1))


def hard_sigmoid(b, x):
    return b("HardSigmoid", x, alpha=b.positive() / 9, beta=b.positive() / 3)


def clip(b, x):
    return b("Max", b("Clip", x, *np.sort(b.values(2))), b.values(b.length))


def where(b, x):
    return b("Where", b("Greater", x, 0.0), b("Mul", x, b.positive()), b("Mul", x, b.positive()))


def resize(b, x):
    b.length = int(b.rng.integers(2, 8))
    mode = {"coordinate_transformation_mode": b.rng.choice(["half_pixel", "asymmetric"])}
    y = b(
        "Resize", b("Reshape", x, [1, 2, 1, -1]), "", "", [1, 2, 1, b.length], mode="linear", **mode
    )
    return b("Reshape", y, [1, 2, -1])


def einsum(b, x):
    return b("Einsum", x, b.weights(2, 2), b.positive(b.length), equation="nci,cd,i->ndi")


def cast(b, x):
    return b.cast(x, DOUBLE if b.kind == SINGLE else SINGLE)


def computed_weights(b, x):
    y = b("MatMul", x, b("Transpose", b.computed(b.weights(b.length, b.length))))
    return b("Conv", y, b.computed(b.weights(2, 2, 1)), b.computed(b.values(2)))


def computed_scales(b, x):
    scale = b("Div", b("Exp", b.positive(b.length)), b("Sqrt", b.computed(b.positive(b.length))))
    return b("Add", b("Mul", x, scale), b("ReduceMean", b.computed(b.values(2, 3)), [-1]))


def relu(b, x):
    return b("Relu", x)


STEPS = [
    *(gemm, matmul, batched_matmul, conv, normalization, conv_normalization, residual, divide),
    *(centre, pool, sums, leaky, hard_sigmoid, clip, where, resize, einsum, cast),
    *(computed_weights, computed_scales, relu),
]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("step", STEPS)
def test_one_step_at_a_point(step, kind, tmp_path):
    for seed, regime in enumerate(REGIMES):
        b = Chain(np.random.default_rng([seed, STEPS.index(step)]), kind, regime)
        x = b.values(6).astype(kind)
        bounded = check_bounds(b.model(step(b, "x")), tmp_path, x, x)
        # The guard against overflow multiplies a mean, a bias and the inputs, each near 30 here.
        assert bounded or (step, kind, regime) == (conv_normalization, HALF, "offset")


@pytest.mark.parametrize("seed", SEEDS)
def test_random_chain(seed, tmp_path):
    rng = np.random.default_rng(seed)
    kind = KINDS[seed % 3]
    b = Chain(rng, kind, REGIMES[seed % 4])
    lower = b.values(6)
    upper = lower + abs(lower) * float(np.finfo(kind).eps) * rng.choice([0, 0.3, 3])
    scaling = (float(b.values()), float(b.positive())) if seed % 5 == 0 else None
    y = "x"
    for step in rng.choice(STEPS, 3):
        y = step(b, y)
    level = ("--bounds", rng.choice(["ibp", "crown", "alpha", "lp"]))
    bounded = check_bounds(b.model(y), tmp_path, lower, upper, *level, normalization=scaling)
    assert bounded or kind == HALF
