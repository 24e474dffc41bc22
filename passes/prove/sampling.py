"""Try a rule on numbers: to confirm what a solver found, and where no solver can go."""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from nirkit.ir.core.numbers import bits_to_float, float_to_bits
from nirkit.ir.ops.domain import FRACTION_BITS, Float, Lane
from nirkit.ir.ops.scalar import SCALARS, ScalarDomain
from nirkit.passes.prove.claim import Claim, Inputs, Subject
from nirkit.passes.rules.model import LITERAL, LOWER, ROUNDING, Node, postorder

SAMPLES = 400

_ORDINARY_FLOATS = (0.0, 1.0, -1.0, -0.0, 2.0, 0.5, -0.5, 3.0, -2.0, 1.5, -2.5, 0.25, 10.0)

# A difference that rounding explains, absolute below 1 and relative above. A lowering may be a
# polynomial, so it gets more.
_TOLERANCE = {16: 4e-3, 32: 1e-5, 64: 1e-10}
_LOWERING_TOLERANCE = {16: 2e-2, 32: 2e-4, 64: 2e-4}


@dataclass(frozen=True)
class Counterexample:
    inputs: Inputs
    before: Sequence[int]
    after: Sequence[int]


def replay(subject: Subject, inputs: Inputs) -> Counterexample | None:
    """The difference that these inputs show, if it is one that the rule does not declare."""
    claim = Claim(subject, SCALARS, inputs)
    if not (_applies(claim) and _differs(claim)):
        return None
    if subject.loses_rounding():
        finer = Claim(subject, _UnroundedDomain(), inputs)
        if not (_applies(finer, unrounded=True) and _differs(finer)):
            return None  # what goes away with more digits was rounding
    return Counterexample(inputs, _bits(claim.before), _bits(claim.after))


def search(subject: Subject) -> Counterexample | None:
    """Edge values first, so that a counterexample is easy to read."""
    return next(filter(None, (replay(subject, inputs) for inputs in _samples(subject))), None)


def can_be_sampled(subject: Subject) -> bool:
    """Whether any sample meets the rule's conditions."""
    return any(_applies(Claim(subject, SCALARS, inputs)) for inputs in _samples(subject))


def _bits(lanes: list[Lane]) -> list[int]:
    return [lane.as_bits().term for lane in lanes]


def _applies(claim: Claim, unrounded: bool = False) -> bool:
    if not all(premise.term for premise in claim.premises(unrounded)):
        return False
    values = claim.matched_floats() if claim.subject.loses_rounding() else ()
    return all(math.isfinite(value.term) for value in values)


def _differs(claim: Claim) -> bool:
    rule = claim.subject.rule
    if not claim.subject.loses_rounding():
        return not all(agreement.term for agreement in claim.agreements())
    coarsest = min((value.bits for value in claim.matched_floats()), default=32)
    tolerance = (_LOWERING_TOLERANCE if rule.stage == LOWER else _TOLERANCE)[coarsest]
    return not all(
        math.isclose(a.term, b.term, rel_tol=tolerance, abs_tol=tolerance)
        if isinstance(a, Float)
        else a.term == b.term
        for a, b in zip(claim.before, claim.after, strict=True)
    )


def _samples(subject: Subject) -> Iterator[Inputs]:
    generator = random.Random(0)
    edges = [_edges(subject, variable) for variable in subject.variables]
    widths = [variable.width or 1 for variable in subject.variables]
    for values in itertools.islice(itertools.product(*edges), 2 * SAMPLES):
        yield [[value] * width for value, width in zip(values, widths, strict=True)]
    for _ in range(SAMPLES if edges else 0):
        yield [
            [
                generator.choice(choices)
                if generator.random() < 0.3
                else _random(subject, variable, generator)
                for _ in range(width)
            ]
            for variable, choices, width in zip(subject.variables, edges, widths, strict=True)
        ]


def _edges(subject: Subject, variable: Node) -> list[int]:
    size = variable.bit_size
    top = 1 << (size - 1)
    terms = [subject.rule.pattern, *(arg for guard in subject.rule.guards for arg in guard.args)]
    literals = [n.value for n in postorder(terms) if n.kind == LITERAL and n.bit_size == size]
    if subject.is_float(variable):
        beyond = [2 * bits_to_float(bits, size) for bits in literals]
        values = [float_to_bits(value, size) for value in (*_ORDINARY_FLOATS, *beyond)]
        if not subject.rule.losses & ROUNDING:
            infinity = float_to_bits(math.inf, size)
            values += [float_to_bits(math.nan, size), infinity, infinity | top, infinity - 1]
            values += [1, top | 1, 1 << FRACTION_BITS[size]]
    else:
        values = [0, 1, -1, 2, 3, 4, 7, 8, 16, 31, 32, 255, 256, 65535, -2, top, top - 1]
    return list(dict.fromkeys(value & (2 * top - 1) for value in values + literals))


def _random(subject: Subject, variable: Node, generator: random.Random) -> int:
    size = variable.bit_size
    if subject.is_float(variable) and (subject.rule.losses & ROUNDING or generator.random() < 0.7):
        return float_to_bits(generator.uniform(-1, 1) * generator.choice((1, 1, 4, 30)), size)
    return generator.getrandbits(generator.choice((size, generator.randint(1, size))))


class _UnroundedDomain(ScalarDomain):
    """Arithmetic in doubles at every size, undefined where GLSL leaves it so."""

    def fadd(self, a: float, b: float, bits: int) -> float:
        return a + b

    def fmul(self, a: float, b: float, bits: int) -> float:
        return a * b

    def fdiv(self, a: float, b: float, bits: int) -> float:
        return super().fdiv(a, b, 64)

    def ffma(self, a: float, b: float, c: float, bits: int) -> float:
        return super().ffma(a, b, c, 64)

    def fsqrt(self, a: float, bits: int) -> float:
        return super().fsqrt(a, 64)

    def fresize(self, a: float, bits: int, to_bits: int, toward_zero: bool) -> float:
        return a

    def float_to_bits(self, a: float, bits: int) -> int:
        return super().float_to_bits(self.real(a, bits), bits)

    def transcendental(self, name: str, arguments: Sequence[float], bits: int) -> float:
        x, y = arguments[0], arguments[-1]
        if (name == "pow" and (x < 0 or x == 0 >= y)) or (name == "atan2" and x == y == 0):
            return math.nan
        return super().transcendental(name, arguments, 64)
