"""A decision tree over all the rules that start from one operation.

A pattern becomes a list of tests, one for each operand that is not a plain variable, and patterns
share the tests that they begin with. Each test is one dictionary look-up, so matching does not slow
down as rules are added. Trees are built when a shader first has the operation.
"""

from __future__ import annotations

import itertools
from typing import Final

from nirkit.ir.core.float_controls import THROUGH_HALF
from nirkit.ir.core.instructions import Alu
from nirkit.ir.core.opcode import Opcode
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.passes.rules.library import RuleSet, root_key
from nirkit.passes.rules.model import (
    CONST,
    HOLDS,
    LITERAL,
    LOWER,
    POWER_OF_TWO,
    VARIABLE,
    Node,
    Rule,
    postorder,
)

_SIZE_LIMIT: Final = 128
_BIT_OPERATIONS: Final = ("iand", "ior", "ixor", "inot", "ishl", "ishr", "ushr")


class RulePlan:
    """A rule, and what the matcher would otherwise work out at each attempt."""

    def __init__(self, rule: Rule, priority: int, is_builtin: bool) -> None:
        self.rule = rule
        self.priority = priority
        self.steps = postorder([rule.replacement])
        self.constants = _constant_variables(rule)
        matched = postorder([rule.pattern])
        self.counts_uses = any([node.once for node in matched])
        self.runtime_steps = self._runtime_steps()
        self.float_sizes = 0  # a mask of 16, 32 and 64
        # Hardware need not agree with the table about these, so no proof covers exact code.
        self.has_loose_operation = False
        for node in matched + self.steps:
            if node.args:
                self._note(node, OPCODES[node.name])
        self.introduced = [
            node for node in self.runtime_steps if all([m.name != node.name for m in matched])
        ]
        # Relaxed precision would cut off the bits of a float, or of a word that is taken apart.
        is_lowering = rule.stage == LOWER or any([name[0] != "!" for name in rule.options])
        self.needs_whole_words = (is_lowering or self.float_sizes != 0) and any(
            [_is_integer_operation(node) for node in self.runtime_steps]
        )
        # A rule that the user wrote, or that an option asked for, is wanted whatever it makes.
        self.adds_bit_operation = (
            is_builtin
            and not is_lowering
            and any([_is_bit_operation(node) for node in self.runtime_steps])
            and not any([_is_bit_operation(node) for node in matched])
        )

    def _note(self, node: Node, op: Opcode) -> None:
        if op.approximate or op.compound:
            self.has_loose_operation = True
        if op.name in THROUGH_HALF:
            self.float_sizes |= 16
        for operand, kind in zip(
            [node, *node.args], (op.result_type, *op.source_types), strict=True
        ):
            if kind == "float":
                self.float_sizes |= operand.bit_size

    def _runtime_steps(self) -> list[Node]:
        """The arithmetic of the replacement that is not computed as the rule fires."""
        varying: set[Node] = set()
        for node in self.steps:
            is_input = node.kind == VARIABLE and node.value not in self.constants
            if is_input or any([arg in varying for arg in node.args]):
                varying.add(node)
        return [n for n in self.steps if n in varying and n.args and not is_gather(n)]


class Spot:
    """Where a term of the pattern is found: among the operands of the `slot`th operation."""

    def __init__(self, slot: int, position: int, node: Node) -> None:
        self.slot = slot
        self.position = position
        self.node = node


class Form:
    """One commuted form of a pattern."""

    def __init__(self, plan: RulePlan, spots: list[Spot]) -> None:
        self.plan = plan
        self.spots = spots


class State:
    """The forms whose tests have all passed, and the tests that others still need."""

    def __init__(self) -> None:
        self.forms: list[Form] = []
        self.tests: list[Test] = []


class Test:
    def __init__(self, slot: int, position: int) -> None:
        self.slot = slot
        self.position = position
        self.by_opcode: dict[Opcode, State] = {}
        self.by_literal: dict[int, State] = {}
        self.if_constant: State | None = None
        self.by_width: dict[int, State] = {}  # for `vecN`: the operand's lanes are the next slot


