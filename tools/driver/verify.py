"""`nirc -verify`: after each stage, does the shader still compute what the input does?

The passes are judged apart from lowering, which alone may change the bits of exact operations.
"""

from nirkit.backend.vec4 import load_assembly
from nirkit.ir.core.shader import Shader
from nirkit.ir.edit.clone import clone_shader
from nirkit.ir.errors import InternalError, NirError, warn
from nirkit.ir.exec.compare import Reference
from nirkit.ir.spirv.importer import import_spirv
from nirkit.tools.driver.optimization import Optimization


class Verifier:
    """A difference is an error. What cannot be run draws one warning, and ends the checks."""

    def __init__(self, shader: Shader, optimization: Optimization) -> None:
        self.original = clone_shader(shader)
        # Both sides need the same interface, and some inputs are seeded by their names.
        interface = optimization._replace(passes=(), optimize=False, prune_interface=False)
        interface.run(self.original, interface.context())
        self.exact = optimization.exact
        self.reference = Reference(self.original, exact=self.exact)
        self.could_run = True

    def after_passes(self, shader: Shader) -> None:
        self._check(shader, "the passes", "note: nir-opt -check-each names the pass")

    def after_lowering(self, shader: Shader) -> None:
        if self.could_run:
            self.reference = Reference(self.original, exact=self.exact, lowering=True)
        self._check(shader, "lowering")

    def after_emission(self, code: bytes | str) -> None:
        """`code` is SPIR-V or vec4 assembly."""
        try:
            shader = import_spirv(code, "") if isinstance(code, bytes) else load_assembly(code, "")
        except NirError as error:
            raise InternalError(f"the output cannot be read back: {error.message}") from error
        self._check(shader, "code generation")

    def _check(self, shader: Shader, stage: str, *notes: str) -> None:
        if not self.could_run:
            return
        found = self.reference.check(shader)
        if found.verdict == "different":
            error = NirError(f"the shader computes something else after {stage}: {found.message}")
            error.notes += notes
            raise error
        if found.verdict == "could-not-run":
            self.could_run = False
            warn(f"not verified: {found.message}")
