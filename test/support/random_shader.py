"""Seeded random shaders, as `.nir` text, for checking passes by execution.

They are written as a front end writes them, through variables, but reuse earlier SSA values too.
Indices stay in range, loops end and each invocation has its own part of the buffer, so nearly all
that they compute is defined. To see one: `python test/support/random_shader.py SEED`.
"""

import contextlib
import random
import sys

from nirkit.ir.ops.alu.table import OPCODES

DECLARATIONS = """\
decl_struct Pair { vec2 a; int[3] n; float b }
decl_struct Slot { vec4 v offset=0; ivec2 p offset=16; float[4 stride=4] f offset=32; \
int[4 stride=4] n offset=48 }
decl_struct Slots [Block] { Slot[stride=64] slots offset=0 }
decl_struct Settings [Block] { mat3 m offset=0 matrix_stride=16; vec4 k offset=48; \
ivec4 c offset=64; float[4 stride=16] t offset=80 }
decl_var ssbo Slots data set=0 binding=0
decl_var ssbo Slots alias set=0 binding=0
decl_var ubo Settings settings set=0 binding=1
decl_var shader_in vec4 fin location=0
decl_var shader_in flat ivec4 iin location=1
decl_var shader_out vec4 fout location=0
decl_var shader_out ivec4 iout location=1
decl_var system int vertex builtin=VertexIndex
decl_var vec3 total = { 1.0, 0.5, -2.0 }
decl_var int[4] table = { 3, -1, 4, 1 }
"""
# A type is (base, lanes), ("array", element, length) or ("struct", members).
FLOAT, INT, BOOL = ("float", 1), ("int", 1), ("bool", 1)
TYPES = {
    "float": FLOAT,
    "int": INT,
    "bool": BOOL,
    "vec2": ("float", 2),
    "vec3": ("float", 3),
    "vec4": ("float", 4),
    "ivec2": ("int", 2),
    "ivec4": ("int", 4),
    "int[3]": ("array", INT, 3),
    "float[4]": ("array", FLOAT, 4),
    "vec2[2]": ("array", ("float", 2), 2),
    "mat3": ("array", ("float", 3), 3),
}
TYPES["Pair"] = ("struct", (("a", TYPES["vec2"]), ("n", TYPES["int[3]"]), ("b", FLOAT)))
TYPES["Pair[2]"] = ("array", TYPES["Pair"], 2)
INT4 = ("array", INT, 4)
SLOT = (
    "struct",
    (("v", TYPES["vec4"]), ("p", TYPES["ivec2"]), ("f", TYPES["float[4]"]), ("n", INT4)),
)
SETTINGS = (
    "struct",
    (("m", TYPES["mat3"]), ("k", TYPES["vec4"]), ("c", TYPES["ivec4"]), ("t", TYPES["float[4]"])),
)
CONSTANTS = {
    "float": "0.0 1.0 -1.0 2.0 0.5 -0.0 0.25 3.0 0.3 -1.7 0.0 1.0".split(),
    "int": "0 1 -1 2 3 4 7 8 16 31 255 0x80000000 0x7fffffff 0 1".split(),
    "bool": ["true", "false"],
}
# By result: opcodes, then the base types of their sources.
OPERATIONS = {
    "float": [
        ("fadd fadd fadd fmul fmul fmul fsub fmin fmax fstep", "float float"),
        ("fneg fneg fabs fsat ffloor ffract fsign fsin ftrunc fceil fround_even", "float"),
        ("fadd fmul fsub fdiv", "float float"),
        ("fsqrt frcp frsq fexp2 flog2 fadd fmod fpow", "float float"),
        ("ffma ffma_weak flrp fclamp", "float float float"),
        ("bcsel", "bool float float"),
        ("b2f32", "bool"),
        ("i2f32", "int"),
    ],
    "int": [
        ("iadd iadd isub imul iand ior ixor imin imax umin umax", "int int"),
        ("iadd imul ishl ishr ushr udiv umod idiv irem imod", "int int"),
        ("ineg inot iabs isign bit_count ufind_msb", "int"),
        ("bcsel", "bool int int"),
        ("b2i32", "bool"),
        ("f2i32", "float"),
    ],
    "bool": [
        ("ilt ige ieq ine ult uge", "int int"),
        ("flt fge flt fge feq fneu", "float float"),
        ("iand ior ixor ieq", "bool bool"),
        ("inot", "bool"),
    ],
}
BUFFERS = ("data", "alias")
MAX_NESTING = 3


def random_shader(seed, statements=14):
    return _Writer(random.Random(seed), statements).module()


def _is_vector(type):
    return type[0] in CONSTANTS


