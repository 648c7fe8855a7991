"""Random single operators, with the attributes and sizes at which readings of ONNX part ways.

Each function draws one node on a `Draw`, and returns its output or outputs.
"""

import random

import numpy as np
from onnx_models import Builder

INT32_MAX, INT64_MAX = 2**31 - 1, 2**63 - 1
EXTREMES = [INT32_MAX, INT32_MAX - 1, -INT32_MAX - 1, 2**40, INT64_MAX, -INT64_MAX, -INT64_MAX - 1]
TRANSFORMATIONS = [
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
    "tf_half_pixel_for_nn",
    "tf_crop_and_resize",
]
SCALES = [0.3, 1 / 3, 0.5, 0.6, 0.7, 0.9, 1, 1.05, 1.1, 1.2, 1.5, 1.7, 2, 7 / 3, 3, 10 / 3]


def integers(values):
    return np.array(values, np.int64)


class Draw(Builder):
    def __init__(self, seed):
        super().__init__(19)
        self.random = random.Random(seed)
        self.shape = None

    def pick(self, *choices):
        return self.random.choice(choices)

    def between(self, low, high, count):
        return [self.random.randint(low, high) for _ in range(count)]

    def data(self, shape):
        self.shape = shape
        return self.input(shape)

    def numbers(self, shape):
        return np.reshape(self.between(-99, 99, int(np.prod(shape))), shape).astype(np.float32) / 64


