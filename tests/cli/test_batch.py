"""A batch survives crashes and kills, and records each instance once."""

import csv
import gzip
import os
import re
import shutil
import signal
import zlib
from pathlib import Path

import onnx
import pytest

RESULTS = Path("list.results.csv")
# The middle instance waits for its property, a pipe, until the test lets it go on.
STALLING = "abs.onnx,sat.vnnlib,60\nabs.onnx,later.vnnlib,600\nabs.onnx,sat.vnnlib,60\n"


def verdicts(path=RESULTS):
    with path.open(newline="") as stream:
        return [row["verdict"] for row in csv.DictReader(stream)]


def rerun(milpc, *options, status=0):
    """The places in the list of the instances that are run."""
    progress = milpc("batch", "list.csv", *options, status=status).stderr
    return [int(place) for place in re.findall(r"^\[(\d+)/", progress, re.MULTILINE)]


def save_split(name, scale):
    """Y_0 = scale * |X_0 + X_1|, in a model whose own file is the same at every scale."""
    model = onnx.load("abs.onnx")
    last = model.graph.initializer[2]
    last.raw_data = (onnx.numpy_helper.to_array(last) * scale).astype("f4").tobytes()
    Path(f"{name}.data").unlink(missing_ok=True)
    onnx.save(model, name, save_as_external_data=True, location=f"{name}.data", size_threshold=0)


@pytest.fixture
def stalled(milpc, processes):
    """A running batch, and the process of its second instance."""
    os.mkfifo("later.vnnlib")
    Path("list.csv").write_text(STALLING)
    run = milpc.start("batch", "list.csv")
    processes.wait_until(lambda: RESULTS.exists() and verdicts())
    (child,) = processes.wait_until(lambda: processes.children(run.pid))
    yield run, child
    run.kill()
    run.communicate()


