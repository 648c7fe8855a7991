"""Runs ONNX graphs on fractions: exactly, or rounded in one of the ways that a runtime may."""

import decimal
import functools
import itertools
import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from onnx import helper, numpy_helper

ZERO, ONE = Fraction(0), Fraction(1)
LIBRARY_ROUNDINGS = 30
PRECISE = decimal.Context(prec=60)
ORDERS = {
    "forwards": list,
    "backwards": lambda terms: terms[::-1],
    "pairwise": list,
    "largest first": lambda terms: sorted(terms, key=lambda t: -abs(t[0] * t[1])),
    "by sign": lambda terms: sorted(terms, key=lambda t: -t[0] * t[1]),
}


def each(function, *arrays):
    return np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays), object)


def fractions(array):
    return each(Fraction, np.asarray(array).astype(object))


@functools.cache
def limits(kind):
    info = np.finfo(kind)
    return info.nmant + 1, info.minexp + 1, float(info.tiny), float(info.max)


def precisely(name, x):
    return Fraction(getattr(PRECISE, name)(PRECISE.divide(x.numerator, x.denominator)))


@dataclass
class Machine:
    """Without an order of summation it is exact. Overflow raises OverflowError."""

    order: str | None = None
    fuses: bool = False  # multiply-add
    folds: bool = False  # scales go into weights, and sums start from what is added to them
    flushes: bool = False
    library_error: int = 0  # in roundings
    kind: type = np.float64  # of the node in hand

    def round(self, x):
        if not self.order or not x:
            return x
        digits, least, _, largest = limits(self.kind)
        shift = digits - max(math.frexp(x)[1], least)
        scaled = x * (1 << shift) if shift >= 0 else x / (1 << -shift)
        rounded = math.ldexp(round(scaled), -shift)
        if abs(rounded) > largest:
            raise OverflowError
        return Fraction(rounded)

    def flush(self, x):
        return ZERO if self.flushes and abs(float(x)) < limits(self.kind)[2] else x

    def result(self, x):
        return self.flush(self.round(x))

    def add(self, a, b):
        return self.result(self.flush(a) + self.flush(b))

    def multiply(self, a, b):
        return self.result(self.flush(a) * self.flush(b))

    def divide(self, a, b):
        if self.folds:
            return self.multiply(a, self.result(1 / b))
        return self.result(self.flush(a) / b)

    def library(self, value):
        return self.result(value * (1 + Fraction(self.library_error, 2 ** limits(self.kind)[0])))

    def dot(self, terms):
        terms = ORDERS[self.order or "forwards"](terms)
        if self.order == "pairwise" and len(terms) > 2:
            half = len(terms) // 2
            return self.add(self.dot(terms[:half]), self.dot(terms[half:]))
        total = ZERO
        for a, b in terms:
            product = self.flush(a) * self.flush(b) if self.fuses else self.multiply(a, b)
            total = self.result(total + product)
        return total

    def mean(self, *values):
        count = Fraction(len(values))
        if self.fuses:
            return self.dot([(self.result(1 / count), x) for x in values])
        return self.divide(self.dot([(ONE, x) for x in values]), count)

    def scaled_terms(self, terms, scale):
        return [(self.multiply(weight, scale), x) for weight, x in terms]

    def run(self, model, x, normalization=None):
        """The outputs, flat. A layer's terms are kept, for what may be folded into it."""
        graph = model.graph
        arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        values = {name: fractions(array) for name, array in arrays.items()}
        kinds = {name: array.dtype.type for name, array in arrays.items()}
        name, tensor = graph.input[0].name, graph.input[0].type.tensor_type
        self.kind = kinds[name] = helper.tensor_dtype_to_np_dtype(tensor.elem_type).type
        x = each(self.round, fractions(x)).reshape([d.dim_value for d in tensor.shape.dim])
        if normalization:
            mean, std = (self.round(Fraction(number)) for number in normalization)
            x = each(lambda v: self.divide(self.add(v, -mean), std), x)
        values[name], layers = x, {}
        for node in graph.node:
            given = {a.name: helper.get_attribute_value(a) for a in node.attribute}
            typed = node.input[node.op_type in ("Where", "DequantizeLinear")]
            kind = helper.tensor_dtype_to_np_dtype(given["to"]).type if "to" in given else None
            self.kind = kinds[node.output[0]] = kind or kinds[typed]
            operands = [values.get(name) for name in node.input]
            layer = layers.get(node.input[0]) if self.folds else None
            if layer is not None and node.op_type in FOLDINGS:
                y = FOLDINGS[node.op_type](self, layer, *operands[1:], **given)
            else:
                y = OPERATORS[node.op_type](self, *operands, **given)
            if isinstance(y.flat[0], list):
                layers[node.output[0]], y = y, each(self.dot, y)
            values[node.output[0]] = y
        return [value for output in graph.output for value in values[output.name].flat]


