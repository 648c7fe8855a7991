"""What whole models may hold, the options that shape an import, and refusals."""

import gzip
import re

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_models import Builder, ask, evaluate, flat, reference, refusal, run, save

X = np.float32([[0.5, -0.75, 0.25]])
W = np.float32([[1, -2], [0.5, 0], [0, 0.25]])


def single(function, shape=(1, 3), opset=18):
    b = Builder(opset)
    return b.model(function(b, b.input(shape)))


def check(model, folder, inputs=(X,)):
    wanted = flat(reference(model, inputs))
    np.testing.assert_allclose(evaluate(save(model, folder), inputs), wanted, 1e-6, 1e-6)


def test_nodes_may_come_in_any_order_and_unused_ones_are_ignored(tmp_path):
    b = Builder()
    x = b.input([1, 3])
    b("Softmax", b("Add", x, "nowhere"))
    y = b("Relu", b("MatMul", x, W))
    b.nodes.reverse()
    assert evaluate(save(b.model(y), tmp_path), [X]).tolist() == np.maximum(X @ W, 0)[0].tolist()


def test_a_deep_chain_needs_no_deep_stack(tmp_path):
    b = Builder()
    y = b.input([1, 3])
    for _ in range(30_000):
        y = b("Identity", y)
    assert evaluate(save(b.model(y), tmp_path), [X]).tolist() == X[0].tolist()


def test_outputs_may_be_inputs_constants_or_repeats(tmp_path):
    b = Builder()
    x = b.input([1, 3])
    y = b("Relu", x)
    path = save(b.model(x, b.constant([2.0]), y, y), tmp_path)
    assert evaluate(path, [X]).tolist() == [0.5, -0.75, 0.25, 2, 0.5, 0, 0.25, 0.5, 0, 0.25]
    assert ask("optimize", path, "--box=-1:1", "--maximize", "Y_3 + Y_4 + Y_7 - Y_0")[
        "objective"
    ] == pytest.approx(3)


def test_one_matrix_may_serve_several_layers(tmp_path):
    def tied(b, x):
        w = b.constant(W)
        y = b("Gemm", b("MatMul", x, w), w, transB=1)
        return b("MatMul", b("Gemm", y, w, alpha=2.0), b("Transpose", w))

    check(single(tied), tmp_path)


@pytest.mark.parametrize("kind", ["FLOAT16", "BFLOAT16", "DOUBLE", "INT8", "INT64"])
@pytest.mark.parametrize("raw", [False, True])
def test_weights_of_every_type(kind, raw, tmp_path):
    code = getattr(TensorProto, kind)
    weights = (4 * W).astype(helper.tensor_dtype_to_np_dtype(code))
    b = Builder()
    b.initializers.append(
        helper.make_tensor("w", code, W.shape, weights.tobytes() if raw else weights.ravel(), raw)
    )
    y = b("MatMul", b.input([1, 3]), b("Cast", "w", to=TensorProto.FLOAT))
    assert evaluate(save(b.model(y), tmp_path), [X]).tolist() == (4 * X @ W)[0].tolist()


@pytest.mark.parametrize("indices", [[0, 1, 2, 5], [[0, 0], [0, 1], [1, 0], [2, 1]]])
def test_sparse_weights(indices, tmp_path):
    model = single(lambda b, x: b("MatMul", x, "w"))
    parts = numpy_helper.from_array(W[W != 0], "w"), numpy_helper.from_array(np.array(indices))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, W.shape))
    assert evaluate(save(model, tmp_path), [X]).tolist() == (X @ W)[0].tolist()


def test_gzip_and_external_data(tmp_path):
    model = single(lambda b, x: b("Gemm", x, W, [1.0, 2.0]))
    wanted = flat(reference(model, [X])).tolist()
    (tmp_path / "weights").mkdir()
    path = tmp_path / "model.onnx"
    onnx.save(model, path, save_as_external_data=True, location="weights/all", size_threshold=0)
    path.write_bytes(gzip.compress(path.read_bytes()))
    assert evaluate(path, [X]).tolist() == wanted


def test_float_shape_arithmetic_rounds_as_a_runtime_does(tmp_path):
    def seven_tenths(b, x):
        length = b("Mul", b("Cast", b("Shape", x), to=TensorProto.FLOAT), 0.7)
        return b("Slice", x, [0], b("Cast", b("Floor", length), to=TensorProto.INT64))

    check(single(seven_tenths, [10]), tmp_path, [np.arange(10, dtype=np.float32)])


