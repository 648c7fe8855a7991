"""Help, completion and the docs agree with the command, and their examples run."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted(
    str(page.relative_to(ROOT)) for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
)
INVOCATION = re.compile(r"^(?:\$ )?(?:milpc|build/milpc|\./dev run)((?:-check)? .*)", re.MULTILINE)
# A synopsis has words in capitals where an example has files.
SYNOPSIS = re.compile(r"(^| )\[?[A-Z]{4,}|\w\|\w")


def shown_commands(page):
    blocks = re.findall(r"^```\w*\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    lines = INVOCATION.findall("".join(blocks).replace("\\\n", " "))
    return [line for line in lines if not SYNOPSIS.search(line.partition(" #")[0])]


@pytest.mark.parametrize("page", [page for page in PAGES if shown_commands(page)])
def test_the_commands_on_a_page_run(milpc, page):
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copytree(ROOT / "examples/fields", ".", dirs_exist_ok=True)
    for line in shown_commands(page):
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", f'"$0"{line}', milpc.path],
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, f"{line}\n{done.stderr}"


def test_the_reference_is_current(milpc):
    current = milpc("manual", "markdown").stdout
    hint = "run: ./dev run manual markdown > docs/commands.md"
    assert (ROOT / "docs/commands.md").read_text() == current, hint


def complete(milpc, *words):
    script = """eval "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                _milpc; echo "${COMPREPLY[*]}" """
    command = ["bash", "-c", script, "bash", milpc("manual", "bash").stdout, "milpc", *words]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def test_completion(milpc):
    assert complete(milpc, "ve") == ["verify"]
    assert complete(milpc, "verify", "--wi") == ["--witness"]
    assert complete(milpc, "eval", "--wi") == []
    assert complete(milpc, "verify", "--bounds", "a") == ["auto", "alpha"]
    assert complete(milpc, "radius", "--norm", "=") == ["inf", "1", "2"]
    assert complete(milpc, "compile", "--relu", "=", "f") == ["full"]
    assert complete(milpc, "verify", "dig") == []


def test_help_man_page_and_completion_list_the_same_options(milpc):
    man = milpc("manual", "man").stdout.replace("\\-", "-")
    sections = dict(re.findall(r"^\.SS (\w+)\n(.*?)(?=^\.SS|\Z)", man, re.MULTILINE | re.DOTALL))
    assert list(sections) == complete(milpc, "")[3:]
    for command, section in sections.items():
        text = milpc(command, "--help").stdout
        assert f"Examples:\n  milpc {command} " in text
        options = re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.MULTILINE)
        assert re.findall(r"^\\fB(?:-\w, )?(--[\w-]+)", section, re.MULTILINE) == options
        assert complete(milpc, command, "--") == options


def test_help_names_the_passes_that_there_are(milpc):
    listed = milpc("ir", "abs.onnx", "--after", "?", status=2).stderr
    *first, last = re.findall(r"^  (\w+) ", listed, re.MULTILINE)
    assert f"{', '.join(first)} or {last}." in " ".join(milpc("ir", "--help").stdout.split())


def test_the_c_api_page_covers_the_header():
    functions = set(re.findall(r"\b(milpc_\w+)\(", (ROOT / "api/milpc.h").read_text()))
    mentioned = set(re.findall(r"\bmilpc_\w+", (ROOT / "docs/c-api.md").read_text()))
    assert functions <= mentioned
