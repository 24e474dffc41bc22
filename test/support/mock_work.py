"""Work for the executors' tests, in a module that a worker process can import."""

import os
import signal
import time
from pathlib import Path

from nirkit.tools.driver.job import Outcome


def shout_or_die(job):
    """Upper-case the input, then add the rule files. The input `die` kills the worker.

    `die once` does so only the first time, which the job's output path remembers. `slow` takes
    longer than a batch may.
    """
    if job.source.data == b"slow":
        time.sleep(0.2)
    first_time = job.source.data == b"die once" and not os.path.exists(job.output_path)
    if first_time:
        Path(job.output_path).touch()
    if first_time or job.source.data == b"die":
        os.kill(os.getpid(), signal.SIGKILL)
    rules = [Path(path).read_bytes() for path in job.settings.optimization.rule_files]
    return Outcome(b"".join([job.source.data.upper(), *rules]), job.settings.files())