@pytest.mark.parametrize(
    "guard",
    [
        lambda b, x: b("Clip", x, -1e30),
        lambda b, x: b("Clip", x, 0.0, float("inf")),
        lambda b, x: b("Min", x, [1e30, 0.0, float("inf")]),
        lambda b, x: b("Where", b("Less", x, 1e30), x, 1e30),
        lambda b, x: b("Where", b("Less", x, -1e30), -1e30, x),
        lambda b, x: b("Clip", x, b("ReduceMean", x, keepdims=0), 0.4),
    ],
)
def test_distant_and_variable_bounds_lose_no_digits(guard, tmp_path):
    check(single(guard), tmp_path)


@pytest.mark.parametrize("rank", [2, 3])
def test_if_takes_the_branch_that_a_shape_decides(rank, tmp_path):
    def branch(op):
        node = helper.make_node(op, ["t0"], [op])
        return helper.make_graph([node], op, [], [onnx.ValueInfoProto(name=op)])

    def choose(b, x):
        b("Neg", x)
        condition = b("Equal", b("Size", b("Shape", x)), rank)
        return b("If", condition, then_branch=branch("Relu"), else_branch=branch("Abs"))

    check(single(choose), tmp_path)


def with_function(model, name, nodes, attributes=()):
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("own", 1)]
    model.functions.append(
        helper.make_function("own", name, ["a"], ["b"], nodes, opsets, attributes)
    )
    del model.opset_import[:]
    model.opset_import.extend(opsets)
    return model


def test_functions_are_expanded_with_their_callers_attributes(tmp_path):
    leaky = helper.make_node("LeakyRelu", ["a"], ["b"])
    leaky.attribute.add(name="alpha", ref_attr_name="slope", type=onnx.AttributeProto.FLOAT)
    model = single(lambda b, x: b("Bend", b("Bend", x, slope=0.5, domain="own"), domain="own"))
    check(with_function(model, "Bend", [leaky], ["slope"]), tmp_path)
    model.functions[0].attribute_proto.append(helper.make_attribute("slope", 3.0))
    assert "onnx.inliner" in refusal(save(model, tmp_path))


@pytest.mark.parametrize(("depth", "cause"), [(30, "limit of 262144 nodes"), (0, "nest deeper")])
def test_runaway_functions_are_refused(depth, cause, tmp_path):
    model = single(lambda b, x: b("F0", x, domain="own"))
    for k in range(depth):
        calls = [helper.make_node(f"F{k + 1}", [i], [o], domain="own") for i, o in ("at", "tb")]
        with_function(model, f"F{k}", calls)
    last = {"op_type": "Identity"} if depth else {"op_type": "F0", "domain": "own"}
    with_function(model, f"F{depth}", [helper.make_node(inputs=["a"], outputs=["b"], **last)])
    assert cause in refusal(save(model, tmp_path))


@pytest.fixture
def symbolic(tmp_path):
    b = Builder()
    image, mask = b.input(["n", 2, "side"], "image"), b.input(["n", 1, "side"], "mask")
    return save(b.model(b("Shape", b("Add", image, mask))), tmp_path)


@pytest.mark.parametrize(
    ("options", "shape"),
    [(["side=3"], [1, 2, 3]), (["image=2,2,5"], [2, 2, 5]), (["mask=1x1x4", "n=1"], [1, 2, 4])],
)
def test_shape_option(options, shape, symbolic):
    words = [f"--shape={option}" for option in options]
    assert ask("bounds", symbolic, "--box=0:1", *words)["lower"] == shape


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "--shape side=SIZE"),
        (["width=3"], "named 'width'"),
        (["side=0"], "positive sizes"),
        (["side=3.5"], "positive sizes"),
        (["1,2,3"], "has 2 inputs"),
        (["image=2,3"], "has 3 dimensions"),
        (["image=1,3,3"], "fixed at 2"),
        (["side=3", "side=4"], "already 3"),
        (["side=100000000"], "limit of 134217728 elements"),
    ],
)
def test_wrong_shape_options(options, cause, symbolic):
    assert cause in refusal(symbolic, *[f"--shape={option}" for option in options])


