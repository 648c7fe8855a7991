"""Random networks with smooth units. Each layer maps a tensor of shape [n, WIDTH] to another."""

import numpy as np
from onnx_random import RandomBuilder

WIDTH = 4
F = np.float32


def positive(b, x):
    return b("Add", b.pick(b("Mul", x, x), b("Relu", x), b("Sigmoid", x)), 0.25)


def bounded(b, x):
    return b("Mul", b("Tanh", x), 2.0)


def tokens(b, x):
    return b("Reshape", b("MatMul", x, b.weights(WIDTH, 6)), [-1, 3, 2])


def from_tokens(b, x, size=6):
    return b("MatMul", b("Reshape", x, [-1, size]), b.weights(size, WIDTH))


def gelu_by_erf(b, x):
    gate = b("Add", b("Erf", b("Div", x, 2**0.5)), 1.0)
    return b.pick(b("Mul", b("Mul", x, gate), 0.5), b("Mul", x, b("Mul", 0.5, gate)))


def gelu_by_tanh(b, x):
    cube = b.pick(b("Pow", x, 3.0), b("Mul", x, b("Mul", x, x)))
    inner = b("Mul", b("Add", x, b("Mul", cube, 0.044715)), (2 / np.pi) ** 0.5)
    return b("Mul", b("Mul", 0.5, x), b("Add", 1.0, b("Tanh", inner)))


def spelled_layer_norm(b, x):
    d = b("Sub", x, b("ReduceMean", x, [-1]))
    return b("Div", d, b("Sqrt", b("Add", b("ReduceMean", b("Pow", d, 2.0), [-1]), 0.1)))


def spelled_attention(b, x):
    scores = b("MatMul", tokens(b, x), b("Transpose", tokens(b, x), perm=[0, 2, 1]))
    later = np.triu(np.ones((3, 3), bool), 1)
    scores = b.pick(
        scores,
        b("Add", scores, np.where(later, b.pick(-np.inf, -1e4, np.finfo(F).min), 0)),
        b("Where", later.T, -np.inf, scores),
    )
    return from_tokens(b, b("MatMul", b("Softmax", scores), tokens(b, x)))


def attention(b, x):
    heads = {"q_num_heads": b.pick(1, 2), "is_causal": b.pick(0, 1)}
    parts = [tokens(b, x) for _ in range(3)]
    return from_tokens(b, b("Attention", *parts, kv_num_heads=heads["q_num_heads"], **heads))


def recurrent(op, gates):
    def layer(b, x):
        direction = b.pick("forward", "reverse", "bidirectional")
        d = 1 + (direction == "bidirectional")
        options = {"linear_before_reset": b.pick(0, 1)} if op == "GRU" else {}
        weights = [b.weights(d, 2 * gates, 2), b.weights(d, 2 * gates, 2), b.weights(d, 4 * gates)]
        steps = b("Transpose", tokens(b, x), perm=[1, 0, 2])
        y = b(op, steps, *weights, hidden_size=2, direction=direction, outputs=2, **options)[1]
        return from_tokens(b, b("Transpose", y, perm=[1, 0, 2]), 2 * d)

    return layer


def other(b, x):
    return b("MatMul", x, b.weights(WIDTH, WIDTH))


def plain(op, **attributes):
    return lambda b, x: b(op, x, **attributes)


LAYERS = {
    **{op: plain(op) for op in ("Sigmoid", "Tanh", "Erf", "Softplus", "Gelu", "HardSwish")},
    **{op: plain(op) for op in ("Selu", "Sin", "Cos", "Softmax", "LogSoftmax")},
    "gelu_tanh": plain("Gelu", approximate="tanh"),
    "elu": lambda b, x: b("Elu", x, alpha=b.pick(1.0, 0.5, 2.0, -1.0)),
    "swish": lambda b, x: b("Swish", x, alpha=b.pick(1.0, 1.702)),
    "exp": lambda b, x: b("Exp", bounded(b, x)),
    "log": lambda b, x: b("Log", positive(b, x)),
    "sqrt": lambda b, x: b("Sqrt", b.pick(positive(b, x), b("Abs", x))),
    "reciprocal": lambda b, x: b("Reciprocal", b("Mul", positive(b, x), b.pick(1.0, -1.0))),
    "whole_power": lambda b, x: b("Pow", bounded(b, x), b.pick(2.0, 3.0, F([0, 1, 2, 4]))),
    "power": lambda b, x: b("Pow", positive(b, x), b.pick(-0.5, 1.5, b("Sin", other(b, x)))),
    "product": lambda b, x: b("Mul", x, other(b, x)),
    "quotient": lambda b, x: b("Div", other(b, x), positive(b, x)),
    "einsum": lambda b, x: b("Einsum", x, other(b, x), equation="ni,nj->nj"),
    "norm": lambda b, x: b("Add", x, b(b.pick("ReduceL2", "ReduceSumSquare"), x, [-1])),
    "silu": lambda b, x: b("Mul", x, b("Sigmoid", b.pick(x, b("Mul", x, 1.702)))),
    "gelu_by_erf": gelu_by_erf,
    "gelu_by_tanh": gelu_by_tanh,
    "layer_norm": lambda b, x: b("LayerNormalization", x, *b.weights(2, WIDTH), epsilon=0.1),
    "rms_norm": lambda b, x: b("RMSNormalization", x, b.weights(WIDTH), epsilon=0.1),
    "spelled_layer_norm": spelled_layer_norm,
    "attention": attention,
    "spelled_attention": spelled_attention,
    "rnn": recurrent("RNN", 1),
    "gru": recurrent("GRU", 3),
    "lstm": recurrent("LSTM", 4),
}


def random_network(seed, inputs=2, jumps=False):
    """The seed decides one layer in turn. The other may be piecewise linear."""
    b = RandomBuilder(np.random.default_rng(seed), 24)
    layers = list(LAYERS.values())
    pair = [layers[seed % len(layers)], b.pick(plain("Relu"), b.pick(*layers[:15]))]
    y, size = b.input(["n", inputs]), inputs
    for layer in pair[:: b.pick(1, -1)] + [plain("Floor")] * jumps:
        scale = b.pick(1, 3) / size**0.5
        y, size = layer(b, b("Gemm", y, scale * b.weights(size, WIDTH), b.weights(WIDTH))), WIDTH
    y = b("Gemm", y, b.weights(WIDTH, 2), b.weights(2))
    return b.model(b("Add", y, b("Sin", "x")) if jumps else y)
