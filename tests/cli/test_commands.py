"""What each command answers. abs.onnx has Y_0 = |X_0 + X_1| and Y_1 = 1."""

import json
import re
from pathlib import Path

import highspy
import numpy as np
import onnx
import onnxruntime
import pytest


def digit_scores(x):
    image = np.float32(x).reshape(1, 1, 8, 8)
    return onnxruntime.InferenceSession("digits.onnx").run(None, {"image": image})[0].ravel()


def read_model(path):
    solver = highspy.Highs()
    solver.silent()
    assert solver.readModel(path) == highspy.HighsStatus.kOk
    return solver


def test_eval_agrees_with_onnxruntime(milpc):
    image = np.loadtxt("digit.txt")
    np.save("7.npy", image)
    for source in ("digit.txt", "7.npy", ",".join(map(str, image.flat))):
        y = milpc.json("eval", "digits.onnx", "--input", source)["y"]
        assert y == pytest.approx(digit_scores(image), abs=1e-4)


def test_numbers_read_back_exactly(milpc):
    words = ("eval", "abs.onnx", "--input=-0.1,-0.2")
    assert milpc.json(*words)["y"] == [0.1 + 0.2, 1]
    assert milpc(*words).stdout.split() == ["Y_0", "0.30000000000000004", "Y_1", "1"]


def test_model_options_reach_the_importer(milpc):
    def y(*words):
        return milpc.json("eval", "abs.onnx", *words)["y"]

    assert y("--input=1,2", "--output", "h0") == [3, -3]
    assert y("--input=3,5", "--mean=1", "--std=2,4") == [2, 1]
    assert y("--input=1,2,-3,-4", "--shape", "n=2") == [3, 1, 7, 1]


def test_bounds_count_the_models_own_relus(milpc):
    reply = milpc.json("bounds", "abs.onnx", "--box", "-1:1", "--bounds", "ibp")
    assert reply["lower"] == pytest.approx([0, 1])
    assert reply["upper"] == pytest.approx([4, 1])
    assert reply["unstable"] == 2
    # Moving the ReLUs behind the pool would leave at most 96 + 24.
    assert milpc.json("bounds", "digits.onnx", "--box=-9:9", "--bounds=ibp")["unstable"] > 384


@pytest.mark.parametrize("verdict", ["sat", "unsat"])
def test_only_the_milp_route_rests_on_cbc(milpc, verdict):
    words = ("verify", "abs.onnx", f"{verdict}.vnnlib", "--expect", verdict)
    assert "MILP" in milpc.json(*words, "--method=milp", "--bounds=ibp", "--no-attack")["method"]
    assert "MILP" not in milpc.json(*words)["method"]
    assert "attack" not in milpc.json(*words, "--no-attack")["method"]


def test_the_example_has_a_property_that_holds_and_one_that_fails(milpc):
    words = ("verify", "digits.onnx")
    assert milpc(*words, "holds.vnnlib", "--witness", "x.npy").stdout.startswith("unsat\n")
    assert not Path("x.npy").exists()

    reply = milpc.json(*words, "fails.vnnlib", "--witness", "x.npy")
    x = np.load("x.npy")
    assert (reply["verdict"], x.shape, x.dtype) == ("sat", (1, 1, 8, 8), np.float32)
    assert x.ravel().tolist() == reply["x"]
    assert np.abs(x - np.loadtxt("digit.txt")).max() <= 0.2 + 1e-6
    scores = digit_scores(x)
    assert np.delete(scores, 3).max() >= scores[3] - 1e-5


def test_a_centre_with_a_label_asks_what_the_files_ask(milpc):
    words = ("verify", "digits.onnx", "--center=digit.txt", "--clip=0:1", "--label=3")
    assert milpc.json(*words, "--eps=0.05")["verdict"] == "unsat"
    assert milpc.json(*words, "--eps=0.2")["verdict"] == "sat"


def test_expect_fails_on_any_other_verdict(milpc):
    milpc("verify", "abs.onnx", "unsat.vnnlib", "--expect", "unsat")
    done = milpc("verify", "abs.onnx", "sat.vnnlib", "--expect", "unsat", status=1)
    assert done.stdout.startswith("sat\n")
    assert "where unsat is expected" in done.stderr
    milpc("verify", "hard.onnx", "hard.vnnlib", "--expect=unsat", "--timeout=0", status=1)


