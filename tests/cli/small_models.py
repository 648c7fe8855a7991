"""Small random models as ONNX files, and their values in double precision by plain NumPy."""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np
import onnx
from onnx import helper, numpy_helper

ERF = np.vectorize(math.erf)
UNITS = {
    "Relu": lambda v: np.maximum(v, 0),
    "LeakyRelu": lambda v: np.where(v > 0, v, np.float32(0.01) * v),
    "Abs": np.abs,
    "HardSigmoid": lambda v: np.clip(np.float32(0.2) * v + 0.5, 0, 1),
    "Tanh": np.tanh,
    "Sigmoid": lambda v: 1 / (1 + np.exp(-v)),
    "Softplus": lambda v: np.logaddexp(v, 0),
    "Elu": lambda v: np.where(v > 0, v, np.expm1(v)),
    "Erf": ERF,
    "Gelu": lambda v: v * (1 + ERF(v / 2**0.5)) / 2,
    "HardSwish": lambda v: v * np.clip(v / 6 + 0.5, 0, 1),
    "Sin": np.sin,
    "Cos": np.cos,
    "Exp": np.exp,
}


def save(path, nodes, tensors, inputs, outputs, value):
    ends = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, size])]
        for name, size in (("x", inputs), (value, outputs))
    ]
    constants = [numpy_helper.from_array(np.float32(v), k) for k, v in tensors.items()]
    opsets = [helper.make_opsetid("", 20), helper.make_opsetid("ai.onnx.ml", 3)]
    graph = helper.make_graph(nodes, "small", *ends, constants)
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), path)
    return path


@dataclass
class Mlp:
    layers: list
    unit: str = "Relu"

    @staticmethod
    def draw(random, widths, unit="Relu"):
        return Mlp(
            [
                (random.normal(0, 1.5 / a**0.5, (b, a)), random.normal(0, 0.5, b))
                for a, b in itertools.pairwise(widths)
            ],
            unit,
        )

    def shaken(self, random, share):
        return replace(
            self,
            layers=[
                tuple(v * random.normal(1, share, v.shape) for v in layer) for layer in self.layers
            ],
        )

    def __call__(self, x):
        for i, (weights, bias) in enumerate(self.layers):
            x = ((UNITS | {"Floor": np.floor})[self.unit](x) if i else np.float64(x)) @ np.float32(
                weights
            ).T + np.float32(bias)
        return x

    def save(self, path):
        nodes, tensors, value = [], {}, "x"
        for i, (weights, bias) in enumerate(self.layers):
            if i:
                nodes.append(helper.make_node(self.unit, [value], [value := f"u{i}"]))
            tensors |= {f"w{i}": weights, f"b{i}": bias}
            nodes.append(
                helper.make_node("Gemm", [value, f"w{i}", f"b{i}"], [value := f"h{i}"], transB=1)
            )
        return save(path, nodes, tensors, len(self.layers[0][0][0]), len(self.layers[-1][1]), value)


@dataclass
class Forest:
    """Full trees of splits (feature, cut) in heap order, then leaves. Cuts are multiples of 1/4."""

    inputs: int
    trees: list
    scale: float = 1

    @staticmethod
    def draw(random, inputs, count, depth=3, scale=1):
        def tree():
            splits = [
                (random.integers(inputs), random.integers(-3, 4) / 4) for _ in range(2**depth - 1)
            ]
            return splits, random.normal(size=2**depth)

        return Forest(inputs, [tree() for _ in range(count)], scale)

    def shaken(self, random, share):
        return replace(
            self,
            trees=[
                (splits, leaves * random.normal(1, share, len(leaves)))
                for splits, leaves in self.trees[:-1]
            ],
        )

    def __call__(self, x):
        x = np.float32(np.atleast_2d(x) * self.scale)
        total = np.zeros((len(x), 1))
        for splits, leaves in self.trees:
            features, cuts = (np.array(column) for column in zip(*splits, strict=True))
            at = np.zeros(len(x), int)
            while at[0] < len(splits):
                at = 2 * at + 1 + (x[np.arange(len(x)), features[at]] > cuts[at])
            total[:, 0] += np.float32(leaves)[at - len(splits)]
        return total

    def save(self, path):
        rows, votes = [], []
        for t, (splits, leaves) in enumerate(self.trees):
            rows += [
                (t, n, int(f), float(cut), "BRANCH_LEQ", 2 * n + 1, 2 * n + 2)
                for n, (f, cut) in enumerate(splits)
            ]
            rows += [(t, n, 0, 0.0, "LEAF", 0, 0) for n in range(len(splits), 2 * len(splits) + 1)]
            votes += [(t, n, 0, float(v)) for n, v in enumerate(leaves, len(splits))]
        keys = "treeids nodeids featureids values modes truenodeids falsenodeids"
        lists = {
            f"nodes_{k}": v for k, v in zip(keys.split(), zip(*rows, strict=True), strict=True)
        }
        lists |= {
            f"target_{k}": v
            for k, v in zip(
                ("treeids", "nodeids", "ids", "weights"), zip(*votes, strict=True), strict=True
            )
        }
        nodes = [
            helper.make_node("Mul", ["x", "scale"], ["z"]),
            helper.make_node(
                "TreeEnsembleRegressor", ["z"], ["y"], domain="ai.onnx.ml", n_targets=1, **lists
            ),
        ]
        return save(path, nodes, {"scale": [self.scale] * self.inputs}, self.inputs, 1, "y")


def grid(inputs, side):
    """Points of [-1, 1] on each axis, as an array with an axis for each and one more."""
    return np.stack(np.meshgrid(*[np.linspace(-1, 1, side)] * inputs, indexing="ij"), -1)


def over_grid(model, inputs, side):
    points = grid(inputs, side)
    return model(points.reshape(-1, inputs)).reshape(*points.shape[:-1], -1)
