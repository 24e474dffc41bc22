"""Compile many shaders: read, ask the cache, hand out, write, and keep count."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import typer

from nirkit.ir.errors import NirError
from nirkit.tools.driver import report
from nirkit.tools.driver.depfile import depfile
from nirkit.tools.driver.executors import Executor
from nirkit.tools.driver.files import (
    display_name,
    is_spirv,
    make_folder,
    read_bytes,
    refuse_to_replace,
    write_outputs,
)
from nirkit.tools.driver.folders import Task
from nirkit.tools.driver.frontend import Input
from nirkit.tools.driver.job import Job, Outcome, Settings, failure, run_job

if TYPE_CHECKING:
    from nirkit.tools.driver.cache import Cache

_MAX_LISTED = 20
_CLEAR_LINE = "\r\x1b[K"


class CompileBatch:
    """`plan` has a list for each pipeline. `is_folder` adds a progress bar and a summary."""

    def __init__(
        self,
        plan: list[list[Task]],
        settings: Settings,
        cache: Cache | None,
        depfiles: bool,
        is_folder: bool,
    ) -> None:
        self.plan = plan
        self.total = sum(map(len, plan))
        self.settings = settings
        self.cache = cache
        self.depfiles = depfiles
        self.is_folder = is_folder
        self.failed: list[str] = []
        self.cached = 0
        self.verified = 0
        self.proved = 0
        self.spec_ids: set[int] = set()  # those of -spec-const that some shader has
        self.shows_progress = is_folder and sys.stderr.isatty()
        self.progress = typer.progressbar(
            length=self.total, file=sys.stderr, show_pos=True, hidden=not self.shows_progress
        )

    def run(self, executor: Executor, work: Callable[[Job], Outcome] = run_job) -> bool:
        """Whether every shader compiled."""
        with self.progress, contextlib.closing(executor.run(work, self._jobs())) as finished:
            for job, outcome in finished:
                self._finish(job, outcome, is_new=True)
        if self.is_folder:
            self._summarize()
        return not self.failed

    def _jobs(self) -> Iterator[Job]:
        for tasks in self.plan:
            jobs = [self._unread_job(task) for task in tasks]
            try:
                for index, task in enumerate(tasks):
                    jobs[index] = self._read(jobs[index], task)
            except NirError as error:
                job = jobs[0]._replace(partners=jobs[1:])
                self._finish(job, failure(error, task.source), is_new=False)
                continue
            job = jobs[0]._replace(partners=jobs[1:])
            if self.cache and (outcome := self.cache.find(job)):
                self.cached += len(jobs)
                self._finish(job, outcome, is_new=False)
            else:
                yield job

    def _unread_job(self, task: Task) -> Job:
        reading = self.settings.reading._replace(stage=task.stage or self.settings.reading.stage)
        settings = self.settings._replace(reading=reading)
        return Job(Input(display_name(task.source), b""), task.output, settings)

    def _read(self, job: Job, task: Task) -> Job:
        if task.refusal:
            raise NirError(task.refusal)
        data = read_bytes(task.source)
        if not (is_spirv(data) and self.settings.target == "spirv"):
            refuse_to_replace(task.output, [task.source])
        return job._replace(source=job.source._replace(data=data))

    def _finish(self, job: Job, outcome: Outcome, is_new: bool) -> None:
        try:
            self._write(job, outcome)
            if self.cache and is_new:
                self.cache.keep(job, outcome)
        except BrokenPipeError:
            raise
        except (NirError, OSError) as error:
            outcome = failure(error, job.output_path)
        messages = list(outcome.messages)
        if outcome.output is None:
            paths = [member.source.path for member in job.members()]
            self.failed += paths
            # The error may be in an include or a plug-in, or be ours.
            if self.is_folder and not messages[-1].startswith(tuple(f"{path}:" for path in paths)):
                messages.append(f"note: while compiling {', '.join(dict.fromkeys(paths))}")
        for message in messages:
            if self.shows_progress:
                sys.stderr.write(_CLEAR_LINE)
            report.show(message)
        for each in (outcome, *outcome.partners):
            self.verified += each.verified
            self.proved += each.proved
            self.spec_ids.update(each.spec_ids)
        self.progress.update(len(job.members()))

    def _write(self, job: Job, outcome: Outcome) -> None:
        """Each output of a pipeline depends on all its sources. Refusals come before any write."""
        if outcome.output is None:
            return
        outcomes = [outcome, *outcome.partners]
        includes = [path for each in outcomes for path in each.includes]
        modules = filter(os.path.isfile, outcome.modules)  # a cluster's are on other machines
        shared = [*includes, *self.settings.files(), *modules]
        sources = [member.source.path for member in job.members()]
        files: dict[str, bytes | str] = {}
        for member, each in zip(job.members(), outcomes, strict=True):
            source, output = member.source.path, member.output_path
            needed = list(dict.fromkeys([*(path for path in sources if path != source), *shared]))
            refuse_to_replace(output, needed)
            if self.depfiles:  # first, so that a build never finds a new output with an old one
                refuse_to_replace(output + ".d", [source, *needed])
                files[output + ".d"] = depfile(output, source, needed)
            assert each.output is not None
            files[output] = each.output
        for path in files if self.is_folder else ():
            make_folder(os.path.dirname(path))
        write_outputs(files)

    def _summarize(self) -> None:
        total, failed = self.total, len(self.failed)
        counts = [f"{total - failed} of {total} shaders compiled"]
        if self.cache:
            counts.append(f"{self.cached} from the cache")
        if self.settings.verify:
            counts.append(f"{self.verified} verified")
        if self.settings.prove:
            counts.append(f"{self.proved} proved")
        if failed:
            listed = sorted(self.failed)[:_MAX_LISTED]
            listed += [f"and {failed - _MAX_LISTED} more"] * (failed > _MAX_LISTED)
            counts.append("\n  ".join([f"{failed} failed:", *listed]))
        if len(counts) > 1:
            report.show(f"nirc: {', '.join(counts)}")
