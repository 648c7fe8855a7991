"""Times milpc and Marabou with and without proofs, on the `unsat` instances of one family.

The table is a CSV file with the columns `family`, `onnx`, `vnnlib` and `expected`. Marabou checks
its proof in the process that finds it, on one thread. So every run has one, and is over the reals.
"""

import csv
import re
import sys
import tempfile
from pathlib import Path

from common import geometric_mean, options, print_table, run

MARABOU = Path(sys.executable).with_name("Marabou")
COLUMNS = (
    "milpc",
    "milpc, proof written",
    "milpc, proof checked too",
    "Marabou",
    "Marabou, with its proof",
)


def seconds(wanted: str, limit: int, *words: object) -> float | None:
    done = run(*words, limit=limit)
    return done.seconds if re.search(wanted, done.out, re.MULTILINE) else None


def time_all(milpc: Path, files: list[Path], limit: int, proof: Path) -> list[float | None]:
    flags = ("--real", "--threads=1")
    plain = seconds("^unsat", limit, milpc, "verify", *files, *flags)
    written = seconds("^unsat", limit, milpc, "verify", *files, *flags, "--proof", proof)
    checked = written and seconds("^valid", limit, f"{milpc}-check", *files, proof, *flags)
    return [
        plain,
        written,
        written + checked if written and checked else None,
        seconds("^unsat", limit, MARABOU, *files, "--verbosity=0"),
        seconds("^unsat", limit, MARABOU, *files, "--verbosity=0", "--prove-unsat"),
    ]


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--family", default="acasxu")
    parser.add_argument("--every", type=int, default=8, help="take every Nth instance")
    parser.add_argument("--timeout", type=int, default=10)
    args = parser.parse_args()
    with args.table.open(newline="") as file:
        rows = [
            r
            for r in csv.DictReader(file)
            if (r["family"], r["expected"]) == (args.family, "unsat")
        ]
    times = []
    with tempfile.TemporaryDirectory() as folder:
        for row in rows[:: args.every]:
            files = [args.table.parent / row[key] for key in ("onnx", "vnnlib")]
            times.append(time_all(args.milpc, files, args.timeout, Path(folder, "proof")))
            print(row["onnx"], row["vnnlib"], times[-1], file=sys.stderr, flush=True)
    print_table(
        ["run", f"solved of {len(times)}", "time over milpc's"],
        (
            [
                name,
                sum(row[k] is not None for row in times),
                geometric_mean(
                    own / first for row in times if (first := row[0]) and (own := row[k])
                ),
            ]
            for k, name in enumerate(COLUMNS)
        ),
    )


if __name__ == "__main__":
    main()
