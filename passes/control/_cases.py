"""Edits to the list of a switch's cases."""

from __future__ import annotations

from nirkit.ir.core.constructs import Case, Switch
from nirkit.ir.core.graph import Instr, Jump, Phi
from nirkit.ir.edit.control import move_body, remove_cases, resolve_phis
from nirkit.passes.control._reshape import Reshaping


def always_enter(switch: Switch, chosen: Case, edits: Reshaping) -> None:
    """Leave one case: the chosen one, followed by the code of those that it falls into."""
    chain = next(chain for chain in switch.chains() if chosen in chain)
    chain = chain[chain.index(chosen) :]
    kept = set(chain)
    remove_cases(switch, [case for case in switch.cases if case not in kept])
    resolve_phis(chosen.first, switch.before)
    for case in chain[1:]:
        edits.demote(case.first)
        edits.demote(switch.after)
    switch.set_cases([chosen])
    for case in chain[1:]:
        move_body(case, chosen.last, None)
    chosen.literals, chosen.is_default = [], True


def merge_cases(switch: Switch) -> bool:
    """Remove the cases that do nothing of their own, and say whether anything changed.

    An empty case gives its literals to the next. Cases that only leave, with the same values for
    the phis, become one. A case that is only `unreachable` goes.
    """
    phis = switch.after.phis()
    leaving: dict[tuple[Instr, ...], Case] = {}
    doomed: list[Case] = []
    is_fallen_into = False
    for case in switch.cases:
        first, following = case.first.first, case.following
        heir: Case | None = case
        if is_fallen_into or case.first is not case.last:
            pass
        elif first is None and following is not None:
            heir = case if isinstance(following.first.first, Phi) else following
        elif first is None or (isinstance(first, Jump) and first.target is switch):
            heir = leaving.setdefault(_values_from(case, phis), case)
        elif isinstance(first, Jump) and first.kind == "unreachable":
            heir = case if len(doomed) == len(switch.cases) - 1 else None
        if heir is case:
            is_fallen_into = case.last.jump is None
            continue
        doomed.append(case)
        if heir is not None:
            heir.literals += case.literals
            heir.is_default = heir.is_default or case.is_default
    if doomed:
        remove_cases(switch, doomed)
    default = next((case for case in switch.cases if case.is_default), switch.cases[-1])
    changed = bool(doomed or default.literals)
    default.literals, default.is_default = [], True
    return changed


def _values_from(case: Case, phis: list[Phi]) -> tuple[Instr, ...]:
    sources = [phi.incoming(case.last) for phi in phis]
    return tuple([src.value for src in sources if src is not None])
