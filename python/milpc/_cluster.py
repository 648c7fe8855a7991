"""A batch's tasks on a dask.distributed cluster. Files travel with them: no disk is shared."""

import gzip
import os
import threading
import time
import zlib
from collections.abc import Generator, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import onnx
from distributed import Client, Future, KilledWorker, as_completed
from google.protobuf.message import DecodeError

from milpc._journal import Result
from milpc._regions import Property
from milpc._runner import Runner, Task
from milpc._values import FilePath

# Tasks under way for each of the cluster's threads: enough to keep it busy, few enough that a long
# list is never in memory at once.
BACKLOG = 4
# How many models stay ready for the tasks that follow.
MODELS_KEPT = 8
UNREADABLE = (OSError, EOFError, ValueError, zlib.error, DecodeError, onnx.checker.ValidationError)
KILLER = "crashed: it killed every worker that ran it, perhaps for lack of memory"

_of_thread = threading.local()


def model_bytes(source: str | bytes) -> bytes:
    """With its external data inside."""
    if isinstance(source, bytes):
        return source
    data = Path(source).read_bytes()
    model = onnx.load_model_from_string(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data)
    onnx.load_external_data_for_model(model, os.fspath(Path(source).parent))
    serialized: bytes = model.SerializeToString()
    return serialized


def _run_on_worker(
    task: Task, models: list[bytes], vnnlib: bytes | None
) -> tuple[Result, bytes | None]:
    """Returns the proof too, if one was asked for and written."""
    if not hasattr(_of_thread, "runner"):
        _of_thread.runner = Runner()
    with TemporaryDirectory(prefix="milpc-") as folder:
        originals: dict[str, str] = {}

        def unpack(original: Any, data: bytes) -> Any:
            if not original:
                return data
            path = Path(folder, f"{len(originals)}-{Path(original).name}"[:64])
            path.write_bytes(data)
            originals[os.fspath(path)] = os.fspath(original)
            return path

        networks = {
            name: replace(network, model=unpack(network.model, data))
            for (name, network), data in zip(task.networks.items(), models, strict=True)
        }
        region = task.region
        if isinstance(region, Property) and vnnlib is not None:
            region = replace(region, path=unpack(region.path, vnnlib))
        place = Path(folder, "proof")
        local = replace(task, networks=networks, region=region, proof=task.proof and str(place))
        result: Result = _of_thread.runner.run(local)
        proof = place.read_bytes() if place.exists() else None
    for copy, original in originals.items():
        result = result._replace(message=result.message.replace(copy, original))
    return result, proof


def save_whole(path: FilePath, content: bytes) -> None:
    part = Path(f"{os.fspath(path)}.{os.getpid()}.part")
    part.write_bytes(content)
    part.replace(path)


def run_on_cluster(
    client: Client, tasks: Iterable[tuple[int, Task]], here: Runner
) -> Generator[tuple[int, Result], None, None]:
    """Yields each result once, as it arrives. Dask runs a lost worker's tasks again.

    Those that it gives up on are run last, one at a time, to find which of them kills workers.
    """

    @lru_cache(MODELS_KEPT)
    def upload(source: str | bytes) -> Any:
        # Unlike scattered data, a task's result can be made again when its worker dies.
        return client.submit(bytes, model_bytes(source), pure=False)

    def submit(task: Task) -> Any:
        models, networks = [], {}
        for name, network in task.networks.items():
            source: Any = network.model
            in_memory = isinstance(source, bytes)
            models.append(upload(source if in_memory else os.fspath(source)))
            networks[name] = replace(network, model="") if in_memory else network
        path = task.region.path if isinstance(task.region, Property) else None
        vnnlib = None if path is None else Path(path).read_bytes()
        # Each of a worker's threads runs a task.
        options = task.options.copy()
        options["threads"] = options.get("threads") or 1
        light = replace(task, networks=networks, options=options)
        return client.submit(_run_on_worker, light, models, vnnlib, pure=False)

    under_way: dict[Future[tuple[Result, bytes | None]], tuple[int, Task]] = {}
    arrivals = as_completed(loop=client.loop)
    # Dask gives up on every task that was on the dying workers, and not only on their killer.
    suspects: list[tuple[int, Task]] = []

    def start(place: int, task: Task) -> Iterator[tuple[int, Result]]:
        try:
            future = submit(task)
        except UNREADABLE:
            # A file that cannot be sent is tried here, where the library says what is wrong.
            yield place, here.run(task)
        else:
            under_way[future] = place, task
            arrivals.add(future)

    def arrive() -> Iterator[tuple[int, Result]]:
        future = next(arrivals)
        place, task = under_way.pop(future)
        try:
            result, proof = future.result()
        except KilledWorker:
            upload.cache_clear()  # a model's upload may have been given up on too
            suspects.append((place, task))
        else:
            if task.proof and proof:
                save_whole(task.proof, proof)
            yield place, result

    try:
        for place, task in tasks:
            yield from start(place, task)
            while len(under_way) > BACKLOG * max(1, sum(client.nthreads().values())):
                yield from arrive()
        while under_way:
            yield from arrive()
        for place, task in suspects.copy():
            suspects.clear()
            began = time.monotonic()
            yield from start(place, task)
            if under_way:
                yield from arrive()
            if suspects:
                seconds = round(time.monotonic() - began, 3)
                yield place, Result(*task.names, "error", seconds, KILLER)
    finally:
        client.cancel(list(under_way))
