"""The passes on loads and stores by offset keep the results of random programs."""

import random

import pytest

from support.execute import assert_pass_keeps_results
from support.lowered import names_in


def random_program(seed):
    """Accesses of mixed sizes to shared memory and a buffer, by two names for one place."""
    chance, lines, depth = random.Random(seed), [], 0
    for n in range(24):
        bits, lanes = chance.choice([(32, 1), (32, 1), (32, 1), (32, 2), (16, 1), (8, 2), (64, 1)])
        at = chance.randrange(0, 17, bits // 8)
        base = chance.choice([0, 0, at])
        space, buffer = chance.choice([("ssbo", "%group, "), ("ssbo", "%group, "), ("shared", "")])
        lines += [f"%c{n} = load_const ({at - base})"]
        lines += [f"%at{n} = iadd.nuw {chance.choice(['%own'] * 7 + ['%alias'])}, %c{n}"]
        place = f"{buffer}%at{n}) (base={base})"
        if chance.random() < 0.55:
            lines += [f"{bits}x{lanes} %v{n} = @load_{space} ({place}"]
            lines += [f"%w{n} = u2u32 %v{n}.x{'y' if lanes > 1 else 'x'}"]
            lines += [f"%keep{n} = @load_deref (%sum)", f"%r{n} = imul %keep{n}, %odd.xx"]
            lines += [f"%s{n} = iadd %r{n}, %w{n}", f"@store_deref (%sum, %s{n})"]
        else:
            lines += [f"%k{n} = load_const ({chance.getrandbits(30)}, {chance.getrandbits(30)})"]
            lines += [f"%v{n} = u2u{bits} %k{n}.{'xy'[:lanes]}", f"@store_{space} (%v{n}, {place}"]
        if chance.random() < 0.1:
            lines += [["if %some {", "} else {", "}"][depth]]
            depth = (depth + 1) % 3
    body = "\n".join(lines + ["}"] * (depth > 0))
    return f"""shader: MESA_SHADER_COMPUTE
        workgroup_size: 2, 1, 1
        shared_size: 128
        impl main {{
            decl_var uvec2 sum
            %sum = deref_var &sum
            %zero = load_const (0)
            %odd = load_const (31)
            %size = load_const (64)
            %start = load_const (1, 2)
            @store_deref (%sum, %start)
            32x3 %id = @load_global_invocation_id
            %one = load_const (1)
            %group = ushr %id.x, %one
            %i = iand %id.x, %one
            %some = ieq %i, %zero
            %own = imul %i, %size
            %alias = umax %own, %zero
            %fill = load_const (0x01020304, 0x05060708, 0x090A0B0C, 0x0D0E0F10)
            @store_shared (%fill, %own)
            @store_shared (%fill, %own) (base=16)
            @store_ssbo (%fill, %group, %alias)
            @store_ssbo (%fill, %group, %alias) (base=16)
            {body}
            %total = @load_deref (%sum)
            @store_ssbo (%total, %group, %own) (base=32)
        }}"""


def accesses(shader):
    return sum("ssbo" in name or "shared" in name for name in names_in(shader))


@pytest.mark.parametrize(
    "passes",
    [
        "load-store-vectorize",
        "offsets,load-store-vectorize=robust",
        "cse,copy-prop-vars,dead-write-vars",
    ],
)
def test_random_programs(passes):
    left = [accesses(assert_pass_keeps_results(random_program(n), passes)) for n in range(10)]
    assert max(left) <= 29 and sum(left) < 28 * len(left)
