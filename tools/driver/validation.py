"""The work of `nir-tv`: one verdict on whether a shader computes what another does."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from nirkit.ir.errors import NirError
from nirkit.tools.driver.files import decode, is_spirv
from nirkit.tools.driver.frontend import Import, Input, load_shader
from nirkit.tools.driver.optimization import Optimization

if TYPE_CHECKING:
    from nirkit.ir.core.shader import Shader
    from nirkit.passes.prove.refinement import Proof

PROVED = "proved"
SAME = "same"
UNKNOWN = "unknown"
DIFFERENT = "different"
STATUSES = (PROVED, SAME, UNKNOWN, DIFFERENT)  # from best to worst


class Verdict(NamedTuple):
    """`line` starts with the status. `details` show a difference."""

    status: str
    line: str
    details: str = ""
    over_reals: bool = False  # the proof took inexact floats for reals

    @property
    def is_good(self) -> bool:
        return self.status in (PROVED, SAME)

    def __str__(self) -> str:
        return f"{self.details}\n{self.line}".lstrip("\n")


def proved(over_reals: bool) -> Verdict:
    caveat = ", up to the rounding of inexact arithmetic" * over_reals
    return Verdict(PROVED, PROVED + caveat, over_reals=over_reals)


def unknown(reason: str) -> Verdict:
    return Verdict(UNKNOWN, f"{UNKNOWN}: {reason}")


class Validation(NamedTuple):
    """The flags that say how to judge a pair."""

    reading: Import = Import()
    seed: int = 0
    runs: int = 0
    lowering: bool = False
    spec_constants: Sequence[str] = ()
    effort: int = 1  # of the proof; at 0 there is only sampling

    def of_inputs(self, before: Input, after: Input) -> Verdict:
        from nirkit.ir.exec.interface_change import share_guessed_layouts

        shaders = [self._load(before), self._load(after)]
        share_guessed_layouts(shaders)
        fixing = Optimization(spec_constants=self.spec_constants)
        for shader in shaders if self.spec_constants else ():
            fixing.run(shader, fixing.context())
            fixing = fixing._replace(spec_constants_optional=True)  # B may have lost some
        return self.of_shaders(*shaders)

    def _load(self, source: Input) -> Shader:
        from nirkit.backend.vec4 import is_assembly, load_assembly

        try:
            is_text = not is_spirv(source.data) and b"\0" not in source.data
            if is_text and is_assembly(text := decode(source.data, source.path)):
                return load_assembly(text, source.path)
            return load_shader(source, self.reading)
        except NirError as error:
            error.path = error.path or source.path
            raise

    def of_shaders(self, before: Shader, after: Shader) -> Verdict:
        if before.stage != after.stage:
            return unknown(f"one is a {before.stage} shader, and the other a {after.stage} shader")
        if not self.effort:
            return self._sample(before, after)
        proof = self.prove(before, after)
        if not proof.obstacle:
            return proved(proof.over_reals)
        verdict = self._sample(before, after, proof.hints)
        if verdict.status == DIFFERENT:
            return verdict
        bounded = f", and in a check bounded at {proof.bound} iterations" * (proof.bound > 0)
        line = verdict.line + bounded * (verdict.status == SAME)
        return verdict._replace(line=f"{line}; no proof, as {proof.obstacle}")

    def prove(self, before: Shader, after: Shader) -> Proof:
        from nirkit.passes.prove.refinement import prove_refinement

        return prove_refinement(before, after, self.effort)

    def _sample(self, before: Shader, after: Shader, hints: tuple[float, ...] = ()) -> Verdict:
        from nirkit.ir.exec.compare import Reference

        # Other optimisers do not keep the float contract of -O, so it is not checked here.
        reference = Reference(
            before, self.seed, False, self.lowering, mixed_steps=None, runs=self.runs, hints=hints
        )
        found = reference.check(after)
        if found.verdict == "different":
            flags = " -spec-const ".join([found.flags, *self.spec_constants])
            return Verdict(DIFFERENT, f"{DIFFERENT}, with nir-run {flags}", found.message)
        if found.verdict == "could-not-run":
            return unknown(found.message.partition("\n")[0])
        caveat = f", {found.message}" if found.seeded else ""
        return Verdict(SAME, f"{SAME} in {found.runs} seeded runs{caveat}")
