"""What a pass is told, and what it reports to."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from nirkit.ir.core.shader import Shader

if TYPE_CHECKING:
    from nirkit.passes.analysis.cost import UnrollingBudget


class Step:
    """One run of a pass, or with `rule`, one application of a rule within it."""

    def __init__(self, number: int, pass_name: str, rule: str = "") -> None:
        self.number = number
        self.pass_name = pass_name
        self.rule = rule
        self.progress = True
        self.seconds = 0.0


class Context:
    """The settings of one compilation. Passes have no other state, and do no I/O of their own."""

    def __init__(self) -> None:
        self.options: set[str] = set()  # what the target asks for, such as "lower_b2f"
        self.exact = False  # no inexact rewrite at all
        self.reassociate = True
        self.for_size = False  # -Os: code is copied only where the module shrinks by it
        self.argument = ""  # of the pass that is running, as in `-pass NAME=ARGUMENT`
        self.rule_files: list[str] = []
        self.spec_values: dict[int, str] = {}  # by SpecId, as the user wrote them
        self.traced: set[str] = set()  # the passes that are to `write` what they do
        self.write: Callable[[str], None] = print
        self.counts: dict[str, int] = {}
        self.unrolling: UnrollingBudget | None = None  # set by the first `loop-unroll`
        self.is_repeating = False  # every pass of the present stage of -O has run before
        self.step_limit = -1  # steps past this many are skipped
        self.steps = 0
        self.pass_name = ""
        self.announcers: list[Callable[[Shader, Step], None]] = []  # called before each pass
        self.observers: list[Callable[[Shader, Step], None]] = []  # called after each pass
        self.rule_observers: list[Callable[[Shader, Step], None]] = []

    @property
    def has_driver(self) -> bool:
        """Whether another compiler follows, and will unroll the loops that we leave."""
        return "prefer_unroll" not in self.options

    def count(self, what: str, amount: int = 1) -> None:
        self.counts[what] = self.counts.get(what, 0) + amount

    def take_step(self) -> bool:
        """Number the next pass or rule application, and say whether it may happen."""
        self.steps += 1
        return self.step_limit < 0 or self.steps <= self.step_limit

    def rule_applied(self, shader: Shader, rule: str) -> None:
        """Report an application that `take_step` allowed. The IR must be valid by now."""
        self.count(f"rule {rule}")
        for observer in self.rule_observers:
            observer(shader, Step(self.steps, self.pass_name, rule))
