"""A certification on a dask.distributed cluster, with no shared disk.

A task gets some samples and their lines of the results, and brings back new lines and files. What
those lines say, the library alone knows.
"""

import math
import os
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from distributed import Client, KilledWorker, as_completed

from milpc._call import Owned, Progress
from milpc._cluster import BACKLOG, KILLER, model_bytes, save_whole
from milpc._questions import VERDICTS
from milpc._survey import Survey, paths_of, points_of
from milpc._values import Error, Floats

# A task reads the model anew, so it takes many samples while each is quick.
CHEAP_SAMPLES = 64
# As the library's own rounds, which a task then skips.
FIRST_SECONDS, GROWTH = 1.0, 4
FOLDERS = {"counterexamples": ("counterexample",), "proofs": ("proof", "center")}


@dataclass
class Parcel:
    lines: bytes
    files: dict[tuple[str, str], bytes]  # by folder and name; empty for what the client has
    points: dict[int, Floats]


def _run_on_worker(survey: Survey, model: bytes, given: Parcel) -> Parcel:
    with TemporaryDirectory(prefix="milpc-") as root:
        results = Path(root, "results")
        results.write_bytes(given.lines)
        folders: dict[str, Any] = {k: Path(root, k) for k in FOLDERS if getattr(survey, k)}
        for folder in folders.values():
            folder.mkdir()
        for place in given.files:
            Path(root, *place).touch()
        network = replace(survey.network, model=model)
        found = replace(survey, network=network, results=results, **folders).run()
        files = {(k, f.name): f.read_bytes() for k in folders for f in folders[k].iterdir()}
        lines = results.read_bytes()[len(given.lines) :]
        return Parcel(lines, files, points_of(found, survey.samples.first))


class Coordinator:
    def __init__(self, client: Client, survey: Survey, results: Path) -> None:
        self._client, self._results = client, results
        self._deadline = time.monotonic() + (survey.options["timeout"] or 0)
        self._progress = survey.options.get("progress") or (lambda _: None)
        self._survey = replace(survey, results=results)
        self.points: dict[int, Floats] = {}
        self._take_stock()
        source: Any = survey.network.model
        self._model = client.submit(
            bytes,
            model_bytes(source if isinstance(source, bytes) else os.fspath(source)),
            pure=False,
        )

    def _take_stock(self) -> None:
        """With no time, the library only reads what is known."""
        options = self._survey.options | {"timeout": 0, "progress": None}
        self.known = replace(self._survey, options=options).run()
        self._header, *lines = self._results.read_bytes().splitlines(keepends=True)
        self._lines: dict[bytes, list[bytes]] = defaultdict(list)
        for line in lines:
            self._lines[line.partition(b",")[0]].append(line)
        self._files: dict[int, list[tuple[str, str]]] = defaultdict(list)
        for folder, fields in FOLDERS.items():
            for field in fields:
                for i, path in paths_of(self.known, field).items():
                    self._files[i].append((folder, Path(path).name))

    def _open_samples(self, with_proofs: bool) -> list[int]:
        result = self.known.fields

        def is_open(sample: Any) -> bool:
            verdicts = {VERDICTS[outcome] for outcome in sample.outcomes[: result.radius_count]}
            return "timed-out" in verdicts or (
                with_proofs and "unsat" in verdicts and not sample.proof
            )

        return [i for i in range(result.count) if is_open(result.samples[i])]

    def _time_left(self) -> float:
        return max(0.0, self._deadline - time.monotonic())

    def _submit(self, part: range, seconds: float) -> tuple[Any, Parcel]:
        survey = self._survey
        lines = [line for i in part for line in self._lines[b"%d" % i]]
        files = {place: b"" for i in part for place in self._files[i]}
        given = Parcel(b"".join([self._header, *lines]), files, {})
        threads = survey.options.get("threads") or 1
        task = replace(
            survey,
            network=replace(survey.network, model=b""),
            samples=survey.samples.part(part.start, part.stop),
            seconds=seconds or survey.seconds,
            no_branching=not seconds,
            options=survey.options
            | {"threads": threads, "timeout": self._time_left(), "progress": None},
            identity=self.known.fields.identity,
        )
        return self._client.submit(_run_on_worker, task, self._model, given, pure=False), given

    def _keep(self, given: Parcel, back: Parcel) -> None:
        for (folder, name), content in back.files.items():
            if content:
                save_whole(Path(getattr(self._survey, folder), name), content)
        with self._results.open("ab") as stream:
            stream.write(back.lines)
        for folder, name in given.files.keys() - back.files.keys():
            Path(getattr(self._survey, folder), name).unlink(missing_ok=True)
        self.points |= back.points

    def _run_round(self, parts: Iterable[range], seconds: float) -> None:
        waiting = list(parts)[::-1]
        total, phase = len(waiting), "search" if seconds else "attack and bounds"
        under_way: dict[Any, tuple[range, Parcel]] = {}
        limit = None if math.isinf(self._deadline) else self._time_left() + 1
        arrivals = as_completed(loop=self._client.loop, timeout=limit)
        room = BACKLOG * max(1, sum(self._client.nthreads().values()))
        try:
            for done in range(total):
                while waiting and len(under_way) < room:
                    future, given = self._submit(part := waiting.pop(), seconds)
                    under_way[future] = part, given
                    arrivals.add(future)
                self._progress(Progress(phase, done, total, 0, None, None))
                part, given = under_way.pop(future := next(arrivals))
                self._keep(given, future.result())
        except KilledWorker:
            raise Error(f"the task from sample {part.start} on {KILLER}") from None
        except TimeoutError:
            if self._time_left():
                raise
        finally:
            self._client.cancel(list(under_way))
        self._take_stock()

    def run(self) -> None:
        count, most = len(self._survey.samples.labels), self._survey.seconds
        proves = self._survey.proofs is not None
        size = min(CHEAP_SAMPLES, -(-count // max(1, sum(self._client.nthreads().values()))))
        starts = sorted({i - i % size for i in self._open_samples(proves)})
        self._run_round((range(i, min(i + size, count)) for i in starts), 0)
        seconds = 0.0
        while seconds < most and self._time_left() and (left := self._open_samples(proves)):
            seconds = min(seconds * GROWTH or FIRST_SECONDS, most)
            self._run_round((range(i, i + 1) for i in left), seconds)


def survey_on_cluster(client: Client, survey: Survey) -> tuple[Owned, dict[int, Floats]]:
    with TemporaryDirectory(prefix="milpc-") as folder:
        coordinator = Coordinator(client, survey, Path(survey.results or Path(folder, "results")))
        coordinator.run()
    return coordinator.known, coordinator.points
