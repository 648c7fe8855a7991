import csv
import gzip
import os
import runpy
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import onnx
import psutil
import pytest
from conftest import DIGITS, IMAGE, MODEL, ROOT, command, endless
from distributed import Client, LocalCluster, WorkerPlugin

import milpc

LIST = """digits.onnx,holds.vnnlib,30
digits.onnx,fails.vnnlib,30
digits.onnx,holds.vnnlib
absent.onnx,holds.vnnlib,30
digits.onnx,"a, b.vnnlib",30
"""
VERDICTS = ["unsat", "sat", "unsat", "error", "error"]


@pytest.fixture
def listed(tmp_path):
    shutil.copytree(DIGITS, tmp_path / "set")
    Path("set/a, b.vnnlib").write_text("(assert")
    Path("set/list.csv").write_text(LIST)
    return Path("set/list.csv")


def lines(path):
    with Path(path).open() as file:
        return [(*row[:3], row[4]) for row in csv.reader(file)]


def untimed(results):
    return [result._replace(seconds=0) for result in results]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def test_the_file_is_the_commands(listed):
    assert [result.verdict for result in milpc.batch(listed)] == VERDICTS
    command("batch", listed, "-o", "theirs.csv")
    assert lines("set/list.results.csv") == lines("theirs.csv")


@pytest.mark.parametrize("cut", [10, 50, 120])
def test_each_resumes_what_the_other_left_unfinished(listed, cut):
    command("batch", listed, "-o", "theirs.csv")
    whole = lines("theirs.csv")
    Path("ours.csv").write_bytes(start := Path("theirs.csv").read_bytes()[:cut])
    ran = []
    results = milpc.batch(listed, "ours.csv", on_result=ran.append)
    assert [result.verdict for result in results] == VERDICTS
    assert len(ran) == len(VERDICTS) - max(0, start.count(b"\n") - 1)
    assert lines("ours.csv") == whole
    os.truncate("ours.csv", cut)
    command("batch", listed, "-o", "ours.csv")
    assert lines("ours.csv") == whole


@pytest.mark.parametrize("mark", [b",", b";", b"\t"])
def test_a_list_as_a_spreadsheet_saves_it(listed, mark):
    text = b"\xef\xbb\xbfVNNLIB, Onnx\r\n\r\n holds.vnnlib , digits.onnx\r\n,\r\n"
    listed.write_bytes(text.replace(b",", mark))
    assert untimed(milpc.batch(listed)) == [("digits.onnx", "holds.vnnlib", "unsat", 0, "")]


@pytest.mark.parametrize(
    "text", [b"", b"a b 1", b"a,b,1\na,b,soon", b"a,b,-1", "a,b".encode("utf-16")]
)
def test_a_bad_list_has_the_commands_message(text):
    Path("list.csv").write_bytes(text)
    with pytest.raises(milpc.Error) as raised:
        milpc.batch("list.csv")
    assert command("batch", "list.csv").stderr == f"milpc: {raised.value}\n"


def test_another_file_or_a_busy_one_is_left_alone(listed):
    with pytest.raises(milpc.Error, match="does not hold the results"):
        milpc.batch(listed, "set/instances.csv")
    with pytest.raises(milpc.Error, match="is an input"):
        milpc.batch(listed, listed)
    assert listed.read_text() == LIST

    def intrude(_):
        with pytest.raises(milpc.Error, match="another batch"):
            milpc.batch(listed)
        assert "another batch" in command("batch", listed).stderr

    assert len(milpc.batch(listed, on_result=intrude)) == len(lines("set/list.results.csv")) - 1


def test_only_the_same_question_takes_an_earlier_result():
    def run(eps, model):
        ran = []
        instance = milpc.Instance(model, milpc.Ball(IMAGE, eps, label=3))
        milpc.batch([instance], "results.csv", on_result=lambda result: ran.append(result.verdict))
        return ran

    assert run(0.01, onnx.load(MODEL)) == ["unsat"]
    assert run(0.01, onnx.load(MODEL)) == []
    assert run(0.3, onnx.load(MODEL)) == ["sat"]
    assert run(0.01, milpc.Network(onnx.load(MODEL), std=0.99)) == ["unsat"]


def test_a_changed_file_is_run_again(listed):
    milpc.batch(listed)
    shutil.copy("set/fails.vnnlib", "set/holds.vnnlib")
    ran = []
    assert milpc.batch(listed, on_result=ran.append)[0].verdict == "sat"
    assert [result.vnnlib for result in ran] == ["holds.vnnlib"] * 3 + ["a, b.vnnlib"]


