"""Put verdicts into words, and a counterexample into a shader that `nir-run` can replay."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from nirkit.ir.core.graph import Lanes
from nirkit.ir.core.modes import SHADER_OUT
from nirkit.ir.core.numbers import bits_to_float, bits_to_signed, float_to_bits
from nirkit.ir.core.shader import EntryPoint, Shader, Variable
from nirkit.ir.core.types import numeric
from nirkit.ir.edit.builder import Builder, at_end, whole
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.passes.prove.claim import Inputs, Subject
from nirkit.passes.prove.prover import STATUSES, Verdict, bit_sizes
from nirkit.passes.rules.model import VARIABLE, Node, postorder


def worst(verdicts: Sequence[Verdict]) -> Verdict:
    return max(verdicts, key=lambda verdict: STATUSES.index(verdict.status))


def describe(name: str, verdicts: Sequence[Verdict]) -> str:
    """One line for the rule, then its first counterexample if it has one."""
    by_size: dict[tuple[int, ...], list[Verdict]] = {}
    for verdict in verdicts:
        by_size.setdefault(bit_sizes(verdict.subject.rule), []).append(verdict)
    groups: dict[tuple[str, str], list[str]] = {}
    for sizes, found in by_size.items():
        verdict = worst(found)
        groups.setdefault((verdict.status, verdict.note), []).append("/".join(map(str, sizes)))
    parts = [
        f"{status} at {', '.join(sizes)}" + (f" ({note})" if note else "")
        for (status, note), sizes in groups.items()
    ]
    return "\n".join([f"{name}: {'; '.join(parts)}", *_evidence(shown(verdicts))])


def shown(verdicts: Sequence[Verdict]) -> Verdict:
    """The worst verdict, at 32 bits if there is a choice."""
    return worst(sorted(verdicts, key=lambda verdict: bit_sizes(verdict.subject.rule) != (32,)))


def tally(statuses: Counter[str]) -> str:
    total = statuses.total()
    counts = ", ".join(f"{statuses[status]} {status}" for status in STATUSES)
    return f"{total} rule{'s' * (total != 1)}: {counts}"


def _evidence(verdict: Verdict) -> list[str]:
    found, subject = verdict.counterexample, verdict.subject
    if found is None:
        return []
    rule = subject.rule
    lines = [
        f"  {variable.name}@{variable.bit_size} = {_value(subject, variable, lanes)}"
        for variable, lanes in zip(subject.variables, found.inputs, strict=True)
    ]
    for node, lanes in ((rule.pattern, found.before), (rule.replacement, found.after)):
        lines.append(f"  {_spelled(node, 4)} gives {_value(subject, rule.pattern, lanes)}")
    return lines


def _spelled(node: Node, depth: int) -> str:
    text = node.name
    if node.args:
        operands = ", ".join(_spelled(arg, depth - 1) for arg in node.args) if depth else "..."
        text += f"({operands})"
    letters = "xyzw" if node.width <= 4 else "abcdefghijklmnop"
    return text + "." * bool(node.swizzle) + "".join(letters[lane] for lane in node.swizzle)


def _value(subject: Subject, node: Node, lanes: Sequence[int]) -> str:
    size = node.bit_size
    if size == 1:
        words = ["true" if bits else "false" for bits in lanes]
    else:
        read = _shortest_float if subject.is_float(node) else bits_to_signed
        words = [f"{read(bits, size)} (0x{bits:0{size // 4}x})" for bits in lanes]
    return words[0] if len(words) == 1 else f"({', '.join(words)})"


def _shortest_float(bits: int, size: int) -> float:
    value = bits_to_float(bits, size)
    candidates = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    return next((short for short in candidates if float_to_bits(short, size) == bits), value)


def replay_shader(subject: Subject, inputs: Inputs) -> Shader:
    """A vertex shader that writes the two sides to its outputs `before` and `after`."""
    shader = Shader()
    main = shader.add_function("main")
    shader.entry_points.append(EntryPoint("main", "vertex", main))
    builder = at_end(main.body.first)
    rule = subject.rule
    terms: dict[Node, Lanes] = {}
    for node in postorder([rule.pattern, rule.replacement]):
        term = _built(builder, node, [terms[arg] for arg in node.args], inputs)
        swizzled = node.swizzle and len(term.swizzle) > 1
        terms[node] = Lanes(term.value, term.select(node.swizzle)) if swizzled else term
    size = rule.pattern.bit_size
    base = "bool" if size == 1 else "float" if subject.is_float(rule.pattern) else "uint"
    for name, node in (("before", rule.pattern), ("after", rule.replacement)):
        value = builder.mov(terms[node])
        output = Variable(name, numeric(base, size, value.components), SHADER_OUT)
        shader.variables.append(output)
        builder.store(builder.deref_var(output), value)
    return shader


def _built(builder: Builder, node: Node, args: list[Lanes], inputs: Inputs) -> Lanes:
    if not args:
        values = inputs[node.value] if node.kind == VARIABLE else [node.value]
        constant = builder.const(node.bit_size, tuple(values))
        constant.name = node.name if node.kind == VARIABLE else ""
        return whole(constant)
    op = OPCODES[node.name]
    sources = [
        Lanes(arg.value, arg.swizzle * (size or 1)) if len(arg.swizzle) == 1 else arg
        for arg, size in zip(args, op.source_sizes, strict=True)
    ]
    return whole(builder.apply(op, sources))
