"""Compile many shaders: read, ask the cache, hand out, write, and keep count."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator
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
    write_output,
)
from nirkit.tools.driver.folders import Task
from nirkit.tools.driver.frontend import Input
from nirkit.tools.driver.job import Job, Outcome, Settings, failure, run_job

if TYPE_CHECKING:
    from nirkit.tools.driver.cache import Cache

_MAX_LISTED = 20
_CLEAR_LINE = "\r\x1b[K"


class Batch:
    """`is_folder` adds a progress bar and a summary."""

    def __init__(
        self,
        plan: list[Task],
        settings: Settings,
        cache: Cache | None,
        depfiles: bool,
        is_folder: bool,
    ) -> None:
        self.plan = plan
        self.settings = settings
        self.cache = cache
        self.depfiles = depfiles
        self.is_folder = is_folder
        self.failed: list[str] = []
        self.cached = 0
        self.verified = 0
        self.spec_ids: set[int] = set()  # those of -spec-const that some shader has
        self.shows_progress = is_folder and sys.stderr.isatty()
        self.progress = typer.progressbar(
            length=len(plan), file=sys.stderr, show_pos=True, hidden=not self.shows_progress
        )

    def run(self, executor: Executor) -> bool:
        """Whether every shader compiled."""
        with self.progress, contextlib.closing(executor.run(run_job, self._jobs())) as finished:
            for job, outcome in finished:
                self._finish(job, outcome, is_new=True)
        if self.is_folder:
            self._summarize()
        return not self.failed

    def _jobs(self) -> Iterator[Job]:
        for path, output_path, refusal in self.plan:
            job = Job(Input(display_name(path), b""), output_path, self.settings)
            try:
                if refusal:
                    raise NirError(refusal)
                job = job._replace(source=job.source._replace(data=read_bytes(path)))
                if not (is_spirv(job.source.data) and self.settings.target == "spirv"):
                    refuse_to_replace(output_path, [path])
            except NirError as error:
                self._finish(job, failure(error, path), is_new=False)
                continue
            if self.cache and (outcome := self.cache.find(job)):
                self.cached += 1
                self._finish(job, outcome, is_new=False)
            else:
                yield job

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
            self.failed.append(job.source.path)
            # The error may be in an include or a plug-in, or be ours.
            if self.is_folder and not messages[-1].startswith(f"{job.source.path}:"):
                messages.append(f"note: while compiling {job.source.path}")
        for message in messages:
            if self.shows_progress:
                sys.stderr.write(_CLEAR_LINE)
            report.show(message)
        self.verified += outcome.verified
        self.spec_ids.update(outcome.spec_ids)
        self.progress.update(1)

    def _write(self, job: Job, outcome: Outcome) -> None:
        if outcome.output is None:
            return
        if self.is_folder:
            make_folder(os.path.dirname(job.output_path))
        modules = filter(os.path.isfile, outcome.modules)  # a cluster's are on other machines
        needed = [*outcome.includes, *self.settings.files(), *modules]
        refuse_to_replace(job.output_path, needed)
        if self.depfiles:  # first, so that a build never finds a new output with old dependencies
            refuse_to_replace(job.output_path + ".d", [job.source.path, *needed])
            write_output(job.output_path + ".d", depfile(job.output_path, job.source.path, needed))
        write_output(job.output_path, outcome.output)

    def _summarize(self) -> None:
        total, failed = len(self.plan), len(self.failed)
        counts = [f"{total - failed} of {total} shaders compiled"]
        if self.cache:
            counts.append(f"{self.cached} from the cache")
        if self.settings.verify:
            counts.append(f"{self.verified} verified")
        if failed:
            listed = sorted(self.failed)[:_MAX_LISTED]
            listed += [f"and {failed - _MAX_LISTED} more"] * (failed > _MAX_LISTED)
            counts.append("\n  ".join([f"{failed} failed:", *listed]))
        if len(counts) > 1:
            report.show(f"nirc: {', '.join(counts)}")
