"""Times `milpc map` beside the command toulbar2 (Debian's package) on fields in UAI format.

Both are timed as whole processes on the unpacked file, with the evidence in FILE.evid if there is
one. toulbar2 gets the better of its default and VAC (-A). No proof counts as the time limit.
"""

import gzip
import lzma
import re
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from common import Run, geometric_mean, options, print_row, print_table, run

PACKED = {".gz": gzip.decompress, ".xz": lzma.decompress}
REPEATS = 5
REPEATED_BELOW = 1  # seconds
PRINTED_DIGITS = 1e-3  # of toulbar2's energy


def unpack(path: Path, folder: Path) -> Path:
    """Copies the evidence too, to where toulbar2 looks for it."""
    name = path.stem if path.suffix in PACKED else path.name
    (folder / name).write_bytes(PACKED.get(path.suffix, bytes)(path.read_bytes()))
    if (evidence := path.with_name(f"{name}.evid")).exists():
        shutil.copyfile(evidence, folder / evidence.name)
    return folder / name


def median_run(*words: object, limit: float) -> tuple[Run, float]:
    first = run(*words, limit=limit)
    more = [run(*words) for _ in range(REPEATS - 1)] if first.seconds < REPEATED_BELOW else []
    return first, statistics.median(done.seconds for done in [first, *more])


def ours(milpc: Path, path: Path, timeout: float) -> tuple[float, float | None]:
    """The seconds, and the optimum if it was proven."""
    evidence = Path(f"{path}.evid")
    flags = ("--evidence", evidence) if evidence.exists() else ()
    words = (milpc, "map", path, *flags, "--timeout", timeout, "--json")
    done, seconds = median_run(*words, limit=timeout + 1)
    reply = done.json()
    return (seconds, reply["energy"]) if reply["status"] == "optimal" else (timeout, None)


def toulbar2(path: Path, timeout: float) -> tuple[float, float | None]:
    best: tuple[float, float | None] = (timeout, None)
    for flags in (("-A",), ()):
        done, seconds = median_run("toulbar2", path, *flags, limit=max(best[0], REPEATED_BELOW))
        proof = re.search(r"^Optimum: \d+ energy: (\S+)", done.out, re.MULTILINE)
        if proof and seconds < best[0]:
            best = (seconds, float(proof[1]))
    return best


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--timeout", type=float, default=30)
    args = parser.parse_args()
    if not shutil.which("toulbar2"):
        sys.exit("toulbar2 is missing: apt-get install toulbar2")
    print_table(["field", "optimum", "milpc s", "toulbar2 s", "toulbar2 / milpc"])
    ratios = []
    for packed in args.files:
        with tempfile.TemporaryDirectory() as folder:
            path = unpack(packed, Path(folder))
            seconds, optimum = ours(args.milpc, path, args.timeout)
            peer_seconds, peer_optimum = toulbar2(path, args.timeout)
        shown = "unproved" if optimum is None else f"{optimum:.4f}"
        if (
            optimum is not None
            and peer_optimum is not None
            and abs(optimum - peer_optimum) > PRINTED_DIGITS + 1e-6 * abs(optimum)
        ):
            shown += f", but toulbar2 has {peer_optimum}"
        ratios.append(peer_seconds / seconds)
        peer = "unproved" if peer_optimum is None else peer_seconds
        print_row([path.stem, shown, seconds, peer, ratios[-1]])
    print_row(["geometric mean", "", "", "", geometric_mean(ratios)])


if __name__ == "__main__":
    main()