def verdicts_run(*arguments, **options):
    ran = []
    milpc.batch(*arguments, on_result=lambda result: ran.append(result.verdict), **options)
    return ran


def save_split(model):
    Path("weights").unlink(missing_ok=True)
    onnx.save(model, "split.onnx", save_as_external_data=True, location="weights", size_threshold=0)


@pytest.mark.parametrize(
    ("options", "flag"),
    [
        ({"real": True}, "--real"),
        ({"attack": False}, "--no-attack"),
        ({"bounds": "lp"}, "--bounds=lp"),
    ],
)
def test_an_option_is_another_question_as_it_is_for_the_command(listed, options, flag):
    listed.write_text("digits.onnx,holds.vnnlib\n")
    command("batch", listed, flag)
    assert verdicts_run(listed, **options) == []
    assert verdicts_run(listed) == ["unsat"]
    instances = [milpc.Instance(MODEL, milpc.Ball(IMAGE, 0.01, label=3))]
    assert verdicts_run(instances, "balls.csv", **options) == ["unsat"]
    assert verdicts_run(instances, "balls.csv") == ["unsat"]


def test_retrained_external_data_is_run_again_and_never_overwritten():
    instances = [milpc.Instance("split.onnx", DIGITS / "holds.vnnlib")]
    save_split(onnx.load(MODEL))
    assert [verdicts_run(instances, "results.csv") for _ in range(2)] == [["unsat"], []]
    for tensor in (model := onnx.load(MODEL)).graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            tensor.raw_data = bytes(len(tensor.raw_data))
    save_split(model)
    assert verdicts_run(instances, "results.csv") == ["sat"]

    Path("weights").unlink()
    Path("list.csv").write_text("split.onnx,holds.vnnlib\n")
    for given in (instances, "list.csv"):
        with pytest.raises(milpc.Error, match="is an input"):
            milpc.batch(given, "weights")
    assert not Path("weights").exists()


def test_a_module_that_changes_between_instances_is_another_model():
    import torch

    module = torch.nn.LeakyReLU(0.1)
    region = milpc.Property(
        text="(declare-const X_0 Real) (declare-const Y_0 Real)"
        "(assert (and (>= X_0 -1) (<= X_0 1) (<= Y_0 -0.3)))"
    )

    def instances():
        for slope in (0.1, 0.5):
            module.negative_slope = slope
            yield milpc.Instance(milpc.Network(module, example=torch.zeros(1, 1)), region)

    assert [verdicts_run(instances(), "results.csv") for _ in range(2)] == [["unsat", "sat"], []]


def test_errors_are_run_again_and_timeouts_with_more_time():
    instances = [milpc.Instance(*endless()), milpc.Instance("=absent", DIGITS / "holds.vnnlib")]
    runs = [verdicts_run(instances, "results.csv", timeout=limit) for limit in (0.1, 0.1, 0.2)]
    assert runs == [["timed-out", "error"], ["error"], ["timed-out", "error"]]
    assert lines("results.csv")[-1][0] == "'=absent"


def test_a_list_names_networks_and_leaves_out_gz(listed):
    Path("set/packed.onnx.gz").write_bytes(gzip.compress(MODEL.read_bytes()))
    listed.write_text("\"[('digits', 'packed.onnx')]\",query.vnnlib,30\n")
    assert verdicts_run(listed, real=True) == ["unsat"]
    assert command("batch", listed, "--real").stderr == ""


def test_a_crash_costs_one_instance_and_a_killed_batch_leaves_no_process():
    code = """if True:
        import milpc
        from conftest import *
        easy, hard = milpc.Instance(MODEL, DIGITS / "holds.vnnlib"), milpc.Instance(*endless())
        milpc.batch([easy, hard, easy, hard], "results.csv", on_result=lambda r: print(*r[2::2]))
    """
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    arguments = [sys.executable, "-uc", code]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True, env=environment) as batch:

        def busy_runner():
            assert batch.stdout.readline() == "unsat \n"
            (runner,) = psutil.Process(batch.pid).children()
            idle = runner.cpu_times().user
            wait_for(lambda: runner.cpu_times().user > idle + 0.1)
            return runner

        try:
            busy_runner().send_signal(signal.SIGSEGV)
            assert batch.stdout.readline() == "error crashed: Segmentation fault\n"
            runner = busy_runner()
        finally:
            batch.kill()
    wait_for(lambda: not runner.is_running() or runner.status() == psutil.STATUS_ZOMBIE)
    assert [line[2] for line in lines("results.csv")[1:]] == ["unsat", "error", "unsat"]


