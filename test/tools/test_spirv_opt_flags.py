"""nirc under spirv-opt's command lines."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from nirkit.ir.spirv.environments import ENVIRONMENTS
from nirkit.tools import nir_import
from nirkit.tools.driver.spirv_opt import FLAGS, IMPROVES, REFUSED
from nirkit.tools.nirc import main
from support.lavapipe import run_compute
from support.toolchain import assemble, compile_glsl, disassemble, validate

SHADER = """#version 450
layout(constant_id = 1) const int COUNT = 3;
layout(constant_id = 2) const float SCALE = 2.0;
layout(binding = 0) buffer Data { float data[]; };
layout(set = 1, binding = 1) buffer Unused { float unused[]; };
float total;
float never() { return 1.0; }
float twice(float x) { if (x < 0.0) return 0.0; return x * SCALE; }
void main() {
    float parts[2] = float[](data[0], data[1]);
    total = float(COUNT);
    for (int i = 0; i < 2; i++) total += twice(parts[i]);
    data[0] = total;
}
"""
FRAGMENT = """#version 450
layout(location = 0) in vec4 used;
layout(location = 1) in vec4 idle;
layout(location = 0) out vec4 colour;
layout(location = 1) out vec4 unwritten;
struct Light { vec4 dim; vec4 bright; };
layout(binding = 0) uniform Block { vec4 first; float a, b, c, d, e; Light lights[2]; vec4 after; };
layout(binding = 1) uniform sampler2D spare;
vec4 wave(vec4 x, float by) {
    x += by;
    return sin(cos(sin(cos(sin(cos(sin(cos(x) * x) * x) * x) * x) * x) * x) * x) * tan(x) * exp(x);
}
void main() { colour = wave(wave(wave(wave(used, 1.0), 2.0), 3.0), 4.0) * lights[1].bright; }
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.spv").write_bytes(compile_glsl(SHADER, env="vulkan1.0"))
    Path("frag.spv").write_bytes(compile_glsl(FRAGMENT, "frag"))


def output(*flags, source="in.spv"):
    assert main([*flags, source, "-o", "out.spv"]) == 0
    return Path("out.spv").read_bytes()


def listing(*flags, source="in.spv"):
    module = output(*flags, source=source)
    validate(module)
    return disassemble(module)


def result(module):
    return run_compute(module, {0: np.float32([7, 2])})[0][0]


def error(capsys, *arguments, status=2):
    assert main([*arguments, "-o", "out.spv"]) == status
    assert not Path("out.spv").exists()
    return capsys.readouterr().err


def test_every_flag_in_spirv_opts_help_is_known():
    text = subprocess.run(["spirv-opt", "--help"], capture_output=True, text=True).stdout
    listed = set(re.findall(r"(?m)^  (--[\w-]+)", text)) - {"--version"}
    assert len(listed) > 60 and not listed - FLAGS.keys()


@pytest.mark.parametrize("name", FLAGS)
def test_each_flag_runs_or_is_refused_by_name(name, capsys):
    flag = FLAGS[name]
    if flag.kind == REFUSED:
        assert f"spirv-opt's {name} is not supported" in error(capsys, name, "in.spv")
        return
    module = output(f"{name}={flag.example}" if flag.example else name)
    validate(module)
    if flag.kind == IMPROVES:
        assert result(module) == 21


def test_single_passes_add_up_and_yield_to_the_pipeline():
    flags = "--inline-entry-points-exhaustive --private-to-local --ssa-rewrite".split()
    text = listing(*flags, "--eliminate-dead-code-aggressive")
    assert "OpFunctionCall" not in text and "Private" not in text
    assert output("--redundancy-elimination", "-O", "--ccp") == output("-O")


def test_returns_are_merged():
    assert listing().count("OpReturnValue") == 2
    assert listing("--merge-return").count("OpReturnValue") == 1


