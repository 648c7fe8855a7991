import gc
import itertools
import json
import math
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import highspy
import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import DIGITS, IMAGE, MODEL, ROOT, command, dense, endless
from scipy.optimize import milp

import milpc


def scores(x):
    image = np.float32(x).reshape(1, 1, 8, 8)
    return onnxruntime.InferenceSession(MODEL).run(None, {"image": image})[0][0]


def solve(program):
    return milp(
        program.objective * (-1 if program.sense == "maximize" else 1),
        integrality=program.is_integer,
        bounds=(program.column_lower, program.column_upper),
        constraints=(program.matrix, program.row_lower, program.row_upper),
        options={"mip_rel_gap": 0},
    ).x


@pytest.mark.parametrize(
    "model", [MODEL, str(MODEL), MODEL.read_bytes(), onnx.load(MODEL)], ids=type
)
def test_every_kind_of_model_verifies(model):
    assert milpc.verify(model, DIGITS / "holds.vnnlib").verdict == "unsat"
    found = milpc.verify(model, milpc.Ball(IMAGE, 0.2, clip=(0, 1), label="predicted"))
    assert found.verdict == "sat"
    assert np.abs(found.x - IMAGE.ravel()).max() <= 0.2 + 1e-9
    assert found.y == pytest.approx(scores(found.x), abs=1e-4)
    assert found.y.argmax() != 3


def test_a_hairline_is_unknown_with_a_reason_unless_the_question_is_real(tmp_path):
    text = """<ir_version: 8, opset_import: ["": 18]> g (float[1,1] x) => (float[1,1] y)
        <float[1,2] a = {0.3, 0.3}, float[2,1] b = {1, -1}> {h = MatMul(x, a) y = MatMul(h, b)}"""
    model = onnx.parser.parse_model(text)
    region = tmp_path / "hairline.vnnlib"
    region.write_text(
        "(declare-const X_0 Real) (declare-const Y_0 Real)"
        "(assert (>= X_0 0.5)) (assert (<= X_0 1)) (assert (>= Y_0 0.000000001))"
    )
    running, real = milpc.verify(model, region), milpc.verify(model, region, real=True)
    assert (running.verdict, real.verdict, real.reason) == ("unknown", "unsat", None)
    assert "margin" in running.reason
    assert "float32" in running.reason
    assert milpc.bounds(model, region, real=True).upper < 1e-9


def test_a_query_names_its_networks():
    query = milpc.Property(text=(DIGITS / "query.vnnlib").read_text(), real=True)
    assert milpc.verify({"digits": MODEL}, query).verdict == "unsat"


@pytest.mark.parametrize("method", ["auto", "milp"])
def test_the_optimum_is_that_of_the_arrays_and_of_the_written_file(method):
    model, forward = dense(3, 8, 8, 2)
    box = (-np.ones(3), [1, 2, 0.5])
    best = milpc.optimize(model, box, maximize=[-1e-5, -2], method=method)
    assert best.status == "optimal"
    assert best.objective == pytest.approx(forward(best.x) @ [-1e-5, -2])

    program = milpc.compile(model, box, maximize="-0.00001*Y_0 - 2*Y_1", prefix="n_")
    columns = solve(program)
    assert columns @ program.objective == pytest.approx(best.objective, abs=1e-5)
    assert columns[program.y_columns] == pytest.approx(
        forward(columns[program.x_columns]), abs=1e-5
    )

    program.write("model.lp")
    highs = highspy.Highs()
    highs.readModel("model.lp")
    highs.run()
    assert highs.getObjectiveValue() == pytest.approx(best.objective, abs=1e-3)
    assert set(highs.getLp().col_names_) == set(program.column_names)
    assert highs.getLp().row_names_ == program.row_names
    assert program.column_names[program.y_columns[1]] == "n_Y_1"


def test_bounds_hold_for_arrays_of_any_layout():
    center = np.asfortranarray(IMAGE, dtype=np.float32)
    enclosure = milpc.bounds(MODEL, (center - 0.001, center + 0.001), bounds="crown")
    assert (enclosure.lower < scores(IMAGE)).all() and (scores(IMAGE) < enclosure.upper).all()
    assert milpc.evaluate(MODEL, center) == pytest.approx(scores(IMAGE), abs=1e-4)


def test_a_network_takes_the_commands_options():
    model, forward = dense(2, 4, 1)
    x = np.array([3.0, 5.0])
    scaled = milpc.Network(model, mean=[1, 2], std=[4, 8], shapes={"x0": (1, 2)})
    assert milpc.evaluate(scaled, x) == pytest.approx(forward((x - [1, 2]) / [4, 8]))
    assert milpc.evaluate(milpc.Network(model, outputs="y0"), x).size == 4