def test_each_outcome_is_recorded_and_summed_up(milpc):
    Path("set").mkdir()
    shutil.copy("abs.onnx", 'set/a, "b".onnx')
    Path("set/list.csv").write_text(
        '"a, ""b"".onnx",../sat.vnnlib,60\n../abs.onnx,../unsat.vnnlib\n'
        "../hard.onnx,../hard.vnnlib,0.1\nmissing.onnx,../sat.vnnlib,60\n"
    )
    done = milpc("batch", "set/list.csv", status=1)
    assert "4 of 4 done, 1 sat, 1 unsat, 0 unknown, 1 timed-out, 1 error" in done.stdout
    assert "[4/4] missing.onnx" in done.stderr
    results = Path("set") / RESULTS
    assert verdicts(results) == ["sat", "unsat", "timed-out", "error"]
    assert "set/missing.onnx: No such file" in results.read_text()

    assert milpc("batch", "set/list.csv", status=1).stdout == done.stdout
    assert verdicts(results)[4:] == ["error"]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffabs.onnx,sat.vnnlib,60\r\nabs.onnx,unsat.vnnlib,60\r\n",
        "\n abs.onnx , sat.vnnlib , 60.0\n,,\n\nabs.onnx,unsat.vnnlib,inf",
        "abs.onnx;sat.vnnlib;60\nabs.onnx;unsat.vnnlib;60\n",
        "abs.onnx\tsat.vnnlib\t60\nabs.onnx\tunsat.vnnlib\t60\n",
        "family,VNNLIB,ONNX\na,sat.vnnlib,abs.onnx\nb,unsat.vnnlib,abs.onnx\n",
    ],
)
def test_lists_as_people_save_them(milpc, text):
    Path("list.csv").write_bytes(text.encode())
    assert milpc.json("batch", "list.csv")["instances"] == 2
    assert verdicts() == ["sat", "unsat"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "lists no instance"),
        (b"abs.onnx,sat.vnnlib,60\nabs.onnx;sat.vnnlib;60\n", "list.csv:2: expected"),
        (b"\"[('f', 'abs.onnx']\",sat.vnnlib,60\n", "list.csv:1: expected networks"),
        (b"[('f', 'abs.onnx'), ('g', 'abs.onnx')],sat.vnnlib,60\n", "in double quotes"),
        (b"abs.onnx,sat.vnnlib,soon\n", "list.csv:1: 'soon'"),
        ("abs.onnx,sat.vnnlib,60\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_faulty_list_runs_nothing(milpc, data, cause):
    Path("list.csv").write_bytes(data)
    assert cause in milpc("batch", "list.csv", status=1).stderr
    assert not RESULTS.exists()


def test_another_file_is_not_taken_for_results(milpc):
    Path("notes.csv").write_text("precious")
    assert (
        "notes.csv: exists" in milpc("batch", "instances.csv", "-o", "notes.csv", status=1).stderr
    )
    assert Path("notes.csv").read_text() == "precious"


@pytest.mark.parametrize(("mark", "end"), [("", "\r\n"), ("\ufeff", "\n")])
def test_results_resume_after_an_editor_has_saved_them(milpc, mark, end):
    Path("list.csv").write_text("abs.onnx,sat.vnnlib\nabs.onnx,unsat.vnnlib\n" * 2)
    milpc("batch", "list.csv")
    RESULTS.write_bytes((mark + end.join(RESULTS.read_text().splitlines()[:-1]) + end).encode())
    assert rerun(milpc) == [4]
    assert verdicts() == ["sat", "unsat", "sat", "unsat"]


def test_another_question_under_the_same_names_takes_no_earlier_result(milpc):
    def verdict(*options):
        summary = milpc.json("batch", "list.csv", *options)
        return next(word for word in ("sat", "unsat") if summary[word])

    Path("list.csv").write_text("abs.onnx,sat.vnnlib\n")
    assert [verdict(), verdict("--std=2"), verdict()] == ["sat", "unsat", "sat"]
    shutil.copy("unsat.vnnlib", "sat.vnnlib")
    assert verdict() == "unsat"
    assert verdicts() == ["sat", "unsat", "sat", "unsat"]


@pytest.mark.parametrize("option", ["--real", "--method=milp", "--no-attack", "--bounds=ibp"])
def test_an_option_that_bears_on_the_verdict_is_another_question(milpc, option):
    Path("list.csv").write_text("abs.onnx,unsat.vnnlib\n")
    assert [rerun(milpc, option), rerun(milpc), rerun(milpc, "--threads=1")] == [[1], [1], []]
    assert rerun(milpc, option) == []
    first, _, last = RESULTS.read_text().splitlines()[1:]
    assert last == first


def test_retrained_external_data_is_run_again(milpc):
    Path("list.csv").write_text("split.onnx,unsat.vnnlib\n")
    for scale in (1, 1, 2):
        save_split("split.onnx", scale)
        rerun(milpc)
    assert verdicts() == ["unsat", "sat"]
    Path("split.onnx.data").rename("away")
    assert rerun(milpc, status=1) == [1]
    Path("away").rename("split.onnx.data")
    rerun(milpc)
    assert verdicts()[2:] == ["error", "sat"]


def test_a_timeout_is_run_again_with_more_time(milpc):
    Path("list.csv").write_text("hard.onnx,hard.vnnlib,0.02\nabs.onnx,sat.vnnlib,60\n")
    assert [rerun(milpc), rerun(milpc), rerun(milpc, "--timeout=0.01")] == [[1, 2], [], []]
    assert [rerun(milpc, "--timeout=0.05"), rerun(milpc, "--timeout=0.05")] == [[1], []]


def test_results_of_version_1_stay_and_speak_of_the_reals(milpc):
    save_split("split.onnx", 2)
    rows = [
        ("abs.onnx", "unsat.vnnlib", "unsat"),
        ("abs.onnx", "sat.vnnlib", "sat"),
        ("split.onnx", "unsat.vnnlib", "unsat"),  # from before it was retrained
        ("other.onnx", "sat.vnnlib", "timed-out"),
    ]
    old = "onnx,vnnlib,verdict,seconds,message,checksum\n"
    for model, spec, verdict in rows:
        checksum = zlib.crc32(Path(model).read_bytes() + Path(spec).read_bytes())
        old += f"{model},{spec},{verdict},0.005,,{checksum}\n"
    Path("list.csv").write_text("".join(f"{model},{spec},60\n" for model, spec, _ in rows))
    for options, wanted in [(["--real"], [3, 4]), ([], [1, 2, 3, 4])]:
        RESULTS.write_text(old)
        assert rerun(milpc, *options) == wanted
        assert RESULTS.read_text().startswith(old)
        assert verdicts()[-2:] == ["sat", "sat"]


def test_no_cell_is_a_formula_and_each_reads_back(milpc):
    names = ["=1+1", "+a", "-a", "@a", "\t=a", " =a", "'=a", "\uff1da"]
    plain = ["'a", "a;=b"]
    for name in names + plain:
        shutil.copy("abs.onnx", name)
        shutil.copy("sat.vnnlib", f"{name}.vnnlib")
    with Path("list.csv").open("w", newline="") as stream:
        rows = [(name, f"{name}.vnnlib") for name in names + plain]
        csv.writer(stream, quoting=csv.QUOTE_ALL).writerows(rows)
    assert len(rerun(milpc)) == len(rows)
    assert rerun(milpc) == []
    with RESULTS.open(newline="") as stream:
        cells = [(row["onnx"], row["vnnlib"]) for row in csv.DictReader(stream)]
    assert cells == [(f"'{name}", f"'{name}.vnnlib") for name in names] + rows[len(names) :]
    assert '\n"a;=b",' in RESULTS.read_text()
    assert milpc.json("batch", RESULTS, "-o", "again.csv")["sat"] == len(rows)


def test_a_list_may_leave_out_gz(milpc):
    Path("list.csv").write_text("a.onnx,p.vnnlib\n")
    Path("a.onnx.gz").write_bytes(gzip.compress(Path("abs.onnx").read_bytes()))
    for verdict in ("unsat", "sat"):
        Path("p.vnnlib.gz").write_bytes(gzip.compress(Path(f"{verdict}.vnnlib").read_bytes()))
        rerun(milpc)
    shutil.copy("unsat.vnnlib", "p.vnnlib")
    rerun(milpc)
    assert verdicts() == ["unsat", "sat", "unsat"]


@pytest.mark.parametrize(
    "row",
    [
        """"[('f', 'abs.onnx'), ('g', 'split.onnx')]",q.vnnlib,60""",
        """"[(""g"",""split.onnx"") , [ 'f' , './abs.onnx', ],]",q.vnnlib,60""",
        """"(('f', 'it\\'s.onnx'), ('g', 'split.onnx'))";q.vnnlib;60""",
        """[('f', 'abs.onnx'), ('g', 'split.onnx')]\tq.vnnlib\t60""",
    ],
)
def test_a_cell_may_name_several_networks(milpc, pair_query, row):
    Path("list.csv").write_text(row)
    Path("it's.onnx.gz").write_bytes(gzip.compress(Path("abs.onnx").read_bytes()))
    Path("q.vnnlib").write_text(pair_query(""))
    for scale in (1, 2):
        save_split("split.onnx", scale)
        rerun(milpc)
    assert verdicts() == ["unsat", "sat"]


def test_an_equal_network_may_be_listed_with_the_same_model(milpc, pair_query):
    shutil.copy("abs.onnx", "copy.onnx")
    Path("q.vnnlib").write_text(pair_query("(equal-to f)"))
    Path("list.csv").write_text(
        "".join(
            f"\"[('f', 'abs.onnx'), ('g', '{name}.onnx')]\",q.vnnlib,60\n"
            for name in ("abs", "copy", "other")
        )
    )
    rerun(milpc, status=1)
    assert verdicts() == ["unsat", "unsat", "error"]


def test_a_crash_costs_one_instance(stalled):
    run, child = stalled
    os.kill(child, signal.SIGABRT)
    assert "crashed" in run.communicate(timeout=60)[1]
    assert verdicts() == ["sat", "error", "sat"]


def test_two_batches_do_not_share_results(milpc, stalled):
    assert "another batch" in milpc("batch", "list.csv", status=1).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_batch_resumes(milpc, processes, stalled, number):
    run, child = stalled
    run.send_signal(number)
    run.communicate(timeout=60)
    processes.wait_until_gone([child])
    assert run.returncode == (130 if number == signal.SIGINT else -number)
    first = RESULTS.read_text()
    assert verdicts() == ["sat"]

    RESULTS.write_text(first + "abs.onnx,later.vnnlib,sat")  # as if killed while it wrote
    Path("unsat.vnnlib").replace("later.vnnlib")
    milpc("batch", "list.csv")
    assert RESULTS.read_text().startswith(first)
    assert verdicts() == ["sat", "unsat", "sat"]


@pytest.mark.parametrize("header", ["", "onnx,vnnlib,timeout,expected\n"])
def test_each_row_with_an_unexpected_verdict_is_named(milpc, header):
    rows = ["sat.vnnlib,60,SAT", "sat.vnnlib,60", "unsat.vnnlib,60,sat", "unsat.vnnlib,60,"]
    Path("list.csv").write_text(header + "".join(f"abs.onnx,{row}\n" for row in rows))

    def named(*options):
        errors = milpc("batch", "list.csv", *options, status=1).stderr
        return [int(n) - bool(header) for n in re.findall(r"list.csv:(\d+): .* expected", errors)]

    assert named("--expect", "unsat") == [2, 3]
    assert verdicts() == ["sat", "sat", "unsat", "unsat"]
    assert named() == [3]
    assert named("--expect", "sat") == [3, 4]


def test_a_fourth_column_is_free_unless_it_holds_verdicts(milpc):
    Path("list.csv").write_text("abs.onnx,sat.vnnlib,60,a note\n")
    milpc("batch", "list.csv", "--expect", "sat")
    Path("list.csv").write_text("abs.onnx,sat.vnnlib,60,unsta\nabs.onnx,sat.vnnlib,60,sat\n")
    assert "line 1 has 'unsta'" in milpc("batch", "list.csv", status=1).stderr
