"""`certify` agrees with one `verify` for each sample and radius, and with onnxruntime."""

import itertools
import re
import shutil
import signal
import zipfile
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper

DIGITS = "digits.onnx", "held_out.csv", "--clip=0:1"
RESULTS = Path("held_out.csv.results.csv")
# abs.onnx has the scores |X_0 + X_1| and 1. The last sample is a tie, and the one before is wrong.
POINTS = np.array([[0.125, 0.25], [0.75, 0.5], [-1.5, -0.5], [0.25, 0.25], [0.5, 0.5]])
LABELS = np.array([1, 0, 0, 0, 0])
ROWS = [f"{a},{b},{label}" for (a, b), label in zip(POINTS, LABELS, strict=True)]


def held_out():
    table = np.loadtxt("held_out.csv", delimiter=",", skiprows=1)
    return table[:, :-1], table[:, -1].astype(int)


def verdicts(report):
    return [sample["verdicts"] for sample in report["samples"]]


def verify(milpc, model, x, label, eps, *options):
    np.save("x.npy", x)
    ball = "--center", "x.npy", "--eps", eps, "--label", label
    return milpc("verify", model, *ball, *options).stdout.split()[0]


def test_verdicts_accuracies_and_counterexamples(milpc):
    radii = ["0", "2/255", "0.03", "0.06"]
    outputs = "--counterexamples", "found", "--plot", "plot.svg"
    report = milpc.json("certify", *DIGITS, "--eps", ",".join(radii[::-1]), *outputs)
    images, labels = held_out()
    expected = [
        [verify(milpc, "digits.onnx", x, label, eps, "--clip=0:1") for eps in radii]
        for x, label in zip(images, labels, strict=True)
    ]
    assert verdicts(report) == expected
    shares = (np.array(expected) == "unsat").mean(0).tolist()
    assert [at["certified"] for at in report["radii"]] == shares
    assert [at["attacked"] for at in report["radii"]] == shares
    assert [at["eps"] for at in report["radii"]] == [0, 2 / 255, 0.03, 0.06]
    assert len(RESULTS.read_text().splitlines()) < 0.75 * len(radii) * len(labels)

    session = onnxruntime.InferenceSession("digits.onnx")

    def predict(x):
        return session.run(None, {"image": np.float32(x).reshape(1, 1, 8, 8)})[0].argmax()

    assert report["clean"] == np.mean(list(map(predict, images)) == labels)
    broken = [i for i, row in enumerate(expected) if "sat" in row]
    assert len(list(Path("found").iterdir())) == len(broken)
    for i in broken:
        x = np.load(report["samples"][i]["counterexample"]).ravel()
        assert predict(x) != labels[i]
        reach = max(
            abs(Fraction(float(a)) - Fraction(b)) for a, b in zip(x, images[i], strict=True)
        )
        assert reach <= report["samples"][i]["broken"]

    marks = ElementTree.parse("plot.svg").findall(".//{*}g[@id='certified']//{*}title")
    assert [int(mark.text.split()[0]) / len(labels) for mark in marks] == shares
    table = milpc("certify", *DIGITS, "--eps", "2/255").stdout.splitlines()[1].split()
    assert (table[0], table[5]) == ("2/255", f"{shares[1]:.1%}")


@pytest.mark.parametrize(("norm", "reach"), [("inf", 2), ("1", 1), ("2", 2**0.5)])
def test_each_norm_against_the_distance_to_the_boundary(milpc, norm, reach):
    np.savez("data.npz", x=POINTS, y=LABELS)
    radii = [0.1, 0.15, 0.2, 0.3, 0.45, 0.6, 0.8]
    eps = ",".join(map(str, radii))
    report = milpc.json("certify", "abs.onnx", "data.npz", "--eps", eps, "--norm", norm)
    margins = (abs(POINTS.sum(1)) - 1) * (1 - 2 * LABELS)
    assert verdicts(report) == [
        ["sat" if r * reach > m else "unsat" for r in radii] for m in margins
    ]
    assert [sample["correct"] for sample in report["samples"]] == [True] * 3 + [False] * 2


def save_stump():
    """Class 3 where X_0 is at most 0.5, and else class 7."""
    trees = helper.make_node(
        "TreeEnsembleClassifier",
        ["x"],
        ["label", "scores"],
        domain="ai.onnx.ml",
        classlabels_int64s=[7, 3, 5],
        nodes_treeids=[0, 0, 0],
        nodes_nodeids=[0, 1, 2],
        nodes_featureids=[0, 0, 0],
        nodes_modes=["BRANCH_LEQ", "LEAF", "LEAF"],
        nodes_values=[0.5, 0.0, 0.0],
        nodes_truenodeids=[1, 0, 0],
        nodes_falsenodeids=[2, 0, 0],
        class_treeids=[0, 0],
        class_nodeids=[1, 2],
        class_ids=[1, 0],
        class_weights=[1.0, 1.0],
    )
    tensor, types = helper.make_tensor_value_info, onnx.TensorProto
    outputs = [tensor("label", types.INT64, [1]), tensor("scores", types.FLOAT, [1, 3])]
    graph = helper.make_graph([trees], "stump", [tensor("x", types.FLOAT, [1, 2])], outputs)
    opsets = [helper.make_opsetid("", 13), helper.make_opsetid("ai.onnx.ml", 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), "stump.onnx")