@pytest.mark.parametrize(
    ("shape", "statistics"),
    [([1, 3, 2, 2], (3, 1, 1)), ([1, 2, 2, 3], (3,)), ([3, 2, 2], (3, 1, 1)), ([1, 2, 3], (2, 3))],
)
def test_mean_and_std_find_the_channels(shape, statistics, tmp_path):
    rng = np.random.default_rng(0)
    x, (mean, std) = rng.integers(0, 256, shape), rng.uniform(1, 99, (2, *statistics))
    path = save(single(lambda b, x: b("Relu", x), shape), tmp_path)
    options = [f"--{k}={','.join(map(str, v.ravel()))}" for k, v in (("mean", mean), ("std", std))]
    wanted = np.maximum((x - mean) / std, 0).ravel()
    np.testing.assert_allclose(evaluate(path, [x], *options), wanted, 1e-12)
    assert "one per channel" in refusal(path, "--mean=1,2,3,4,5")
    assert run("bounds", path, "--box=0:1", "--std=0").returncode


@pytest.mark.parametrize("option", ["--mean", "--std"])
@pytest.mark.parametrize("shape", [[1, 3, 3, 3], [1, 3, 2, 3], [3, 2, 3], [3, 3, 2]])
def test_a_statistic_that_fits_two_axes_is_refused(shape, option, tmp_path):
    path = save(single(lambda b, x: b("Relu", x), shape), tmp_path)
    message = refusal(path, f"{option}=1,2,3")
    assert re.search(f"{option} is ambiguous.*more than one axis.*one value for each", message)
    x = np.full(shape, 4)
    for values in ("2,2,2", ",".join("2" * x.size)):
        assert (evaluate(path, [x], f"{option}={values}") == 2).all()


@pytest.mark.parametrize("op", ["Softmax", "Softsign", "Sigmoid"])
def test_the_refusal_of_a_last_layer_names_a_cut_that_works(op, tmp_path):
    b = Builder()
    scores = b("Identity", b(op, b("MatMul", b.input([1, 3]), W)))
    path = save(b.model(b("ArgMin", scores, axis=1), scores), tmp_path)
    (cut,) = re.findall(r"--output (\S+)", refusal(path))
    assert evaluate(path, [X], "--output", cut).tolist() == (X @ W)[0].tolist()
    assert evaluate(path, [X], "--output", cut, "--output", "x").size == 5
    assert f"'{cut}'" in refusal(path, "--output", "logits")


def test_all_unsupported_nodes_are_named_at_once_and_no_others(tmp_path):
    b = Builder()
    y = b("Atan", b.input([1, 1, 4]))
    y = b("MaxPool", b("Mul", y, y), kernel_shape=[2], ceil_mode=1)
    y = b("Mystery", b("MatMul", y, W), domain="custom")
    y = b("Reshape", y, b("Floor", b("Shape", y)))
    y = b("Cosh", b("MaxPool", b("MatMul", y, W), kernel_shape=[2], dilations=[2]))
    message = refusal(save(b.model(y), tmp_path))
    wanted = ["Atan", "MaxPool", "Mystery", "MaxPool", "Cosh"]
    assert re.findall(r"node '\w+' \((\w+)\)", message) == wanted
    assert "--output" not in message


@pytest.mark.parametrize("length", [1, 2, 3, 5, 6, 7, 8, 11])
@pytest.mark.parametrize("largest", [0, 1])
def test_sorting_orders_every_line_of_zeros_and_ones(length, largest, tmp_path):
    """A network of comparisons that does so sorts anything."""
    lines = np.float32(list(np.ndindex(*[2] * length))).T
    b = Builder()
    y, indices = b("TopK", b.input(lines.shape), [length], axis=0, largest=largest, outputs=2)
    np.save(tmp_path / "x.npy", lines)
    found = ask("eval", save(b.model(y), tmp_path), "--input", tmp_path / "x.npy")["y"]
    assert found == np.sort(lines, axis=0)[:: -1 if largest else 1].ravel().tolist()
    assert "no exact encoding" in refusal(save(b.model(indices), tmp_path))


