"""IR that no importer makes, but that is valid, and IR that lacks what SPIR-V needs."""

import numpy as np
import pytest

from nirkit.ir.errors import NirError
from support.lavapipe import run_compute
from support.round_trip import emitted
from support.toolchain import disassemble

BUFFER = """
decl_struct Data [Block] {
    uint x offset=0; uint[2 stride=4] a offset=4; uint[2 stride=8] b offset=16
}
decl_var ssbo Data data
"""
START = """
    %data = deref_var &data
    %at = deref_struct &%data->x
    %x = @load_deref (%at)
    %one = load_const (1)
    %nine = load_const (9)
"""


def result(body, functions=""):
    module = emitted(f"{BUFFER}{functions}\nimpl main {{{START}{body}\n}}")
    return run_compute(module, {0: np.arange(2, 10, dtype=np.uint32)})[0].tolist()


def test_a_continue_body_that_breaks_in_the_middle():
    body = """loop {
        %i = phi b0: %x, last: %next
        %odd = ine %i, %x
        if %odd {
            continue
        }
    } continue {
        %done = uge %i, %nine
        if %done {
            break
        }
        block last:
        %next = iadd %i, %i
    }
    @store_deref (%at, %i)"""
    assert result(body)[0] == 16


def test_halt_in_a_callee():
    callee = "impl stop {\n halt\n}"
    assert (
        result("@store_deref (%at, %one)\n call stop\n @store_deref (%at, %nine)", callee)[0] == 1
    )


def test_a_wildcard_copy_and_a_part_as_an_argument():
    callee = """decl_function clear (32 p (function_temp uint))
    impl clear {
        %p = @load_param (param_idx=0)
        %cell = deref_cast (uint *)%p (function_temp uint)
        %zero = load_const (0)
        @store_deref (%cell, %zero)
    }"""
    body = """%a = deref_struct &%data->a
    %b = deref_struct &%data->b
    %from = deref_array_wildcard &(*%a)[*]
    %to = deref_array_wildcard &(*%b)[*]
    @copy_deref (%to, %from)
    call clear %at"""
    assert result(body, callee) == [0, 3, 4, 5, 3, 7, 4, 9]


def test_a_wide_phi_and_a_wide_condition():
    body = """%wide = mov %x.xxxxxxxx
    %true = ult32 %x, %nine
    if %true {
        block taken:
        %sum = iadd %wide, %nine
    } else {
        block skipped:
    }
    %chosen = phi taken: %sum, skipped: %wide
    %last = mov %chosen.h
    @store_deref (%at, %last)"""
    assert result(body)[0] == 11


def test_conditional_discards_and_fragment_defaults():
    listing = disassemble(
        emitted("""decl_var shader_in int n
        impl main {
            %in = deref_var &n
            %n = @load_deref (%in)
            @demote_if (%n)
            @terminate_if (%n)
        }""")
    )
    for wanted in ("OpDemoteToHelperInvocation", "OpKill", "%n Flat", "%n Location 0", "UpperLeft"):
        assert wanted in listing


def test_a_precise_variable_marks_what_it_is_given():
    text = """decl_var shader_in float x
    decl_var precise shader_out float y
    impl main {
        %in = deref_var &x
        %x = @load_deref (%in)
        %square = fmul %x, %x
        %out = deref_var &y
        @store_deref (%out, %square)
    }"""
    assert "%square NoContraction" in disassemble(emitted(text))
    assert "NoContraction" not in disassemble(emitted(text.replace("precise", "")))


@pytest.mark.parametrize(
    ("declarations", "body", "message"),
    [
        ("decl_struct S { float f }\ndecl_var ubo S s", "", "add an offset to S.f"),
        ("decl_struct S { float[2] f offset=0 }\ndecl_var ubo S s", "", "add an array stride"),
        ("decl_var uniform vec4 tint", "", "put 'tint' in a ubo"),
        ("", "%z = load_const (0)\n32 %x = @load_input (%z)", "nothing for @load_input"),
        ("decl_type T = OpTypeRuntimeArray(T)\ndecl_var shader_temp T v", "", "in terms of itself"),
        (
            "decl_symbol int $x = OpSpecConstantOp(81, S { }, 0)\ndecl_struct S { int[$x] a }",
            "",
            "in terms of itself",
        ),
    ],
)
def test_it_says_what_is_missing(declarations, body, message):
    with pytest.raises(NirError, match=message):
        emitted(f"{declarations}\nimpl main {{\n{body}\n}}")


@pytest.mark.parametrize("kept", ["stop", "between"])
def test_a_halt_ends_the_invocation_from_a_function_that_asks_not_to_be_inlined(kept):
    functions = f"""decl_function {kept} () [DontInline]
    impl stop {{
        halt
    }}
    impl between {{
        call stop
    }}"""
    body = "@store_deref (%at, %one)\ncall between\n@store_deref (%at, %nine)"
    assert result(body, functions)[0] == 1


def hinted(hints):
    return f"impl main {{\nloop [{hints}] {{\nbreak\n}}\n}}"


@pytest.mark.parametrize(
    "hints",
    [
        "MaxIterations=x",
        "MaxIterations",
        "MaxIterations=-1",
        "MaxIterations=4294967296",
        "PeelCount=1=2",
        "Unroll=3",
        "Unroll, DontUnroll",
    ],
)
def test_a_hint_that_spirv_cannot_take_is_named(hints):
    with pytest.raises(NirError, match=f"the hints? '?{hints.split(',')[0]}"):
        emitted(hinted(hints))


def test_a_hint_gets_the_version_that_has_it():
    text = disassemble(emitted(hinted("Unroll, MaxIterations=4"), "vulkan1.2"))
    assert "Unroll|MaxIterations 4" in text
    assert emitted(hinted("MaxIterations=4"), "vulkan1.2")[4:8] == b"\0\4\1\0"
    assert emitted(hinted("Unroll"))[4:8] == b"\0\3\1\0"
