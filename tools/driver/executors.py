"""Where jobs run: in this process, or in a pool of them. `cluster` has a third executor.

An executor takes jobs only as workers come free and yields each with its outcome as it ends, so
memory does not grow with their number. `concurrent.futures` would not do: there, one worker's
death fails every job that is still to come.
"""

from __future__ import annotations

import contextlib
import gc
import signal
from collections.abc import Callable, Generator, Iterator
from typing import TYPE_CHECKING, Protocol

from nirkit.ir.errors import NirError
from nirkit.tools.driver.job import Job, Outcome, failure

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Work = Callable[[Job], Outcome]
Finished = Generator[tuple[Job, Outcome], None, None]


class Executor(Protocol):
    def run(self, work: Work, jobs: Iterator[Job]) -> Finished:
        """Closing the generator stops whatever is still running."""


def worker_died(job: Job, how: str = "") -> Outcome:
    return failure(NirError(f"the process that was compiling this died{how}"), job.source.path)


def collect_last_shader() -> None:
    """With the collector off, all that a shader left is still in the youngest generation."""
    gc.collect(0)


class InProcess:
    def run(self, work: Work, jobs: Iterator[Job]) -> Finished:
        for number, job in enumerate(jobs):
            if number:
                collect_last_shader()
            yield job, work(job)


class ProcessPool:
    def __init__(self, size: int) -> None:
        self.size = size

    def run(self, work: Work, jobs: Iterator[Job]) -> Finished:
        from multiprocessing.connection import wait

        workers: list[_Worker] = []
        busy: dict[object, tuple[_Worker, Job]] = {}

        def hand_out(worker: _Worker | None) -> None:
            if (job := next(jobs, None)) is not None:
                if worker is None or not worker.process.is_alive():
                    workers.append(worker := _Worker(work, workers))
                worker.start(job)
                busy[worker.pipe] = worker, job

        try:
            for _ in range(self.size):
                hand_out(None)
            while busy:
                for pipe in wait([worker.pipe for worker, _ in busy.values()]):
                    worker, job = busy.pop(pipe)
                    outcome = worker.outcome(job)
                    hand_out(worker)
                    yield job, outcome
        finally:
            for worker in workers:
                worker.stop()


class _Worker:
    def __init__(self, work: Work, elders: list[_Worker]) -> None:
        import multiprocessing

        self.pipe, far_end = multiprocessing.Pipe()
        inherited = [each.pipe for each in (*elders, self) if not each.pipe.closed]
        self.process = multiprocessing.Process(target=_serve, args=(work, far_end, inherited))
        self.process.start()
        far_end.close()

    def start(self, job: Job) -> None:
        with contextlib.suppress(OSError):  # it has died, as `outcome` will find
            self.pipe.send(job)

    def outcome(self, job: Job) -> Outcome:
        try:
            outcome: Outcome = self.pipe.recv()
        except (EOFError, OSError):
            self.stop()
            status = self.process.exitcode or 0
            how = signal.strsignal(-status) if status < 0 else f"status {status}"
            return worker_died(job, f" ({how})")
        return outcome

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


def _serve(work: Work, pipe: Connection, inherited: list[Connection]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent reports it, and stops us
    for parent_end in inherited:
        parent_end.close()  # or the parent's death would never end the wait for a job
    gc.disable()
    with contextlib.suppress(EOFError, OSError):
        while True:
            pipe.send(work(pipe.recv()))
            collect_last_shader()
