"""Run jobs on a Dask cluster whose machines have nirkit, but none of our files.

Rule files and plug-ins travel with each job. GLSL is compiled to SPIR-V here, where its includes
are. Dask runs a dead worker's jobs again elsewhere, and gives up on one that keeps killing workers.
"""

import functools
import logging
import os
import queue
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import nirkit
from nirkit.ir.errors import NirError
from nirkit.ir.limits import allow_deep_nesting
from nirkit.tools.driver.executors import Finished, Work, worker_died
from nirkit.tools.driver.frontend import without_glsl
from nirkit.tools.driver.job import Job, Outcome, failure

_PATIENCE_SECONDS = 15
_CENSUS_SECONDS = 1
_JOBS_PER_THREAD = 4
_ONE_AT_A_TIME = threading.Lock()  # a job catches warnings, which are global to the process


class Cluster:
    """`patience` is how many seconds it waits for the scheduler, or for a first worker."""

    def __init__(self, address: str, patience: float = _PATIENCE_SECONDS) -> None:
        self.address = address
        self.patience = patience

    def run(self, work: Work, jobs: Iterator[Job]) -> Finished:
        with self._connect() as client:
            # Dask also blames the jobs that were waiting on a worker that died.
            suspects: list[Job] = []
            for job, outcome in self._run_on(client, work, jobs, one_by_one=False):
                if outcome is None:
                    suspects.append(job)
                else:
                    yield job, outcome
            for job, outcome in self._run_on(client, work, iter(suspects), one_by_one=True):
                yield job, outcome or worker_died(job)

    def _connect(self) -> Any:
        try:
            from distributed import Client
        except ImportError:
            raise NirError("-scheduler needs Dask: install nirkit's extra 'cluster'") from None
        for name in ("distributed", "distributed.client"):  # each has a level of its own
            logging.getLogger(name).setLevel(logging.CRITICAL)
        try:
            return Client(self.address, timeout=self.patience, set_as_default=False)
        except (OSError, ValueError) as error:
            raise NirError(f"cannot reach the scheduler: {error}", self.address) from None

    def _threads(self, client: Any) -> int:
        """Workers come and go, and with none, Dask would keep the jobs waiting for ever."""
        deadline = time.monotonic() + self.patience
        try:
            while not (threads := sum(client.nthreads().values())):
                if time.monotonic() > deadline:
                    raise NirError("the scheduler has no workers", self.address)
                time.sleep(0.1)
        except (OSError, AttributeError):  # the latter, once the client has closed itself
            raise NirError("the scheduler has gone away", self.address) from None
        return int(threads)

    def _run_on(
        self, client: Any, work: Work, jobs: Iterator[Job], one_by_one: bool
    ) -> Iterator[tuple[Job, Outcome | None]]:
        """Keeps a few jobs under way for each thread. The outcome is None where Dask gave up."""
        under_way: dict[Any, Job] = {}
        ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        next_census = 0.0
        job = next(jobs, None)
        while job or under_way:
            if time.monotonic() >= next_census:
                threads = self._threads(client)
                next_census = time.monotonic() + _CENSUS_SECONDS
            if job and len(under_way) < (1 if one_by_one else _JOBS_PER_THREAD * threads):
                try:
                    task = _packed(work, job)
                except NirError as error:
                    yield job, failure(error, job.source.path)
                else:
                    future = client.submit(task, pure=False)
                    under_way[future] = job
                    future.add_done_callback(ended.put)
                job = next(jobs, None)
                continue
            try:
                future = ended.get(timeout=_CENSUS_SECONDS)
            except queue.Empty:
                continue
            done = under_way.pop(future)
            yield done, self._outcome(client, future, done)

    def _outcome(self, client: Any, future: Any, job: Job) -> Outcome | None:
        from distributed import KilledWorker

        try:
            outcome: Outcome = future.result(timeout=self.patience)
        except (KilledWorker, TimeoutError):  # the latter, if the result died with its worker
            return None
        except Exception as error:
            self._threads(client)  # which knows the likeliest reasons
            message = f"the cluster could not run {job.source.path}: {error}"
            raise NirError(message, self.address) from error
        return outcome


def _packed(work: Work, job: Job) -> Callable[[], Outcome]:
    """A partial, because Dask would look inside plain arguments for tasks of its own."""
    job, *partners = [
        each._replace(source=without_glsl(each.source, each.settings.reading))
        for each in job.members()
    ]
    job = job._replace(partners=partners)
    files = {path: Path(path).read_bytes() for path in job.settings.files()}
    return functools.partial(_unpack_and_run, work, job, files, nirkit.__version__)


def _unpack_and_run(work: Work, job: Job, files: dict[str, bytes], version: str) -> Outcome:
    if version != nirkit.__version__:
        raise RuntimeError(f"a worker has nirkit {nirkit.__version__}, not {version}")
    allow_deep_nesting()
    with _ONE_AT_A_TIME:
        here = {path: _local_copy(os.path.basename(path), data) for path, data in files.items()}
        settings = job.settings
        rule_files = [here[path] for path in settings.optimization.rule_files]
        settings = settings._replace(
            optimization=settings.optimization._replace(rule_files=rule_files),
            plugins=[here[path] for path in settings.plugins],
        )
        outcome = work(job._replace(settings=settings))
    messages = outcome.messages
    for path, copy in here.items():
        messages = [message.replace(copy, path) for message in messages]
    return outcome._replace(messages=messages)


@functools.cache
def _local_copy(name: str, data: bytes) -> str:
    path = Path(tempfile.mkdtemp(dir=_scratch_folder().name), name)
    path.write_bytes(data)
    return str(path)


@functools.cache
def _scratch_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="nirkit-")