def test_a_classifiers_labels_are_its_own(milpc):
    save_stump()
    Path("data.csv").write_text("0.1,0.5,3\n0.7,0.5,7\n0.7,0.5,5\n")
    report = milpc.json("certify", "stump.onnx", "data.csv", "--eps", "0.1,0.3", "--proof", "p")
    assert verdicts(report) == [["unsat", "unsat"], ["unsat", "sat"], ["sat", "sat"]]
    first = report["samples"][0]
    ball = "--center", first["center"], "--eps", 0.3, "--label", 1
    assert milpc.check("stump.onnx", *ball, first["proof"]).stdout.startswith("valid")
    Path("data.csv").write_text("0.1,0.5,0\n")
    refusal = milpc("certify", "stump.onnx", "data.csv", "--eps", 0.1, status=1).stderr
    assert "no label 0: the model's classes are 7, 3, 5" in refusal


@pytest.mark.parametrize("options", [[], ["--real"], ["--mean", "0.01", "--std", "1.1"]])
def test_each_certified_sample_has_a_proof(milpc, options):
    images, labels = held_out()
    np.savez_compressed("data.npz", x_test=images[:6], y_test=labels[:6])
    words = "certify", "digits.onnx", "data.npz", "--eps", "2/255,8/255", "--clip=0:1", *options
    milpc(*words)
    samples = milpc.json(*words, "--proof", "proofs")["samples"]
    proven = [i for i, sample in enumerate(samples) if "unsat" in sample["verdicts"]]
    assert len(list(Path("proofs").iterdir())) == 2 * len(proven) > 0
    for i in proven:
        eps = "8/255" if samples[i]["verdicts"][1] == "unsat" else "2/255"
        assert np.load(samples[i]["center"]).ravel().tolist() == images[i].tolist()
        ball = "--center", samples[i]["center"], "--eps", eps, "--clip=0:1", "--label", labels[i]
        assert (
            milpc.check("digits.onnx", *ball, *options, samples[i]["proof"]).stdout[:5] == "valid"
        )


def test_only_answers_to_the_same_question_serve_again(milpc):
    def known(*options):
        words = "abs.onnx", "data.npz", "--eps", 0.1, "--timeout", 0, *options
        return [row != ["timed-out"] for row in verdicts(milpc.json("certify", *words))]

    np.savez("data.npz", x=POINTS, y=LABELS)
    milpc("certify", "abs.onnx", "data.npz", "--eps", 0.1)
    assert all(known())
    changes = (
        "--real",
        "--norm=1",
        "--clip=-2:2",
        "--mean=1",
        "--std=2",
        "--no-attack",
        "--output=r1",
    )
    assert not any(any(known(change)) for change in changes)
    assert known("--counterexamples", "new") == [True] * 3 + [False] * 2
    np.savez("data.npz", x=POINTS * [[1], [2], [1], [1], [1]], y=[0, 0, 0, 0, 0])
    assert known() == [False, False, True, True, True]
    shutil.copy("other.onnx", "abs.onnx")
    assert not any(known())


def test_it_resumes_after_a_kill(milpc, processes):
    words = "certify", *DIGITS, "--eps", "0.02,0.04,0.06", "--threads", 1
    run = milpc.start(*words)
    processes.wait_until(lambda: RESULTS.exists() and RESULTS.read_text().count("\n") > 5)
    run.send_signal(signal.SIGKILL)
    run.communicate()
    kept = RESULTS.read_text()
    RESULTS.write_text(kept + "7,0.06,uns")
    resumed = milpc.json(*words)
    assert verdicts(resumed) == verdicts(milpc.json(*words, "-o", "fresh.csv"))
    assert RESULTS.read_text().startswith(kept)
    assert RESULTS.read_text().count("\n") == Path("fresh.csv").read_text().count("\n")


