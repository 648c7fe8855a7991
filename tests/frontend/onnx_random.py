"""Random graphs. Each step applies operators, in a random form, to a tensor of shape `s`.

A step gives None if it does not suit that shape or the opset.
"""

import math

import numpy as np
from onnx import TensorProto
from onnx_models import Builder, reference

STEPS = []


def step(function):
    STEPS.append(function)
    return function


class RandomBuilder(Builder):
    def __init__(self, rng, opset):
        super().__init__(opset)
        self.rng = rng

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def integers(self, low, high, count):
        return self.rng.integers(low, high + 1, count).tolist()

    def weights(self, *shape):
        return self.rng.uniform(-1, 1, shape)

    def broadcastable(self, s):
        return self.weights(*[self.pick(1, n) for n in s[self.rng.integers(len(s) + 1) :]])

    def spell(self, axis, rank):
        """From opset 11, an axis may count from the end."""
        return int(axis) - self.pick(0, rank) * (self.opset >= 11)

    def axes(self, rank, most):
        chosen = self.rng.permutation(rank)[: self.rng.integers(1, most + 1)]
        return [self.spell(axis, rank) for axis in chosen]

    def with_list(self, op, x, name, values, since, **attributes):
        """Passes a list as the opset asks: as an attribute, or from `since` as an input."""
        if self.opset >= since:
            return self(op, x, values, **attributes)
        return self(op, x, **{name: values}, **attributes)

    def sibling(self, x, s):
        """Another variable of the same shape."""
        order = self.rng.permutation(math.prod(s)).reshape(s)
        return self("Add", self("Gather", self("Reshape", x, [-1]), order), self.broadcastable(s))


@step
def activation(b, x, s):
    op, attributes = b.pick(
        ("Relu", {}),
        ("Abs", {}),
        ("LeakyRelu", b.pick({}, {"alpha": -0.5}, {"alpha": 1.5})),
        ("HardSigmoid", b.pick({}, {"alpha": 2.0, "beta": 0.25})),
        ("Shrink", {"bias": 0.25, "lambd": 0.25}),
        ("ThresholdedRelu", {"alpha": 0.0}),
    )
    return b(op, x, **attributes) if b.opset >= 10 else b("Relu", x)


@step
def prelu(b, x, s):
    return b("PRelu", x, 2 * b.broadcastable(s))


@step
def clip(b, x, s):
    limits = b.pick({"min": -0.3}, {"max": 0.2}, {"min": -0.4, "max": 0.3}, {"max": 1e30}, {})
    if b.opset < 11:
        return b("Clip", x, **limits)
    return b("Clip", x, limits.get("min", ""), limits.get("max", ""))


@step
def arithmetic(b, x, s):
    op = b.pick("Add", "Sub", "Mul")
    other = b.broadcastable(s) if op == "Mul" or b.pick(0, 1) else b.sibling(x, s)
    y = b(op, *b.pick((x, other), (other, x)))
    return b("Neg", b("Div", b("Pow", y, 1.0), b.broadcastable(s) + 2))


@step
def variadic(b, x, s):
    constant = b.broadcastable(s) if b.opset >= 8 else b.weights(*s)
    others = b.pick([], [constant], [b.sibling(x, s)], [constant, b.sibling(x, s), constant / 2])
    return b(b.pick("Sum", "Mean", "Max", "Min"), *others, x)


@step
def where(b, x, s):
    if b.opset < 12:
        return None
    other = b.pick(0.0, 0.25, b.sibling(x, s))
    condition = b(b.pick("Greater", "GreaterOrEqual", "Less", "LessOrEqual"), x, other)
    condition = b.pick(condition, b("Not", condition))
    bent = b("Add", b("Mul", b("Sub", x, other), -0.5), other)
    y = b("Where", condition, *b.pick((x, other), (x, bent), (bent, x)))
    return b("Where", b.broadcastable(s) > 0, x, y)


