"""Random models that jump, from three inputs to one output."""

import numpy as np
from onnx import TensorProto
from onnx_models import Builder

WIDTH = 3
FLOAT, INT = TensorProto.FLOAT, TensorProto.INT64


class Jumps:
    """With `simple` weights, sums of whole numbers land on the risers."""

    def __init__(self, seed, simple):
        self.random, self.simple, self.b = np.random.default_rng(seed), simple, Builder()

    def numbers(self, *shape):
        if self.simple:
            return self.random.integers(-3, 4, shape) / 2
        return self.random.normal(size=shape)

    def pick(self, *options):
        return options[self.random.integers(len(options))]

    def dense(self, x, width=WIDTH):
        return self.b("Gemm", x, self.numbers(WIDTH, width), self.numbers(width))

    def comparison(self, x):
        op = self.pick("Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Equal")
        return self.b(op, *self.pick((x, self.dense(x)), (x, self.numbers(WIDTH)), (0.0, x)))

    def staircase(self, x):
        return self.b(self.pick("Floor", "Ceil", "Round", "Sign", "Relu"), x)

    def truncation(self, x):
        return self.b("Cast", self.b("Sub", self.b("Cast", x, to=INT), 1), to=FLOAT)

    def logic(self, x):
        other = self.b("Not", self.comparison(x))
        both = self.b(self.pick("And", "Or", "Xor"), self.comparison(x), other)
        return self.b("Add", x, self.b("Cast", both, to=FLOAT))

    def choice(self, x):
        return self.b("Where", self.comparison(x), self.dense(x), self.pick(x, self.numbers(WIDTH)))

    def mask(self, x):
        return self.b("Mul", self.b("Cast", self.comparison(x), to=FLOAT), self.dense(x))

    def place(self, x):
        last = int(self.random.integers(2))
        return self.b(self.pick("ArgMax", "ArgMin"), x, axis=1, select_last_index=last)

    def expert(self, x):
        return self.b("Add", x, self.b("GatherElements", self.dense(x), self.place(x), axis=1))

    def embedding(self, x):
        rows = self.b("Gather", self.numbers(WIDTH, WIDTH), self.b("Sub", self.place(x), 2))
        return self.b("Reshape", rows, [1, WIDTH])

    def quantization(self, x):
        kind = self.pick(np.int8, np.uint8)
        shape = self.pick((), (WIDTH,))
        scale = np.full(shape, self.pick(1 / 64, 1.0) if self.simple else 0.03)
        zero = self.random.integers(0, 100, shape).astype(kind)
        return self.b("DequantizeLinear", self.b("QuantizeLinear", x, scale, zero), scale, zero)

    def model(self, depth):
        layers = (
            self.staircase,
            self.truncation,
            self.logic,
            self.choice,
            self.mask,
            self.expert,
            self.embedding,
            self.quantization,
        )
        x = self.b.input(["n", WIDTH])
        y = x
        for _ in range(depth):
            y = self.pick(*layers)(self.dense(y))
        return self.b.model(self.b("Add", self.dense(y, 1), self.dense(x, 1)))
