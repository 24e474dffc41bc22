"""Decide one rule at one choice of bit sizes.

A rule is refuted only by inputs on which the opcode table's own arithmetic shows the difference.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from nirkit.passes.prove.bit_solver import solve_bits
from nirkit.passes.prove.claim import Subject, TranscendentalError, UnsupportedError
from nirkit.passes.prove.integer_solver import solve_integers
from nirkit.passes.prove.real_solver import solve_reals
from nirkit.passes.prove.sampling import Counterexample, can_be_sampled, replay, search
from nirkit.passes.rules.model import Rule, postorder

PROVED = "proved"
SAMPLED = "sampled"
UNKNOWN = "unknown"
REFUTED = "refuted"
STATUSES = (PROVED, SAMPLED, UNKNOWN, REFUTED)  # from best to worst


@dataclass(frozen=True)
class Verdict:
    subject: Subject
    status: str
    note: str = ""
    counterexample: Counterexample | None = None


def prove(rule: Rule, effort: int, unknown_conditions: Sequence[str] = ()) -> Verdict:
    """`unknown_conditions` are those that the rule has but could not state."""
    subject = Subject(rule)
    status, note = UNKNOWN, "the solver gave up"
    found = None
    solvers = [solve_reals] * subject.loses_rounding() + [solve_bits]
    for solve in [solve_integers] * subject.divides_integers() + solvers:
        try:
            answer = solve(subject, effort)
        except TranscendentalError:
            status, note = SAMPLED, "transcendental"
            break
        except UnsupportedError:
            status, note = SAMPLED, "it has no meaning over the reals"
            continue
        if answer is True:
            return Verdict(subject, PROVED, "over the reals" if solve is solve_reals else "")
        if answer is not False:
            if found := replay(subject, answer):
                break
            if solve is solve_reals:
                status, note = SAMPLED, "an approximation"
    found = search(subject) or found
    if found and unknown_conditions:
        return Verdict(subject, UNKNOWN, f"it needs {', '.join(unknown_conditions)}")
    if not found and status == SAMPLED and not can_be_sampled(subject):
        return Verdict(subject, UNKNOWN, "no sample meets its conditions")
    return Verdict(subject, REFUTED, "", found) if found else Verdict(subject, status, note)


def bit_sizes(rule: Rule) -> tuple[int, ...]:
    """The sizes in the pattern, which tell it from the rule's other instances."""
    sizes = dict.fromkeys(node.bit_size for node in postorder([rule.pattern]))
    return tuple(size for size in sizes if size > 1) or (1,)


def at_size(instances: list[Rule], size: int) -> list[Rule]:
    """The instances that have only this size, and booleans; failing that, those that have it."""
    having = [rule for rule in instances if size in bit_sizes(rule) or bit_sizes(rule) == (1,)]
    return [rule for rule in having if len(bit_sizes(rule)) == 1] or having
