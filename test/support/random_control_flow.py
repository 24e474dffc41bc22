"""Seeded shaders that are nearly all control flow, with integer results that record the path."""

import random

from nirkit.ir.core import modes
from nirkit.ir.core.instructions import Call
from nirkit.ir.core.shader import EntryPoint, Parameter, Shader, Variable
from nirkit.ir.core.types import BOOL, UINT, Constant, array
from nirkit.ir.edit.builder import Builder


def random_control_flow(seed):
    chance, shader = random.Random(seed), Shader()
    given, result = (
        Variable("given", UINT, modes.SHADER_IN),
        Variable("result", UINT, modes.SHADER_OUT),
    )
    given.location = result.location = 0
    given.interpolation = "flat"
    shader.variables = [given, result]
    for number in range(chance.randrange(3)):
        function = shader.add_function(f"helper{number}")
        function.parameters = [Parameter("state", 32, 1, UINT, modes.FUNCTION_TEMP)]
        function.result = chance.choice([None, UINT])
        builder = Builder(function.body.first)
        pointer = builder.intrinsic("load_param", [], 32, 1, {"param_idx": "0"})
        state = builder.deref_cast(pointer, modes.FUNCTION_TEMP, UINT)
        _Writer(chance, function, builder, state, builder.load(state)).write()
    main = shader.add_function("main")
    builder = Builder(main.body.first)
    start = builder.load(builder.deref_var(given))
    _Writer(chance, main, builder, builder.deref_var(result), start).write()
    shader.entry_points = [EntryPoint("main", "fragment", main)]
    shader.entry_points[0].interface = [given, result]
    return shader