@pytest.mark.parametrize("opset", [11, 13])
@pytest.mark.parametrize("op", ["Softmax", "Softplus", "Elu", "ReduceL2"])
def test_weights_may_pass_through_a_curved_function(op, opset, tmp_path):
    weights = np.random.default_rng(0).normal(size=(2, 2, 3))
    check(single(lambda b, x: b("Mul", x, b(op, weights)), opset=opset), tmp_path)


def test_an_imputer_changes_no_real_number(tmp_path):
    def impute(missing):
        values = {"imputed_value_floats": [7.0], "replaced_value_float": missing}
        return single(lambda b, x: b("Imputer", x, domain="ai.onnx.ml", **values))

    check(impute(np.nan), tmp_path)
    assert "jumps" in refusal(save(impute(0.5), tmp_path))


def test_maxpool_indices_are_refused_only_if_used(tmp_path):
    b = Builder()
    y, indices = b("MaxPool", b.input([1, 1, 3]), kernel_shape=[2], outputs=2)
    shifted = b("Add", y, b("Cast", indices, to=TensorProto.FLOAT))
    assert evaluate(save(b.model(y), tmp_path), [X]).tolist() == [0.5, 0.25]
    for output in (indices, shifted):
        assert "return_indices" in refusal(save(b.model(output), tmp_path))


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda b, x: b("Where", b("Less", x, 0.5), x, -np.inf), "infinite constant"),
        (lambda b, x: b("Div", b("Cast", x, to=TensorProto.INT64), 2), "Cast them to float32"),
        (lambda b, x: b("Cast", x, to=TensorProto.FLOAT16), "rounding to float16"),
        (lambda b, x: b("Einsum", x, x, x, equation="ij,ij,ij"), "split it"),
        (lambda b, x: b("Mod", x, 2.0, fmod=1), "only on constants"),
        (lambda b, x: b("PRelu", x, x), "slope must be constant"),
        (lambda b, x: b("Relu", x, domain="custom"), "domain 'custom'"),
        (lambda b, x: b("FusedGemm", x, W, domain="com.microsoft"), "as it was exported"),
        (lambda b, x: b("Scan", x, W, W), "unroll"),
        (lambda b, x: b("Mul", x, b("Tan", 1.0)), "only constants"),
        (lambda b, x: b("TopK", x, [2], sorted=0, outputs=2)[0], "sorted=0"),
        (lambda b, x: b("Add", x, x, broadcast=1), "attribute 'broadcast'"),
        (lambda b, x: b("LeakyRelu", x, alpha=1), "wrong type"),
        (lambda b, x: b("Add", x, ""), "input number 2 is missing"),
        (lambda b, x: b("Add", x, [1.0, 2.0]), "do not broadcast"),
        (lambda b, x: b("MatMul", x, W.T), "cannot be multiplied"),
        (lambda b, x: b("Reshape", x, [2, -1]), "cannot become"),
        (lambda b, x: b("Gather", x, [3], axis=1), "index 3 is outside"),
        (lambda b, x: b("Div", x, 0.0), "divides by zero"),
        (lambda b, x: b("Mul", x, float("inf")), "infinite"),
        (lambda b, x: b("MatMul", x, np.where(W > 0, np.inf, W)), "infinite"),
        (lambda b, x: b("Max", x, float("nan")), "is NaN"),
        (lambda b, x: b("Add", x, "nowhere"), "no tensor is named 'nowhere'"),
        (lambda b, x: b("Relu", b("Add", x, "t1")), "cycle"),
        (lambda b, x: b("Expand", x, [2**20, 2**20, 3]), "elements in a tensor"),
        (lambda b, x: b("Expand", x, [2**25, 3]), "limit of 2048 MiB"),
        (lambda b, x: b("Range", 0, 2**50, 1), "elements in a tensor"),
        (lambda b, x: b("Unsqueeze", x, list(range(7))), "limit of 8 dimensions"),
    ],
)
def test_a_refusal_names_the_file_the_node_and_the_cause(function, cause, tmp_path):
    message = refusal(save(single(function), tmp_path))
    assert cause in message
    assert "model.onnx" in message
    assert re.search(r"'t\d'", message)


def test_a_region_that_leaves_an_integer_type_is_refused(tmp_path):
    model = single(lambda b, x: b("Cast", x, to=TensorProto.UINT8))
    assert "node 't0' takes values from 0 to 255" in refusal(save(model, tmp_path))
