"""What goes wrong is an error with the interpreter's words, and what is missing is named."""

import sys

import pytest

import nirkit
from nirkit.backend.llvm import compiler
from nirkit.ir.exec.errors import Fault
from support.native import assert_agrees, load, runners

HEAD = """layout(local_size_x = 20) in;
layout(binding = 0) buffer Data { int far; vec4 data[]; };
layout(push_constant) uniform Push { float pushed[2]; };
shared float cells[20];
#define id int(gl_GlobalInvocationID.x)
"""
BAD_ACCESSES = [
    "data[id + 230].y = 1.0;",
    "data[id] = data[far];",
    "data[id] = data[id + 60 - (id + 1) / 30 * far];",
    "data[id].x = pushed[id / 13];",
    "float own[3]; own[id] = 1.0; data[id].x = own[1];",
    "cells[id % 20 + id / 39] = 1.0; data[id].x = 1.0;",
]


def message(run):
    with pytest.raises(Fault) as caught:
        run()
    return caught.value.message, caught.value.line


@pytest.mark.parametrize("statement", BAD_ACCESSES)
def test_an_access_out_of_range(statement):
    shader = nirkit.parse(nirkit.to_text(load(f"{HEAD}void main() {{ {statement} }}")))
    interpreted, native = runners(shader, {"far": 1 << 26})
    assert message(native) == message(interpreted)
    assert_agrees(shader, {"far": 1 << 26}, robust=True)


@pytest.mark.parametrize(
    "loop", ["while (id >= far) data[id].x++;", "while (far > 0) { data[id].x++; barrier(); }"]
)
def test_a_loop_that_does_not_end(loop):
    interpreted, native = runners(load(f"{HEAD}void main() {{ {loop} }}"), {"far": 7}, steps=500)
    assert message(native)[0] == message(interpreted)[0]


@pytest.mark.parametrize(
    ("text", "what"),
    [
        ("shader: MESA_SHADER_GEOMETRY\nimpl main {\n}", "geometry shaders as native code"),
        ("impl main {\n32 %x = opaque OpReadClockKHR (uint { 3 }) -> uint\n}", "OpReadClockKHR"),
        ("impl main {\n32 %x = @load_mystery\n}", "@load_mystery, which has no known meaning"),
        (
            """decl_var shared float[100000000] huge
            impl main {
                %all = deref_var &huge
                %first = deref_array &(*%all)[0]
                32 %value = @load_deref (%first)
            }""",
            "past the limit of 256 MiB",
        ),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_what_cannot_run_is_named(text, what):
    with pytest.raises(nirkit.NirError, match=what):
        nirkit.interpret(nirkit.parse(text), native=True)


def test_without_llvmlite_the_extra_is_named(monkeypatch):
    compiler._llvm.cache_clear()
    monkeypatch.setitem(sys.modules, "llvmlite.binding", None)
    with pytest.raises(nirkit.NirError, match=r"pip install 'nirkit\[native\]'"):
        compiler.object_file("")
