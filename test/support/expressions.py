"""Straight-line shaders from expressions, and back, for tests of the algebra passes.

    fadd(exact(t := fmul(a, 2.0)), v.x), t      two outputs that share a product

Inputs: a b c d are 32-bit scalars, u v w have three lanes, m has four, p q are booleans and h is a
half. `exact`, `relaxed`, `keep_nan` and so on set a flag; `const(1.0, 2.0)` is a vector constant.
"""

import ast
import math
import random

from nirkit.ir.core import flags
from nirkit.ir.core.graph import Lanes
from nirkit.ir.core.instructions import Alu, Const, Intrinsic
from nirkit.ir.core.modes import SHADER_IN, SHADER_OUT
from nirkit.ir.core.numbers import bits_to_float, bits_to_signed, float_to_bits
from nirkit.ir.core.shader import EntryPoint, Shader, Variable
from nirkit.ir.core.types import numeric
from nirkit.ir.edit.builder import at_end, whole
from nirkit.ir.ops.scalar import evaluate
from nirkit.ir.validate import validate_shader
from nirkit.passes.context import Context
from nirkit.passes.manager import run_passes

SHAPES = {"u": (32, 3), "v": (32, 3), "w": (32, 3), "m": (32, 4), "p": (1, 1), "q": (1, 1)}
SHAPES["h"] = (16, 1)
FLAGS = {
    "exact": flags.EXACT,
    "relaxed": flags.RELAXED,
    "keep_nan": flags.PRESERVE_NAN,
    "keep_zero": flags.PRESERVE_SIGNED_ZERO,
    "no_wrap": flags.NO_SIGNED_WRAP,
}
EDGES = (0.0, -0.0, 1.0, -1.0, 0.5, math.inf, -math.inf, math.nan, 1e-45, -1e-45, 3e38, -3e38)


class Program:
    def __init__(self, text=""):
        self.shader = Shader()
        self.main = self.shader.add_function("main")
        self.shader.entry_points.append(EntryPoint("main", "vertex", self.main))
        self.builder = at_end(self.main.body.first)
        self.inputs = {}
        self._named = {}
        if text:
            tree = ast.parse(f"({text},)", mode="eval").body
            for item in tree.elts:
                self.output(self._term(item))

    def input(self, name, bit_size, lanes):
        if name not in self.inputs:
            self.inputs[name] = self.builder.load(self._declare(name, bit_size, lanes, SHADER_IN))
            self.inputs[name].name = name
        return whole(self.inputs[name])

    def output(self, term):
        value = self.builder.mov(term)
        name = f"out{len(self.shader.variables)}"
        self.builder.store(self._declare(name, value.bit_size, value.components, SHADER_OUT), value)

    def outputs(self):
        stores = [i for i in self.main.instructions() if isinstance(i, Intrinsic) and i.write_mask]
        return [store.srcs[1].value for store in stores]

    def run(self, passes="algebraic", context=None):
        progress = run_passes(self.shader, passes.split(","), context or Context())
        validate_shader(self.shader)
        return progress

    def values(self, inputs):
        """The lanes of every value, from those of the inputs."""
        known = {self.inputs[name]: lanes for name, lanes in inputs.items()}
        for instr in self.main.instructions():
            if isinstance(instr, Const):
                known[instr] = instr.values
            elif isinstance(instr, Alu):
                sources = [[known[src.value][n] for n in src.swizzle] for src in instr.srcs]
                known[instr] = evaluate(instr.op, instr.operand_bit_size(), sources)
        return known

    def results(self, inputs):
        known = self.values(inputs)
        return [(value.bit_size, lane) for value in self.outputs() for lane in known[value]]

    def random_inputs(self, generator, edges=0.0):
        def lane(size):
            if size < 16:
                return generator.getrandbits(size)
            on_edge = generator.random() < edges
            value = generator.choice(EDGES) if on_edge else generator.uniform(-2, 2)
            return float_to_bits(value, size)

        return {
            name: tuple(lane(load.bit_size) for _ in range(load.components))
            for name, load in self.inputs.items()
        }

    def __str__(self):
        return ", ".join(_spelled(whole(value)) for value in self.outputs())

    def _declare(self, name, bit_size, lanes, mode):
        variable = Variable(
            name, numeric("uint" if bit_size > 1 else "bool", bit_size, lanes), mode
        )
        self.shader.variables.append(variable)
        return self.builder.deref_var(variable)

    def _term(self, node):
        match node:
            case ast.Name(id=name) if name not in ("inf", "nan"):
                return self._named.get(name) or self.input(name, *SHAPES.get(name, (32, 1)))
            case ast.NamedExpr(target=target, value=value):
                self._named[target.id] = self._term(value)
                return self._named[target.id]
            case ast.Attribute(value=value, attr=letters):
                term = self._term(value)
                return Lanes(term.value, term.select(tuple(map("xyzw".index, letters))))
            case ast.Call(func=ast.Name(id="const"), args=args):
                return whole(self.builder.const(32, tuple(map(_bits, args))))
            case ast.Call(func=ast.Name(id=name), args=[arg]) if name in FLAGS:
                term = self._term(arg)
                term.value.flags = term.value.flags.with_bits(FLAGS[name])
                return term
            case ast.Call(func=ast.Name(id=name), args=args):
                return whole(self.builder.alu(name, *map(self._term, args)))
            case ast.Constant(value=bool() as value):
                return whole(self.builder.boolean(value))
        return whole(self.builder.const(32, (_bits(node),)))


def rewritten(text, passes="algebraic", context=None, modes=()):
    """The expression after the passes, which must not have changed its value beyond rounding."""
    before, after = Program(text), Program(text)
    after.shader.entry_points[0].modes = list(modes)
    after.run(passes, context)
    generator = random.Random(0)
    for _ in range(4):
        inputs = before.random_inputs(generator)
        for (size, old), (_, new) in zip(
            before.results(inputs), after.results(inputs), strict=True
        ):
            if old != new:
                x, y = bits_to_float(old, size), bits_to_float(new, size)
                assert math.isnan(x) or math.isclose(x, y, rel_tol=1e-4, abs_tol=1e-5), str(after)
    return str(after)


def _bits(node):
    text = ast.unparse(node)
    return int(text) & 0xFFFFFFFF if text.lstrip("-").isdigit() else float_to_bits(float(text), 32)


def _spelled(term):
    value = term.value
    if isinstance(value, Const):
        words = [_number(value.values[lane], value.bit_size) for lane in term.swizzle]
        return words[0] if len(set(words)) == 1 else f"const({', '.join(words)})"
    text = value.name
    if isinstance(value, Alu):
        text = ", ".join(map(_spelled, value.srcs))
        if value.op.name != "mov":
            text = f"{value.op.name}({text})"
        for name, bit in FLAGS.items():
            text = f"{name}({text})" if value.flags.bits & bit and value.op.name != "mov" else text
    if term.is_whole() or value.components == 1:
        return text
    return text + "." + "".join("xyzw"[lane] for lane in term.swizzle)


def _number(bits, size):
    if size == 1:
        return str(bool(bits))
    if abs(bits_to_signed(bits, size)) < 1 << (size // 2):
        return str(bits_to_signed(bits, size))
    return repr(float(f"{bits_to_float(bits, size):.6g}"))
