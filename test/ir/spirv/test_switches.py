"""A switch stays a switch, with its phis and its reconvergence."""

import re

import numpy as np
import pytest

from nirkit.backend.spirv.emitter import emit_spirv
from nirkit.ir.core.constructs import Loop
from nirkit.ir.core.instructions import Intrinsic, Opaque
from nirkit.ir.core.types import Decoration
from nirkit.ir.spirv.importer import import_spirv
from nirkit.passes.context import Context
from nirkit.passes.pipeline import optimize
from support.execute import assert_pass_keeps_results
from support.lavapipe import run_compute
from support.round_trip import round_trip
from support.toolchain import assemble, compile_glsl, disassemble

HEAD = """#version 450
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_control_flow_attributes : require
layout(local_size_x = 32) in;
layout(binding = 0) buffer Data { uint v[128]; };
"""
GIVEN = {0: np.arange(128, dtype=np.uint32) * 37 % 101}


def optimized(module):
    """It must compute the same on lavapipe."""
    result = round_trip(module, optimized=True)
    wanted = run_compute(module, GIVEN)[0]
    assert not np.array_equal(wanted, GIVEN[0])
    assert run_compute(result, GIVEN)[0].tolist() == wanted.tolist()
    return result


def test_an_interpreter_of_byte_code_keeps_its_one_switch():
    steps = ["a ^= x >> 3;", "x += a & {n}u;", "a = a * {n}u + x;"]
    cases = "".join(
        f"case {n}u: {steps[n % 3].format(n=n)} {'break;' * (n % 10 != 3)}\n" for n in range(300)
    )
    module = compile_glsl(f"""{HEAD} void main() {{
        uint a = gl_LocalInvocationIndex, x = 7u;
        for (uint pc = 0u; pc < v[100]; pc++) {{
            [[dont_flatten]] switch ((v[32u + pc % 64u] * 31u + a) % 301u) {{ {cases} }}
        }}
        v[gl_LocalInvocationIndex] = a + x;
    }}""")
    result = optimized(module)
    assert len(re.findall(r"DontFlatten\s+OpSwitch", disassemble(result))) == 1
    assert len(result) <= len(module)


def test_each_live_variable_has_one_phi_at_each_meeting_place():
    names = [f"r{n}" for n in range(16)]
    cases = "".join(
        f"case {n}u: r{n % 16} += r{(n * 7 + 3) % 16} * {n}u;"
        f"if (r{n % 16} % 3u == 0u) {'continue' if n % 2 else 'break'}; x++; break;\n"
        for n in range(64)
    )
    module = compile_glsl(f"""{HEAD} void main() {{
        uint i = gl_LocalInvocationIndex, x = i, {", ".join(f"{r} = v[40] + i" for r in names)};
        for (uint p = 0u; p < v[33]; p++) {{ switch (v[32u + p + i]) {{ {cases} }} x ^= p; }}
        v[i] = x + {" + ".join(names)};
    }}""")
    # The loop's header, the switch's merge and the continue target; and `x` in the even cases.
    assert disassemble(optimized(module)).count("OpPhi") <= 3 * 18 + 32


SELECTOR = """OpCapability Shader
OpCapability Int{bits}
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main" %index
OpExecutionMode %main LocalSize 32 1 1
OpDecorate %index BuiltIn LocalInvocationIndex
OpDecorate %words ArrayStride 4
OpDecorate %Data Block
OpMemberDecorate %Data 0 Offset 0
OpDecorate %data DescriptorSet 0
OpDecorate %data Binding 0
%void = OpTypeVoid
%fn = OpTypeFunction %void
%uint = OpTypeInt 32 0
%T = OpTypeInt {bits} 1
%zero = OpConstant %uint 0
%one = OpConstant %uint 1
%two = OpConstant %uint 2
%step = OpConstant %T {step}
%words = OpTypeRuntimeArray %uint
%Data = OpTypeStruct %words
%pData = OpTypePointer StorageBuffer %Data
%pWord = OpTypePointer StorageBuffer %uint
%pIndex = OpTypePointer Input %uint
%data = OpVariable %pData StorageBuffer
%index = OpVariable %pIndex Input
%main = OpFunction %void None %fn
%entry = OpLabel
%i = OpLoad %uint %index
%wide = OpSConvert %T %i
%selector = OpIMul %T %wide %step
OpSelectionMerge %merge None
OpSwitch %selector %merge {step} %first {twice} %second
%first = OpLabel
OpBranch %second
%second = OpLabel
%how = OpPhi %uint %one %first %two %entry
OpBranch %merge
%merge = OpLabel
%result = OpPhi %uint %zero %entry %how %second
%cell = OpAccessChain %pWord %data %zero %i
OpStore %cell %result
OpReturn
OpFunctionEnd
"""


