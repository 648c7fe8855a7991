"""Random tree ensembles, and every point of a box at which their values can differ."""

import itertools

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx_models import Builder, reference, save

MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]
MEMBER = len(MODES)
ML = {"domain": "ai.onnx.ml"}
FEATURES = 3


def neighbours(values, reach, kind=np.float32):
    below = above = kind(values)
    found = [below]
    for _ in range(reach):
        found += [
            below := np.nextafter(below, kind("-inf")),
            above := np.nextafter(above, kind("inf")),
        ]
    return np.unique(found)


class Forest:
    """A tree is (mode, feature, threshold, if true, if false), or a dict of votes."""

    def __init__(self, random, pools, votes, trees=5, depth=3, modes=MEMBER):
        self.random, self.pools, self.votes, self.modes = random, pools, votes, modes
        self.trees = [self.grow(tree, depth, True) for tree in range(trees)]

    def grow(self, tree, depth, is_root=False):
        random = self.random
        if not is_root and (depth == 0 or random.random() < 0.15):
            return {k: float(np.float32(v)) for k, v in self.votes(tree).items()}
        feature = int(random.integers(len(self.pools)))
        mode = int(random.integers(self.modes))
        # onnxruntime takes only whole members, and truncates a feature to meet large ones.
        threshold = [0, 1] if mode == MEMBER else random.choice(self.pools[feature])
        return mode, feature, threshold, self.grow(tree, depth - 1), self.grow(tree, depth - 1)

    def numbered(self, prefix):
        """The attributes of a regressor ("target") or of a classifier ("class")."""
        nodes, votes = [], []

        def add(tree, node, numbers):
            number, place = next(numbers), len(nodes)
            nodes.append((tree, number, "LEAF", 0, 0.0, 0, 0))
            if isinstance(node, dict):
                votes.extend((tree, number, *vote) for vote in node.items())
            else:
                children = [add(tree, child, numbers) for child in node[3:]]
                nodes[place] = (tree, number, MODES[node[0]], node[1], float(node[2]), *children)
            return number

        for tree, root in enumerate(self.trees):
            add(tree, root, itertools.count())
        names = [
            "treeids",
            "nodeids",
            "modes",
            "featureids",
            "values",
            "truenodeids",
            "falsenodeids",
        ]
        columns = {
            f"nodes_{n}": list(c) for n, c in zip(names, zip(*nodes, strict=True), strict=True)
        }
        names = ["treeids", "nodeids", "ids", "weights"]
        return columns | {
            f"{prefix}_{n}": list(c) for n, c in zip(names, zip(*votes, strict=True), strict=True)
        }

    def indexed(self, kind):
        """The attributes of TreeEnsemble. A leaf has one vote."""
        nodes, leaves = [], []

        def add(node):
            if isinstance(node, dict):
                leaves.extend(node.items())
                return len(leaves) - 1, 1
            place = len(nodes)
            nodes.append(None)
            nodes[place] = (*node[:3], *add(node[3]), *add(node[4]))
            return place, 0

        roots = [add(root)[0] for root in self.trees]
        modes, features, thresholds, *children = map(list, zip(*nodes, strict=True))
        members = [
            v for m, t in zip(modes, thresholds, strict=True) if m == MEMBER for v in (*t, np.nan)
        ]
        names = ["truenodeids", "trueleafs", "falsenodeids", "falseleafs"]
        tensors = {
            "nodes_modes": np.uint8(modes),
            "nodes_splits": kind([np.ravel(t)[0] for t in thresholds]),
            "leaf_weights": kind([weight for _, weight in leaves]),
            **({"membership_values": kind(members)} if members else {}),
        }
        return {
            "tree_roots": roots,
            "nodes_featureids": features,
            "leaf_targetids": [target for target, _ in leaves],
            **{f"nodes_{n}": c for n, c in zip(names, children, strict=True)},
            **{name: numpy_helper.from_array(array) for name, array in tensors.items()},
        }


class Case:
    """A model with a box, and its outputs by onnxruntime on a grid that meets every cell."""

    def __init__(self, model, folder, box, candidates, options=(), kind=np.float32):
        self.model, self.folder, self.box, self.options = model, folder, box, options
        self.kind, self.path = kind, save(model, folder)
        axes = [
            np.unique(kind([v for v in [*values, low, high] if low <= v <= high]))
            for values, (low, high) in zip(candidates, box, strict=True)
        ]
        self.x = np.stack(np.meshgrid(*axes), -1).reshape(-1, len(axes))
        self.y = self.run(self.x)

    def run(self, x):
        x = self.kind(x).reshape(-1, len(self.box))
        outputs = reference(self.model, [x])
        tables = [[list(row.values()) for row in o] if isinstance(o, list) else o for o in outputs]
        return np.hstack([np.float64(table).reshape(len(x), -1) for table in tables])

    def source(self, *assertions):
        """The words of a command that give the model, and its box with those assertions."""
        names = [f"X_{i}" for i in range(len(self.box))] + [
            f"Y_{j}" for j in range(self.y.shape[1])
        ]
        lines = [f"(declare-const {name} Real)" for name in names]
        for i, (low, high) in enumerate(self.box):
            lines.append(f"(assert (and (>= X_{i} {float(low)!r}) (<= X_{i} {float(high)!r})))")
        path = self.folder / "query.vnnlib"
        path.write_text("\n".join(lines + [f"(assert {text})" for text in assertions]))
        return self.path, path, *self.options


