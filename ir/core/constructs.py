"""Ifs, switches and loops. Where control goes from a block follows from their tree."""

from __future__ import annotations

from nirkit.ir.core.graph import Block, Body, Branch, Construct, Instr


class Choice(Construct):
    """An if or a switch: a value picks the body that is entered."""

    def __init__(self) -> None:
        super().__init__()
        self.branch = Branch()


class If(Choice):
    def __init__(self, condition: Instr) -> None:
        super().__init__()
        self.condition = self.branch.add_src(condition)
        self.bodies = [Body(self), Body(self)]

    @property
    def weights(self) -> list[int]:
        """How likely each arm is, from a hint such as "Weights=9=1"; empty without one."""
        for hint in self.hints:
            name, *numbers = hint.split("=")
            if name == "Weights" and len(numbers) == 2 and all(map(str.isdecimal, numbers)):
                return [int(number) for number in numbers]
        return []

    def set_weights(self, weights: list[int]) -> None:
        self.hints = [hint for hint in self.hints if hint.partition("=")[0] != "Weights"]
        if weights:
            self.hints.append(f"Weights={weights[0]}={weights[1]}")

    @property
    def then_body(self) -> Body:
        return self.bodies[0]

    @property
    def else_body(self) -> Body:
        return self.bodies[1]


class Case(Body):
    """A body of a switch. `literals` are the unsigned bits of the selectors that enter it."""

    def __init__(self, owner: Switch, literals: list[int], is_default: bool) -> None:
        super().__init__(owner)
        self.literals = literals
        self.is_default = is_default
        self.following: Case | None = None


class Switch(Choice):
    """Enters the case that lists the selector, or else the one default case.

    As in C, the end of a case falls into the next, and the end of the last leaves the switch.
    """

    def __init__(self, selector: Instr) -> None:
        super().__init__()
        self.selector = self.branch.add_src(selector)
        self.cases: list[Case] = []  # the same as `bodies`

    def add_case(self, literals: list[int], is_default: bool = False) -> Case:
        case = Case(self, literals, is_default)
        self._append(case)
        return case

    def set_cases(self, cases: list[Case]) -> None:
        """Drop or reorder cases. Phis are the caller's to mend."""
        self.cases, self.bodies = [], []
        for case in cases:
            self._append(case)

    def body_after(self, body: Body) -> Body:
        assert isinstance(body, Case) and body.following is not None
        return body.following

    def case_for(self, selector: int) -> Case:
        listing = [case for case in self.cases if selector in case.literals]
        return (listing or [case for case in self.cases if case.is_default])[0]

    def chains(self) -> list[list[Case]]:
        """The cases, cut into runs that fall through: after each that ends in a jump."""
        chains: list[list[Case]] = []
        for case in self.cases:
            if not chains or chains[-1][-1].last.jump is not None:
                chains.append([])
            chains[-1].append(case)
        return chains

    def _append(self, case: Case) -> None:
        if self.cases:
            self.cases[-1].following = case
        case.following = None
        self.cases.append(case)
        self.bodies.append(case)


class Loop(Construct):
    """Repeats until a jump leaves it.

    With a `continue_body`, `continue` and the end of the body go there, and its end goes back to
    the top. It may `break` but not `continue`.
    """

    def __init__(self) -> None:
        super().__init__()
        self.bodies = [Body(self)]

    @property
    def body(self) -> Body:
        return self.bodies[0]

    @property
    def continue_body(self) -> Body | None:
        return self.bodies[1] if len(self.bodies) > 1 else None

    def add_continue_body(self) -> Body:
        self.bodies.append(Body(self))
        return self.bodies[1]


def enclosing_loop(block: Block) -> Loop | None:
    owner = block.parent.owner
    while owner is not None and not isinstance(owner, Loop):
        owner = owner.before.parent.owner
    return owner


def successors(block: Block) -> list[Block]:
    """Empty where control leaves the function."""
    following = block.next
    if isinstance(following, If):
        return [following.then_body.first, following.else_body.first]
    if isinstance(following, Switch):
        return [case.first for case in following.cases]
    if following is not None:
        return [following.bodies[0].first]
    jump = block.jump
    if jump is not None:
        target = jump.target
        if target is None:
            return []
        return [target.after if jump.kind == "break" else target.bodies[-1].first]
    body = block.parent
    if isinstance(body, Case) and body.following is not None:
        return [body.following.first]
    owner = body.owner
    if isinstance(owner, Loop):
        return [owner.bodies[-1].first if block.parent is owner.body else owner.body.first]
    return [] if owner is None else [owner.after]
