"""Cooperative matrices, their callbacks, and arguments that are passed by value.

Debian's Khronos tools are too old for the matrices, so those tests read the module's words.
"""

import re

import numpy as np
import pytest

import nirkit
from nirkit.ir.core.instructions import callees
from nirkit.ir.core.stages import Stages
from nirkit.ir.spirv.binary import read_words, split_instructions
from nirkit.ir.spirv.khronos import op
from nirkit.passes.reduce.structure import functions as removable_functions
from support.lavapipe import run_compute
from support.toolchain import compile_glsl, disassemble, validate

HEAD = """nir_version: 2
shader: MESA_SHADER_COMPUTE
spirv_version: 1.6
spirv_capabilities: Shader, VulkanMemoryModel, CooperativeMatrixKHR, \
CooperativeMatrixReductionsEXT, CooperativeMatrixPerElementOperationsEXT
spirv_extensions: SPV_KHR_cooperative_matrix, SPV_NV_cooperative_matrix2
spirv_memory_model: Vulkan
decl_struct D [Block] {
    float[stride=4] d offset=0
}
decl_symbol uint $ROWS spec_id=0 = 32
decl_type M = OpTypeCooperativeMatrixKHR(float, uint { 2 }, $ROWS, uint { 32 }, uint { 2 })
decl_symbol M $ONES = OpConstantComposite(float { 1.0 })
decl_var ssbo D data set=0 binding=0
decl_var float bias
decl_entry compute main [LocalSizeId(uint { 64 }, uint { 1 }, uint { 1 })]
decl_function larger(f1;f1; (32 x (float), 32 y (float)) -> float
decl_function soften (32 (uint), 32 (uint), 32 x (float), 32 (function_temp float[2]) by_value) \
-> float
"""
LARGER = """
impl larger(f1;f1; {
    32 %x = @load_param (param_idx=0)
    32 %y = @load_param (param_idx=1)
    32 %once = fneg %x
    32 %twice = fneg %once
    32 %most = fmax %twice, %y
    return %most
}
"""
SOFTEN = """
impl soften {
    32 %x = @load_param (param_idx=2)
    32 %pointer = @load_param (param_idx=3)
    32 %pair = deref_cast (float[2] *)%pointer (function_temp float[2])
    32 %second = deref_array &(*%pair)[1]
    32 %scale = @load_deref (%second)
    32 %bias = deref_var &bias
    32 %added = @load_deref (%bias)
    32 %scaled = fmul %x, %scale
    32 %most = call larger(f1;f1; %scaled, %added
    return %most
}
"""
MAIN = """
impl main {
    decl_var float[2] pair = { 2.0, 3.0 }
    decl_var M[2] zeros = { }
    32 %data = deref_var &data
    32 %d = deref_struct &%data->d
    32 %first = deref_array &(*%d)[0]
    32 %bias = deref_var &bias
    32 %given = @load_deref (%first)
    @store_deref (%bias, %given) (wrmask=x)
    32 %m = opaque OpCooperativeMatrixLoadKHR (ptr<float, StorageBuffer> %first, int { 0 }, \
uint { 32 }, 0) -> M
    32 %top = opaque OpCooperativeMatrixReduceEXT (M %m, 1, @larger(f1;f1;) -> M
    32 %zeros = deref_var &zeros
    32 %element = deref_array &(*%zeros)[1]
    32 %zero = @load_deref (%element)
    32 %less = opaque pure OpFSub (M %zero, M %top) -> M
    32 %pair = deref_var &pair
    32 %soft = opaque OpCooperativeMatrixPerElementOpEXT (M %less, @soften, float[2] %pair) -> M
    32 %nothing = load_const (0.0)
    @store_deref (%bias, %nothing) (wrmask=x)
    opaque OpCooperativeMatrixStoreKHR (ptr<float, StorageBuffer> %first, M %soft, int { 0 }, \
uint { 32 }, 0)
}
"""
KERNEL = HEAD + MAIN + LARGER + SOFTEN


def instructions(shader):
    return [list(inst) for inst in split_instructions(read_words(nirkit.emit(shader)))]


def having(code, opcode):
    return [inst[1:] for inst in code if inst[0] == opcode]


def optimized(source):
    shader = nirkit.parse(source) if isinstance(source, str) else nirkit.load(source)
    nirkit.optimize(shader)
    nirkit.validate(shader)
    return shader


def function(shader, name):
    [found] = [each for each in shader.functions if each.name.startswith(name)]
    return found


@pytest.mark.parametrize(
    "route",
    [
        lambda shader: shader,
        lambda shader: optimized(nirkit.emit(shader)),
        lambda shader: optimized(nirkit.to_text(nirkit.load(nirkit.emit(shader)))),
    ],
)
def test_callbacks_keep_their_signatures(route):
    code = instructions(route(nirkit.parse(KERNEL)))
    types = {inst[0]: inst[1:] for inst in having(code, op.OpTypeFunction)}
    signatures = {inst[1]: types[inst[3]] for inst in having(code, op.OpFunction)}
    [[real, _]] = having(code, op.OpTypeFloat)
    [pair] = [inst[0] for inst in having(code, op.OpTypeArray) if inst[1] == real]
    [uint] = [inst[0] for inst in having(code, op.OpTypeInt) if not inst[2]]
    [reduce] = having(code, op.OpCooperativeMatrixReduceEXT)
    [each] = having(code, op.OpCooperativeMatrixPerElementOpEXT)
    assert signatures[reduce[4]] == [real, real, real]
    assert signatures[each[3]] == [real, uint, uint, real, pair]
    assert [pair, each[4]] in [inst[:2] for inst in having(code, op.OpLoad)]


