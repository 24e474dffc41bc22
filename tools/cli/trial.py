"""Run the user's test command on candidates, several at once, each within a time limit."""

from __future__ import annotations

import contextlib
import os
import shlex
import signal
import subprocess
import time
from collections.abc import Iterator

from nirkit.tools.driver.files import REPRODUCER_FOLDER


@contextlib.contextmanager
def ending_as_on_ctrl_c() -> Iterator[None]:
    """Treat SIGTERM and SIGHUP as Ctrl-C, so that the running commands are stopped.

    Each command has its own process group, and would outlive a signal that simply ended us.
    """
    ending = (signal.SIGTERM, signal.SIGHUP)
    signals = [each for each in ending if signal.getsignal(each) == signal.SIG_DFL]  # not if nohup
    for each in signals:
        signal.signal(each, signal.default_int_handler)
    try:
        yield
    finally:
        for each in signals:
            signal.signal(each, signal.SIG_DFL)


class TrialCommand:
    """A shell command line. The file's name replaces each `{}`, or else is added at the end."""

    def __init__(self, line: str, folder: str, timeout: float | None) -> None:
        self.line = line if "{}" in line else line + " {}"
        self.folder = folder
        self.timeout = timeout

    def first_interesting(self, texts: list[str]) -> int:
        """The first that exits 0, whichever ends first, so that the result does not vary."""
        statuses = self.run(texts)
        return len(statuses) - 1 if statuses[-1] == 0 else -1

    def run(self, texts: list[str], log: int = subprocess.DEVNULL) -> list[int | None]:
        """The statuses up to the first 0; None for a time-out. `log` is a file descriptor."""
        running: list[subprocess.Popen[bytes]] = []
        statuses: list[int | None] = []
        try:
            for number, text in enumerate(texts):
                running.append(self._start(number, text, log))
            started = time.monotonic()
            for process in running:
                left = None if self.timeout is None else started + self.timeout - time.monotonic()
                try:
                    statuses.append(process.wait(left))
                except subprocess.TimeoutExpired:
                    statuses.append(None)
                if statuses[-1] == 0:
                    break
        finally:
            for process in running:
                if process.poll() is None:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
                    process.wait()
        return statuses

    def _start(self, number: int, text: str, log: int) -> subprocess.Popen[bytes]:
        path = os.path.join(self.folder, f"candidate{number}.nir")
        with open(path, "w", encoding="utf-8", errors="replace") as file:
            file.write(text)
        return subprocess.Popen(
            self.line.replace("{}", shlex.quote(path)),
            shell=True,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env={**os.environ, REPRODUCER_FOLDER: self.folder},
            start_new_session=True,  # so that a time-out ends what the shell started too
        )
