"""`map`, `compile` and `ir` on random fields, against enumeration and HiGHS."""

import gzip
import itertools
import lzma
import math
import random
import re
import subprocess
import sys
from pathlib import Path

import highspy
import pytest


def write_field(name, counts, tables, kind="MARKOV"):
    """`tables` maps each scope to its costs."""
    path = Path(name)
    words = [kind, len(counts), *counts, len(tables)]
    for scope in tables:
        words += [len(scope), *scope]
    for costs in tables.values():
        words += [len(costs), *(-c if ".LG" in path.suffixes else math.exp(-c) for c in costs)]
    with {".gz": gzip.open, ".xz": lzma.open}.get(path.suffix, open)(path, "wt") as file:
        print(*words, file=file)
    return path


def energy(counts, tables, labels):
    def index(scope):
        return sum(
            labels[a] * math.prod(counts[b] for b in scope[k + 1 :]) for k, a in enumerate(scope)
        )

    return sum(costs[index(scope)] for scope, costs in tables.items())


def frustrated():
    draw, counts = random.Random(1), [3, 2, 3, 2, 2]
    tables = {(): [2.5], (0,): [0.3, math.inf, 0.1]}
    for a, b in itertools.combinations(range(5), 2):
        pairs = itertools.product(range(counts[b]), range(counts[a]))
        tables[b, a] = [draw.random() + 3 * (i % 2 == j % 2) for i, j in pairs]
    tables[2, 1][0] = math.inf
    return counts, tables


def optimum(counts, tables, keep=lambda labels: True):
    labellings = filter(keep, itertools.product(*map(range, counts)))
    return min(labellings, key=lambda labels: energy(counts, tables, labels))


def colouring(count, pairs, clash):
    draw = random.Random(2)
    tables = {(a,): [draw.random() for _ in range(3)] for a in range(count)}
    tables |= {pair: [clash, 0, 0, 0, clash, 0, 0, 0, clash] for pair in pairs}
    return [3] * count, tables


@pytest.mark.parametrize("name", ["f.uai", "f.LG", "f.uai.gz", "f.LG.gz", "f.LG.xz"])
def test_every_kind_of_file_gives_the_optimum(milpc, name):
    counts, tables = frustrated()
    reply = milpc.json("map", write_field(name, counts, tables))
    best = optimum(counts, tables)
    assert (reply["status"], reply["labels"]) == ("optimal", list(best))
    assert reply["energy"] == pytest.approx(energy(counts, tables, best))


def test_evidence_and_the_result_file(milpc):
    counts, tables = frustrated()
    label = 1 - optimum(counts, tables)[3]
    Path("f.evid").write_text(f"1 3 {label}\n")
    path = write_field("f.uai", counts, tables)
    milpc("map", path, "--evidence", "f.evid", "--result", "f.MPE")
    best = optimum(counts, tables, lambda labels: labels[3] == label)
    assert Path("f.MPE").read_text() == f"MPE\n5 {' '.join(map(str, best))}\n"
    assert "forbidden" in milpc("ir", path, "--evidence", "f.evid").stdout.split("\n")[5]


@pytest.mark.parametrize(
    ("relaxation", "name"), [("exact", "f.mps"), ("lp-s", "f.lp"), ("lp-cycle", "f.mps")]
)
def test_highs_solves_the_written_program_to_the_same_bound(milpc, relaxation, name):
    path = write_field("f.uai", *frustrated())
    size = milpc.json("compile", path, "--relaxation", relaxation, "--prefix", "a_", "-o", name)
    assert size["binaries"] == (11 if relaxation == "exact" else 0)
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.readModel(name)
    highs.run()
    bound = milpc.json("map", path, "--relaxation", relaxation)["bound"]
    assert highs.getObjectiveValue() == pytest.approx(bound, rel=1e-5)
    assert {"a_y_0_0", "a_y_0_2"} <= set(highs.getLp().col_names_)


def network():
    """Each variable has the three before it as parents, and a third of its entries are zeros."""
    draw, counts, tables = random.Random(4), [2, 3, 1, 2, 3, 2, 2], {}
    for child, count in enumerate(counts):
        parents = draw.sample(range(child), min(child, 3))
        tables[*parents, child] = costs = []
        for _ in range(math.prod(counts[a] for a in parents)):
            row = [draw.random()] + [draw.choice([0, 0.5, 2]) for _ in range(count - 1)]
            costs += [-math.log(p / sum(row)) if p else math.inf for p in row]
    return counts, tables


def test_a_bayesian_network_with_evidence_is_solved_and_compiled(milpc):
    counts, tables = network()
    Path("f.uai.evid").write_text("2\n6 1\n3 0\n")
    source = write_field("f.uai.xz", counts, tables, "BAYES"), "--evidence", "f.uai.evid"
    best = optimum(counts, tables, lambda labels: (labels[6], labels[3]) == (1, 0))
    reply = milpc.json("map", *source)
    assert (reply["status"], reply["labels"], reply["reason"]) == ("optimal", list(best), None)
    assert reply["energy"] == pytest.approx(energy(counts, tables, best))
    milpc("compile", *source, "-o", "f.lp")
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.readModel("f.lp")
    highs.run()
    assert highs.getObjectiveValue() == pytest.approx(reply["energy"])
    assert milpc("ir", *source).stdout.count("\nhyperedge ") == 5


