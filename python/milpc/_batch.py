"""Many verifications, on one machine or a cluster, that resume where they stopped."""

import hashlib
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, fields, is_dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack

import numpy as np

from milpc import _bindings as c
from milpc._call import Call, Options, Owned
from milpc._journal import Journal, Question, Result, check_output, checksum, name_proof
from milpc._networks import Model, prepare
from milpc._problem import Network
from milpc._regions import Ball, Property, Region
from milpc._runner import Runner, Task
from milpc._values import Error, FilePath, choice, string

if TYPE_CHECKING:
    from distributed import Client


@dataclass(frozen=True, eq=False)
class Instance:
    """One question of a batch. `name` marks its line in the results, if the region is no file."""

    model: Model
    region: Region
    timeout: float = math.inf
    name: str = "region"
    expect: Literal["sat", "unsat"] | None = None


class UnexpectedVerdicts(Error):
    """The message names each such instance. `results` are those of the whole batch."""

    __module__ = "milpc"
    results: list[Result]


def batch(
    instances: FilePath | Iterable[Instance],
    results: FilePath | None = None,
    *,
    client: "Client | None" = None,
    real: bool = False,
    proof: FilePath | None = None,
    expect: Literal["sat", "unsat"] | None = None,
    on_result: Callable[[Result], object] | None = None,
    **options: Unpack[Options],
) -> list[Result]:
    """Verifies each instance, and returns a result for each, in their order.

    `instances` is a CSV list in VNN-COMP's format, or Instance objects. Each result is appended to
    the file `results`, by default the list's name with .results.csv, and passed to `on_result`.
    An instance that has a result there is run again only if its files or the options have changed,
    if it had an error, or if it was undecided and now has more time. With a `client`, its cluster
    does the work. `timeout` replaces each instance's own, and `real` is as for `verify`. With a
    folder as `proof`, each unsat gets a proof there, and is run again if that is missing.

    Once all have run, UnexpectedVerdicts is raised if one's verdict is not its own expected one,
    or, where it has none, not `expect`.
    """
    Call(options)  # a wrong option is the caller's error, and not every instance's
    _check_expected(expect)
    if options.get("progress"):
        raise TypeError("a batch reports through on_result, not progress")
    if isinstance(instances, str | os.PathLike):
        listed = Call({}).get(c.library.milpc_read_instances, string(instances))
        results = os.fsdecode(listed.fields.journal_path) if results is None else results
        tasks: Iterable[Task] = list(_listed_tasks(listed, instances, real, options))
        check_output(results, [instances, *(path for task in tasks for path in task.files)])
    else:
        tasks = _given_tasks(instances, real, options)
        if results is not None:
            tasks = _sparing_inputs(tasks, results)

    if proof is not None:
        if options.get("method") == "milp":
            raise Error("method='milp' rests on CBC's tolerances, so it has no proof")
        Path(proof).mkdir(parents=True, exist_ok=True)

    found: dict[int, Result] = {}
    questions: dict[int, Question] = {}
    expectations: dict[int, tuple[str, str]] = {}
    with ExitStack() as stack:
        journal = None if results is None else stack.enter_context(closing(Journal(results)))
        runner = stack.enter_context(closing(Runner()))

        def pending() -> Iterator[tuple[int, Task]]:
            for place, task in enumerate(tasks):
                if expected := task.expected or expect:
                    expectations[place] = task.row, expected
                if journal or proof is not None:
                    questions[place] = _question(task)
                if proof is not None:
                    task = replace(task, proof=name_proof(proof, questions[place]))
                if journal:
                    earlier = journal.take(questions[place])
                    if earlier and not _lacks_proof(task, earlier):
                        found[place] = earlier
                        continue
                yield place, task

        if client is None:
            arrivals = ((place, runner.run(task)) for place, task in pending())
        else:
            from milpc._cluster import run_on_cluster

            arrivals = run_on_cluster(client, pending(), runner)
        for place, result in stack.enter_context(closing(arrivals)):
            if journal:
                journal.record(questions.pop(place), result)
            found[place] = result
            if on_result:
                on_result(result)
    ordered = [found[place] for place in range(len(found))]
    _hold_to(expectations, ordered)
    return ordered


