"""`nirc -verify`: after each stage, does the shader still compute what the input does?

The passes are judged apart from lowering, which alone may change the bits of exact operations.
"""

from typing import NamedTuple

from nirkit.backend.vec4 import load_assembly
from nirkit.ir.core import modes
from nirkit.ir.core.shader import Shader, Variable
from nirkit.ir.edit.clone import clone_shader
from nirkit.ir.errors import InternalError, NirError, warn
from nirkit.ir.exec.compare import Reference
from nirkit.ir.spirv.importer import import_spirv
from nirkit.tools.driver.optimization import Optimization


class _Numbers(NamedTuple):
    is_output: bool
    location: int
    descriptor_set: int
    binding: int

    @staticmethod
    def of(variable: Variable) -> "_Numbers":
        is_output = variable.mode == modes.SHADER_OUT
        return _Numbers(is_output, variable.location, variable.descriptor_set, variable.binding)


class Verifier:
    """A difference is an error. What cannot be run draws one warning, and ends the checks."""

    def __init__(self, shader: Shader, optimization: Optimization) -> None:
        self.original = clone_shader(shader)
        # Both sides need the same interface, and some inputs are seeded by their names.
        # HLSL cannot be run until it is legal.
        interface = optimization._replace(
            passes=["legalize-hlsl"],
            optimize=False,
            prune_interface=False,
            prunings=(),
            traces=(),
        )
        interface.run(self.original, interface.context())
        self.exact = optimization.exact
        self.reference = Reference(self.original, exact=self.exact)
        self.could_run = True
        self._declared: dict[Variable, _Numbers] = {}

    def after_passes(self, shader: Shader) -> None:
        self._check(shader, "the passes", "note: nir-opt -check-each names the pass")

    def after_lowering(self, shader: Shader) -> None:
        if self.could_run:
            self.reference = Reference(self.original, exact=self.exact, lowering=True)
        self._check(shader, "lowering")

    def before_emission(self, shader: Shader) -> None:
        self._declared = {variable: _Numbers.of(variable) for variable in shader.variables}

    def after_emission(self, code: bytes | str) -> None:
        """`code` is SPIR-V or vec4 assembly."""
        try:
            shader = import_spirv(code, "") if isinstance(code, bytes) else load_assembly(code, "")
        except NirError as error:
            raise InternalError(f"the output cannot be read back: {error.message}") from error
        self._forget_invented_numbers(shader)
        self._check(shader, "code generation")

    def _forget_invented_numbers(self, read_back: Shader) -> None:
        """The writer numbers what has no location or binding, which the original knows by name."""
        invented = {
            _Numbers.of(variable): (variable.name, declared)
            for variable, declared in self._declared.items()
            if _Numbers.of(variable) != declared
        }
        for variable in read_back.variables:
            if found := invented.get(_Numbers.of(variable)):
                variable.name, (_, variable.location, variable.descriptor_set, variable.binding) = (
                    found
                )

    def _check(self, shader: Shader, stage: str, *notes: str) -> None:
        if not self.could_run:
            return
        found = self.reference.check(shader)
        if found.verdict == "different" or found.interface_changed:
            error = NirError(f"the shader computes something else after {stage}: {found.message}")
            error.notes += notes
            raise error
        if found.verdict == "could-not-run":
            self.could_run = False
            warn(f"not verified: {found.message}")
