"""Extended debug information never changes the code, and never shows a wrong value."""

import re

import pytest

from nirkit.backend.spirv.emitter import emit_spirv
from nirkit.ir.edit.clone import clone_shader
from nirkit.ir.errors import NirError
from nirkit.ir.spirv.importer import import_spirv
from nirkit.ir.text.parser import parse_shader
from nirkit.ir.text.printer import print_shader
from nirkit.passes.context import Context
from nirkit.passes.manager import run_passes
from nirkit.passes.pipeline import optimize
from support import debugger
from support.execute import results
from support.toolchain import assemble, compile_glsl, disassemble, validate

DEBUG = ("-gVS",)


def optimized(module, first=()):
    shader = import_spirv(module)
    run_passes(shader, list(first), Context())
    optimize(shader, Context())
    return shader


def code_of(shader):
    """Its functions as they are written, without debug information."""
    written = import_spirv(emit_spirv(shader))
    run_passes(written, ["strip"], Context())
    return print_shader(written)


def log_of(shader, seed):
    x = [(seed * 7 + index * 5) % 11 for index in range(8)]
    shown = [debugger.UNKNOWN] * len(debugger.WORDS)
    buffers = results(
        shader, {"record": {"count": 0}, "debugger": {"shown": shown}, "data": {"x": x}}
    )
    return buffers["record"]["seen"][: buffers["record"]["count"] * len(shown)]


def check_program(seed):
    """Returns how many of the words at its checkpoints were shown, and how many there are."""
    module = compile_glsl(debugger.random_program(seed, False), flags=DEBUG)
    shader = optimized(module)
    text = print_shader(shader)
    assert print_shader(parse_shader(text)) == print_shader(clone_shader(shader)) == text
    written = emit_spirv(clone_shader(shader))
    validate(written)
    assert code_of(shader) == code_of(optimized(module, ["strip"]))
    watched = import_spirv(written)
    run_passes(watched, ["inline"], Context())
    debugger.instrument(watched)
    seen = log_of(watched, seed)
    truth = log_of(import_spirv(compile_glsl(debugger.random_program(seed, True))), seed)
    for at, (shown, true) in enumerate(zip(seen, truth, strict=True)):
        assert shown in (true, debugger.UNKNOWN), divmod(at, len(debugger.WORDS))
    return len(seen) - seen.count(debugger.UNKNOWN), len(seen)


@pytest.mark.parametrize("seed", range(4))
def test_what_is_shown_is_true_and_the_code_is_the_same(seed):
    shown, _ = check_program(seed)
    assert shown


def story(body, declarations="", passes=None):
    """What the debugger is told of a shader: `name=Opcode`, `name=?` or `&name` for memory."""
    source = f"""#version 450
    layout(location = 0) in vec4 x;
    layout(location = 0) out vec4 y;
    {declarations}
    void main() {{ {body} }}"""
    module = compile_glsl(source, "frag", flags=DEBUG)
    shader = optimized(module) if passes is None else import_spirv(module)
    run_passes(shader, passes or [], Context())
    written = emit_spirv(shader)
    validate(written)
    text = disassemble(written)
    defined = {id: rest.split() for id, rest in re.findall(r"(%\w+) = (.*)", text)}
    told = []
    for kind, variable, value, path in re.findall(
        r"Debug(Value|Declare) (\S+) (\S+) \S+(.*)", text
    ):
        name = defined[defined[variable][4]][1].strip('"') + path.replace(" %uint_", ".")
        words = defined[value]
        made = words[3] if words[0] == "OpExtInst" else words[0][2:]
        told.append(f"&{name}" if kind == "Declare" else f"{name}={made.replace('Undef', '?')}")
    return told


def test_without_optimisation_variables_are_in_memory():
    assert story("float s = sin(x.x); y = vec4(s);", passes=[]) == ["&s"]


def test_each_assignment_is_shown():
    assert story("float s = sin(x.x); s = cos(s); y = vec4(s);") == ["s=Sin", "s=Cos"]


