"""Random compute shaders that do little but load, store and copy, through paths that often overlap.

Everything is an integer and is initialised, and every index is in range, so that one invocation
has exactly one right result. At the end, what the variables hold is folded into the buffer.
"""

import random

HEADER = """shader: MESA_SHADER_COMPUTE
workgroup_size: 1, 1, 1
decl_struct S { uvec3 v; uint k; uvec3[2] a }
decl_struct T { uvec3 v offset=0; uint k offset=12; uvec3[2 stride=16] a offset=16 }
decl_struct B [Block] { T[2 stride=48] s offset=0; uint sum offset=96 }
decl_var ssbo B buffer set=0 binding=0
decl_var S global = { { 1, 2, 3 }, 4, { { 5, 6, 7 }, { 8, 9, 10 } } }
decl_var uvec3[2] table = { { 11, 12, 13 }, { 14, 15, 16 } }
decl_function helper (32 p (function_temp uvec3), 32 q (function_temp uvec3))
"""
LOCALS = {"s": "S", "t": "S", "list": "S[2]", "v": "uvec3", "w": "uvec3", "a": "uvec3[2]"}
# A step is a member's name, or the length of an array or vector.
PARTS = {
    "B": [("s", "S[2]")],
    "S[2]": [(2, "S")],
    "S": [("v", "uvec3"), ("k", "uint"), ("a", "uvec3[2]")],
    "uvec3[2]": [(2, "uvec3")],
    "uvec3": [(3, "uint")],
    "uint": [],
}


def paths(type):
    yield (), type
    for step, part in PARTS[type]:
        for rest, leaf in paths(part):
            yield (step, *rest), leaf


def random_memory_shader(seed, size=30):
    return _Writer(random.Random(seed)).shader(size)


