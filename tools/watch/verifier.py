"""`-verify-each`: catch a pass that breaks the IR or hides a change, and save its input."""

import contextlib
import os
import shlex
from collections.abc import Callable, Iterator, Sequence

from nirkit.ir.core.shader import Shader
from nirkit.ir.errors import InternalError, NirError
from nirkit.ir.text.printer import print_shader
from nirkit.ir.validate import validate_shader
from nirkit.passes.context import Context, Step
from nirkit.tools.driver.files import REPRODUCER_FOLDER, make_folder, write_output
from nirkit.tools.driver.plugins import blame_plugin


class PassVerifier:
    def __init__(
        self, shader: Shader, context: Context, source: str, plugins: Sequence[str]
    ) -> None:
        self.context = context
        self.before = print_shader(shader)  # the input of the pass that is running
        self.then: Callable[[Shader, Step], None] | None = None  # a further check of a change
        self._steps_before = context.steps
        self._stem = "stdin" if source == "-" else os.path.splitext(os.path.basename(source))[0]
        self._plugins = plugins
        context.observers.append(self._after_pass)

    def _after_pass(self, shader: Shader, step: Step) -> None:
        after = f"after {step.pass_name} (step {step.number})"
        try:
            validate_shader(shader)
        except NirError as error:
            raise self.blame(f"{after}, {error.message}", "-verify-each") from None
        text = print_shader(shader)
        if text != self.before:
            if not step.progress:
                message = f"{after}, the shader has changed, but the pass reported no progress"
                raise self.blame(message, "-verify-each")
            if self.then is not None:
                self.then(shader, step)
        self.before, self._steps_before = text, self.context.steps

    @contextlib.contextmanager
    def blaming_crashes(self) -> Iterator[None]:
        try:
            yield
        except (NirError, InternalError, OSError, MemoryError):
            raise
        except Exception as error:
            place = f"in {self.context.pass_name} (step {self._steps_before + 1})"
            message = f"{place}, {type(error).__name__}: {error}"
            if there := blame_plugin(error):
                message += f"\n{there.path}:{there.line}:1: note: it was raised here"
            raise self.blame(message, "-verify-each") from error

    def blame(self, message: str, *flags: str) -> InternalError:
        """The error for the pass that is running. Its input is saved."""
        error = InternalError(message)
        folder = os.environ.get(REPRODUCER_FOLDER, "")
        path = os.path.join(folder, f"{self._stem}.step{self._steps_before}.nir")
        try:
            make_folder(folder or ".")
            write_output(path, self.before)
        except NirError as failure:
            error.add_note(f"note: no reproducer was saved: {path}: {failure.message}")
            return error
        command = ["nir-opt", *self._settings(), "-pass", self.context.pass_name, *flags]
        command.append("./" + path if path.startswith("-") else path)
        error.add_note(f"note: reproduce with: {shlex.join(command)}")
        return error

    def _settings(self) -> Iterator[str]:
        context = self.context
        # After that pass, the constants are gone.
        fixed = context.spec_values if context.pass_name == "specialize" else {}
        repeated = {
            "-load": self._plugins,
            "-rules": context.rule_files,
            "-option": sorted(context.options),
            "-spec-const": [f"{key}={value}" for key, value in fixed.items()],
        }
        for flag, values in repeated.items():
            for value in values:
                yield from (flag, value)
        if context.exact:
            yield "-exact"
        if not context.reassociate:
            yield "-no-reassociate"