@pytest.mark.parametrize("method", ["auto", "milp"])
def test_optimize_respects_the_assertions(milpc, method):
    words = ("optimize", "abs.onnx", "--method", method)
    reply = milpc.json(*words, "sat.vnnlib", "--minimize", "Y_0 + 0.25*X_0")
    assert reply["status"] == "optimal"
    assert [reply["objective"], reply["bound"]] == pytest.approx([1.25, 1.25], abs=1e-5)
    assert reply["x"] == pytest.approx([-1, -0.5], abs=1e-4)

    reply = milpc.json(*words, "unsat.vnnlib", "--maximize", "-Y_0")
    assert (reply["status"], reply["objective"], reply["x"]) == ("infeasible", None, None)


@pytest.mark.parametrize(
    ("words", "label", "radius"),
    [((), 1, 0.25), (("--norm", "1"), 1, 0.5), (("--clip=-1:0.375,-1:1",), 1, 0.375)],
)
def test_radius(milpc, words, label, radius):
    Path("center.txt").write_text("0.25 0.25")
    reply = milpc.json("radius", "abs.onnx", "--center", "center.txt", *words)
    assert (reply["status"], reply["label"]) == ("optimal", label)
    assert reply["bound"] <= radius
    assert [reply["radius"], reply["bound"]] == pytest.approx([radius, radius], abs=1e-5)


def test_radius_of_a_lost_label_and_of_a_safe_one(milpc):
    Path("center.txt").write_text("0.25 0.25")
    words = ("radius", "abs.onnx", "--center", "center.txt")
    assert milpc.json(*words, "--label", 0)["radius"] == 0
    assert milpc.json(*words, "--eps", 0.125)["status"] == "infeasible"


@pytest.mark.parametrize("path", ["out.mps", "out.lp"])
def test_compile_reports_what_it_writes(milpc, path):
    reply = milpc.json("compile", "digits.onnx", "fails.vnnlib", "-o", path, "--prefix", "a_")
    lp = read_model(path).getLp()
    assert (lp.num_col_, lp.num_row_) == (reply["columns"], reply["rows"])
    assert len(lp.a_matrix_.value_) == reply["nonzeros"]
    assert lp.integrality_.count(highspy.HighsVarType.kInteger) == reply["binaries"]
    assert {"a_X_63", "a_Y_9"} <= set(lp.col_names_)
    assert all(name.startswith("a_") for name in [*lp.col_names_, *lp.row_names_])


def test_compile_reports_layer_by_layer(milpc):
    words = ("compile", "digits.onnx", "holds.vnnlib", "-o", "out.mps")
    full = milpc.json(*words, "--relu", "full", "--maxpool", "full")["layers"]
    assert [(layer["operator"], layer["binaries"]) for layer in full] == [
        ("Relu", 384),
        ("MaxPool", 384),
        ("Relu", 24),
    ]
    lines = milpc(*words).stdout.splitlines()[1:-1]
    for line, layer in zip(lines, milpc.json(*words)["layers"], strict=True):
        total, settled = layer["total"], layer["settled"]
        assert 0 < settled <= total
        counts = [total, settled, total - settled, layer["binaries"]]
        assert line.split()[2:] == [*map(str, counts), layer["name"]]


def test_a_nodes_name_stays_text(milpc):
    model = onnx.load("abs.onnx")
    model.graph.node[1].name = "\x1b[2J\n@"
    Path("named.onnx").write_bytes(model.SerializeToString().replace(b"\n@", b"\n\xff"))
    words = ("compile", "named.onnx", "--box=-1:1", "-o", "out.lp")
    assert milpc.json(*words)["layers"][0]["name"].isprintable()
    assert all(line.isprintable() for line in milpc(*words).stdout.split("\n"))


def test_ir_stops_after_any_pass(milpc):
    def order(*words):
        return re.findall(r"= (relu|max)\(", milpc("ir", "digits.onnx", *words).stdout)

    assert order("--after", "fuse") == ["relu", "max", "relu"]
    assert order("--after", "pool_first") == order() == ["max", "relu", "relu"]
    assert order("--relu", "full") == order("--after", "validate")

    listed = re.search(r"this pass: (.*?)\.", milpc("ir", "--help").stdout, re.DOTALL)[1]
    passes = re.split(r",\s+|\s+or\s+", listed)
    dumps = [milpc("ir", "digits.onnx", "holds.vnnlib", "--after", name).stdout for name in passes]
    assert dumps[-2] == milpc("ir", "digits.onnx", "holds.vnnlib").stdout != dumps[-3]