@pytest.mark.parametrize(("norm", "order"), [("inf", np.inf), (1, 1)])
def test_no_point_of_a_grid_flips_the_class_inside_the_radius(norm, order):
    model, forward = dense(2, 6, 3, seed=1)
    found = milpc.radius(model, [0, 0], norm=norm, clip=(-3, 3))
    grid = np.array(list(itertools.product(np.linspace(-3, 3, 301), repeat=2)))
    assert found.label == forward(np.zeros(2)).argmax()
    nearest = np.linalg.norm(grid[forward(grid).argmax(1) != found.label], order, axis=1).min()
    assert found.status == "optimal"
    assert nearest - 0.05 <= found.bound <= found.radius <= nearest + 1e-5


def test_selectors_pick_the_largest_of_their_window():
    program = milpc.compile(MODEL, milpc.Ball(IMAGE, 1e-3), maxpool="full")
    assert len(program.selectors) == program.maxpool_binaries == 6 * 4 * 4 * 4
    gc.collect()
    columns = solve(program)
    pool = next(node for node in onnx.load(MODEL).graph.node if node.op_type == "MaxPool")
    before = milpc.evaluate(
        milpc.Network(MODEL, outputs=pool.input[0]), columns[program.x_columns]
    ).reshape(1, 6, 8, 8)
    pooled = before.reshape(1, 6, 4, 2, 4, 2).max((3, 5))
    winners = [s for s in program.selectors if columns[s.column] > 0.5]
    assert sorted(s.output for s in winners) == list(np.ndindex(pooled.shape))
    for selector in winners:
        assert program.layers[selector.layer].operator == "MaxPool"
        assert before[selector.input] == pytest.approx(pooled[selector.output], abs=1e-4)


def test_map_agrees_with_brute_force():
    edges = [(0, 1), (1, 2), (0, 2), (2, 3)]
    tables = np.random.default_rng(0).uniform(0.1, 1, (4, 3, 3))
    scopes = [f"2 {a} {b}" for a, b in edges]
    entries = ["9 " + " ".join(map(str, table.ravel())) for table in tables]
    Path("field.uai").write_text("\n".join(["MARKOV", "4", "3 3 3 3", "4", *scopes, *entries]))

    def energy(labels):
        return -sum(
            math.log(t[labels[a], labels[b]]) for (a, b), t in zip(edges, tables, strict=True)
        )

    labellings = sorted(itertools.product(range(3), repeat=4), key=energy)
    found = milpc.map("field.uai")
    assert (found.status, tuple(found.labels)) == ("optimal", labellings[0])
    assert found.energy == pytest.approx(energy(labellings[0]))
    relaxed = json.loads(command("map", "field.uai", "--relaxation=sdp-l", "--json").stdout)
    assert milpc.map("field.uai", relaxation="sdp-l").bound == pytest.approx(relaxed["bound"])
    other = next(labels for labels in labellings if labels[0] != labellings[0][0])
    Path("field.evid").write_text(f"1 0 {other[0]}")
    assert tuple(milpc.map("field.uai", evidence="field.evid").labels) == other


def test_an_infeasible_field_with_a_larger_factor_names_a_variable():
    Path("field.uai").write_text("BAYES 3 2 2 2 1 3 0 1 2 8 1 0 1 0 1 0 0 1")
    Path("field.evid").write_text("2 0 0 2 1")
    assert milpc.map("field.uai").reason is None
    found = milpc.map("field.uai", evidence="field.evid")
    assert (found.status, found.reason) == ("infeasible", "variable 2 has no label left")
    assert "hyperedge 0 1 2 [0 forbidden]" in milpc.ir_field("field.uai").replace("-0", "0")


@pytest.mark.parametrize("files", [("absent.onnx", DIGITS / "holds.vnnlib"), (MODEL, MODEL)])
def test_an_error_has_the_commands_message(files):
    with pytest.raises(milpc.Error) as raised:
        milpc.verify(*files)
    assert command("verify", *files).stderr == f"milpc: {raised.value}\n"


