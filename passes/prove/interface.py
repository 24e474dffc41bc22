"""What the declarations of two shaders must agree on, whichever of their code runs."""

from __future__ import annotations

import re
from collections.abc import Hashable
from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.instructions import DEREF_STRUCT, Deref, callees
from nirkit.ir.core.shader import EntryPoint, Shader, Variable
from nirkit.ir.core.types import Struct, without_arrays
from nirkit.ir.core.varyings import declarations_of
from nirkit.ir.exec.symbolic.places import described
from nirkit.passes.interface.prune_interface import asks_for_sample_shading

# In the other stages, invocations share their outputs or call each other.
_STAGES: Final = ("vertex", "tess_eval", "geometry", "fragment", "compute", "none")
# The keys of a dump's header that only summarise the code.
_SUMMARY: Final = re.compile(
    r"name|label|source_\w+|num_\w+|inputs|outputs|uniforms|\w+_(read|written|used|indirectly)(_16bit)?"
    r"|uses_(?!sample_shading)\w+|bit_sizes_\w+|late_rules_done|numbered_by_name|writes_memory"
    r"|divergence_analysis_run"
)


class Mismatch(Exception):
    """Why there is no proof."""


def entry_pairs(before: Shader, after: Shader) -> list[tuple[EntryPoint, EntryPoint]]:
    ours, theirs = (
        sorted(s.entry_points, key=lambda e: (e.name, e.stage)) for s in (before, after)
    )
    if not ours or [(e.name, e.stage) for e in ours] != [(e.name, e.stage) for e in theirs]:
        raise Mismatch("the entry points differ")
    pairs = list(zip(ours, theirs, strict=True))
    for a, b in pairs:
        if a.stage not in _STAGES or a.function.parameters or b.function.parameters:
            raise Mismatch(f"there is no model of {a.stage} shaders")
        if described(a.modes) != described(b.modes):
            raise Mismatch("the execution modes differ")
        first, second = _Interface(before, a), _Interface(after, b)
        if a.stage == "fragment" and first.runs_per_sample() != second.runs_per_sample():
            raise Mismatch("only one of them runs for each sample")
        if first.captured() != second.captured():
            raise Mismatch("transform feedback captures other outputs")
        if new := second.built_ins - first.built_ins:
            raise Mismatch(f"the output {min(new)} is new")
    if _settings(before) != _settings(after):
        raise Mismatch("the headers or the workgroup sizes differ")
    return pairs


def _settings(shader: Shader) -> Hashable:
    header = frozenset(item for item in shader.info.items() if not _SUMMARY.fullmatch(item[0]))
    built_in = [s for s in shader.symbols if any(d.name == "BuiltIn" for d in s.decorations)]
    return header, frozenset(map(described, built_in))


class _Interface:
    """The inputs and outputs that an entry point lists, or that its code mentions."""

    def __init__(self, shader: Shader, entry: EntryPoint) -> None:
        # A dump has no list, so all its variables count.
        self._variables = set(entry.interface if shader.environment else shader.variables)
        # Merely mentioning one, such as the sample mask, changes what the pipeline does.
        self.built_ins: set[str] = set()
        pending, seen = [entry.function], {entry.function}
        while pending:
            for instr in pending.pop().instructions():
                for callee in callees(instr):
                    if callee not in seen:
                        seen.add(callee)
                        pending.append(callee)
                if isinstance(instr, Deref):
                    self._add(instr)
        for variable in self._outputs():
            has_value = variable.initializer is not None
            parts = declarations_of(variable) if has_value else [variable]
            self.built_ins |= {part.builtin for part in parts}
        self.built_ins.discard("")

    def _add(self, deref: Deref) -> None:
        if deref.variable is not None:
            self._variables.add(deref.variable)
        block = without_arrays(deref.type)
        if deref.mode == modes.SHADER_OUT and isinstance(block, Struct):
            for use in deref.uses():
                if not isinstance(use.user, Deref):
                    self.built_ins |= {member.builtin for member in block.members}
                elif use.user.kind == DEREF_STRUCT:
                    self.built_ins.add(block.members[use.user.index].builtin)

    def _outputs(self) -> list[Variable]:
        return [each for each in self._variables if each.mode == modes.SHADER_OUT]

    def runs_per_sample(self) -> bool:
        inputs = [each for each in self._variables if each.mode != modes.SHADER_OUT]
        return any(map(asks_for_sample_shading, inputs))

    def captured(self) -> Hashable:
        """A captured output takes its bytes of the buffer, whether it is written or not."""
        return frozenset(
            (
                *(variable.location, part.location, part.component, part.builtin),
                *(part.offset, part.type.name),
                described([*variable.decorations, *part.decorations]),
            )
            for variable in self._outputs()
            for part in declarations_of(variable)
            if part.offset >= 0
        )
