"""Run jobs on a Dask cluster whose machines have nirkit, but none of our files.

Rule files and plug-ins travel with each job. GLSL is compiled to SPIR-V here, where its includes
are. Dask runs a dead worker's jobs again elsewhere, and gives up on one that keeps killing workers.
"""

import functools
import itertools
import logging
import os
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nirkit
from nirkit.ir.errors import NirError
from nirkit.tools.cli.files import read_bytes
from nirkit.tools.driver.executors import Finished, Work, worker_died
from nirkit.tools.driver.frontend import without_glsl
from nirkit.tools.driver.job import Job, Outcome, failure

_PATIENCE_SECONDS = 15
_JOBS_PER_THREAD = 4
_ONE_AT_A_TIME = threading.Lock()  # a job catches warnings, which are global to the process


class Cluster:
    def __init__(self, address: str) -> None:
        self.address = address

    def run(self, work: Work, jobs: Iterator[Job]) -> Finished:
        with self._connect() as client:
            window = _JOBS_PER_THREAD * max(1, sum(client.nthreads().values()))
            # Dask also blames the jobs that were waiting on a worker that died.
            suspects: list[Job] = []
            for job, outcome in _run_on(client, work, jobs, window):
                if outcome is None:
                    suspects.append(job)
                else:
                    yield job, outcome
            for job, outcome in _run_on(client, work, iter(suspects), 1):
                yield job, outcome or worker_died(job)

    def _connect(self) -> Any:
        try:
            from distributed import Client
        except ImportError:
            raise NirError("-scheduler needs Dask: install nirkit's extra 'cluster'") from None
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        try:
            client = Client(self.address, timeout=_PATIENCE_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise NirError(f"cannot reach the scheduler: {error}", self.address) from None
        try:
            client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
        except TimeoutError:
            client.close()
            raise NirError("the scheduler has no workers", self.address) from None
        return client


def _run_on(
    client: Any, work: Work, jobs: Iterator[Job], window: int
) -> Iterator[tuple[Job, Outcome | None]]:
    """Keeps `window` jobs under way. The outcome is None where Dask gave up."""
    from distributed import KilledWorker, as_completed

    under_way: dict[Any, Job] = {}
    ended = as_completed(loop=client.loop)
    read = functools.cache(read_bytes)
    while True:
        job = None
        for job in itertools.islice(jobs, window - len(under_way)):
            try:
                packed = job._replace(source=without_glsl(job.source, job.settings.reading))
            except NirError as error:
                yield job, failure(error, job.source.path)
                continue
            files = {path: read(path) for path in job.settings.files()}
            # A partial, because Dask would look inside plain arguments for tasks of its own.
            task = functools.partial(_unpack_and_run, work, packed, files, nirkit.__version__)
            future = client.submit(task, pure=False)
            under_way[future] = job
            ended.add(future)
        if under_way:
            future = next(ended)
            job = under_way.pop(future)
            try:
                outcome = future.result()
            except KilledWorker:
                outcome = None
            except Exception as error:
                raise NirError(f"the cluster could not run {job.source.path}: {error}") from error
            yield job, outcome
        elif job is None:
            return


def _unpack_and_run(work: Work, job: Job, files: dict[str, bytes], version: str) -> Outcome:
    if version != nirkit.__version__:
        raise RuntimeError(f"a worker has nirkit {nirkit.__version__}, not {version}")
    with _ONE_AT_A_TIME:
        here = {path: _local_copy(os.path.basename(path), data) for path, data in files.items()}
        settings = job.settings
        rule_files = [here[path] for path in settings.optimization.rule_files]
        settings = settings._replace(
            optimization=settings.optimization._replace(rule_files=rule_files),
            plugins=[here[path] for path in settings.plugins],
        )
        return work(job._replace(settings=settings))


@functools.cache
def _local_copy(name: str, data: bytes) -> str:
    path = Path(tempfile.mkdtemp(dir=_scratch_folder().name), name)
    path.write_bytes(data)
    return str(path)


@functools.cache
def _scratch_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="nirkit-")