def tabulate(shape, function):
    table = np.empty(shape, object)
    for index in np.ndindex(*shape):
        table[index] = function(*index)
    return table


def matmul(m, a, b):
    return tabulate(
        (*a.shape[:-1], b.shape[-1]),
        lambda *i: list(zip(b.reshape(b.shape[-2:])[:, i[-1]], a[i[:-1]], strict=True)),
    )


def gemm(m, a, b, c=ZERO, alpha=1, beta=1, transB=0):
    alpha, beta = m.round(Fraction(alpha)), m.round(Fraction(beta))
    terms = matmul(m, a, b.T if transB else b)
    if m.folds or alpha == 1:
        return each(lambda t, bias: [*m.scaled_terms(t, alpha), (beta, bias)], terms, c)
    return each(lambda t, bias: m.dot([(alpha, m.dot(t)), (beta, bias)]), terms, c)


def conv(m, x, w, bias=None):
    def terms(n, c, at):
        products = zip(w[c].flat, x[n, :, at : at + w.shape[2]].flat, strict=True)
        return [*products, (ZERO if bias is None else bias[c], ONE)]

    return tabulate((len(x), len(w), x.shape[2] - w.shape[2] + 1), terms)


def statistics(m, x, given, epsilon):
    gain, bias, mean, variance = (s.reshape(-1, *[1] * (x.ndim - 2)) for s in given)
    epsilon = m.round(Fraction(epsilon))
    deviation = each(lambda v: m.result(precisely("sqrt", m.add(v, epsilon))), variance)
    return gain, bias, mean, deviation


def batch_normalization(m, x, *given, epsilon):
    def normalize(x, gain, bias, mean, deviation):
        if not m.folds:
            return m.dot([(m.divide(m.add(x, -mean), deviation), gain), (bias, ONE)])
        scale = m.divide(gain, deviation)
        return m.dot([(scale, x), (m.dot([(-mean, scale), (bias, ONE)]), ONE)])

    return each(normalize, x, *statistics(m, x, given, epsilon))


def folded_normalization(m, layer, *given, epsilon):
    def fold(terms, gain, bias, mean, deviation):
        scale = m.divide(gain, deviation)
        return [*m.scaled_terms(terms, scale), (m.dot([(-mean, scale), (bias, ONE)]), ONE)]

    return each(fold, layer, *statistics(m, layer, given, epsilon))


def along_last(function, x):
    return tabulate((*x.shape[:-1], 1), lambda *i: function(*x[i[:-1]]))


def total(m, *values):
    return m.dot([(ONE, x) for x in values])


def windows(function, x, length, window):
    return tabulate((*x.shape[:-1], length), lambda *i: function(*x[i[:-1]][window(i[-1])]))


def average_pool(m, x, kernel_shape):
    (width,) = kernel_shape
    return windows(m.mean, x, x.shape[-1] - width + 1, lambda at: slice(at, at + width))


def resize(m, x, roi, scales, sizes, mode, coordinate_transformation_mode):
    """Linear, along the last axis. Runtimes find the coordinates in float32."""
    old, new = x.shape[-1], int(sizes[-1])
    single = Machine(m.order, folds=m.folds, kind=np.float32)

    def sample(*index):
        half = Fraction(coordinate_transformation_mode == b"half_pixel", 2)
        at = single.add(single.divide(index[-1] + half, single.round(Fraction(new, old))), -half)
        at = min(max(at, ZERO), Fraction(old - 1))
        left, line = math.floor(at), x[index[:-1]]
        right = min(left + 1, old - 1)
        return m.dot([(m.round(left + 1 - at), line[left]), (m.round(at - left), line[right])])

    return tabulate((*x.shape[:-1], new), sample)


