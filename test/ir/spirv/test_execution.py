"""Modules compute the same on lavapipe after a round trip, with and without -O."""

import random

import numpy as np
import pytest

from support.lavapipe import run_compute
from support.random_graphs import Graph
from support.round_trip import round_trip
from support.toolchain import assemble, compile_glsl

HEAD = """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint data[]; };
"""


def assert_same_numbers(module, env="vulkan1.1", given=None, tolerance=0):
    given = np.arange(64, dtype=np.uint32) if given is None else given
    wanted = run_compute(module, {0: given})[0]
    assert not np.array_equal(wanted, given)
    for optimized in (False, True):
        found = run_compute(round_trip(module, env, optimized), {0: given})[0]
        np.testing.assert_allclose(found, wanted, rtol=tolerance, atol=tolerance)


def statements(chance, depth, jumps):
    text = ""
    for _ in range(chance.randint(1, 2)):
        kind = chance.choice(["mix"] + ["if", "switch", "switch", "for", "do"] * (depth > 0))
        test, count = f"((r ^ x) & {1 << chance.randrange(4)}) != 0", f"i{depth}"
        if kind == "if":
            text += f"if ({test}) {{ {statements(chance, depth - 1, jumps)} }}"
            text += f" else {{ {statements(chance, depth - 1, jumps)} }}" * chance.randrange(2)
        elif kind == "switch":
            labels = [f"case {n}u:" for n in range(chance.randint(1, 3))]
            labels += ["default:"] * chance.randrange(2)
            chance.shuffle(labels)
            text += "switch ((r + x) % 5u) {"
            for label in labels:
                text += f"{label} {{ {statements(chance, depth - 1, [*jumps, 'break'])} }}"
                text += chance.choice(["", "break;"])
            text += "}"
        elif kind != "mix":
            body = statements(chance, depth - 1, ["return r", "break", "continue"])
            if kind == "for":
                text += f"for (uint {count} = 0; {count} < x % 3; {count}++, r++) {{ {body} }}"
            else:
                text += f"{{ uint {count} = 0; do {{ {body} }} while (++{count} < 3 && {test}); }}"
        text += f"r = r * {chance.randrange(3, 50, 2)} + {chance.randrange(9)};"
    return text + f"{chance.choice(jumps)};" * (chance.random() < 0.3)


@pytest.mark.parametrize("seed", range(4))
def test_random_switches_and_loops(seed):
    chance = random.Random(seed)
    text, total = HEAD, "0"
    for number in range(3):
        text += f"uint f{number}(uint x) {{ uint r = x; {statements(chance, 3, ['return r'])}"
        text += " return r; }\n"
        total += f" ^ f{number}(x)"
    text += f"void main() {{ uint x = gl_LocalInvocationIndex; data[x] = {total}; }}"
    assert_same_numbers(compile_glsl(text))


@pytest.mark.parametrize("seed", range(6))
def test_random_graphs(seed):
    graph = Graph(seed)
    given = [value for value in range(500) if graph.result(value) is not None][:64]
    for optimized in (False, True):
        module = round_trip(graph.module, optimized=optimized)
        found = run_compute(module, {0: np.array(given, dtype=np.uint32)})[0]
        assert found.tolist() == [graph.result(value) for value in given]


def test_a_long_switch_with_its_default_in_a_chain():
    cases = "".join(
        f"case {n}u: r = r * 3 + {n}; " + ("" if n % 4 == 0 else "break;") + "default:" * (n == 8)
        for n in range(40)
    )
    main = f"uint x = gl_LocalInvocationIndex, r = 1; switch (x) {{ {cases} }} data[x] = r;"
    assert_same_numbers(compile_glsl(f"{HEAD} void main() {{ {main} }}"))


@pytest.mark.parametrize("env", ["vulkan1.0", "vulkan1.2"])
def test_aggregates_are_values(env):
    source = """#version 450
    layout(local_size_x = 1) in;
    struct Big { uint a[20]; uvec2 b; };
    layout(binding = 0) buffer Data { Big big; Big other; uint rest[20]; };
    const uint table[20] = uint[](1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20);
    Big changed(Big given, inout uint count) { given.a[count++] += 100; return given; }
    uint spoil() { big.a[1] = 77; return 1; }
    uint pick(const Big given, uint index) { return given.a[index]; }
    void main() {
        uint count = rest[0] % 3;
        Big old = big;
        big = other;
        other = changed(old, count);
        rest[1] = pick(big, spoil()) + table[count] + big.b[count & 1];
        Big made = Big(table, uvec2(count)), chosen = count > 1 ? old : made;
        big = chosen;
        big.b[count & 1] = 9;
    }"""
    assert_same_numbers(compile_glsl(source, env=env), env)