class _Writer:
    def __init__(self, chance, function, builder, result, start):
        self.chance, self.function, self.builder, self.result = chance, function, builder, result
        self.numbers = [builder.deref_var(function.add_local(name, UINT)) for name in "abc"]
        self.flag = builder.deref_var(function.add_local("flag", BOOL))
        table = function.add_local("table", array(UINT, 4))
        table.initializer = Constant(table.type)
        self.table = builder.deref_var(table)
        for position, number in enumerate(self.numbers):
            builder.store(number, builder.alu("ushr", start, builder.integer(position)))
        builder.store(self.flag, builder.boolean(False))
        builder.store(result, start)
        self.conditions = []
        self.switches = []

    def write(self):
        if not self.statements(3, ["return"], self.chance.randint(2, 5)):
            self.record()
            if self.function.result:
                self.jump("return")

    def jump(self, kind):
        """`leave` is a break from the innermost switch."""
        if kind == "leave":
            self.builder.jump("break", self.switches[-1])
        elif kind == "return" and self.function.result:
            value = self.mixed(self.number())
            self.builder.jump(kind).add_src(value)
        else:
            self.builder.jump(kind)

    def number(self):
        return self.builder.load(self.chance.choice(self.numbers))

    def mixed(self, value):
        builder = self.builder
        scaled = builder.alu("imul", value, builder.integer(self.chance.randrange(3, 99, 2)))
        return builder.alu("iadd", builder.alu("ushr", scaled, builder.integer(1)), self.number())

    def record(self):
        self.builder.store(self.result, self.mixed(self.builder.load(self.result)))

    def condition(self):
        builder, chance = self.builder, self.chance
        kind = chance.choice(
            ["bit"] * 4 + ["old", "old", "flag", "flag", "constant", "not", "both"]
        )
        if kind == "old" and self.conditions:
            return chance.choice(self.conditions[-2:])
        if kind == "flag":
            return builder.load(self.flag)
        if kind == "constant":
            return builder.boolean(chance.random() < 0.5)
        if kind == "not":
            value = builder.alu("inot", self.condition())
        elif kind == "both":
            value = builder.alu(chance.choice(["iand", "ior"]), self.condition(), self.condition())
        else:
            bit = builder.alu("iand", self.number(), builder.integer(1 << chance.randrange(3)))
            value = builder.alu("ine", bit, builder.integer(0))
        self.conditions.append(value)
        return value

    def statements(self, depth, jumps, count):
        """Says whether they end in a jump."""
        chance, builder, known = self.chance, self.builder, len(self.conditions)
        kinds = ["assign", "assign", "record", "flag", "call"]
        kinds += ["if", "if", "ifs", "loop", "switch"] * depth
        for _ in range(count):
            kind = chance.choice(kinds)
            callees = self.function.shader.functions[:-1]
            if kind == "if":
                self.branch(depth - 1, jumps, self.condition())
            elif kind == "ifs":  # with nothing between them but phis
                condition = self.condition()
                self.branch(depth - 1, [], condition)
                self.branch(depth - 1, jumps, chance.choice([condition, builder.load(self.flag)]))
            elif kind == "loop":
                self.loop(depth - 1, jumps)
            elif kind == "switch":
                self.switch(depth - 1, jumps)
            elif kind == "flag":
                builder.store(self.flag, builder.boolean(chance.random() < 0.5))
            elif kind == "call" and callees:
                call = Call(chance.choice(callees))
                call.add_src(chance.choice(self.numbers))
                builder.insert(call)
                if call.components:
                    builder.store(chance.choice(self.numbers), self.mixed(call))
            elif kind == "record":
                self.record()
            else:
                builder.store(chance.choice(self.numbers), self.mixed(self.number()))
        del self.conditions[known:]
        jumped = bool(jumps) and chance.random() < 0.25
        if jumped:
            kind = chance.choice(jumps)
            if kind == "return":
                self.record()
            self.jump(kind)
        return jumped

    def switch(self, depth, jumps):
        chance, builder = self.chance, self.builder
        selector = builder.alu("umod", self.number(), builder.integer(6))
        if chance.random() < 0.2:
            selector = builder.integer(chance.randrange(6))
        labels = [*chance.sample(range(6), chance.randrange(5)), None]
        chance.shuffle(labels)
        construct = builder.begin_switch(selector)
        self.switches.append(construct)
        while labels:
            own = [labels.pop() for _ in range(min(len(labels), chance.choice([1, 1, 2])))]
            literals = [label for label in own if label is not None]
            builder.enter(construct.add_case(literals, None in own))
            jumped = self.statements(depth, [*jumps, "leave"], chance.randrange(3))
            if not jumped and chance.random() < 0.6:
                self.jump("leave")
        builder.leave(self.switches.pop())

    def branch(self, depth, jumps, condition):
        chance, builder = self.chance, self.builder
        construct = builder.begin_if(condition)
        sets_flag = chance.random() < 0.3
        for arm in construct.bodies:
            builder.enter(arm)
            if sets_flag:
                builder.store(self.flag, builder.boolean(chance.random() < 0.5))
            self.statements(depth, jumps, chance.randrange(3))
        builder.leave(construct)

    def loop(self, depth, jumps):
        chance, builder = self.chance, self.builder
        counter = builder.deref_var(self.function.add_local("i", UINT))
        builder.store(counter, builder.integer(0))
        shape = chance.choice(["for", "for", "while", "do", "once", "mesa"])
        loop = builder.begin_loop()
        loop.hints = chance.choice([[], ["Unroll"]])
        if shape in ("for", "while"):
            self.exit_test(counter)
        if shape == "mesa":  # the whole body is an arm of the test, and continues
            test = builder.begin_if(self.below_bound(counter))
        if shape in ("while", "mesa"):
            self.step(counter)
        inner = ["break", "break"] + [jump for jump in jumps if jump == "return"][:1]
        inner += ["continue"] * 2 * (shape != "once")
        jumped = self.statements(depth, inner, chance.randint(1, 3))
        if shape == "once" and not jumped:
            builder.jump("break")
        if shape == "mesa":
            if not jumped:
                builder.jump("continue")
            builder.leave(test)
            builder.jump("break")
        if shape in ("for", "do"):
            builder.enter(loop.add_continue_body())
            self.statements(min(depth, 1), [], chance.randrange(2))
            self.step(counter)
            if shape == "do":
                self.exit_test(counter)
        builder.leave(loop)

    def step(self, counter):
        builder = self.builder
        count = builder.load(counter)
        cell = builder.deref_array(self.table, builder.alu("iand", count, builder.integer(3)))
        builder.store(cell, self.mixed(builder.load(cell)))
        builder.store(self.chance.choice(self.numbers), builder.load(cell))
        builder.store(counter, builder.alu("iadd", count, builder.integer(1)))

    def below_bound(self, counter):
        builder, bound = self.builder, self.builder.integer(self.chance.randrange(4))
        if self.chance.random() < 0.3:
            bound = builder.alu("iand", self.number(), bound)
        return builder.alu("ult", builder.load(counter), bound)

    def exit_test(self, counter):
        builder = self.builder
        test = builder.begin_if(self.below_bound(counter))
        builder.enter(test.else_body)
        builder.jump("break")
        builder.leave(test)