@pytest.mark.parametrize(
    ("region", "options", "cause"),
    [
        ((np.zeros(3), np.ones(3)), {}, "64"),
        ((np.zeros((8, 1)), np.ones(8)), {}, "shape"),
        (([], []), {}, "empty"),
        ((math.nan, 1), {}, "(?i)nan|number"),
        ((None, 1), {}, "numbers"),
        (("a", "b"), {}, "numbers"),
        (milpc.Ball(IMAGE, 0.1, label=-1), {}, "label"),
        (milpc.Ball(IMAGE, 0.1, label=10), {}, "10"),
        (milpc.Property(), {}, "path or text"),
        (milpc.Property(text="\0(assert (<= X_0 0))"), {}, "NUL"),
        ((0, 1), {"bounds": "tight"}, "crown"),
        ((0, 1), {"threads": 2**32}, "threads"),
        ((0, 1), {"timeout": math.nan}, "timeout"),
    ],
)
def test_bad_input_names_its_cause(region, options, cause):
    with pytest.raises(milpc.Error, match=cause):
        milpc.verify(MODEL, region, **options)


def test_wrong_usage_is_a_type_error():
    with pytest.raises(TypeError, match="timeout"):
        milpc.verify(MODEL, (0, 1), time_out=1)
    with pytest.raises(TypeError, match="tuple"):
        milpc.verify(MODEL, [(0, 1), (2, 3)])
    with pytest.raises(TypeError, match="verdict"):
        bool(milpc.verify(MODEL, (0, 1)))


def test_threads_get_their_own_answers():
    def least(seed):
        method = ("auto", "milp")[seed % 2]
        model, _ = dense(2, 6, 6, 1, seed=seed)
        return milpc.optimize(model, (-1, 1), minimize="Y_0", method=method).objective

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(least, range(8))) == pytest.approx(
            list(map(least, range(8))), abs=1e-5
        )


def test_a_timeout_is_a_result_and_a_failing_callback_stops_the_work():
    assert milpc.verify(*endless(), timeout=0.1).verdict == "timed-out"
    with pytest.raises(ZeroDivisionError):
        milpc.verify(*endless(), progress=lambda progress: progress.done / 0)


@pytest.mark.parametrize("method", ["auto", "milp"])
def test_ctrl_c_stops_the_work_while_other_threads_run(method):
    model, region = endless()
    onnx.save(model, "endless.onnx")
    Path("endless.vnnlib").write_text(region.text)
    code = f"""if True:
        import milpc, os, signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.3, print, ["searching"]).start()
        try:
            milpc.verify("endless.onnx", "endless.vnnlib", method={method!r}, bounds="ibp")
        except KeyboardInterrupt:
            try:
                os.wait()
            except ChildProcessError:
                print("no child")
        print(milpc.verify("endless.onnx", (0, 1)).verdict)
    """
    with subprocess.Popen(
        [sys.executable, "-uc", code], stdout=subprocess.PIPE, text=True
    ) as child:
        try:
            assert child.stdout.readline() == "searching\n"
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[0] == "no child\nsat\n"
        finally:
            child.kill()


def test_ir_is_the_commands():
    region = DIGITS / "fails.vnnlib"
    assert milpc.ir(MODEL) == command("ir", MODEL).stdout
    theirs = command("ir", MODEL, region, "--format=json", "--after=intervals").stdout
    assert milpc.ir(MODEL, region, format="json", after="intervals") == theirs
    found = milpc.verify(MODEL, region).x
    page = milpc.ir(MODEL, region, format="html", counterexample=found, bounds="ibp")
    assert "This point satisfies every assertion" in page
    with pytest.raises(milpc.Error, match="the passes are"):
        milpc.ir(MODEL, after="nothing")


def test_a_compiled_field_has_the_least_energy():
    field = ROOT / "examples" / "fields" / "triangle.uai"
    program = milpc.compile_field(field)
    solution = milp(
        program.objective,
        integrality=program.is_binary,
        bounds=(program.column_lower, program.column_upper),
        constraints=(program.matrix, program.row_lower, program.row_upper),
    )
    assert solution.fun + program.objective_constant == pytest.approx(milpc.map(field).energy)
    assert milpc.compile_field(field, relaxation="lp-s").binaries == 0


@pytest.mark.parametrize(
    ("center", "cause"),
    [([0, 0], "found 2 values"), ([0, 0, np.nan] + [0] * 61, "X_2 is nan, not a finite")],
)
def test_a_bad_centre_is_refused(center, cause):
    with pytest.raises(milpc.Error, match=f"the centre: .*{cause}"):
        milpc.bounds(MODEL, milpc.Ball(center, 0.1))


def test_a_ball_with_an_eps_for_each_input_is_rounded_outwards():
    model, _ = dense(2, 2)
    ball = milpc.Ball([1.0, 1.0], [1e-17, 0.5])
    inputs = json.loads(milpc.ir(model, ball, format="json", after="intervals"))["nodes"][0]
    assert inputs["lower"][0] < 1 < inputs["upper"][0]
