"""What nirc can do after each pass, on any worker. nir-opt has more, in `watch/`."""

from nirkit.ir.core.shader import Shader
from nirkit.ir.errors import InternalError, NirError
from nirkit.ir.text.printer import print_shader
from nirkit.ir.validate import validate_shader
from nirkit.passes.context import Step
from nirkit.tools.driver import report


def _print(shader: Shader, step: Step) -> None:
    if step.progress or step.number == 1:
        report.show(f"// after {step.pass_name} (step {step.number})\n{print_shader(shader)}")


def _time(shader: Shader, step: Step) -> None:
    report.show(f"{step.seconds * 1000:10.2f} ms  {step.pass_name}")


def _validate(shader: Shader, step: Step) -> None:
    try:
        validate_shader(shader)
    except NirError as error:
        after = f"after {step.pass_name} (step {step.number})"
        raise InternalError(f"{after}, {error.message}") from None


OBSERVERS = {"print": _print, "time": _time, "validate": _validate}
