"""Measure many shaders, in processes of their own: a crash or a hang costs only its job."""

import contextlib
import multiprocessing
import signal
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

from nirkit.ir.errors import NirError
from nirkit.tools.gpu.jobs import Answer, Job, PipelineShader, Settings, Statistics, plan_pipelines

_START_SECONDS = 60  # to start Python and find the devices
_EXIT_SECONDS = 5  # a process that is stuck in the kernel's driver may never exit


class _Greeting(NamedTuple):
    device: str
    no_statistics: str  # why not


@dataclass
class Survey:
    """By the shader's name. The lists have an element for each version, as in `Answer`."""

    device: str
    no_statistics: str = ""  # why the device was not asked for any
    statistics: dict[str, list[Statistics]] = field(default_factory=dict)
    stages: dict[str, str] = field(default_factory=dict)
    times: dict[str, list[list[float]]] = field(default_factory=dict)
    values_used: set[str] = field(default_factory=set)
    failed: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    untimed: dict[str, str] = field(default_factory=dict)


def survey(shaders: Mapping[str, Sequence[str]], settings: Settings, processes: int = 1) -> Survey:
    """`shaders` has the file of each version, by name. Raises NirError if no device will do."""
    with contextlib.closing(_Pool(settings)) as pool:
        found = Survey(*pool.greeting)
        pending = deque([] if found.no_statistics else plan_pipelines(shaders))
        for job, answer in pool.run(pending, processes):
            if len(job.members) > 1 and (answer.error or answer.skipped):
                # One of the two may be sound, so each is tried alone.
                pending += (Job([member]) for member in job.members if member.name)
            else:
                _record(found, job, answer)
        if settings.timing is not None:
            left_out = found.failed.keys() | found.skipped.keys()
            names = [name for name in shaders if name not in left_out]
            pending += (Job([PipelineShader(name, shaders[name])], timed=True) for name in names)
            for job, answer in pool.run(pending, 1):  # two at once would slow each other
                _record(found, job, answer)
    for table in (found.statistics, found.failed, found.skipped):
        _sort(table)
    return found


def _sort(table: dict[str, Any]) -> None:
    """Answers come in the order in which they end."""
    for name in sorted(table):
        table[name] = table.pop(name)


def _record(found: Survey, job: Job, answer: Answer) -> None:
    found.statistics.update(answer.statistics)
    found.stages.update(answer.stages)
    found.times.update(answer.times)
    found.values_used.update(answer.values_used)
    if answer.error:
        found.failed[job.members[0].name] = answer.error
    elif answer.skipped:
        (found.untimed if job.timed else found.skipped)[job.members[0].name] = answer.skipped


class _Pool:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.workers = [_Worker(settings)]
        self.greeting = self.workers[0].greeting

    def run(self, pending: deque[Job], size: int) -> Iterator[tuple[Job, Answer]]:
        """The caller may add to `pending` meanwhile."""
        busy: dict[_Worker, Job] = {}
        while pending or busy:
            self.workers = [each for each in self.workers if not each.pipe.closed]
            while pending and len(busy) < size:
                worker = next((each for each in self.workers if each not in busy), None)
                if worker is None:
                    self.workers.append(worker := _Worker(self.settings))
                busy[worker] = pending.popleft()
                worker.start(busy[worker])
            patience = min(each.deadline for each in busy) - time.monotonic()
            wait([each.pipe for each in busy], max(patience, 0))
            for worker in list(busy):
                if (answer := worker.poll()) is not None:
                    yield busy.pop(worker), answer

    def close(self) -> None:
        for worker in self.workers:
            worker.stop()


class _Worker:
    def __init__(self, settings: Settings) -> None:
        self.timeout = settings.timeout
        self.place, self.deadline = "", 0.0
        # Not forked: the caller may have threads, or a driver of its own.
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(settings, far_end), daemon=True)
        self.process.start()
        far_end.close()
        said: _Greeting | NirError = NirError("the Vulkan driver hangs as it starts")
        try:
            said = self.pipe.recv() if self.pipe.poll(_START_SECONDS) else said
        except (EOFError, OSError):
            said = NirError("the Vulkan driver crashes as it starts")
        if isinstance(said, NirError):
            self.stop()
            raise said
        self.greeting = said

    def start(self, job: Job) -> None:
        self._begin_step(job.members[0].paths[0])
        with contextlib.suppress(OSError):  # it has died, as `poll` will find
            self.pipe.send(job)

    def _begin_step(self, place: str) -> None:
        self.place, self.deadline = place, time.monotonic() + self.timeout

    def poll(self) -> Answer | None:
        """None while it is still at work."""
        try:
            while self.pipe.poll():
                if isinstance(said := self.pipe.recv(), str):
                    self._begin_step(said)
                    continue
                answer: Answer = said[0]
                if not said[1]:
                    self.stop()
                return answer
        except (EOFError, OSError):
            self.stop()
            status = self.process.exitcode or 0
            cause = signal.strsignal(-status) if status < 0 else f"status {status}"
            return Answer(error=str(NirError(f"the driver crashed ({cause})", self.place)))
        if time.monotonic() < self.deadline:
            return None
        self.stop()
        message = f"the driver did not finish in {self.timeout:g} s; -timeout allows more"
        return Answer(error=str(NirError(message, self.place)))

    def stop(self) -> None:
        self.process.kill()
        self.process.join(_EXIT_SECONDS)
        self.pipe.close()


def _serve(settings: Settings, pipe: Connection) -> None:
    """Greet; then for each job send the places worked on, and the answer with whether to go on."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent reports it, and stops us
    try:
        from nirkit.tools.gpu.worker import Session

        session = Session(settings, pipe.send)
    except NirError as error:
        pipe.send(error)
        return
    pipe.send(_Greeting(session.adapter.description, session.adapter.shortcoming(timing=False)))
    with contextlib.suppress(EOFError, OSError):
        while True:
            pipe.send((session.answer(pipe.recv()), session.is_sound))