def test_cheap_work_comes_first_and_time_runs_out_per_sample(milpc):
    model = onnx.load("hard.onnx")
    weights, bias = (onnx.numpy_helper.to_array(t) for t in model.graph.initializer[-2:])
    scores = np.vstack([weights, 0 * weights]), np.float32([bias[0], 20])
    for tensor, values in zip(model.graph.initializer[-2:], scores, strict=True):
        tensor.CopyFrom(onnx.numpy_helper.from_array(values, tensor.name))
    model.graph.output[0].type.tensor_type.shape.dim[1].dim_value = 2
    onnx.save(model, "hard.onnx")
    np.savez("data.npz", x=np.zeros((2, 40)), y=[1, 1])
    words = "certify", "hard.onnx", "data.npz", "--eps", 1, "--sample-timeout", 0.05, "-o", "r.csv"
    for _ in range(2):
        (at,) = milpc.json(*words)["radii"]
        assert (at["attacked"], at["certified"], at["undecided"]) == (1, 0, 2)
        allowed = [line.split(",")[3] for line in Path("r.csv").read_text().splitlines()[1:]]
        assert allowed == ["0", "0", "0.05", "0.05"]


def lines(*rows):
    return "".join(f"{row}\n" for row in rows)


SAVED = {
    "header": lines("a,b,label", *ROWS),
    "title": lines("My data", "", "a,b,y", *ROWS, ",,"),
    "windows": "\ufeff" + lines("a,b,class", *ROWS).replace("\n", "\r\n\r\n"),
    "german": lines("a,b,label", *ROWS).replace(",", ";").replace(".", ","),
    "savetxt": lines("# a b label", *(f"{row}.0e+00" for row in ROWS)).replace(",", "  "),
    "comment": lines("# my samples, as they were on Monday", *ROWS).replace(",", " "),
    "tabs": lines(*ROWS).replace(",", "\t"),
    "pandas": lines(",0,1,2", *(f"{i},{row}.0" for i, row in enumerate(ROWS))),
    "label first": lines(*(f"{row[-1]},{row[:-2]}" for row in ROWS)),
}


@pytest.mark.parametrize("form", [*SAVED, "table", "apart"])
def test_data_as_people_save_it(milpc, form):
    np.savez("clean.npz", POINTS, LABELS)
    np.save("labels.npy", LABELS)
    with Path("data").open("wb") as stream:
        if form in SAVED:
            stream.write(SAVED[form].encode())
        else:
            np.save(stream, np.asfortranarray(np.c_[POINTS, LABELS]) if form == "table" else POINTS)
    where = ["--labels", "labels.npy"] * (form == "apart")
    milpc("certify", "abs.onnx", "clean.npz", "--eps", 0.2, "--threads", 1, "-o", "clean.csv")
    milpc("certify", "abs.onnx", "data", "--eps", 0.2, "--threads", 1, *where)
    # Each line has a hash of its sample and label.
    assert Path("data.results.csv").read_text() == Path("clean.csv").read_text()


@pytest.mark.parametrize(
    ("text", "option", "message"),
    [
        ("0.5,0.5,1\n\n0.5,1\n", "--real", "data.csv:3: this row has 2 cells"),
        ("0.5,0.5,0.5,1\n", "--real", "line 1: found 3 values, but the model takes 2"),
        ("0.5,0.5,1\r\n0.5,0.5,2\r\n", "--real", "sample 1, on line 2: there is no label 2"),
        ("a,b,label\n0.5,0.5,0.5\n", "--real", "line 2: there is no label 0.5"),
        ("0.5,nan,1\n", "--real", "data.csv:1: 'nan' in column 2"),
        ("0.5,,1\n", "--real", "data.csv:1: column 2 is empty"),
        ("0.5;1,234;1\n", "--real", "no mark between thousands"),
        ("0.5,0.5,1\n0.5,1.01,1\n", "--clip=0:1", "line 2: the centre's X_1 = 1.01 lies outside"),
        ("0.5,0.5,1\n", "--integer=1", "line 1: X_1 = 0.5 must be a whole number"),
        ("a,b,y\n1,1,1\n", "--one-hot=0-1", "line 2: the group of X_0 is not one-hot"),
        ("1,0.5,0\n", "--real", "not clear which column has the labels"),
        ("0,1,2\n0.5,0.5,1\n", "--real", "could be a header or a sample"),
        ("a,b,label\n", "--real", "has no row of numbers"),
        ("0.5,0.5,1\n", "--out=data.csv", "would be overwritten"),
        ("0.5,0.5,1\n", "--out=holds.vnnlib", "does not hold the results of certify"),
    ],
)
def test_faulty_data_is_refused_by_its_row(milpc, text, option, message):
    Path("data.csv").write_text(text)
    assert message in milpc("certify", "abs.onnx", "data.csv", "--eps=0.1", option, status=1).stderr


def test_a_sample_that_counts_from_0_under_a_header_is_kept(milpc):
    Path("data.csv").write_text(lines("a,b,label", "0,1,2", "0.5,0.5,1"))
    refusal = milpc("certify", "abs.onnx", "data.csv", "--eps=0.1", status=1).stderr
    assert "line 2: there is no label 2" in refusal