def _holds(type, base, lanes):
    """Whether a `base` value of so many lanes lies somewhere within `type`."""
    if type[0] == "struct":
        return any(_holds(member, base, lanes) for _, member in type[1])
    if type[0] == "array":
        return _holds(type[1], base, lanes)
    return type[0] == base and lanes in (1, type[1])


class _Writer:
    def __init__(self, rng, statements):
        self.rng = rng
        self.statements = statements
        self.exact_share = rng.choice([0.0, 0.0, 0.3, 1.0])
        self.lines = []
        self.count = 0
        self.callees = []  # name, and the type that its pointer parameter has

    def chance(self, share):
        return self.rng.random() < share

    def emit(self, text):
        self.lines.append("    " * (self.depth + 1) + text)

    def define(self, text):
        self.count += 1
        self.emit(f"%{self.count} = {text}")
        return f"%{self.count}"

    def constant(self, value):
        return self.define(f"load_const ({value})")

    def module(self):
        heads = []
        for index in range(self.rng.choice([0, 0, 1, 2])):
            name, type = f"f{index}", self.rng.choice(["vec4", "int", "Pair", "float[4]"])
            heads.append(f"decl_function {name} (32 p (function_temp {type}), 32 x (int))")
            self.function(name, type, self.statements // 3)
            self.callees.append((name, type))
        self.function("main", None, self.statements)
        header = ["shader: MESA_SHADER_VERTEX", DECLARATIONS, *heads]
        return "\n".join([*header, "decl_function main () (entrypoint)", *self.lines, ""])

    def function(self, name, parameter, statements):
        self.lines.append(f"impl {name} {{")
        self.depth, self.loops, self.values = 0, [], []
        names = ["int", "float", *self.rng.choices(list(TYPES), k=self.rng.randint(1, 4))]
        names += [self.rng.choice(names)] + [type for _, type in self.callees]
        self.locals = [(f"v{index}", type) for index, type in enumerate(names)]
        for local, type in self.locals:
            self.emit(f"decl_var {type} {local}")
        for level in range(MAX_NESTING):
            self.emit(f"decl_var int i{level}")
        self.readable = [("fin", TYPES["vec4"]), ("iin", TYPES["ivec4"]), ("settings", SETTINGS)]
        self.writable = [("total", TYPES["vec3"]), ("table", INT4), ("data", SLOT)]
        self.writable += [("alias", SLOT)] * self.chance(0.5)
        if parameter:
            raw = self.define("@load_param (param_idx=0)")
            cast = self.define(f"deref_cast ({parameter} *){raw} (function_temp {parameter})")
            self.writable += [(cast, TYPES[parameter])] * 3
            self.values.append((self.define("@load_param (param_idx=1)"), "int", 1))
        else:
            for output, type in (("fout", "vec4"), ("iout", "ivec4")):
                self.initialize(self.root(output), TYPES[type])
                self.writable.append((output, TYPES[type]))
        for local, type in self.locals:
            if self.chance(0.99):
                self.initialize(self.root(local), TYPES[type])
            self.writable += [(local, TYPES[type])] * 2
        self.body(statements)
        self.publish()
        self.lines.append("}")

    def initialize(self, deref, type):
        if _is_vector(type):
            self.emit(f"@store_deref ({deref}, {self.whole(*type, depth=0)})")
        elif type[0] == "array":
            for index in range(type[2]):
                self.initialize(self.define(f"deref_array &(*{deref})[{index}]"), type[1])
        else:
            for member, part in type[1]:
                self.initialize(self.define(f"deref_struct &{deref}->{member}"), part)

    def publish(self):
        """Fold some of the variables into the buffer, so that their values are seen."""
        for root, type in self.rng.sample(self.writable, 5):
            base = "int" if _holds(type, "int", 1) else "float"
            if _holds(type, base, 1):
                value = self.define(f"@load_deref ({self.descend(self.root(root), type, base, 1)})")
                target = self.descend(self.root("data"), SLOT, base, 1)
                old = self.define(f"@load_deref ({target})")
                self.emit(f"@store_deref ({target}, {self.alu(base[0] + 'add', old, value)})")

    def root(self, name):
        deref = name if name.startswith("%") else self.define(f"deref_var &{name}")
        if name not in BUFFERS:
            return deref
        own = self.define(f"@load_deref ({self.root('vertex')})")
        return self.define(f"deref_array &(*{self.define(f'deref_struct &{deref}->slots')})[{own}]")

    def index(self, length):
        if self.chance(0.7):
            return self.rng.randrange(length)
        if self.loops and self.chance(0.6):
            number = self.define(f"@load_deref ({self.root(self.rng.choice(self.loops))})")
        else:
            number = self.known("int") or self.constant(1)
        if length in (2, 4):
            return self.alu("iand", number, self.constant(length - 1))
        return self.alu(self.rng.choice(["umod", "umin"]), number, self.constant(length - 1))

    def descend(self, deref, type, base, lanes):
        while type != (base, lanes):
            if type[0] == "struct":
                name, type = self.rng.choice([m for m in type[1] if _holds(m[1], base, lanes)])
                deref = self.define(f"deref_struct &{deref}->{name}")
            else:
                length, type = (type[2], type[1]) if type[0] == "array" else (type[1], (base, 1))
                deref = self.define(f"deref_array &(*{deref})[{self.index(length)}]")
        return deref

    def place(self, roots, base, lanes):
        roots = [(root, type) for root, type in roots if _holds(type, base, lanes)]
        if not roots:
            return None
        root, type = self.rng.choice(roots)
        return self.descend(self.root(root), type, base, lanes)

    def alu(self, opcode, *sources):
        exact = "!" if opcode[0] == "f" and self.chance(self.exact_share) else ""
        return self.define(f"{opcode}{exact} {', '.join(sources)}")

    def swizzled(self, name, has, lanes):
        return f"{name}.{''.join(self.rng.choices('xyzw'[:has], k=lanes))}"

    def known(self, base, lanes=1):
        """Some lanes of a recent value."""
        recent = [value for value in self.values if value[1] == base][-6:]
        if not recent:
            return None
        name, _, has = self.rng.choice(recent)
        return name if has == lanes and self.chance(0.7) else self.swizzled(name, has, lanes)

    def whole(self, base, lanes, depth=2):
        operand = self.operand(base, lanes, depth)
        return self.define(f"mov {operand}") if "." in operand else operand

    def operand(self, base, lanes, depth):
        """An ALU source: a value, perhaps with a swizzle."""
        if self.chance(0.2) and (known := self.known(base, lanes)):
            return known
        if (depth > 0 and self.chance(0.75)) or (base == "bool" and self.chance(0.7)):
            name, has = self.operation(base, lanes, depth - 1), lanes
        else:
            has = lanes if self.chance(0.7) else self.rng.randint(1, 4)
            deref = self.chance(0.75) and self.place(self.readable + self.writable, base, has)
            if not deref:
                return self.constant(", ".join(self.rng.choices(CONSTANTS[base], k=lanes)))
            name = self.define(f"@load_deref ({deref})")
        self.values.append((name, base, has))
        return name if has == lanes else self.swizzled(name, has, lanes)

    def operation(self, base, lanes, depth):
        if lanes > 1 and self.chance(0.15):
            return self.alu(f"vec{lanes}", *[self.operand(base, 1, depth) for _ in range(lanes)])
        if base == "float" and lanes == 1 and self.chance(0.1):
            size = self.rng.randint(2, 4)
            return self.alu(f"fdot{size}", *[self.operand(base, size, depth) for _ in range(2)])
        if base == "float" and lanes == 3 and self.chance(0.3):
            return self.matrix_product(self.whole("float", 3, depth))
        opcodes, sources = self.rng.choice(OPERATIONS[base])
        opcode = self.rng.choice(opcodes.split())
        kinds = sources.split()[: len(OPCODES[opcode].source_types)]
        operands = [self.operand(kind, lanes, depth) for kind in kinds]
        if opcode == "i2f32":  # a huge float would swamp everything after it
            operands = [self.alu("iand", operands[0], self.constant(15))]
        return self.alu(opcode, *operands)

    def matrix_product(self, vector):
        matrix, total = self.define(f"deref_struct &{self.root('settings')}->m"), None
        for index, lane in enumerate("xyz"):
            column = self.define(
                f"@load_deref ({self.define(f'deref_array &(*{matrix})[{index}]')})"
            )
            term = self.alu("fmul", column, f"{vector}.{lane * 3}")
            total = self.alu("fadd", total, term) if total else term
        return total

    @contextlib.contextmanager
    def nested(self):
        known = len(self.values)
        self.depth += 1
        yield
        self.depth -= 1
        del self.values[known:]

    def body(self, statements):
        kinds = [self.store] * 5 + [
            self.copy,
            self.copy_elements,
            self.call,
            self.jump,
            self.atomic,
        ]
        if self.depth < MAX_NESTING:
            kinds += [self.branch, self.branch, self.loop] + [self.jump] * bool(self.loops)
        for _ in range(statements):
            self.rng.choice(kinds)()

    def store(self):
        base = self.rng.choice(["float", "float", "int", "int", "bool"])
        lanes = self.rng.choice([1, 1, 2, 3, 4])
        deref = self.place(self.writable, base, lanes)
        if deref:
            kept = "".join(lane for lane in "xyzw"[:lanes] if self.chance(0.8)) or "x"
            self.emit(f"@store_deref ({deref}, {self.whole(base, lanes)}) (wrmask={kept})")

    def copy(self):
        type = self.rng.choice(self.writable)[1]
        pair = []
        for roots in (self.writable, self.writable + self.readable):
            fits = [(root, held) for root, held in roots if held == type and root not in BUFFERS]
            if _is_vector(type):
                pair.append(self.place(roots, *type))
            elif fits:
                pair.append(self.root(self.rng.choice(fits)[0]))
        if len(pair) == 2:
            self.emit(f"@copy_deref ({pair[0]}, {pair[1]})")

    def copy_elements(self):
        """Between arrays that lie within other variables, at once or one element at a time."""
        arrays = [self.define(f"deref_struct &{self.root(self.rng.choice(BUFFERS))}->f")]
        arrays += [self.root(local) for local, type in self.locals if type == "float[4]"]
        source = self.rng.choice(
            [*arrays, self.define(f"deref_struct &{self.root('settings')}->t")]
        )
        target = self.rng.choice(arrays)
        for index in self.rng.choice([["*"], range(4), range(3)]):
            kind = "deref_array_wildcard" if index == "*" else "deref_array"
            to, at = (self.define(f"{kind} &(*{array})[{index}]") for array in (target, source))
            if index == "*":
                self.emit(f"@copy_deref ({to}, {at})")
            else:
                self.emit(f"@store_deref ({to}, {self.define(f'@load_deref ({at})')})")

    def atomic(self):
        target = self.descend(self.root(self.rng.choice(BUFFERS)), SLOT, "int", 1)
        operation = self.rng.choice(["iadd", "umax", "xchg"])
        text = f"@deref_atomic ({target}, {self.whole('int', 1, 1)}) (atomic_op={operation})"
        self.values.append((self.define(text), "int", 1))

    def call(self):
        if self.callees:
            name, type = self.rng.choice(self.callees)
            local = self.rng.choice([local for local, held in self.locals if held == type])
            self.emit(f"call {name} {self.root(local)}, {self.whole('int', 1, 1)}")

    def jumps(self):
        return ["break", "break", "continue", "continue", "return"] if self.loops else ["return"]

    def jump(self):
        if self.loops or self.chance(0.3):
            self.leave_if(
                self.whole("bool", 1), self.rng.choice(self.jumps()), self.rng.randint(0, 1)
            )

    def leave_if(self, condition, jump, statements=0, negated=False):
        self.emit(f"if {condition} {{" + "\n} else {" * negated)
        with self.nested():
            for _ in range(statements):
                self.store()
            self.emit(jump)
        self.emit("}")

    def branch(self):
        known = self.chance(0.3) and self.known("bool")
        self.emit(f"if {self.define(f'mov {known}') if known else self.whole('bool', 1)} {{")
        for closing in ("} else {", "}"):
            with self.nested():
                self.body(self.rng.choice([0, 1, 1, 2, 3]))
                if self.loops and self.chance(0.1):
                    self.emit(self.rng.choice(self.jumps()))
            self.emit(closing)

    def loop(self):
        """A `for` loop, or with the test at the end a `do` loop."""
        counter, trips = f"i{len(self.loops)}", self.rng.randint(0, 4)
        start, step = self.rng.choice([0, 0, 1, -2]), self.rng.choice([1, 1, 2, -1])
        end = self.constant(start + trips * step)
        if self.chance(0.3):
            end = self.alu("iadd", end, self.alu("iand", self.whole("int", 1, 0), self.constant(1)))
        self.emit(f"@store_deref ({self.root(counter)}, {self.constant(start)})")

        def test():
            pair = [self.define(f"@load_deref ({self.root(counter)})"), end][
                :: 1 if step > 0 else -1
            ]
            negated = self.chance(0.5)
            self.leave_if(self.alu("ilt" if negated else "ige", *pair), "break", negated=negated)

        def advance():
            now = self.define(f"@load_deref ({self.root(counter)})")
            self.emit(
                f"@store_deref ({self.root(counter)}, {self.alu('iadd', now, self.constant(step))})"
            )

        form = self.rng.choice(["for", "for", "do", "while"])
        self.emit("loop {")
        self.loops.append(counter)
        # What is computed before the first exit may be used after the loop.
        self.whole("int", 1, 1)
        with self.nested():
            if form != "do":
                test()
            if form == "while":
                advance()
            self.values.append((self.define(f"@load_deref ({self.root(counter)})"), "int", 1))
            self.body(self.rng.randint(1, 3))
        if form != "while":
            self.emit("} continue {")
            with self.nested():
                advance()
                if form == "do":
                    test()
        self.loops.pop()
        self.emit("}")


if __name__ == "__main__":
    print(random_shader(int(sys.argv[1])), end="")