@pytest.mark.parametrize(("bits", "step"), [(16, -3), (64, -(1 << 33))])
def test_selectors_of_other_sizes(bits, step):
    module = assemble(SELECTOR.format(bits=bits, step=step, twice=2 * step))
    assert run_compute(optimized(module), GIVEN)[0][:4].tolist() == [0, 1, 2, 0]
    assert_pass_keeps_results(import_spirv(module), "lower-switch")


def places_of_subgroup_operations(shader):
    """For each, the kinds of loop and switch around it, the innermost first."""
    places = []
    for instr in shader.entry_points[0].function.instructions():
        if isinstance(instr, Opaque) or (isinstance(instr, Intrinsic) and not instr.info.derefs):
            owner, kinds = instr.block.parent.owner, ""
            while owner is not None:
                kinds += {"Switch": "s", "Loop": "l", "If": ""}[type(owner).__name__]
                owner = owner.before.parent.owner
            places.append(kinds)
    return places


def test_subgroup_operations_stay_in_their_cases_under_maximal_reconvergence():
    module = compile_glsl(f"""{HEAD} void main() {{
        uint i = gl_LocalInvocationIndex, r = 0u;
        for (uint k = 0u; k < v[127]; k++) {{
            switch ((v[i] + i + k) & 3u) {{
            case 0u: if ((i & 4u) != 0u) break; r += subgroupAdd(1u); break;
            case 1u: if ((i & 8u) != 0u) continue; r += 16u * subgroupAdd(1u); break;
            default: r += 256u * subgroupAdd(1u);
            }}
            r += 4096u * subgroupAdd(1u);
        }}
        v[32u + i] = r;
    }}""")
    optimized(module)
    shader = import_spirv(module)
    shader.environment.extensions.append("SPV_KHR_maximal_reconvergence")
    shader.entry_points[0].modes.append(Decoration("MaximallyReconvergesKHR"))
    optimize(shader, Context())
    again = import_spirv(emit_spirv(shader))
    assert "MaximallyReconvergesKHR" in [mode.name for mode in again.entry_points[0].modes]
    assert places_of_subgroup_operations(again) == ["sl", "sl", "sl", "l"]


def test_subgroup_operations_before_a_break_stay_in_their_loop():
    module = compile_glsl(f"""{HEAD}
    uint peers(uint key) {{
        for (;;) {{ if (subgroupBroadcastFirst(key) == key) return subgroupAdd(1u); }}
    }}
    void main() {{
        uint i = gl_LocalInvocationIndex, key = (v[i] + i) % 3u, rank, first;
        for (;;) {{
            if (subgroupBroadcastFirst(key) == key) {{ rank = subgroupExclusiveAdd(1u); break; }}
        }}
        v[32u + i] = rank + 1u;
        v[64u + i] = peers(key);
        for (;;) {{
            first = subgroupBroadcastFirst(i);
            if (subgroupBroadcastFirst(key) == key) break;
        }}
        v[96u + i] = first + subgroupAdd(1u);
    }}""")
    shader = import_spirv(optimized(module))
    assert places_of_subgroup_operations(shader) == ["l"] * 6 + [""]
    blocks = shader.entry_points[0].function.blocks()
    assert sum(isinstance(block.next, Loop) for block in blocks) == 3