class _Writer:
    def __init__(self, rng):
        self.rng = rng
        self.lines = []
        self.dynamic = rng.choice([0, 0.1, 0.4])

    def shader(self, size):
        rng = self.rng
        self.lines += [HEADER, "impl helper {"]
        self.begin({"p": "uvec3", "q": "uvec3", "global": "S", "buffer": "B"})
        self.statements(6, 1, False)
        self.lines += ["}", "impl main {"]
        names = rng.sample(list(LOCALS), rng.randint(2, 4))
        variables = {name: LOCALS[name] for name in names}
        self.lines += [f"decl_var {type} {name} = {{ }}" for name, type in variables.items()]
        self.begin(variables | {"global": "S", "buffer": "B", "table": "uvec3[2]"})
        self.statements(size, 0, False)
        for _ in range(6):
            self.observe(self.load("uvec3"), "uvec3")
        return "\n".join([*self.lines, "}", ""])

    def begin(self, variables):
        self.variables = variables
        self.calls = "p" not in variables and self.rng.random() < 0.4
        self.values = {"uint": [self.emit("load_const (1)")]}
        self.values["uvec3"] = [self.emit("load_const (3, 4, 5)")]
        self.indices = []
        self.new_index()

    def emit(self, text):
        name = f"%x{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return name

    def new_index(self):
        self.indices.append(self.emit(f"iand {self.load('uint')}, {self.values['uint'][0]}"))

    def deref(self, type, writing=False, among=None, wildcard=False):
        choices = [
            (name, steps)
            for name, whole in self.variables.items()
            for steps, leaf in paths(whole)
            if leaf == type and not (writing and name == "table")
            if (among is None or name in among) and (not wildcard or 2 in steps)
        ]
        if not choices:
            return None
        name, steps = self.rng.choice(choices)
        if name in ("p", "q"):
            pointer = self.emit(f"@load_param (param_idx={'pq'.index(name)})")
            deref = self.emit(f"deref_cast (uvec3 *){pointer} (function_temp uvec3)")
        else:
            deref = self.emit(f"deref_var &{name}")
        for step in steps:
            if isinstance(step, str):
                deref = self.emit(f"deref_struct &{deref}->{step}")
            elif wildcard and step == 2:
                deref, wildcard = self.emit(f"deref_array_wildcard &(*{deref})[*]"), False
            else:
                dynamic = self.indices and self.rng.random() < self.dynamic
                index = self.rng.choice(self.indices[-2:] if dynamic else range(step))
                deref = self.emit(f"deref_array &(*{deref})[{index}]")
        return deref

    def load(self, type):
        self.values[type].append(self.emit(f"@load_deref ({self.deref(type)})"))
        return self.values[type][-1]

    def observe(self, value, type):
        total = self.emit(f"deref_struct &{self.emit('deref_var &buffer')}->sum")
        mixed = self.emit(f"@load_deref ({total})")
        for lane in self.rng.sample([".x", ".y", ".z"], 2) if type == "uvec3" else [""]:
            mixed = self.emit(f"imul {mixed}, {self.emit('load_const (31)')}")
            mixed = self.emit(f"iadd {mixed}, {value}{lane}")
        self.lines.append(f"@store_deref ({total}, {mixed})")

    def statements(self, count, depth, in_loop):
        saved = {type: list(each) for type, each in self.values.items()}, list(self.indices)
        for _ in range(count):
            self.statement(depth, in_loop)
        self.values, self.indices = saved

    def statement(self, depth, in_loop):
        rng = self.rng
        type, roll = rng.choice(["uint", "uvec3"]), rng.random()
        if roll < 0.3:
            self.observe(self.load(type), type)
        elif roll < 0.6:
            value = rng.choice(self.values[type][-3:])
            if rng.random() < 0.6:
                value = self.emit(f"iadd {value}, {self.emit(f'load_const ({len(self.lines)})')}")
            mask = "x" if type == "uint" else rng.choice(["xyz", "xyz", "x", "yz", "xz"])
            self.lines.append(f"@store_deref ({self.deref(type, True)}, {value}) (wrmask={mask})")
        elif roll < 0.8:
            type, wildcard = rng.choice(list(PARTS)[1:]), rng.random() < 0.2
            target = self.deref(type, True, wildcard=wildcard)
            source = self.deref(type, wildcard=wildcard)
            if target and source:
                self.lines.append(f"@copy_deref ({target}, {source})")
        elif roll < 0.84:
            self.new_index()
        elif roll < 0.87 and self.calls:
            first, second = (self.deref("uvec3", among=LOCALS) for _ in "pq")
            self.lines.append(f"call helper {first}, {rng.choice([first, second])}")
        elif roll < 0.89:
            target = self.deref("uint", among=["buffer"])
            self.emit(f"@deref_atomic ({target}, {self.values['uint'][0]}) (atomic_op=iadd)")
        elif depth < 3:
            (self.branch if roll < 0.96 else self.loop)(depth + 1, in_loop)

    def branch(self, depth, in_loop):
        self.new_index()
        condition = self.emit(f"ieq {self.indices[-1]}, {self.values['uint'][0]}")
        self.lines.append(f"if {condition} {{")
        self.statements(self.rng.randint(1, 4), depth, in_loop)
        if in_loop and self.rng.random() < 0.3:
            self.lines.append(self.rng.choice(["break", "continue"]))
        self.lines.append("} else {")
        self.statements(self.rng.randint(0, 4), depth, in_loop)
        self.lines.append("}")

    def loop(self, depth, in_loop):
        name = f"n{len(self.lines)}"
        self.lines.append(f"decl_var uint {name}")
        counter, one = self.emit(f"deref_var &{name}"), self.values["uint"][0]
        self.lines += [f"@store_deref ({counter}, {self.emit('load_const (3)')})", "loop {"]
        left = self.emit(f"@load_deref ({counter})")
        self.lines += [f"if {self.emit(f'ult {left}, {one}')} {{", "break", "}"]
        self.lines.append(f"@store_deref ({counter}, {self.emit(f'isub {left}, {one}')})")
        self.statements(self.rng.randint(2, 6), depth, True)
        self.lines.append("}")