def test_matrix_arithmetic():
    source = """#version 450
    layout(local_size_x = 1) in;
    layout(binding = 0) buffer Data {
        mat4 a; layout(row_major) mat4 b; mat3 c; mat2 d; mat2x4 e; mat4 f; mat4 g; vec4 v, w;
    };
    void main() {
        v = vec4(determinant(a), determinant(c), determinant(d), (v * e).y);
        precise mat4 product = a * b;
        f = product + outerProduct(w, v) * 0.5;
        g = transpose(b) * a;
        e = b * e;
        mat4 old = a;
        a = inverse(b);
        w = old * w;
        b = inverse(old);
        c = inverse(c);
        d = inverse(d);
    }"""
    given = np.random.default_rng(1).uniform(-2, 2, 96).astype(np.float32)
    assert_same_numbers(compile_glsl(source), given=given, tolerance=2e-4)


def test_instructions_with_two_results_and_atomics():
    main = """
    shared uint total;
    void main() {
        uint x = gl_LocalInvocationIndex, high, low; int exponent; float whole;
        if (x == 0) total = 0;
        barrier();
        atomicAdd(total, x);
        barrier();
        umulExtended(x * 0x9e3779b9u, 0xdeadbeefu, high, low);
        uint r = high ^ uaddCarry(low, 0xf0000000u, low);
        r += low + uint(8 * modf(x * 0.375, whole));
        r += uint(whole) + uint(64 * frexp(x + 1.0, exponent));
        r += exponent + uvec4(3, 5, 7, 9)[x & 3] + bitfieldExtract(r, 3, int(x & 7));
        r += uint(any(lessThan(uvec2(x, r), uvec2(9)))) + uint(all(equal(uvec2(x), uvec2(4))));
        r += uint(100 * refract(0.5, -1.0, x / 16.0) + 500 + faceforward(2.0, x - 9.0, 1.0));
        atomicCompSwap(data[x], x & ~1u, r + total);
    }"""
    assert_same_numbers(compile_glsl(HEAD + main))


def test_phis_swap_and_a_block_loops_on_itself():
    assert_same_numbers(
        assemble("""
        OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %index
        OpExecutionMode %main LocalSize 64 1 1
        OpDecorate %index BuiltIn LocalInvocationIndex
        OpDecorate %array ArrayStride 4
        OpDecorate %Data Block
        OpMemberDecorate %Data 0 Offset 0
        OpDecorate %data DescriptorSet 0
        OpDecorate %data Binding 0
        %void = OpTypeVoid
        %function = OpTypeFunction %void
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %Pair = OpTypeStruct %uint %uint
        %array = OpTypeRuntimeArray %uint
        %Data = OpTypeStruct %array
        %pData = OpTypePointer StorageBuffer %Data
        %pCell = OpTypePointer StorageBuffer %uint
        %pInput = OpTypePointer Input %uint
        %data = OpVariable %pData StorageBuffer
        %index = OpVariable %pInput Input
        %zero = OpConstant %uint 0
        %one = OpConstant %uint 1
        %nothing = OpConstantNull %Pair
        %main = OpFunction %void None %function
        %entry = OpLabel
        %x = OpLoad %uint %index
        %start = OpCompositeInsert %Pair %x %nothing 1
        OpBranch %loop
        %loop = OpLabel
        %i = OpPhi %uint %zero %entry %next %loop
        %a = OpPhi %Pair %start %entry %b %loop
        %b = OpPhi %Pair %nothing %entry %a %loop
        %next = OpIAdd %uint %i %one
        %again = OpULessThan %bool %next %x
        OpLoopMerge %done %loop None
        OpBranchConditional %again %loop %done
        %done = OpLabel
        %part = OpCompositeExtract %uint %a 1
        %sum = OpIAdd %uint %part %i
        %cell = OpAccessChain %pCell %data %zero %x
        OpStore %cell %sum
        OpReturn
        OpFunctionEnd
        """)
    )