def test_dont_inline_holds_until_it_is_removed():
    text = re.sub(r"(%twice\w* = OpFunction %float) None", r"\1 DontInline", listing())
    Path("in.spv").write_bytes(assemble(text))
    assert "OpFunctionCall" in listing("--inline-entry-points-exhaustive")
    assert "OpFunctionCall" not in listing("--remove-dont-inline", "-O")


def test_defaults_are_set_and_frozen_in_the_order_given():
    setting = ("--set-spec-const-default-value", "1:10  2:0.5 99:1")
    assert "SpecId 1" in listing(*setting) and result(output(*setting)) == 14.5
    assert "OpSpec" not in listing(*setting, "--freeze-spec-const", "-O")
    assert result(output(*setting, "--freeze-spec-const", "-O", "-verify")) == 14.5
    assert result(output("--freeze-spec-const", *setting)) == 21


def test_flags_that_edit_the_interface():
    moved = listing("--switch-descriptorset=1:3")
    assert re.findall(r"DescriptorSet (\d)", moved) == ["0", "3"]
    assert "RelaxedPrecision" in listing("--relax-float-ops")
    assert b"SPV_KHR_maximal_reconvergence" in output("--modify-maximal-reconvergence=add")
    both = [f"--modify-maximal-reconvergence={each}" for each in ("add", "remove")]
    assert output(*both) == output()
    entry = re.search(
        "OpEntryPoint.*", listing("--remove-unused-interface-variables", source="frag.spv")
    )
    assert "%used" in entry[0] and "%idle" not in entry[0]


def test_the_two_kinds_of_stripping():
    source = """#version 450
    #extension GL_EXT_debug_printf : require
    layout(location = 0) out int o;
    void main() { debugPrintfEXT("hello"); o = 1; }"""
    text = disassemble(compile_glsl(source, "frag"))
    text = text.replace("OpExtension", 'OpExtension "SPV_GOOGLE_hlsl_functionality1"\nOpExtension')
    text = text.replace("OpDecorate", 'OpDecorateString %o UserSemantic "SV_Target"\nOpDecorate')
    Path("in.spv").write_bytes(assemble(text))
    text = listing("--strip-debug")
    assert "OpName" not in text and "hello" in text and "SV_Target" in text
    text = listing("--strip-nonsemantic")
    assert "OpName" in text and not re.search("hello|SV_Target|OpExtension|NonSemantic", text)


def test_for_size():
    small = listing("-Os", "-verify", source="frag.spv")
    assert len(output("-Os", source="frag.spv")) < len(output("-O", source="frag.spv"))
    assert small.count("OpFunctionCall") == 4 and "OpVariable %_ptr_Function" not in small
    assert re.findall(r'OpMemberName.*"(\w+)"', small) == ["dim", "bright", "lights"]
    assert re.findall(r"Offset (\d+)", small) == ["0", "16", "0", "48"]
    assert "%idle" not in small and "%spare" not in small and "%unwritten" in small
    assert result(output("-Os")) == 21


def test_a_struct_may_be_stored_as_another_of_its_shape():
    source = """#version 450
    struct A { float x; }; struct B { float x; };
    layout(binding = 0) buffer Data { float data[]; };
    void main() { B b = B(1.0); A a = A(data[1]); data[0] = b.x + a.x; }"""
    text = disassemble(compile_glsl(source)).replace("OpStore %a ", "OpStore %b ")
    Path("in.spv").write_bytes(assemble(re.sub(r"(OpAccessChain \S+) %a ", r"\1 %b ", text)))
    validate(output("--relax-struct-store"))
    assert result(output("--relax-struct-store")) == 4


def test_what_is_preserved():
    text = listing("-Os", "--preserve-bindings", source="frag.spv")
    assert "%spare" in text and '"after"' in text and "%idle" not in text
    text = listing("--preserve-interface", "-Os", source="frag.spv")
    assert "%idle" in text and "%spare" not in text
    assert "%spare" not in listing("--legalize-hlsl", source="frag.spv")
    assert "%spare" in listing("--legalize-hlsl", "--preserve-bindings", source="frag.spv")
    assert "%spare" in listing("-O", source="frag.spv")


