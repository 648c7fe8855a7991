"""The folders include one another in the order that docs/architecture.md gives."""

import re
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
ORDER = re.findall(r"^\| `(\w+)/` \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)


def includes(folder):
    sources = (ROOT / folder).rglob("*.[ch]")
    return {name for path in sources for name in re.findall(r'#include "(.*)"', path.read_text())}


def test_the_table_names_every_folder_of_the_library():
    built = re.search(r"set\(core_folders (.*)\)", (ROOT / "CMakeLists.txt").read_text())
    assert built[1].split() == ORDER


@pytest.mark.parametrize("folder", ORDER)
def test_a_folder_includes_only_those_before_it(folder):
    used = {name.split("/")[0] for name in includes(folder) if "/" in name}
    assert folder in used
    assert used <= set(ORDER[: ORDER.index(folder) + 1])


def test_the_command_reaches_the_library_through_its_header():
    outside = {name for name in includes("cli") if not name.startswith("cli/")}
    assert outside == {"milpc.h", "support/decimal.h"}


def test_one_name_means_one_type():
    sources = [path for folder in [*ORDER, "cli"] for path in (ROOT / folder).rglob("*.[ch]")]
    pattern = re.compile(r"^(?:\}|typedef [^(\n]*?) (\w+);", re.MULTILINE)
    names = Counter(name for path in sources for name in set(pattern.findall(path.read_text())))
    assert "Graph" in names
    assert [name for name, count in names.items() if count > 1] == []