def test_ir_shows_the_circuit(milpc):
    text = milpc("ir", "abs.onnx", "sat.vnnlib", "--after", "circuit").stdout
    assert re.findall(r"^@\d+ = (.*?w\d+\.\.w\d+)", text, re.MULTILINE) == [
        "inputs w0..w1",
        "dense(@0) w2..w3",
        "activation(@1) w4..w5",
        "dense(@2) w6..w7",
        "property(@3) w8..w8",
    ]
    assert "2 of 2 unstable" in text
    assert text.endswith("inputs=2 wires=9 neurons=2 stages=1 products=9\n")
    assert "region" in milpc("ir", "abs.onnx", "--after", "circuit", status=1).stderr
    refused = milpc("ir", "abs.onnx", "sat.vnnlib", "--after=circuit", "--json", status=1)
    assert "only as text" in refused.stderr


def test_ir_takes_its_format_from_the_extension(milpc):
    milpc("ir", "abs.onnx", "-o", "graph.json")
    assert json.loads(Path("graph.json").read_text()) == milpc.json("ir", "abs.onnx")
    milpc("ir", "abs.onnx", "-o", "graph.dot")
    assert Path("graph.dot").read_text().startswith("digraph")


def test_the_page_draws_a_counterexample(milpc):
    milpc("verify", "digits.onnx", "fails.vnnlib", "--witness", "x.npy")
    words = ("ir", "digits.onnx", "fails.vnnlib", "--format", "html")
    assert "Counterexample" not in milpc(*words).stdout
    assert "Counterexample" in milpc(*words, "--counterexample", "x.npy").stdout


def test_a_hard_case_hides_no_counterexample_in_another_box(milpc):
    names = [f"X_{i}" for i in range(40)] + ["Y_0"]
    lines = [f"(declare-const {name} Real)" for name in names]
    lines += [f"(assert (<= -1 {x} 1))" for x in names[1:40]]
    lines += ["(assert (or (and (<= -1 X_0 1) (>= Y_0 20)) (and (<= 2 X_0 3) (<= Y_0 20))))"]
    Path("two.vnnlib").write_text("\n".join(lines))
    answer = milpc.json("verify", "hard.onnx", "two.vnnlib", "--timeout", 60)
    assert (answer["verdict"], answer["subproblems"]) == ("sat", 0)


def test_bounds_at_one_point_stay_close_on_a_deep_network(milpc):
    y = milpc.json("eval", "hard.onnx", "--input=" + ",".join(["0.3"] * 40))["y"]
    loose, tight = (
        milpc.json("bounds", "hard.onnx", "--box=0.3:0.3", "--bounds", level)
        for level in ("ibp", "auto")
    )
    assert tight["lower"] <= y <= tight["upper"]
    assert tight["upper"][0] - y[0] < (loose["upper"][0] - y[0]) / 10


def test_the_milp_method_attacks_first_unless_told_not_to(milpc):
    words = "verify", "abs.onnx", "sat.vnnlib", "--method=milp"
    answers = milpc.json(*words), milpc.json(*words, "--no-attack")
    assert [(a["verdict"], a["method"]) for a in answers] == [("sat", "attack"), ("sat", "MILP")]


def test_scaled_leaves_an_ordinary_network_in_its_units(milpc):
    words = ("compile", "abs.onnx", "--box=-1:1", "--maximize=Y_0", "-o", "out.lp")
    assert "x_scales" not in milpc.json(*words)
    report = milpc.json(*words, "--scaled")
    assert (report["x_scales"], report["y_scales"], report["objective_scale"]) == (
        [1, 1],
        [1, 1],
        1,
    )
    assert "scaled" not in milpc(*words, "--scaled").stdout


def test_a_radius_over_the_reals(milpc):
    Path("zero.txt").write_text("0 0")
    reply = milpc.json("radius", "abs.onnx", "--center=zero.txt", "--clip=-1:1", "--real")
    assert (reply["status"], reply["reason"]) == ("optimal", None)
    assert reply["bound"] <= 0.5 < reply["radius"] == pytest.approx(0.5)