def resize(d, mode, longest):
    rank = d.pick(2, 4, 4) if mode == "cubic" else d.pick(2, 3, 4, 4, 5)
    axes = d.pick([2, 3], [2, 3], [1, 2]) if rank == 4 else list(range(2 * (rank == 5), rank))
    shape = [d.between(1, 5, 1)[0] if a in axes else d.pick(1, 2) for a in range(rank)]
    (shape[d.pick(*axes)],) = d.between(1, longest, 1)
    x = d.data(shape)
    form = {"mode": mode, "coordinate_transformation_mode": d.pick(*TRANSFORMATIONS)}
    if mode == "nearest":
        form["nearest_mode"] = d.pick("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    else:
        form["antialias"] = d.pick(0, 0, 1)
        form["exclude_outside"] = d.pick(0, int(mode == "cubic" or form["antialias"]))
        form["cubic_coeff_a"] = d.pick(-0.75, -0.5)
    listed = range(rank)
    if d.pick(False, True):
        listed = d.random.sample(axes, len(axes))
        form["axes"] = [a - d.pick(0, 0, 0, 0, 0, rank) for a in listed]
    roi = ""
    if form["coordinate_transformation_mode"] == "tf_crop_and_resize":
        starts = [d.pick(0, 0, 0.1, 0.4, -0.2, 1) if a in axes else 0 for a in listed]
        ends = [d.pick(1, 1, 0.6, 0.9, 1.3, 0) if a in axes else 1 for a in listed]
        roi, form["extrapolation_value"] = np.float32(starts + ends), 3.0
    if d.pick(False, True):
        scales = [d.pick(*SCALES) if a in axes else 1 for a in listed]
        return d("Resize", x, roi, np.float32(scales), **form)
    if "axes" in form:
        form["keep_aspect_ratio_policy"] = d.pick("stretch", "not_larger", "not_smaller")
    sizes = [d.between(1, 2 * shape[a], 1)[0] if a in axes else shape[a] for a in listed]
    return d("Resize", x, roi, "", sizes, **form)


def resize_nearest(d):
    return resize(d, "nearest", 60)


def resize_linear(d):
    return resize(d, "linear", 12)


def resize_cubic(d):
    return resize(d, "cubic", 12)


def resize_old(d):
    d.opset = d.pick(9, 10)
    x = d.data([1, 1, *d.between(1, 12, 2)])
    scales = np.float32([1, 1, d.pick(*SCALES), d.pick(*SCALES)])
    return d("Upsample" if d.opset == 9 else "Resize", x, scales, mode=d.pick("nearest", "linear"))


def window(d, dilates=True):
    rank = d.pick(1, 1, 2, 3)
    kernel = d.between(1, 4 if rank < 3 else 2, rank)
    form = {"kernel_shape": kernel, "strides": d.between(1, d.pick(2, 5), rank)}
    if dilates and d.pick(False, False, True):
        form["dilations"] = d.between(1, 3, rank)
    if d.pick(False, False, True):
        form["pads"] = [d.between(0, k - 1, 1)[0] for k in 2 * kernel]
    else:
        form["auto_pad"] = d.pick("VALID", "SAME_UPPER", "SAME_LOWER")
    return d.data([1, 2, *d.between(1, 12 if rank < 3 else 5, rank)]), form


def average_pool(d):
    x, form = window(d)
    d.opset = 19 if "dilations" in form else d.pick(11, 19)
    return d("AveragePool", x, ceil_mode=d.pick(0, 1), count_include_pad=d.pick(0, 1), **form)


def max_pool(d):
    x, form = window(d, dilates=False)
    return d("MaxPool", x, **form)


def conv(d):
    x, form = window(d)
    group = d.pick(1, 2)
    return d("Conv", x, d.numbers([2, 2 // group, *form["kernel_shape"]]), group=group, **form)


def conv_transpose(d):
    x, form = window(d)
    if d.pick(False, True):
        form["output_padding"] = [d.between(0, s - 1, 1)[0] for s in form["strides"]]
    if d.pick(False, False, True):
        sizes = zip(d.shape[2:], form["strides"], strict=True)
        form["output_shape"] = [max(1, n * s + d.pick(-2, -1, 0, 1, 2)) for n, s in sizes]
    return d("ConvTranspose", x, d.numbers([2, 1, *form["kernel_shape"]]), **form)


def slices(d):
    x = d.data(d.between(1, 5, 2))
    start, end = (d.pick(*d.between(-7, 7, 9), *EXTREMES) for _ in range(2))
    step = d.pick(1, 2, -1, -1, -2, -3, d.pick(*EXTREMES))
    return d("Slice", x, *(integers([v]) for v in (start, end, d.pick(0, 1, -1), step)))


def pad(d):
    x = d.data(d.between(1, 5, d.pick(1, 2, 3)))
    mode = d.pick("constant", "reflect", "edge", "wrap")
    pads = d.between(d.pick(0, -1, -3), d.pick(1, 3, 7), 2 * len(d.shape))
    return d("Pad", x, pads, 2.0, mode=mode)


def reshapes(d):
    x = d.data([d.pick(1, 1, 2, 3) for _ in range(d.pick(1, 2, 3))])
    op, d.opset = d.pick("Squeeze", "Unsqueeze", "Reshape", "Flatten", "Expand"), d.pick(11, 19)
    axes = d.between(-3, 2, d.pick(0, 1, 1, 2))
    if op == "Flatten":
        return d(op, x, axis=d.between(-3, 3, 1)[0])
    if op in ("Reshape", "Expand"):
        return d(op, x, integers([d.pick(0, -1, 1, *d.shape) for _ in range(d.pick(0, 1, 2, 3))]))
    if d.opset == 19:
        return d(op, x, integers(axes))
    y = d(op, x)
    d.nodes[-1].attribute.add(name="axes", ints=axes, type="INTS")
    return y


def split(d):
    x, count = d.data(d.between(1, 7, 2)), d.pick(2, 3, 4)
    d.opset, axis = d.pick(13, 18), d.pick(0, 1, -1)
    if d.pick(False, True):
        cuts = [0, *sorted(d.between(0, d.shape[axis], count - 1)), d.shape[axis]]
        return d("Split", x, np.diff(cuts), axis=axis, outputs=count)
    form = {"num_outputs": count} if d.opset == 18 else {}
    return d("Split", x, axis=axis, outputs=count, **form)


def indexing(d):
    x, axis = d.data(d.between(2, 4, 3)), d.pick(0, 1, 2, -1)
    op = d.pick("Gather", "GatherElements", "GatherND", "ScatterElements", "ScatterND")
    shape = d.between(1, 2, 3 if "Elements" in op else d.pick(op != "Gather", 2, 3))
    form = {} if "ND" in op else {"axis": axis}
    if op == "GatherND" and len(shape) > 1 and d.pick(False, True):
        shape[0], form["batch_dims"] = d.shape[0], 1
    indices = integers(d.between(-2, 1, int(np.prod(shape)))).reshape(shape)
    if "Gather" in op:
        return d(op, x, indices, **form)
    updates = d.numbers(shape[:-1] + d.shape[shape[-1] :] if "ND" in op else shape)
    return d(op, x, indices, updates, reduction=d.pick("none", "add"), **form)


CORNERS = [
    resize_nearest,
    resize_linear,
    resize_cubic,
    resize_old,
    average_pool,
    max_pool,
    conv,
    conv_transpose,
    slices,
    pad,
    reshapes,
    split,
    indexing,
]


def corner_model(corner, seed):
    """The model and an input. Each result comes with its shape, and may be empty."""
    d = Draw(seed)
    results = corner(d)
    outputs = []
    for y in [results] if isinstance(results, str) else results:
        shape = d("Cast", d("Shape", y), to=1)
        outputs.append(d("Concat", d("Reshape", y, [-1]), shape, axis=0))
    return d.model(*outputs), d.numbers(d.shape)