def test_labels_as_pandas_saves_them(milpc):
    np.savez("clean.npz", POINTS, LABELS)
    np.save("x.npy", POINTS)
    milpc("certify", "abs.onnx", "clean.npz", "--eps", 0.2, "--threads", 1, "-o", "clean.csv")
    Path("y.csv").write_text(lines(",label", *(f"{i},{y}" for i, y in enumerate(LABELS))))
    apart = ["certify", "abs.onnx", "x.npy", "--eps", 0.2, "--threads", 1, "--labels", "y.csv"]
    milpc(*apart, "-o", "apart.csv")
    assert Path("apart.csv").read_text() == Path("clean.csv").read_text()
    Path("y.csv").write_text(lines(0, *LABELS))
    assert "pandas' header" in milpc(*apart, status=1).stderr


def test_a_test_set_never_takes_another_sets_labels(milpc):
    np.savez("data.npz", x=POINTS, y=LABELS, x_test=POINTS[::-1])
    assert "y_test" in milpc("certify", "abs.onnx", "data.npz", "--eps=0.1", status=1).stderr


def test_bytes_need_their_units(milpc):
    np.savez("data.npz", images=np.uint8([[10, 20], [200, 255]]), labels=[1, 0])
    words = "certify", "abs.onnx", "data.npz", "--eps", 2
    for options in [], ["--clip=0:1"]:
        assert "--std 255" in milpc(*words, *options, status=1).stderr
    assert verdicts(milpc.json(*words, "--clip=0:255", "--std", 255)) == [["unsat"]] * 2


def test_limits(milpc):
    radii = ",".join(map(str, range(101)))
    assert "1 to 100 radii" in milpc("certify", *DIGITS, "--eps", radii, status=1).stderr
    with zipfile.ZipFile("huge.npz", "w") as archive:
        archive.writestr("x.npy", b"")
        archive.getinfo("x.npy").file_size = 2**30 + 1
    assert "1024 MiB" in milpc("certify", "abs.onnx", "huge.npz", "--eps", 1, status=1).stderr


@pytest.mark.parametrize("eps", ["1/0", "1/", "/2", "1/2/3", "-1/2", "1/inf"])
def test_a_faulty_fraction_is_refused(milpc, eps):
    assert "--eps" in milpc("certify", *DIGITS, f"--eps={eps}", status=2).stderr
    ball = "--center", "digit.txt", f"--eps={eps}"
    assert "--eps" in milpc("bounds", "digits.onnx", *ball, status=2).stderr


def test_a_fraction_is_its_quotient(milpc):
    words = "bounds", "digits.onnx", "--center", "digit.txt", "--eps"
    assert milpc.json(*words, "2/255")["upper"] == milpc.json(*words, 2 / 255)["upper"]


def save_named_inputs(path, names):
    """The scores are the inputs themselves, of which each is a tensor of its own."""
    ends = [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, [1, 1]) for n in names]
    scores = helper.make_tensor_value_info("scores", onnx.TensorProto.FLOAT, [1, len(names)])
    join = helper.make_node("Concat", names, ["scores"], axis=1)
    graph = helper.make_graph([join], "named", ends, [scores])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)


@pytest.mark.parametrize("titles", [["Age", "weight (kg)", "height"], ["f2", "f0", "f1"]])
def test_columns_go_by_the_names_of_the_inputs(milpc, titles):
    save_named_inputs("named.onnx", [re.sub(r"\W", "_", title.lower()) for title in titles])
    x = np.random.default_rng(0).uniform(size=(20, 3))
    _, second, greatest = np.sort(x).T
    expected = [["unsat" if lead > 0.2 else "sat"] for lead in greatest - second]
    table, header = np.c_[x, x.argmax(1)], np.array([*titles, "label"])
    for order in map(list, itertools.permutations(range(4))):
        np.savetxt("data.csv", table[:, order], delimiter=",", header=",".join(header[order]))
        report = milpc.json("certify", "named.onnx", "data.csv", "--eps=0.1", "-o", "/dev/null")
        assert (report["clean"], verdicts(report)) == (1, expected)


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("b,a,other", "no column stands for all of 'c'"),
        ("b,b,a", "no column stands for all of 'c'"),
        ("p1,p10,p2", "'p2' comes after 'p10'"),
        ("a,b,other", None),
        ("p1,p2,p10", None),
        ("q2,p1,p0", None),
    ],
)
def test_a_header_that_leaves_the_order_in_doubt_is_refused(milpc, header, message):
    save_named_inputs("named.onnx", ["a", "b", "c"])
    Path("data.csv").write_text(lines(f"{header},label", "0.5,0.25,0.125,0"))
    words = "certify", "named.onnx", "data.csv", "--eps=0.1"
    if message:
        assert message in milpc(*words, status=1).stderr
    else:
        assert verdicts(milpc.json(*words)) == [["unsat"]]
