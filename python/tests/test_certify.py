"""`certify` against one `verify` for each sample and radius, and against the models themselves."""

import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import DIGITS, MODEL, command, dense
from distributed import Client
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier

import milpc

DATA = DIGITS / "held_out.csv"


def each_verified(model, x, labels, radii, **ball):
    return [
        [milpc.verify(model, milpc.Ball(row, eps, label=k, **ball)).verdict for eps in radii]
        for row, k in zip(x, labels, strict=True)
    ]


@pytest.mark.parametrize("norm", ["inf", 1, 2])
def test_arrays(norm):
    model, forward = dense(3, 6, 3, seed=2)
    x = np.random.default_rng(0).normal(size=(12, 3))
    labels = np.r_[forward(x[:10]).argmax(1), forward(x[10:]).argmin(1)]
    radii = [0.05, "1/5", 0.6]
    found = milpc.certify(model, (x, labels), radii, norm=norm)
    assert found.verdicts.tolist() == each_verified(model, x, labels, radii, norm=norm)
    assert found.clean == 10 / 12
    assert found.certified.tolist() == (found.verdicts == "unsat").mean(0).tolist()
    assert list(found.counterexamples) == np.flatnonzero(found.verdicts[:, -1] == "sat").tolist()
    for i, point in found.counterexamples.items():
        least = found.eps[found.verdicts[i] == "sat"][0]
        assert np.linalg.norm(point - x[i], float(norm)) <= least
        assert forward(point).argmax() != labels[i]


def test_a_torch_module_and_its_data():
    torch.manual_seed(0)
    module = torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.ReLU(), torch.nn.Linear(8, 3))
    x, labels = torch.randn(9, 4), torch.randint(3, (9,))
    dataset = torch.utils.data.TensorDataset(x, labels)
    expected = each_verified(module, x, labels.tolist(), [0.1])
    for data in dataset, torch.utils.data.DataLoader(dataset, 4), (x, labels):
        found = milpc.certify(module, data, 0.1)
        assert found.verdicts.tolist() == expected
        assert found.correct.tolist() == (module(x).argmax(1) == labels).tolist()


@pytest.mark.parametrize("names", [[1, 2, 3], ["a", "b", "c"]])
def test_a_forest_takes_columns_by_name_and_its_own_classes(names):
    frame, kinds = load_iris(return_X_y=True, as_frame=True)
    forest = RandomForestClassifier(5, max_depth=2, random_state=0).fit(
        frame, np.take(names, kinds.to_numpy())
    )
    frame, kinds = frame[::7], kinds[::7]
    found = milpc.certify(
        forest, (frame[frame.columns[::-1]], np.take(names, kinds.to_numpy())), 0.3
    )
    assert found.clean == forest.score(frame, np.take(names, kinds.to_numpy()))
    assert found.verdicts.tolist() == each_verified(forest, frame.to_numpy(), kinds, [0.3])


def test_the_command_and_python_share_their_results():
    words = "certify", MODEL, DATA, "--eps", "2/255,0.04", "--clip=0:1", "-o", "r.csv", "--json"
    report = json.loads(command(*words, "--counterexamples", "x", "--plot", "a.svg").stdout)
    found = milpc.certify(
        MODEL, DATA, "2/255,0.04", clip=(0, 1), results="r.csv", counterexamples="x", timeout=0
    )
    assert found.verdicts.tolist() == [sample["verdicts"] for sample in report["samples"]]
    assert len(found.counterexamples) == (found.verdicts[:, 1] == "sat").sum() > 0
    found.plot("b.svg")
    assert Path("a.svg").read_text() == Path("b.svg").read_text()
    with pytest.raises(milpc.Error, match="overwritten"):
        found.plot("r.csv")


def test_a_cluster_gives_the_same_answers_and_files():
    radii, reports = [0.02, 0.06], []
    keep = {"clip": (0, 1), "results": "r.csv", "proof": "proofs", "counterexamples": "found"}
    with Client(
        processes=False, protocol="inproc://", n_workers=2, dashboard_address=None
    ) as client:
        found = milpc.certify(MODEL, DATA, radii, client=client, progress=reports.append, **keep)
        lines = Path("r.csv").read_text()
        milpc.certify(MODEL, DATA, radii, client=client, **keep)
        unkept = milpc.certify(MODEL, DATA, radii, clip=(0, 1), client=client)
    assert Path("r.csv").read_text() == lines
    assert reports[0].phase == "attack and bounds"
    alone = milpc.certify(MODEL, DATA, radii, clip=(0, 1))
    assert found.verdicts.tolist() == alone.verdicts.tolist() == unkept.verdicts.tolist()
    assert found.counterexamples.keys() == alone.counterexamples.keys()
    assert unkept.counterexamples.keys() == alone.counterexamples.keys()
    assert len(list(Path("found").iterdir())) == len(found.counterexamples)
    assert len(list(Path("proofs").iterdir())) == 2 * round(40 * found.certified[0])
    for i, proof in found.proofs.items():
        eps = found.eps[found.verdicts[i] == "unsat"][-1]
        ball = milpc.Ball(np.load(found.centers[i]), eps, (0, 1), found.labels[i])
        assert milpc.check(MODEL, ball, proof).kind == "unsat"


@pytest.mark.parametrize(
    ("data", "eps", "message"),
    [
        ((np.zeros((2, 64)), [1]), 0.1, "2 samples, but 1 labels"),
        (([np.zeros(64), np.zeros(63)], [1, 1]), 0.1, "sample 1 has the shape"),
        ((np.zeros((2, 64)), [1, 10]), 0.1, "sample 1: there is no label 10"),
        ((np.full((1, 64), 9, np.uint8), [1]), 0.1, "uint8"),
        (DATA, "2/0", "fraction"),
        (DATA, [-1, 1], "at least 0"),
    ],
)
def test_refusals(data, eps, message):
    with pytest.raises(milpc.Error, match=message):
        milpc.certify(MODEL, data, eps)


def test_a_files_columns_go_by_the_names_of_the_features():
    x, y = load_iris(return_X_y=True, as_frame=True)
    forest = RandomForestClassifier(5, max_depth=3, random_state=0).fit(x, y)
    table = x.assign(label=y)[::10]
    expected = milpc.certify(forest, (x[::10], y[::10]), 0.25)
    table.iloc[:, ::-1].to_csv("reversed.csv")
    found = milpc.certify(forest, "reversed.csv", 0.25)
    assert found.clean == forest.score(x[::10], y[::10])
    assert found.verdicts.tolist() == expected.verdicts.tolist()

    table.rename(columns={x.columns[0]: "other"}).to_csv("renamed.csv")
    with pytest.raises(milpc.Error, match="do not match the names"):
        milpc.certify(forest, "renamed.csv", 0.25)
    table.set_axis(["f1", "f0", "f2", "f3", "label"], axis=1).to_csv("numbered.csv")
    with pytest.raises(milpc.Error, match="'f0' comes after 'f1'"):
        milpc.certify(forest, "numbered.csv", 0.25)


def test_a_cluster_that_loses_a_worker_gives_the_same_answers():
    radii = [0.02, 0.06]
    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as client:
        victims = list(client.run(os.getpid).values())[:1]

        def kill_once(progress):
            if victims:
                os.kill(victims.pop(), signal.SIGKILL)

        found = milpc.certify(MODEL, DATA, radii, clip=(0, 1), client=client, progress=kill_once)
    assert not victims
    alone = milpc.certify(MODEL, DATA, radii, clip=(0, 1))
    assert found.verdicts.tolist() == alone.verdicts.tolist()
