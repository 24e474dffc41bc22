"""Where jobs run: in this process, or in a pool of them. `cluster` has a third executor.

An executor takes jobs only as workers come free and yields each with its outcome as it ends, so
memory does not grow with their number. `concurrent.futures` would not do: there, one worker's
death fails every job that is still to come.
"""

from __future__ import annotations

import contextlib
import gc
import itertools
import signal
import sys
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from typing import TYPE_CHECKING, Protocol

from nirkit.ir.errors import NirError
from nirkit.tools.driver.job import Job, Outcome, failure

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

_LARGEST_BATCH = 16
_BATCH_SECONDS = 0.1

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
    """Most shaders take a millisecond or two, as does waking a process, so they go in batches."""

    def __init__(self, size: int) -> None:
        self.size = size

    def run(self, work: Work, jobs: Iterator[Job]) -> Finished:
        from multiprocessing.connection import wait

        queue = _Queue(jobs)
        workers: list[_Worker] = []
        finished: list[tuple[Job, Outcome]] = []
        try:
            while True:
                # Forgetting the dead frees their descriptors, of which there are only so many.
                workers = [each for each in workers if each.batch or each.process.is_alive()]
                busy = {each.pipe: each for each in workers if each.batch}
                while len(busy) < self.size and (batch := queue.take()):
                    worker = next((each for each in workers if not each.batch), None)
                    if worker is None:
                        workers.append(worker := _Worker(work, workers))
                    worker.start(batch)
                    busy[worker.pipe] = worker
                yield from finished  # only now, so that no worker waits for files to be written
                if not busy:
                    return
                ready = wait(busy)
                worker = next(each for pipe, each in busy.items() if pipe in ready)
                batch, worker.batch = worker.batch, []
                finished = queue.settle(batch, worker.outcomes(), worker)
        finally:
            for worker in workers:
                worker.stop()


class _Queue:
    """Cuts the jobs into batches, which grow for as long as workers finish them in time."""

    def __init__(self, jobs: Iterator[Job]) -> None:
        self.jobs = jobs
        self.batch_size = 1
        self.given_back: deque[list[Job]] = deque()

    def take(self) -> list[Job]:
        if self.given_back:
            return self.given_back.popleft()
        return list(itertools.islice(self.jobs, self.batch_size))

    def settle(
        self, batch: list[Job], outcomes: list[Outcome], worker: _Worker
    ) -> list[tuple[Job, Outcome]]:
        """The rest of the batch goes out again one by one: it is slow, or one of it kills."""
        if not outcomes and len(batch) == 1:
            outcomes = [worker_died(batch[0], f" ({worker.cause_of_death()})")]
        rest = batch[len(outcomes) :]
        self.given_back += ([job] for job in rest)
        grown = max(self.batch_size, min(2 * len(batch), _LARGEST_BATCH))
        self.batch_size = max(len(outcomes), 1) if rest else grown
        return list(zip(batch, outcomes, strict=False))


class _Worker:
    def __init__(self, work: Work, elders: list[_Worker]) -> None:
        import multiprocessing

        self.batch: list[Job] = []  # empty while it is idle
        self.pipe, far_end = multiprocessing.Pipe()
        inherited = [each.pipe for each in (*elders, self)]
        self.process = multiprocessing.Process(target=_serve, args=(work, far_end, inherited))
        self.process.start()
        far_end.close()

    def start(self, batch: list[Job]) -> None:
        self.batch = batch
        with contextlib.suppress(OSError):  # it has died, as `outcomes` will find
            self.pipe.send(batch)

    def outcomes(self) -> list[Outcome]:
        """Of the first jobs of its batch; of none, if it died."""
        try:
            outcomes: list[Outcome] = self.pipe.recv()
        except (EOFError, OSError):
            self.stop()
            return []
        return outcomes

    def cause_of_death(self) -> str | None:
        status = self.process.exitcode or 0
        return signal.strsignal(-status) if status < 0 else f"status {status}"

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


def _serve(work: Work, pipe: Connection, inherited: list[Connection]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent reports it, and stops us
    for parent_end in inherited:
        parent_end.close()  # or the parent's death would never end the wait for a job
    gc.disable()
    gc.freeze()  # a collection would touch, and so copy, every page of the parent's
    with contextlib.suppress(EOFError, OSError):
        while True:
            pipe.send(_work_for_a_while(work, pipe.recv()))


def _work_for_a_while(work: Work, batch: list[Job]) -> list[Outcome]:
    """Stops early at slow jobs, so that other workers can share them."""
    deadline = time.monotonic() + _BATCH_SECONDS
    outcomes = []
    for job in batch:
        outcomes.append(work(job))
        collect_last_shader()
        if time.monotonic() > deadline:
            break
    sys.stdout.flush()  # what a plug-in printed: a worker is killed, and never exits
    return outcomes