def test_the_batchs_timeout_replaces_an_instances():
    assert milpc.batch([milpc.Instance(*endless(), 1e3)], timeout=0.1)[0].verdict == "timed-out"


@pytest.fixture
def cluster(tmp_path):
    """Two worker processes, started in an empty folder, where our relative paths lead nowhere."""
    (tmp_path / "elsewhere").mkdir()
    os.chdir(tmp_path / "elsewhere")
    local = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    os.chdir(tmp_path)
    with local, Client(local) as client:
        yield client


def test_a_cluster_that_loses_a_worker_gives_each_result_once(listed, cluster):
    onnx.save(onnx.load(MODEL), "set/split.onnx", save_as_external_data=True, location="weights")
    Path("set/packed.onnx.gz").write_bytes(gzip.compress(MODEL.read_bytes()))
    listed.write_text(
        LIST + "split.onnx,holds.vnnlib\npacked.onnx.gz,fails.vnnlib\nlist.csv,holds.vnnlib"
    )
    assert untimed(milpc.batch(listed, "files.csv", client=cluster)) == untimed(milpc.batch(listed))

    example = runpy.run_path(f"{ROOT}/examples/python/certified_accuracy.py")
    instances = [
        milpc.Instance(MODEL, milpc.Ball(image, 0.02, clip=(0, 1), label=label), timeout=30)
        for image, label in zip(*example["held_out"](60), strict=True)
    ]
    instances.append(milpc.Instance(onnx.load(MODEL), instances[0].region))
    victim, arrived = min(cluster.run(os.getpid).values()), []

    def kill_midway(result):
        arrived.append(result)
        if len(arrived) == 20:
            os.kill(victim, signal.SIGKILL)

    results = milpc.batch(instances, "cluster.csv", client=cluster, on_result=kill_midway)
    assert untimed(results) == untimed(milpc.batch(instances, "alone.csv"))
    assert {result.verdict for result in results} == {"sat", "unsat"}
    assert sorted(arrived) == sorted(results)
    assert sorted(lines("cluster.csv")) == sorted(lines("alone.csv"))
    wait_for(lambda: not psutil.pid_exists(victim))


def test_an_instance_that_kills_its_workers_costs_no_other(cluster):
    class Killer(WorkerPlugin):
        """Stands for the system, which ends a worker that takes too much memory."""

        def setup(self, worker):
            from milpc._runner import Runner

            run = Runner.run

            def run_or_die(runner, task):
                if task.names[1].startswith("deadly"):
                    os.kill(os.getpid(), signal.SIGKILL)
                return run(runner, task)

            Runner.run = run_or_die

    cluster.register_plugin(Killer())
    cluster.run_on_scheduler(lambda dask_scheduler: setattr(dask_scheduler, "allowed_failures", 0))
    names = ["harmless", "deadly", *["harmless"] * 6]
    ball = milpc.Ball(IMAGE, 0.01, label=3)
    results = milpc.batch([milpc.Instance(MODEL, ball, name=n) for n in names], client=cluster)
    assert [result.verdict for result in results] == ["unsat", "error", *["unsat"] * 6]
    assert "killed every worker" in results[1].message


def test_each_unsat_gets_a_proof_here_and_on_a_cluster(cluster):
    balls = [milpc.Ball(IMAGE, eps, clip=(0, 1), label=3) for eps in (0.01, 0.2)]
    instances = [milpc.Instance(MODEL, ball) for ball in balls]
    milpc.batch(instances, "results.csv")
    for folder, client in (("here", None), ("there", cluster)):
        results = milpc.batch(instances, "results.csv", client=client, proof=folder)
        assert [result.verdict for result in results] == ["unsat", "sat"]
        (proof,) = Path(folder).iterdir()
        assert milpc.check(MODEL, balls[0], proof).kind == "unsat"


def test_unexpected_verdicts_are_raised_once_all_have_run():
    holds, fails = DIGITS / "holds.vnnlib", DIGITS / "fails.vnnlib"
    Path("list.csv").write_text(f"{MODEL},{fails},30,sat\n{MODEL},{fails},30\n{MODEL},{holds},30\n")
    assert len(milpc.batch("list.csv")) == 3
    with pytest.raises(milpc.UnexpectedVerdicts, match=r"\Alist.csv:2: [^\n]*expected\Z") as raised:
        milpc.batch("list.csv", expect="unsat")
    assert [result.verdict for result in raised.value.results] == ["sat", "sat", "unsat"]
    with pytest.raises(milpc.Error, match=r"instance 0: .* is unsat, where sat is expected"):
        milpc.batch([milpc.Instance(MODEL, holds, expect="sat")], expect="unsat")