def test_a_value_that_is_gone_is_unavailable_and_keeps_nothing_alive():
    told = story("float s = sin(x.x); float k = cos(s); s = tan(x.y); y = vec4(k);")
    assert told == ["s=Sin", "k=Cos", "s=?"]


def test_a_flattened_if_does_not_show_an_assignment_that_may_not_happen():
    body = "float s = sin(x.x); [[flatten]] if (x.y < x.z) s = s * x.w; y = vec4(s);"
    told = story(body, "#extension GL_EXT_control_flow_attributes : require")
    assert "s=FMul" not in told and told[-1] == "s=Select"


def test_a_sum_whose_weights_take_in_a_later_scale_is_not_shown():
    assert story("float s = x.x * 3.0 + x.y * 5.0; y = vec4(s * 0.1);") == []
    assert story("float s = x.x * 3.0 + x.y * 5.0; y = vec4(sin(s));") == ["s=FAdd"]


def test_an_array_in_memory_is_declared():
    assert story("float t[3]; t[0] = x.x; t[1] = x.y; t[2] = x.z; y = vec4(t[int(x.w)]);") == ["&t"]


def test_memory_that_misses_a_write_is_shown_by_value():
    body = "float t[2]; t[0] = sin(x.x); t[1] = cos(t[0]); t[0] = tan(x.y); y = vec4(t[int(x.w)]);"
    assert story(body) == ["t.0=Sin", "t.1=Cos", "t.0=Tan"]


def test_members_follow_a_split_struct():
    body = "S s; s.p = sin(x.x); s.q = cos(x.y); y = vec4(s.p + s.q);"
    passes = ["split-struct-vars", "lower-vars-to-ssa"]
    assert story(body, "struct S { float p, q; };", passes) == ["s.0=Sin", "s.1=Cos"]


def test_a_matrix_is_shown_whole():
    declarations = "layout(binding = 0) uniform U { mat4 a; };"
    assert "m=Load" in story("mat4 m = a; y = m * x;", declarations)


def test_a_global_that_becomes_local_keeps_its_value():
    assert story("g = sin(x.x); y = vec4(g);", "float g;") == ["g=Sin"]


def test_a_swizzle_is_shown_once_a_later_block_makes_it():
    told = story("vec3 n = x.zyx; y = x; if (x.w < 0.0) y.xyz = normalize(sin(n));")
    assert "n=VectorShuffle" in told


def test_a_parameter_that_is_now_passed_by_value_is_still_described():
    function = "float twice(float p) { return p + p; }"
    assert story("y = vec4(twice(x.x));", function, []) == ["&p"]
    passes = ["pass-by-value", "lower-vars-to-ssa"]
    assert "p=FunctionParameter" in story("y = vec4(twice(x.x));", function, passes)


def test_calls_inlined_in_two_steps_form_a_chain():
    source = """#version 450
    layout(location = 0) in float x;
    layout(location = 0) out float y;
    float inner(float p) { return sin(p); }
    float outer(float q) { return inner(q) * q; }
    void main() { y = outer(x); }"""
    shader = import_spirv(compile_glsl(source, "frag", flags=DEBUG))
    outer = next(each for each in shader.functions if each.name.startswith("outer"))
    for hints in (["DontInline"], []):
        outer.hints = hints
        run_passes(shader, ["inline"], Context())
    text = print_shader(shader)
    call = re.search(r"fsin .* !scope:\^\d+:(\^\d+)", text)[1]
    caller = re.search(rf"\{call} = DebugInlinedAt\(5, \^\d+, (\^\d+)\)", text)[1]
    assert re.search(rf"\{caller} = DebugInlinedAt\(6, \^\d+\)", text)
    validate(emit_spirv(shader))