def test_a_callback_is_optimised_and_its_ordinary_calls_are_inlined():
    code = instructions(optimized(KERNEL))
    assert len(having(code, op.OpFunction)) == 3
    assert not having(code, op.OpFunctionCall)
    assert not having(code, op.OpFNegate)


def test_a_global_that_only_a_callback_reads_is_written_first_and_listed():
    shader = optimized(KERNEL.replace("@store_deref (%bias, %nothing) (wrmask=x)", ""))
    for code in instructions(shader), instructions(optimized(KERNEL)):
        [bias] = [inst[1] for inst in having(code, op.OpVariable) if inst[2] == 6]
        order = [inst[0] for inst in code if inst[0] != op.OpStore or inst[1] == bias]
        assert order.index(op.OpStore) < order.index(op.OpCooperativeMatrixPerElementOpEXT)
        assert bias in having(code, op.OpEntryPoint)[0][4:]


def test_the_workgroup_size_is_declared_before_a_matrix_that_spans_the_workgroup():
    code = instructions(nirkit.parse(KERNEL))
    [[_, _, *size]] = having(code, op.OpExecutionModeId)
    earlier = code[: [inst[0] for inst in code].index(op.OpTypeCooperativeMatrixKHR)]
    assert set(size) <= {inst[1] for inst in having(earlier, op.OpConstant)}


def test_a_matrix_from_a_null_array_is_null():
    code = instructions(optimized(KERNEL))
    [[matrix, _, zero, _]] = having(code, op.OpFSub)
    assert [matrix, zero] in having(code, op.OpConstantNull)


def test_a_clone_calls_its_own_functions():
    twin = nirkit.clone(nirkit.parse(KERNEL))
    reached = [each for instr in function(twin, "main").instructions() for each in callees(instr)]
    assert reached == [function(twin, "larger"), function(twin, "soften")]


def test_the_reducer_leaves_a_callback_that_is_in_use():
    assert removable_functions(nirkit.parse(KERNEL)) == []


def test_a_callback_has_the_stage_of_its_user():
    entry = "decl_entry compute main"
    text = KERNEL.replace(entry, "decl_entry vertex other\n" + entry) + "impl other {\n}\n"
    shader = nirkit.parse(text)
    assert Stages(shader).all_of(function(shader, "soften")) == ["compute"]


@pytest.mark.parametrize("qualifier", ["precise", ""])
def test_a_callback_that_feeds_a_precise_variable_is_exact(qualifier):
    shader = nirkit.parse(KERNEL.replace("decl_var ssbo", f"decl_var {qualifier} ssbo"))
    nirkit.run_passes(shader, ["propagate-invariant"])
    assert ("fmul!" in nirkit.to_text(shader)) == bool(qualifier)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("@soften", "@softer", "there is no function 'softer'"),
        ("opaque OpCooperativeMatrixRed", "opaque pure OpCooperativeMatrixRed", "cannot be pure"),
        ("32 %once = fneg %x", "32 %once = opaque OpX (@soften) -> float", "calls itself"),
        ("32 %scaled =", "@store_deref (%second, %x) (wrmask=x)\n32 %scaled =", "be written"),
        ("32 y (float)", "32 y (float) by_value", "must be a function_temp aggregate"),
    ],
)
def test_what_is_refused(old, new, message):
    with pytest.raises(nirkit.NirError, match=message):
        nirkit.parse(KERNEL.replace(old, new))


BY_VALUE = """#version 450
layout(local_size_x = 4) in;
struct Pair { uint low; uvec2 high; };
layout(binding = 0) buffer Words { uint v[8]; Pair pairs[4]; uint table[3]; };
uint fixed_parts(const in Pair p) { return p.low * 3u + p.high.y; }
uint any_part(const in uint t[3], const in uint i) { return t[i % 3u]; }
uint passed_on(const in uint t[3], const in mat2 m) { return any_part(t, v[7]) + uint(m[1][0]); }
void main() {
    uint me = gl_LocalInvocationIndex;
    v[me] = fixed_parts(pairs[me]) + passed_on(table, mat2(me, me + 5u, 2, 3));
}
"""


@pytest.mark.parametrize("env", ["vulkan1.0", "vulkan1.2"])
@pytest.mark.parametrize("optimizes", [False, True])
def test_a_function_that_stays_takes_its_aggregates_by_value(env, optimizes):
    before = compile_glsl(BY_VALUE, env=env)
    shader = nirkit.parse(nirkit.to_text(nirkit.load(before)))
    if optimizes:
        for each in shader.functions:
            each.hints.append("DontInline")
        nirkit.optimize(shader)
    after = nirkit.emit(shader)
    validate(after, env)
    text = disassemble(after)
    assert text.count("OpFunctionCall") == 3
    assert "OpFunctionParameter %_ptr" not in text
    assert "OpVariable" not in re.search(r"%fixed_parts\S* = OpFunction .*?End", text, re.S)[0]
    given = {0: np.random.default_rng(3).integers(0, 1 << 10, 64, dtype=np.uint32)}
    np.testing.assert_array_equal(run_compute(after, given)[0], run_compute(before, given)[0])