@step
def nested_where(b, x, s):
    """A piecewise-linear curve, whose pieces are attached on either side."""
    if b.opset < 20:
        return None
    y, ends = x, dict.fromkeys(("Less", "Greater"), (0.0, 0.0, 1.0))
    for _ in range(3):
        side = b.pick("Less", "Greater")
        at, height, slope = ends[side]
        shift = 0.25 if side == "Greater" else -0.25
        at, height, slope = ends[side] = at + shift, height + slope * shift, b.pick(0.0, -1.0, 2.0)
        piece, condition = b("Add", b("Mul", b("Sub", x, at), slope), height), b(side, x, at)
        y = b("Where", *b.pick((condition, piece, y), (b("Not", condition), y, piece)))
    y = b("Where", b("Or", b("IsNaN", y), b("IsInf", y)), 0.0, y)
    return b("Add", y, b("Mul", x, b("CastLike", b("Less", x, 0.0), x)))


@step
def batch_normalization(b, x, s):
    if len(s) < 2:
        return None
    scale, bias, mean, variance = b.weights(4, s[1])
    return b("BatchNormalization", x, scale, bias, mean, variance + 1.5, epsilon=0.01)


@step
def passthrough(b, x, s):
    wide = b("Cast", b("Dropout", b("Identity", x)), to=TensorProto.DOUBLE)
    return b("CastLike", wide, x) if b.opset >= 15 else b("Cast", wide, to=TensorProto.FLOAT)


@step
def matmul(b, x, s):
    batch = b.pick([], s[:-2])
    if b.pick(0, 1):
        return b("MatMul", x, b.pick(b.weights(*batch, s[-1], 3), b.weights(s[-1], 1)))
    return b("MatMul", b.weights(*batch, 2, s[max(len(s) - 2, 0)]), x)


@step
def gemm(b, x, s):
    axis = int(b.rng.integers(len(s) + 1))
    x, shape = b("Flatten", x, axis=axis), [math.prod(s[:axis]), math.prod(s[axis:])]
    left, flip_x, flip_w = b.integers(0, 1, 3)
    height, width = shape[::-1] if flip_x else shape
    w = b.weights(width, 3) if left else b.weights(2, height)
    w = w.T if flip_w else w
    bias = b.broadcastable([height, 3] if left else [2, width])
    flags = {"transA": flip_x, "transB": flip_w} if left else {"transA": flip_w, "transB": flip_x}
    return b("Gemm", *((x, w) if left else (w, x)), bias, alpha=b.pick(1.0, 0.5), beta=2.0, **flags)


@step
def einsum(b, x, s):
    if b.opset < 12:
        return None
    return b("Einsum", b.weights(2, s[-1]), x, equation=b.pick("ji,...i->j...", "ji, ...i"))


def window(b, s, dilated):
    rank = len(s) - 2
    kernel = [int(b.rng.integers(1, min(n, 3) + 1)) for n in s[2:]]
    form = {"kernel_shape": kernel, "strides": [b.pick(1, min(k, 2)) for k in kernel]}
    if b.pick(0, 1):
        return form | {"auto_pad": b.pick("VALID", "SAME_UPPER", "SAME_LOWER")}
    if dilated:
        form["dilations"] = [
            b.pick(1, 2) if 2 * k - 1 <= n else 1 for k, n in zip(kernel, s[2:], strict=True)
        ]
    return form | {"pads": [int(b.rng.integers(kernel[k % rank])) for k in range(2 * rank)]}