def test_relaxations_for_pairs_refuse_a_larger_factor_by_name(milpc):
    path = write_field("f.uai", *network())
    shown = milpc("map", path, "--compare")
    statuses = dict(row.split()[:2] for row in shown.stdout.splitlines()[1:])
    assert statuses.pop("exact") == statuses.pop("lp-s") == "optimal"
    assert list(statuses.values()) == ["refused"] * 6
    assert all(f"{name} is defined for pairwise fields" in shown.stderr for name in statuses)
    refusal = milpc("compile", path, "--relaxation", "lp-cycle", "-o", "f.lp", status=1)
    assert "lp-cycle is defined for pairwise fields" in refusal.stderr


def test_impossible_evidence_names_a_variable_without_labels(milpc):
    both = [math.inf if c != (a and b) else 0 for a, b, c in itertools.product((0, 1), repeat=3)]
    path = write_field("f.uai", [2] * 4, {(0, 1, 2): both, (2, 1, 3): both})
    Path("f.evid").write_text("2 0 0 3 1")
    lines = milpc("map", path, "--evidence", "f.evid").stdout.splitlines()
    assert (lines[0], lines[-1]) == ("infeasible", "reason: variable 3 has no label left")


def test_the_comparison_ignores_a_param_csdp(milpc):
    Path("param.csdp").write_text("axtol=1\natytol=1\nobjtol=1\n")
    attract, repel = [0, 1, 1, 0], [1, 0, 0, 1]
    write_field("f.uai", [2] * 3, {(0, 1): attract, (1, 2): attract, (0, 2): repel})
    rows = milpc.json("map", "f.uai", "--compare")["comparison"]
    bounds = {"qp-rl": 0, "socp-ms": 0, "sdp-l": 0.75, "lp-s": 0, "socp-c": 0.75}
    bounds |= {"lp-cycle": 1, "socp-q": 1, "exact": 1}
    assert {row["relaxation"]: row["bound"] for row in rows} == pytest.approx(bounds, abs=1e-5)


def test_a_field_past_the_limit_of_sdp_l_is_refused_by_it_alone(milpc):
    path = write_field("f.uai", [2] * 1001, {(0, 1): [0, 1, 1, 0]})
    assert "limit of 2000" in milpc("map", path, "--relaxation", "sdp-l", status=1).stderr
    rows = milpc("map", path, "--compare").stdout.splitlines()[1:]
    assert [row.split()[1] for row in rows] == ["optimal"] * 2 + ["refused"] + ["optimal"] * 5


def test_four_mutual_neighbours_have_no_three_colouring(milpc):
    field = colouring(4, itertools.combinations(range(4), 2), math.inf)
    reply = milpc.json("map", write_field("f.uai", *field))
    assert (reply["status"], reply["labels"], reply["energy"]) == ("infeasible", None, None)
    assert reply["reason"] is None


def test_a_huge_penalty_does_not_drown_the_other_costs(milpc):
    draw = random.Random(3)
    pairs = [(a, b) for a in range(30) for b in range(a) if (a - b) % 3 and draw.random() < 0.22]
    hard, soft = (
        milpc.json("map", write_field("f.LG", *colouring(30, pairs, clash)))
        for clash in (math.inf, 1e12)
    )
    assert (soft["status"], soft["labels"]) == ("optimal", hard["labels"])


def test_a_timeout_keeps_a_labelling_and_a_bound(milpc):
    counts, tables = colouring(40, itertools.combinations(range(40), 2), 1)
    reply = milpc.json("map", write_field("f.uai", counts, tables), "--timeout", 1)
    assert reply["status"] == "timed-out"
    assert reply["bound"] < reply["energy"]
    assert reply["energy"] == pytest.approx(energy(counts, tables, reply["labels"]))


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("map bad.uai", 1, "bad.uai: line 2: negative entry"),
        ("map f.uai f.evid", 2, "--evidence"),
        ("map f.uai --clique 5", 2, "socp-q"),
        ("compile f.uai --relaxation sdp-l -o f.lp", 1, "linear programs"),
        ("compile f.uai --box=0:1 -o f.lp", 2, "--box goes with a network"),
        ("verify f.uai --box=0:1", 2, "is a random field"),
    ],
)
def test_refusals_name_their_cause(milpc, words, status, message):
    write_field("f.uai", *frustrated())
    Path("bad.uai").write_text("MARKOV 1 2 1 1 0\n2 1 -1\n")
    assert message in milpc(*words.split(), status=status).stderr
    assert not Path("f.lp").exists()


def test_the_denoising_example_removes_most_of_the_noise(milpc):
    script = milpc.root / "examples/fields/denoise.py"
    shown = subprocess.check_output([sys.executable, script, "--milpc", milpc.path], text=True)
    observed, restored = map(float, re.findall(r"([\d.]+)% wrong", shown))
    assert shown.startswith("optimal")
    assert restored < observed / 5
