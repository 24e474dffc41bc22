"""`nirc -prove` and `nir-opt -prove-each`: prove a compilation, one pass at a time if need be."""

from __future__ import annotations

import itertools

from nirkit.ir.core.shader import Shader
from nirkit.ir.edit.clone import clone_shader
from nirkit.ir.errors import NirError, warn
from nirkit.passes.context import Context, Step
from nirkit.tools.driver.validation import DIFFERENT, PROVED, Validation, Verdict, proved

# These change what the shader is asked to compute, so the proof starts after them.
_RESTARTING = ("specialize",)


class Steps:
    """Keeps the shader as it is after each pass that changes it."""

    def __init__(self, shader: Shader, context: Context, validation: Validation) -> None:
        self._validation = validation
        self._forms = [("", clone_shader(shader))]
        context.observers.append(self._after_pass)

    def _after_pass(self, shader: Shader, step: Step) -> None:
        if step.progress:
            self.add(f"{step.pass_name} (step {step.number})", clone_shader(shader))
            if step.pass_name in _RESTARTING:
                del self._forms[:-1]

    def add(self, title: str, shader: Shader) -> None:
        self._forms.append((title, shader))

    def prove_at_once(self) -> bool:
        return self._validation.prove(self._forms[0][1], self._forms[-1][1]).obstacle == ""

    def prove_each(self) -> Verdict:
        """A step that changes results is an error, and one that is not proved draws a warning."""
        over_reals, failed = False, None
        for (_, before), (title, after) in itertools.pairwise(self._forms):
            verdict = self._validation.of_shaders(before, after)
            over_reals |= verdict.over_reals
            if verdict.status == DIFFERENT:
                raise NirError(f"{title} changed a result\n{verdict.details}")
            if verdict.status != PROVED:
                warn(f"{title} is not proved: {verdict.line}")
                failed = failed or verdict._replace(line=f"not proved, first at {title}")
        return failed or proved(over_reals)