def finish(builder, *outputs, ml_opset=3):
    model = builder.model(*outputs)
    model.opset_import[1].CopyFrom(helper.make_opsetid("ai.onnx.ml", ml_opset))
    return model


def random_pools(random, kind=np.float32):
    """Thresholds that are neighbours, zero, and ends of the box."""
    pools = [kind([0, *random.uniform(-1, 1, 3)]) for _ in range(FEATURES)]
    pools = [np.append(pool, np.nextafter(pool[1], kind(2))) for pool in pools]
    box = [(random.choice([-1, pool.min()]), random.choice([1, pool.max()])) for pool in pools]
    return pools, box, [neighbours(pool, 1, kind) for pool in pools]


def regressor(seed, folder, aggregate="SUM", after=None, **size):
    """Two targets. `after` builds on them."""
    random = np.random.default_rng(seed)
    pools, box, candidates = random_pools(random)
    dense = aggregate in ("MIN", "MAX")
    forest = Forest(
        random,
        pools,
        lambda t: {k: random.normal() for k in (0, 1) if dense or t == k or random.random() < 0.8},
        **size,
    )
    b = Builder()
    y = b(
        "TreeEnsembleRegressor",
        b.input(["n", FEATURES]),
        n_targets=2,
        aggregate_function=aggregate,
        base_values=[0.5, -3.0],
        **forest.numbered("target"),
        **ML,
    )
    return Case(finish(b, after(b, y) if after else y), folder, box, candidates)


def indexed(seed, folder, kind):
    random = np.random.default_rng(seed)
    pools, box, candidates = random_pools(random, kind)
    forest = Forest(random, pools, lambda t: {t % 2: random.normal()}, 6, modes=MEMBER + 1)
    b = Builder()
    x = b.input(["n", FEATURES], kind=helper.np_dtype_to_tensor_dtype(np.dtype(kind)))
    y = b("TreeEnsemble", x, n_targets=2, **forest.indexed(kind), **ML)
    return Case(finish(b, y, ml_opset=5), folder, box, candidates, kind=kind)


def scaled(seed, folder, whole):
    """Thresholds are scaled values themselves, so the scaler's rounding decides their sides."""
    random = np.random.default_rng(seed)
    offset = np.float32(random.uniform(1, 3, FEATURES))
    scale = np.float32(random.uniform(0.3, 3, FEATURES) * random.choice([-1, 1], FEATURES))
    levels = np.float32(random.uniform(2, 7, (2, FEATURES)))
    levels = np.round(levels) if whole else levels
    forest = Forest(
        random,
        ((levels - offset) * scale).T,
        lambda _: {0: random.normal(), 1: random.normal()},
        modes=4,
    )
    b = Builder()
    x = b("Scaler", b.input(["n", FEATURES]), offset=offset.tolist(), scale=scale.tolist(), **ML)
    y = b("TreeEnsembleRegressor", x, n_targets=2, **forest.numbered("target"), **ML)
    candidates = [range(9) if whole else neighbours(column, 4) for column in levels.T]
    options = ("--integer", "0-2") if whole else ()
    return Case(finish(b, y), folder, [(1, 8)] * FEATURES, candidates, options)


def encoded(seed, folder):
    """A one-hot code, a label code and a binarized column."""
    random = np.random.default_rng(seed)
    b = Builder()
    x = b.input(["n", FEATURES])
    first, second, third = (b("ArrayFeatureExtractor", x, [k], **ML) for k in range(FEATURES))
    category = b("Cast", first, to=onnx.TensorProto.INT64)
    columns = [
        b("Reshape", b("OneHotEncoder", category, cats_int64s=[2, -1, 0, 3], **ML), [-1, 4]),
        b(
            "LabelEncoder",
            second,
            keys_floats=[1.5, -2.0, 0.0],
            values_floats=[2.0, 1.0, 3.0],
            **ML,
        ),
        b("Binarizer", third, threshold=0.25, **ML),
    ]
    pools = [[0.5, 1]] * 4 + [[0, 1, 2, 2.5], [0, 0.5]]
    forest = Forest(random, pools, lambda _: {0: random.normal(), 1: random.normal()}, depth=4)
    features = b("Concat", *columns, axis=1)
    y = b("TreeEnsembleRegressor", features, n_targets=2, **forest.numbered("target"), **ML)
    candidates = [neighbours(v, 1) for v in (np.arange(-2, 5), [1.5, -2, 0], [0.25])]
    return Case(finish(b, y), folder, [(-2.5, 4), (-2, 2), (0, 1)], candidates)


def classifier(seed, folder, classes, transform, scores):
    """`scores` is how many of the classes the trees vote for."""
    random = np.random.default_rng(seed)
    pools, box, candidates = random_pools(random)
    draw = (lambda: random.uniform(0, 0.2)) if transform == "NONE" else random.normal
    forest = Forest(random, pools, lambda _: {k: draw() for k in range(scores)})
    b = Builder()
    labels = {"classlabels_int64s": [3, 5, 7, 8][:classes]}
    label, probabilities = b(
        "TreeEnsembleClassifier",
        b.input(["n", FEATURES]),
        outputs=2,
        post_transform=transform,
        **labels,
        **forest.numbered("class"),
        **ML,
    )
    model = finish(b, label, b("ZipMap", probabilities, **labels, **ML))
    return Case(model, folder, box, candidates)
