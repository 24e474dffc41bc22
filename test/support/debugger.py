"""Random programs with checkpoints, and what a debugger would show at each of them.

A checkpoint copies the array `shown` to a log. In the true run the source fills that array from its
variables. Otherwise `instrument` turns a module's debug records into the stores that fill it.
"""

import random

from nirkit.ir.core.instructions import Const, Intrinsic
from nirkit.ir.core.op_info import ATOMIC
from nirkit.ir.edit.builder import Builder, lane

UNKNOWN = 0xDEADBEEF
# Each word of each variable, as its name and path.
WORDS = [(name, ()) for name in "abcd"]
WORDS += [(name, (index,)) for name in ("v", "w", "t", "m") for index in range(4)]
_SPELT = [name + "".join(f"[{index}]" for index in path) for name, path in WORDS]
_CHECKPOINTS = 48

_PROGRAM = """#version 450
layout(binding = 0) buffer Log {{ uint count; uint seen[{size}]; }} record;
layout(binding = 1) volatile buffer Shown {{ uint shown[{words}]; }} debugger;
layout(binding = 2) buffer Data {{ uint x[8]; uint result; }} data;
void check() {{
    uint slot = min(atomicAdd(record.count, 1u), {last}u);
    [[dont_unroll]] for (uint k = 0u; k < {words}u; k++)
        record.seen[slot * {words}u + k] = debugger.shown[k];
}}
uint bump(inout uint p, uint q) {{ if (q % 3u == 0u) return p; p += q; return q * 5u; }}
#define CHECK {truth} check();
void main() {{
    uint a = data.x[0], b = data.x[1], c = 3u, d = data.x[2];
    uvec4 v = uvec4(data.x[3], 1u, a, b), w = v * data.x[4];
    uint t[4] = uint[4](a, 2u, b, 4u), m[4];
    m[0] = d; m[1] = 7u; m[2] = a; m[3] = 9u;
    {body}
    CHECK
    data.result = {result};
}}
""".replace("\n", "\n#extension GL_EXT_control_flow_attributes : require\n", 1)


def random_program(seed, is_true_run):
    writer = _Writer(random.Random(seed))
    truth = " ".join(f"debugger.shown[{at}] = {word};" for at, word in enumerate(_SPELT))
    return _PROGRAM.format(
        size=_CHECKPOINTS * len(WORDS),
        words=len(WORDS),
        last=_CHECKPOINTS - 1,
        truth=truth if is_true_run else "",
        body=writer.block(9, 0, False),
        result=" + ".join([writer.term() for _ in range(6)] + ["m[a & 3u]"]),
    )


class _Writer:
    def __init__(self, rng):
        self.rng = rng

    def term(self):
        number = self.rng.randrange(8)
        return self.rng.choice(
            [*"abcd", f"{number}u", f"data.x[{number}]", self.rng.choice(_SPELT)]
        )

    def value(self):
        if self.rng.random() < 0.3:
            return self.term()
        return f"({self.term()} {self.rng.choice('+-*^&|')} {self.term()})"

    def condition(self):
        return self.rng.choice([f"({self.value()} & 1u) == 0u", f"{self.term()} < {self.term()}"])

    def block(self, length, depth, in_loop):
        return "\n".join(self.statement(depth, in_loop) for _ in range(length))

    def statement(self, depth, in_loop):
        rng = self.rng
        scalar, vector = rng.choice("abcd"), rng.choice("vw")

        def inner(looped=in_loop):
            return "{\n" + self.block(rng.randrange(1, 4), depth + 1, looped) + "\n}"

        simple = [
            lambda: "CHECK",
            lambda: "CHECK",
            lambda: f"{scalar} = {self.value()};",
            lambda: f"{scalar} += {self.value()};",
            lambda: f"{rng.choice(_SPELT)} = {self.value()};",
            lambda: f"{vector} = v.{''.join(rng.sample('xyzw', 4))} * w + {self.term()};",
            lambda: f"m[{self.term()} & 3u] = {self.value()};",
            lambda: rng.choice(["m = t;", "t = m;"]),
            lambda: f"{vector}.y = bump({scalar}, {self.term()});",
        ]
        jump = rng.choice(["break", "continue"])
        leaving = [lambda: f"if ({self.condition()}) {{ {scalar} = {self.term()}; {jump}; }}"]
        i, bound = f"i{depth}", rng.choice(["2u", "(data.x[5] & 3u)"])
        nested = [
            lambda: f"if ({self.condition()}) {inner()}",
            lambda: f"if ({self.condition()}) {inner()} else {inner()}",
            lambda: f"if ({self.condition()} && {self.condition()}) {inner()}",
            lambda: f"for (uint {i} = 0u; {i} < {bound}; {i}++) {inner(True)}",
            lambda: (
                f"switch ({self.term()} & 3u) {{ case 0u: {inner()} case 1u: {inner()} break; }}"
            ),
        ]
        return rng.choice(simple + leaving * 2 * in_loop + nested * (depth < 2))()


def instrument(shader):
    """The shader must have no calls left."""
    info, function = shader.debug, shader.entry_points[0].function
    shown = next(each for each in shader.variables if each.binding == 1)

    def show(builder, word, value):
        array = builder.deref_struct(builder.deref_var(shown), 0)
        builder.store(builder.deref_array(array, WORDS.index(word)), value)

    def follow(builder, records):
        for record in records or []:
            name, path = info.text_of(record.variable[0]), record.path
            words = [word for word in WORDS if word[0] == name and word[1][: len(path)] == path]
            for index, word in enumerate([] if record.declares else words):
                watch = record.lanes[index] if record.lanes else None
                if watch is None:
                    value = builder.const(32, (UNKNOWN,))
                elif isinstance(watch.value, Const):
                    value = builder.const(32, (watch.value.values[watch.lane],))
                else:
                    value = builder.mov(lane(watch.value, watch.lane))
                show(builder, word, value)

    def read_memory(builder):
        for variable in function.locals:
            names = [info.text_of(home.variable[0]) for home in variable.homes]
            for word in [word for word in WORDS if word[0] in names]:
                deref = builder.deref_var(variable)
                deref = builder.deref_array(deref, word[1][0]) if word[1] else deref
                show(builder, word, builder.load(deref))

    for block in function.blocks():
        instructions, start = block.instructions(), Builder(block, block.after_phis())
        follow(start, block.records)
        for instr in instructions:
            if isinstance(instr, Intrinsic) and instr.info.traits & ATOMIC:
                read_memory(Builder(block, instr))
            follow(start if instr in block.phis() else Builder(block, instr.next), instr.records)