def test_an_argument_that_is_read_afterwards_stays_a_pointer():
    source = FRAGMENT.replace("vec4 x,", "inout vec4 x,").partition("void main")[0]
    source += "void main() { vec4 v = used;" + "colour = wave(v, 1.0) + v;" * 4 + "}"
    Path("in.spv").write_bytes(compile_glsl(source, "frag"))
    assert "OpFunctionParameter %_ptr_Function_v4float" in listing("-Os", "-verify")


@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_each_target_environment(name):
    assert output(f"--target-env={name}") == output()


def test_a_module_that_is_too_new_for_its_environment(capsys):
    message = error(capsys, "--target-env=vulkan1.0", "frag.spv", status=1)
    assert "SPIR-V 1.3, and vulkan1.0 takes at most 1.0" in message


def test_source_is_compiled_for_the_environment():
    Path("a.comp").write_text(SHADER)
    assert "Version: 1.4" in disassemble(output("--target-env=vulkan1.1spv1.4", source="a.comp"))


def test_flags_from_a_file():
    Path("my.cfg").write_bytes(b"\xef\xbb\xbf# -exact\r\n-Os\t--strip-debug\r\n\r\n--loop-fusion 4")
    assert output("-Oconfig=my.cfg") == output("-Os", "-strip")


def test_traces_go_to_stderr(capsys):
    output("--print-all", "--time-report", "--ssa-rewrite")
    said = capsys.readouterr()
    assert "// after lower-vars-to-ssa" in said.err and " ms  dce" in said.err and not said.out


def test_the_standard_streams():
    given = Path("in.spv").read_bytes()
    done = subprocess.run(["nirc", "-Os", "-", "-o", "-"], input=given, capture_output=True)
    assert done.stdout == output("-Os")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--target-env=opencl2.0", "-target-env takes one of"),
        ("--switch-descriptorset=1", "takes a value such as '0:2', not '1'"),
        ("--ccp=1", "--ccp takes no value"),
        ("-Oconfig=missing.cfg", "missing.cfg"),
        ("-Oconfig=nested.cfg", "do not nest"),
        ("--strip-debgu", "--strip-debug"),
    ],
)
def test_wrong_command_lines(arguments, message, capsys):
    Path("nested.cfg").write_text("-Oconfig=nested.cfg")
    assert message in error(capsys, arguments, "in.spv")


def test_help_leaves_the_spellings_to_their_page(capsys):
    main(["--help"])
    text = capsys.readouterr().out
    assert "-Os" in text and "--ccp" not in text and "spirv-opt.md" in text


def test_hlsl_files(capsys):
    Path("tap.hlsli").write_text(
        "float4 tap(Texture2D t) { Texture2D u = t; return u[int2(K, 0)]; }"
    )
    text = '#include "tap.hlsli"\nTexture2D T;\nfloat4 shade() : SV_Target { return tap(T); }'
    for name in ("a.hlsl", "a.ps.hlsl"):
        Path(name).write_text(text)
    assert "does not say its stage" in error(capsys, "a.hlsl", status=1)
    assert "no function 'main'" in error(capsys, "-DK=1", "a.ps.hlsl", status=1)
    assert "tap.hlsli:1:" in error(capsys, "-entry", "shade", "a.ps.hlsl", status=1)
    flags = ["-DK=1", "-entry", "shade", "-stage", "frag"]
    assert 'Fragment %shade "shade"' in listing("-O", "-verify", *flags, source="a.hlsl")
    assert nir_import.main([*flags, "a.hlsl", "-o", "a.nir"]) == 0
    assert "OpImageFetch" in listing("--legalize-hlsl", source="a.nir")
