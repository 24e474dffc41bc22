"""Which constructs need masks, and which values need variables."""

from __future__ import annotations

from collections.abc import Iterator

from nirkit.ir.core.constructs import If, Loop
from nirkit.ir.core.graph import Body, Construct, Instr, Src
from nirkit.ir.core.instructions import Intrinsic
from nirkit.ir.core.op_info import ENDS
from nirkit.ir.core.shader import Function
from nirkit.ir.edit.control import loops_within
from nirkit.ir.edit.dominance import require_cfg
from nirkit.passes.analysis.divergence import Divergence


def may_end(instr: Instr) -> bool:
    return isinstance(instr, Intrinsic) and instr.info.traits & ENDS != 0


def _around(body: Body) -> Iterator[Construct]:
    """From the inside out."""
    while body.owner is not None:
        yield body.owner
        body = body.owner.before.parent


class Masking:
    """Without `divergence`, anything may diverge."""

    def __init__(self, function: Function, divergence: Divergence | None) -> None:
        require_cfg(function)
        self._divergence = divergence
        # Loops whose lanes may be in different numbers from one round to the next.
        self.masked: set[Construct] = {
            loop
            for loop in loops_within(function.body)
            if divergence is None or divergence.has_divergent_exit(loop)
        }
        self.continued: set[Construct | None] = set()
        # Constructs that some of the lanes which enter may not come out of, at their end.
        self.leaky: set[Construct] = set()
        ways_out: list[tuple[Construct | None, list[Construct]]] = []
        for block in function.blocks():
            jump = block.jump
            if any(map(may_end, block.instructions())):
                ways_out.append((None, list(_around(block.parent))))
            if jump is not None:
                around = list(_around(block.parent))
                end = around.index(jump.target) if jump.target else None
                ways_out.append((jump.target, around[:end]))
                if jump.kind == "continue":
                    self.continued.add(jump.target)
        for _, left in ways_out:
            self.masked.update(each for each in left if isinstance(each, Loop))
        for target, left in ways_out:
            if target is None or target in self.masked:
                self.leaky.update(left)

    def varies(self, phi: Instr) -> bool:
        return self._divergence is None or self._divergence.is_divergent(phi)

    def may_part(self, choice: If) -> bool:
        return self._divergence is None or self._divergence.is_divergent_branch(choice)

    def distant_uses(self, value: Instr) -> Iterator[tuple[Src, bool]]:
        """Its uses outside its body, and whether lanes may have left a loop apart to get there."""
        home = value.block.parent
        for use in value.uses():
            body, enclosing = use.block.parent, set()
            while body is not home and body.owner is not None:
                enclosing.add(body.owner)
                body = body.owner.before.parent
            if body is not home:
                left = any(each in self.masked and each not in enclosing for each in _around(home))
                diverges = self._divergence is None or self._divergence.is_divergent_use(use)
                yield use, left and diverges