# As DXC and Slang write it: ranges of columns, values with indices, and a pointer with Deref.
BY_VALUE = """
OpCapability Shader
OpExtension "SPV_KHR_non_semantic_info"
%d = OpExtInstImport "NonSemantic.Shader.DebugInfo.100"
OpMemoryModel Logical GLSL450
OpEntryPoint Fragment %main "main" %x %y
OpExecutionMode %main OriginUpperLeft
%file = OpString "a.hlsl"
%name = OpString "pair"
%other = OpString "held"
%fname = OpString "float"
OpDecorate %x Location 0
OpDecorate %y Location 0
%void = OpTypeVoid
%fn = OpTypeFunction %void
%float = OpTypeFloat 32
%uint = OpTypeInt 32 0
%u0 = OpConstant %uint 0
%u1 = OpConstant %uint 1
%u2 = OpConstant %uint 2
%u3 = OpConstant %uint 3
%u32 = OpConstant %uint 32
%half = OpConstant %float 0.5
%in = OpTypePointer Input %float
%out = OpTypePointer Output %float
%local = OpTypePointer Function %float
%x = OpVariable %in Input
%y = OpVariable %out Output
%empty = OpExtInst %void %d DebugExpression
%deref = OpExtInst %void %d DebugOperation %u0
%read = OpExtInst %void %d DebugExpression %deref
%source = OpExtInst %void %d DebugSource %file
%unit = OpExtInst %void %d DebugCompilationUnit %u1 %u3 %source %u1
%dfloat = OpExtInst %void %d DebugTypeBasic %fname %u32 %u3 %u0
%dpair = OpExtInst %void %d DebugTypeArray %dfloat %u2
%dfn = OpExtInst %void %d DebugTypeFunction %u3 %void
%dmain = OpExtInst %void %d DebugFunction %name %dfn %source %u1 %u1 %unit %name %u3 %u1
%block = OpExtInst %void %d DebugLexicalBlock %source %u1 %u1 %dmain
%pair = OpExtInst %void %d DebugLocalVariable %name %dpair %source %u2 %u1 %block %u0
%held = OpExtInst %void %d DebugLocalVariable %other %dfloat %source %u2 %u1 %block %u0
%main = OpFunction %void None %fn
%start = OpLabel
%memory = OpVariable %local Function
%1 = OpExtInst %void %d DebugFunctionDefinition %dmain %main
%2 = OpExtInst %void %d DebugScope %block
%3 = OpExtInst %void %d DebugLine %source %u2 %u3 %u1 %u32
%4 = OpExtInst %void %d DebugValue %held %memory %read
%loaded = OpLoad %float %x
OpStore %memory %loaded
%5 = OpExtInst %void %d DebugValue %pair %loaded %empty %u1
%6 = OpExtInst %void %d DebugValue %pair %half %empty %u0
OpStore %y %loaded
OpReturn
OpFunctionEnd
"""


def test_values_with_indices_and_ranges_survive_text_and_emit():
    shader = parse_shader(print_shader(optimized(assemble(BY_VALUE))))
    written = emit_spirv(shader)
    validate(written)
    text = print_shader(import_spirv(written))
    loaded = re.search(r'(%\w+) = @load_deref .* !at:"a.hlsl":2:1:3:32 !scope:', text)[1]
    values = re.findall(r"debug_value \^\d+(\S*) as float = (.*)", text)
    assert values == [("", loaded), ("[1]", loaded), ("[0]", "0x3f000000")]


@pytest.mark.parametrize("name", ["strip", "strip-nonsemantic"])
def test_stripping_leaves_none_of_it(name):
    shader = optimized(assemble(BY_VALUE))
    run_passes(shader, [name], Context())
    assert "debug" not in print_shader(shader)
    assert not re.search("OpExtInst|OpString|OpLine", disassemble(emit_spirv(shader)))


@pytest.mark.parametrize(
    "line, message",
    [
        ("debug_value ^7", "there is no debug node \\^7"),
        ("debug_value ^0 as float = %gone", "%gone is never defined"),
        ("debug_value ^0 as float = %one[2]", "%one has no lane 2"),
        ("debug_value ^0 as vec2 = %one", "each of its lanes"),
    ],
)
def test_a_bad_record_is_an_error_on_its_line(line, message):
    text = f"""spirv_debug_node: ^0 = DebugLocalVariable("v")
    impl main {{
        32 %one = load_const (1)
        {line}
    }}"""
    with pytest.raises(NirError, match=message) as caught:
        parse_shader(text)
    assert caught.value.line == 4