class RuleIndex:
    """The user's rules come before the built-in ones."""

    def __init__(
        self,
        user: tuple[RuleSet, ...],
        builtin: tuple[RuleSet, ...],
        stages: tuple[str, ...],
        options: frozenset[str],
    ) -> None:
        self._user = user
        self._builtin = builtin
        self._stages = stages
        self._options = options
        self._trees: dict[int, State] = {}

    def tree(self, instr: Alu) -> State:
        key = instr.op.number * _SIZE_LIMIT + instr.bit_size
        tree = self._trees.get(key)
        if tree is None:
            tree = self._trees[key] = self._build(root_key(instr.op.name, instr.bit_size))
        return tree

    def _build(self, key: str) -> State:
        tree = State()
        own = self._enabled(self._user, key)
        for priority, rule in enumerate(own + self._enabled(self._builtin, key)):
            if rule.stage not in self._stages:
                continue
            is_builtin = priority >= len(own)
            plan = RulePlan(rule, priority, is_builtin)
            if rule.stage == LOWER or not any(
                [self._is_unwanted(node, is_builtin) for node in plan.introduced]
            ):
                for spots in _forms(rule.pattern):
                    _insert(tree, Form(plan, spots))
        return tree

    def _enabled(self, sets: tuple[RuleSet, ...], key: str) -> list[Rule]:
        rules = [rule for rules in sets for rule in rules.starting_at(key)]
        return [rule for rule in rules if all([self._is_set(name) for name in rule.options])]

    def _is_set(self, option: str) -> bool:
        return option[1:] not in self._options if option[0] == "!" else option in self._options

    def _is_unwanted(self, node: Node, by_builtin: bool) -> bool:
        """Whether a lowering, or a user's rule, removes every use of this operation."""
        key = root_key(node.name, node.bit_size)
        own = self._enabled(self._user, key)
        if by_builtin and any([rule.stage in self._stages and rule.is_flat() for rule in own]):
            return True
        rules = own + self._enabled(self._builtin, key)
        return any([rule.stage == LOWER and rule.is_flat() for rule in rules])


def is_gather(node: Node) -> bool:
    """Whether it is a `mov` or a `vecN`."""
    op = OPCODES.get(node.name) if node.args else None
    return op is not None and op.is_move


def _is_integer_operation(node: Node) -> bool:
    op = OPCODES[node.name]
    typed = zip([node, *node.args], (op.result_type, *op.source_types), strict=True)
    return any([kind in ("int", "uint") and term.bit_size > 1 for term, kind in typed])


def _is_bit_operation(node: Node) -> bool:
    return bool(node.args) and node.name in _BIT_OPERATIONS and node.bit_size > 1


def _constant_variables(rule: Rule) -> set[int]:
    tested = [
        arg
        for guard in rule.guards
        if guard.name in (HOLDS, POWER_OF_TWO) or (guard.name == CONST and not guard.negated)
        for arg in guard.args
    ]
    return {node.value for node in postorder(tested) if node.kind == VARIABLE}


def _forms(pattern: Node) -> list[list[Spot]]:
    commutative = [n for n in postorder([pattern]) if n.args and OPCODES[n.name].commutative]
    forms: dict[str, list[Spot]] = {}
    for choice in itertools.product((False, True), repeat=len(commutative)):
        swapped = {node for node, swap in zip(commutative, choice, strict=True) if swap}
        spots: list[Spot] = []
        _lay_out(pattern, swapped, [pattern], spots)
        shape = [(s.node.name, s.node.once, s.node.promises, s.node.swizzle) for s in spots]
        forms.setdefault(repr(shape), spots)
    return list(forms.values())


def _lay_out(node: Node, swapped: set[Node], slots: list[Node], spots: list[Spot]) -> None:
    slot = len(slots) - 1
    args = [node.args[1], node.args[0], *node.args[2:]] if node in swapped else node.args
    for position, arg in enumerate(args):
        spots.append(Spot(slot, position, arg))
        if arg.args:
            slots.append(arg)
            _lay_out(arg, swapped, slots, spots)


def _insert(state: State, form: Form) -> None:
    for spot in form.spots:
        node = spot.node
        if node.kind == VARIABLE and node.value not in form.plan.constants:
            continue
        test = _test_at(state, spot)
        if node.kind == VARIABLE:
            state = test.if_constant = test.if_constant or State()
        elif node.kind == LITERAL:
            state = test.by_literal.setdefault(node.value, State())
        elif is_gather(node):
            state = test.by_width.setdefault(node.width, State())
        else:
            state = test.by_opcode.setdefault(OPCODES[node.name], State())
    state.forms.append(form)


def _test_at(state: State, spot: Spot) -> Test:
    for test in state.tests:
        if test.slot == spot.slot and test.position == spot.position:
            return test
    state.tests.append(Test(spot.slot, spot.position))
    return state.tests[-1]