def einsum(m, *operands, equation):
    inputs, output = equation.decode().split("->")
    inputs = inputs.split(",")
    pairs = list(zip(inputs, operands, strict=True))
    extents = {c: n for labels, a in pairs for c, n in zip(labels, a.shape, strict=True)}
    summed = sorted(set(extents) - set(output))

    def element(*index):
        terms = []
        for rest in np.ndindex(*(extents[c] for c in summed)):
            at = dict(zip([*output, *summed], index + rest, strict=True))
            factors = [a[tuple(at[c] for c in labels)] for labels, a in pairs]
            factors = factors[::-1] if m.folds else factors
            terms.append((functools.reduce(m.multiply, factors[:-1]), factors[-1]))
        return m.dot(terms)

    return tabulate([extents[c] for c in output], element)


def leaky(m, x, slope):
    return each(lambda v, s: v if v >= 0 else m.multiply(v, m.round(Fraction(s))), x, slope)


def clip(m, x, *given, **attributes):
    ends = given or (attributes.get("min", -60000), attributes.get("max", 60000))
    return each(lambda v, a, b: min(max(v, m.round(Fraction(a))), m.round(Fraction(b))), x, *ends)


def hard_sigmoid(m, x, alpha, beta):
    alpha, beta = m.round(Fraction(alpha)), m.round(Fraction(beta))
    return clip(m, each(lambda v: m.dot([(beta, ONE), (alpha, v)]), x), 0, 1)


def softmax(m, x):
    powers = each(lambda v: precisely("exp", v), x)
    return each(m.library, powers / powers.sum(-1, keepdims=True))


def count_up(m, start, limit, delta):
    steps = [delta.item()] * (math.ceil((limit - start) / delta) - 1)
    return np.array(list(itertools.accumulate([start.item(), *steps], m.add)))


FOLDINGS = {
    "BatchNormalization": folded_normalization,
    "Add": lambda m, layer, b: each(lambda terms, v: [(v, ONE), *terms], layer, b),
    "Mul": lambda m, layer, b: each(m.scaled_terms, layer, b),
}
OPERATORS = {
    "Add": lambda m, a, b: each(m.add, a, b),
    "AveragePool": average_pool,
    "BatchNormalization": batch_normalization,
    "Cast": lambda m, x, to: each(m.round, x),
    "Clip": clip,
    "Conv": conv,
    "CumSum": lambda m, x, axis: windows(
        functools.partial(total, m), x, x.shape[-1], lambda at: slice(at + 1)
    ),
    "DequantizeLinear": lambda m, x, scale: each(lambda v, s: m.multiply(m.round(v), s), x, scale),
    "Div": lambda m, a, b: each(m.divide, a, b),
    "Einsum": einsum,
    "Exp": lambda m, x: each(lambda v: m.library(precisely("exp", v)), x),
    "Gemm": gemm,
    "GlobalAveragePool": lambda m, x: along_last(m.mean, x),
    "Greater": lambda m, a, b: each(lambda p, q: p > q, a, b),
    "HardSigmoid": hard_sigmoid,
    "LeakyRelu": lambda m, x, alpha: leaky(m, x, alpha),
    "Log": lambda m, x: each(lambda v: m.library(precisely("ln", v)), x),
    "MatMul": matmul,
    "Max": lambda m, *x: each(max, *x),
    "Mean": lambda m, *x: each(m.mean, *x),
    "Mul": lambda m, a, b: each(m.multiply, a, b),
    "PRelu": leaky,
    "Range": count_up,
    "ReduceMax": lambda m, x, axes: along_last(max, x),
    "ReduceMean": lambda m, x, axes: along_last(m.mean, x),
    "ReduceSum": lambda m, x, axes: along_last(functools.partial(total, m), x),
    "Relu": lambda m, x: each(lambda v: max(v, ZERO), x),
    "Reshape": lambda m, x, shape: x.reshape([int(size) for size in shape]),
    "Resize": resize,
    "Softmax": softmax,
    "Sqrt": lambda m, x: each(lambda v: m.result(precisely("sqrt", v)), x),
    "Sub": lambda m, a, b: each(lambda p, q: m.add(p, -q), a, b),
    "Sum": lambda m, *x: each(functools.partial(total, m), *x),
    "Transpose": lambda m, x: x.T,
    "Where": lambda m, c, a, b: each(lambda holds, p, q: p if holds else q, c, a, b),
}
EXACT = Machine()
RUNTIMES = [
    Machine("forwards", library_error=LIBRARY_ROUNDINGS),
    Machine("backwards", fuses=True, flushes=True),
    Machine("pairwise", folds=True, flushes=True, library_error=-LIBRARY_ROUNDINGS),
    Machine("largest first", fuses=True, folds=True),
    Machine("by sign", flushes=True),
    Machine("forwards", folds=True),
]