@step
def conv(b, x, s):
    if not 3 <= len(s) <= 5:
        return None
    form, group = window(b, s, True), b.pick(1, s[1])
    bias = b.pick([], [b.weights(2 * group)])
    w = b.weights(2 * group, s[1] // group, *form["kernel_shape"])
    return b("Conv", x, w, *bias, group=group, **form)


@step
def conv_transpose(b, x, s):
    if not 3 <= len(s) <= 5:
        return None
    form, group = window(b, s, True), b.pick(1, s[1])
    if "pads" in form:
        form["output_padding"] = [int(b.rng.integers(n)) for n in form["strides"]]
    w = b.weights(s[1], 2, *form["kernel_shape"])
    return b("ConvTranspose", x, w, b.weights(2 * group), group=group, **form)


@step
def max_pool(b, x, s):
    return b("MaxPool", x, **window(b, s, False)) if 3 <= len(s) <= 5 else None


@step
def average_pool(b, x, s):
    if not 3 <= len(s) <= 5:
        return None
    form = window(b, s, b.opset >= 19)
    if b.opset >= 19 and "pads" in form:
        form["ceil_mode"] = b.pick(0, 1)
    return b("AveragePool", x, count_include_pad=b.pick(0, 1), **form)


@step
def global_pool(b, x, s):
    return b(b.pick("GlobalAveragePool", "GlobalMaxPool"), x) if 3 <= len(s) <= 5 else None


@step
def reduce(b, x, s):
    op = b.pick("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceL1")
    axes = b.axes(len(s), 2)
    keep = b.pick(0, 1) if len(axes) < len(s) else 1
    return b.with_list(op, x, "axes", axes, 13 if op == "ReduceSum" else 18, keepdims=keep)


@step
def cumulate(b, x, s):
    if b.opset < 14 or len(s) < 2:
        return None
    y = b("CumSum", x, b.axes(len(s), 1)[0], exclusive=b.pick(0, 1), reverse=b.pick(0, 1))
    return b("Add", x, b("Trilu", y, b.pick(-1, 0, 1), upper=b.pick(0, 1)))


@step
def top(b, x, s):
    if b.opset < 11:
        return None
    axis = b.pick(*range(len(s)))
    count = b.pick(*range(1, s[axis] + 1))
    return b("TopK", x, [count], axis=axis, largest=b.pick(0, 1), outputs=2)[0]


@step
def pad(b, x, s):
    mode = b.pick("constant", "reflect", "edge", "wrap" if b.opset >= 19 else "edge")
    pads = [b.pick(0, 0, 1) * (n > 1) for n in s * 2]
    if mode == "constant" and s[-1] > 1:
        pads[-1] = -1
    if b.opset < 11:
        return b("Pad", x, pads=pads, mode=mode, value=0.5)
    return b("Pad", x, pads, b.pick("", 0.5), mode=mode)


@step
def resize(b, x, s):
    if len(s) != 4:
        return None
    mode = b.pick("nearest", "linear")
    scales = [1.0, 1.0, b.pick(1.0, 1.2, 1.5), b.pick(1.5, 2.0, 1.7)]
    if b.opset < 10:
        return b.with_list("Upsample", x, "scales", scales, 9, mode=mode)
    scales[2] = b.pick(scales[2], 0.7) if s[2] > 1 else 2.0
    if b.opset == 10:
        return b("Resize", x, scales, mode=mode)
    sizes = [*s[:2], *b.integers(1, 5, 2)]
    return b(
        "Resize",
        x,
        np.zeros(0),
        *b.pick([scales], [np.zeros(0), sizes]),
        mode=b.pick(mode, mode, "cubic"),
        nearest_mode=b.pick("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
        coordinate_transformation_mode=b.pick(
            "half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"
        ),
    )


@step
def reshape(b, x, s):
    y = b.with_list("Unsqueeze", x, "axes", [b.spell(1, len(s) + 1)], 13)
    y = b.with_list("Squeeze", y, "axes", [1], 13)
    lead = b("Gather", b("Shape", y), [0])
    return b("Reshape", y, b.pick([0, -1], b("Concat", [1, 1], lead, [-1], axis=0)))


@step
def transpose(b, x, s):
    return b("Transpose", x, **b.pick({}, {"perm": b.rng.permutation(len(s)).tolist()}))


@step
def repeat(b, x, s):
    if b.opset >= 8 and b.pick(0, 1):
        return b("Expand", x, [b.pick(1, 2) if n == 1 else b.pick(1, n) for n in s])
    return b("Tile", x, [b.pick(1, 1, 2) for _ in s])


@step
def blocks(b, x, s):
    if len(s) != 4:
        return None
    mode = {"mode": b.pick("DCR", "CRD")} if b.opset >= 11 else {}
    y = b("Concat", x, b.sibling(x, s), b.weights(*s), x, axis=1)
    y = b("DepthToSpace", y, blocksize=2, **mode)
    return b.pick(y, b("SpaceToDepth", y, blocksize=2))


@step
def split(b, x, s):
    axis = int(np.argmax(s))
    if s[axis] < 2:
        return None
    sizes, axis = [1, s[axis] - 1], b.spell(axis, len(s))
    if b.opset >= 11 and b.pick(0, 1):
        pieces = b("SplitToSequence", x, sizes, axis=axis)
        first, rest = b("SequenceAt", pieces, 0), b("SequenceAt", pieces, -1)
    else:
        first, rest = b.with_list("Split", x, "split", sizes, 13, axis=axis, outputs=2)
    return b("Concat", rest, b("Neg", first), axis=axis)


@step
def strided_slice(b, x, s):
    axis = b.axes(len(s), 1)
    if b.opset < 10:
        return b("Slice", x, starts=[-2], ends=[2**62], axes=axis)
    start, end, stride = b.pick((0, 2**63 - 1, 2), (-1, -(2**63), -1), (99, -99, -2), (-2, 99, 1))
    return b("Slice", x, [start], [end], axis, [stride])


@step
def gather(b, x, s):
    axis = b.axes(len(s), 1)[0]
    if b.opset < 11:
        return b("Gather", x, b.integers(0, s[axis] - 1, 2), axis=axis)
    return b.pick(
        b("Gather", x, b.integers(-s[axis], s[axis] - 1, (2, 1)), axis=axis),
        b("GatherElements", x, b.integers(-s[axis], s[axis] - 1, s), axis=axis),
        b("GatherND", x, b.integers(-s[0], s[0] - 1, (2, 1))),
    )


@step
def scatter(b, x, s):
    if b.opset < 16:
        return None
    y = b("ScatterElements", x, b.integers(0, s[0] - 1, s), b.sibling(x, s), reduction="add")
    return b("ScatterND", y, [[s[0] - 1]], b("Gather", x, [0]))


@step
def scikit_learn(b, x, s):
    ml, n = {"domain": "ai.onnx.ml"}, s[-1]
    offset, scale = b.weights(2, n).tolist()
    y = b("Scaler", b("Reshape", x, [-1, n]), offset=offset, scale=scale, **ml)
    y = b("Imputer", y, imputed_value_floats=[1.0], replaced_value_float=np.nan, **ml)
    y = b("ArrayFeatureExtractor", y, b.integers(0, n - 1, 3), **ml)
    line = {"coefficients": b.weights(9).tolist(), "intercepts": b.weights(3).tolist(), **ml}
    if b.pick(0, 1):
        return b("LinearRegressor", y, targets=3, **line)
    return b("LinearClassifier", y, classlabels_ints=[0, 1, 2], outputs=2, **line)[1]


def random_model(seed):
    """A model of a few steps, and its input's shape. The seed decides the first step in turn."""
    rng = np.random.default_rng(seed)
    while True:
        b = RandomBuilder(rng, int(rng.choice([7, 9, 10, 11, 13, 17, 18, 19, 21, 22])))
        shape = b.pick([1, 2, 3, 4], [2, 1, 3, 3], [1, 2, 5], [1, 1, 2, 3, 3], [2, 3], [4])
        x = [rng.uniform(-1, 1, shape).astype(np.float32)]
        tensors, s = [b.input(shape)], shape
        for function in [STEPS[seed % len(STEPS)], *rng.choice(STEPS, 3)]:
            y = function(b, tensors[-1], s)
            if y is None and len(tensors) == 1:
                break
            if y is not None:
                result = reference(b.model(y), x)[0]
                if result.size <= 150 and 1 <= result.ndim <= 6:
                    tensors.append(y)
                    s = list(result.shape)
        if len(tensors) > 2:
            return b.model(tensors[-1], tensors[1]), shape