def _check_expected(verdict: str | None) -> None:
    if verdict is not None:
        choice("expect", verdict, ("unsat", "sat"))


def _hold_to(expectations: Mapping[int, tuple[str, str]], results: list[Result]) -> None:
    lines = [
        f"{row}: {found.onnx} {found.vnnlib}: "
        f"the verdict is {found.verdict}, where {expected} is expected"
        for place, (row, expected) in expectations.items()
        if (found := results[place]).verdict != expected
    ]
    if lines:
        error = UnexpectedVerdicts("\n".join(lines))
        error.results = results
        raise error


def _sparing_inputs(tasks: Iterator[Task], results: FilePath) -> Iterator[Task]:
    """Instances may be made one by one, so each is checked as it comes, and the first at once."""
    seen: set[str] = set()

    def checked(task: Task) -> Task:
        paths = {os.fspath(path) for path in task.files} - seen
        check_output(results, paths)
        seen.update(paths)
        return task

    return chain([checked(task) for task in islice(tasks, 1)], map(checked, tasks))


def _lacks_proof(task: Task, result: Result) -> bool:
    return result.verdict == "unsat" and task.proof is not None and not Path(task.proof).exists()


def _question(task: Task) -> Question:
    timeout = task.options.get("timeout")
    real = task.real or (isinstance(task.region, Property) and task.region.real)
    crc = checksum(task.options | {"timeout": None}, task.files)
    return Question(*task.names, crc, real, math.inf if timeout is None else timeout)


def _with_timeout(options: Options, timeout: float) -> Options:
    own = options.copy()
    if own.get("timeout") is None:
        own["timeout"] = timeout
    return own


def _listed_tasks(listed: Owned, path: FilePath, real: bool, options: Options) -> Iterator[Task]:
    for instance in listed.fields.instances[: listed.fields.count]:
        names = os.fsdecode(instance.model), os.fsdecode(instance.property)
        networks = {
            os.fsdecode(network.name or b""): Network(os.fsdecode(network.path))
            for network in instance.networks[: instance.network_count]
        }
        region = Property(os.fsdecode(instance.property_path))
        own = _with_timeout(options, instance.timeout)
        expected = instance.expected and instance.expected.decode()
        row = f"{os.fspath(path)}:{instance.line}"
        yield Task(names, networks, region, own, real, expected=expected, row=row)


def _given_tasks(instances: Iterable[Instance], real: bool, options: Options) -> Iterator[Task]:
    for place, instance in enumerate(instances):
        _check_expected(instance.expect)
        model = instance.model
        networks, region = prepare(model, instance.region)
        if isinstance(model, str | os.PathLike):
            model_name = os.fspath(model)
        else:
            model_name = f"model#{_digest(networks)}"
        path = region.path if isinstance(region, Property) else None
        name = f"{instance.name}#{_digest(region)}" if path is None else os.fspath(path)
        own, row = _with_timeout(options, instance.timeout), f"instance {place}"
        yield Task(
            (model_name, name), networks, region, own, real, expected=instance.expect, row=row
        )


def _digest(value: Any) -> str:
    """Names what has no file by its content, so that no other question takes its result."""
    if is_dataclass(value):
        # Stored results name a ball in the default norm without it.
        unsaid = "norm" if isinstance(value, Ball) and value.norm == "inf" else None
        value = {f.name: getattr(value, f.name) for f in fields(value) if f.name != unsaid}
    if isinstance(value, Mapping):
        value = list(value.items())
    if isinstance(value, np.ndarray):
        value = value.shape, value.tobytes()
    if isinstance(value, list | tuple):
        value = [_digest(part) for part in value]
    data = value if isinstance(value, bytes) else repr(value).encode()
    return hashlib.sha256(data).hexdigest()[:16]
