"""Plant one fault in a shader. Each kind edits it in place, and says what it did, or else None."""

from nirkit.ir.core.constructs import If
from nirkit.ir.core.flags import EXACT
from nirkit.ir.core.graph import Branch
from nirkit.ir.core.instructions import Alu, Const, Deref, Intrinsic, Tex
from nirkit.ir.core.op_info import LOADS, STORES
from nirkit.ir.edit.clone import clone_shader
from nirkit.ir.ops.alu.table import OPCODES

KIN = [
    group.split()
    for group in """fadd fsub fmul fdiv fmin fmax fmod fpow fstep
    fneg fabs fsat ffloor fceil ffract fsqrt frsq frcp fsin fcos fexp2 flog2 fsign ftrunc
    flt fge feq fneu
    iadd isub imul iand ior ixor imin umin imax udiv idiv umod
    ishl ishr ushr
    ilt ige ult uge ieq ine
    i2f32 u2f32
    f2i32 f2u32
    flrp fclamp fsmoothstep ffma_weak
    fcross3 freflect3
    fdot3 fdistance3""".splitlines()
]


def _pick(shader, rng, wanted):
    found = [i for function in shader.functions for i in function.instructions() if wanted(i)]
    return rng.choice(found) if found else None


def _is_used_arithmetic(instr):
    return isinstance(instr, Alu) and instr.first_use is not None and instr.op.result_type != "any"


def _kin(alu):
    group = next((names for names in KIN if alu.op.name in names), [])
    others = [OPCODES[name] for name in group if name != alu.op.name]
    return [op for op in others if not op.bit_sizes or alu.operand_bit_size() in op.bit_sizes]


def operator(shader, rng):
    if alu := _pick(shader, rng, lambda i: _is_used_arithmetic(i) and _kin(i)):
        old, alu.op = alu.op, rng.choice(_kin(alu))
        return f"{old.name} became {alu.op.name}"


def _stand_ins(src):
    value, earlier = src.value, src.user.block.instructions()
    earlier = earlier[: earlier.index(src.user)]
    shape = (value.bit_size, value.components)
    return [
        each
        for each in earlier
        if (each.bit_size, each.components) == shape and each is not value
        if not isinstance(each, Deref) and not isinstance(value, Deref)
    ]


def operand(shader, rng):
    user = _pick(shader, rng, lambda i: isinstance(i, (Alu, Tex, Intrinsic, Deref)) and i.srcs)
    src = rng.choice(user.srcs) if user else None
    if src and (others := _stand_ins(src)):
        src.set(rng.choice(others), src.swizzle)
        return "an operand became an earlier value"


def constant(shader, rng):
    def is_read(instr):
        return isinstance(instr, Const) and instr.bit_size == 32 and instr.first_use is not None

    if found := _pick(shader, rng, is_read):
        values, lane = list(found.values), rng.randrange(found.components)
        is_small = values[lane] < 1 << 16
        bit = rng.choice([0, 1, 29] if is_small else [8, 12, 16, 22, 23, 31])
        values[lane] ^= 1 << bit
        found.values = tuple(values)
        return f"bit {bit} of a constant became {values[lane]:#x}"


def swizzle(shader, rng):
    def vectors(instr):
        return [src for src in instr.srcs if src.value.components > 1]

    if alu := _pick(shader, rng, lambda i: isinstance(i, Alu) and i.first_use and vectors(i)):
        src = rng.choice(vectors(alu))
        lanes, at = list(src.swizzle), rng.randrange(len(src.swizzle))
        lanes[at] = (lanes[at] + rng.randrange(1, src.value.components)) % src.value.components
        src.set(src.value, tuple(lanes))
        return f"a swizzle of {alu.op.name}"


def condition(shader, rng):
    owners = [block.next for function in shader.functions for block in function.blocks()]
    if ifs := [each for each in owners if isinstance(each, If)]:
        construct = rng.choice(ifs)
        src = construct.condition
        assert isinstance(src.user, Branch)
        if rng.random() < 0.5:
            new = Const(src.value.bit_size, (rng.randrange(2),))
        else:
            new = Alu(OPCODES["inot"], src.value.bit_size, 1)
            new.add_src(src.value)
        construct.before.insert(new)
        src.set(new)
        return "a condition became " + ("its opposite" if new.srcs else "a constant")


def _accesses(instr, trait):
    return isinstance(instr, Intrinsic) and instr.info.traits & trait


def dropped_store(shader, rng):
    if store := _pick(shader, rng, lambda i: _accesses(i, STORES) and not i.components):
        store.remove()
        return "a store was dropped"


def _next_alias(store):
    variable, later = store.deref().root().variable, store.next
    while later is not None:
        if _accesses(later, LOADS | STORES) and later.deref().root().variable is variable:
            return later
        later = later.next
    return None


def reordered_access(shader, rng):
    def can_sink(instr):
        return _accesses(instr, STORES) and not instr.components and _next_alias(instr)

    if store := _pick(shader, rng, can_sink):
        other, block = _next_alias(store), store.block
        store.detach()
        block.insert(store, other.next)
        return f"a store moved past a {other.info.name}"


KINDS = [operator, operand, constant, swizzle, condition, dropped_store, reordered_access]


def lost_exact_bit(shader, rng):
    """This one marks an instruction, so `shader` becomes the original of its former self."""

    def rounds(instr):
        is_sum = _is_used_arithmetic(instr) and instr.op.name in ("fadd", "fmul", "fsub", "fdot3")
        return is_sum and not instr.exact

    if alu := _pick(shader, rng, rounds):
        alu.flags = alu.flags.with_bits(EXACT)
        return f"{alu.op.name} lost its exact bit"


def faulty_pair(original, optimized, kind, rng):
    """The shader to trust, the one with a fault, and what that is; None if there is no place."""
    if kind is lost_exact_bit:
        marked = clone_shader(optimized)
        what = kind(marked, rng)
        return what and (marked, optimized, what)
    # Few stores are left after -O.
    is_early = kind is reordered_access or (kind is dropped_store and rng.random() < 0.5)
    faulty = clone_shader(original if is_early else optimized)
    what = kind(faulty, rng)
    return what and (original, faulty, what)
