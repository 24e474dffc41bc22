"""Print then parse loses nothing."""

import itertools
import random
import re
from pathlib import Path

import pytest

from nirkit.ir.core import modes, types
from nirkit.ir.core.flags import Flags, Location
from nirkit.ir.core.instructions import Call, LoadSymbol
from nirkit.ir.core.shader import EntryPoint, Environment, Parameter, Shader, Variable
from nirkit.ir.core.types import Constant, Decoration, Member, Struct, Symbol, Text
from nirkit.ir.edit.builder import at_end
from nirkit.ir.text.parser import parse_shader
from nirkit.ir.text.printer import Formatter, format_instr, print_shader
from support.fingerprint import fingerprint

FROZEN = Path(__file__).parents[2] / "frozen" / "nir"
FORMAT_PAGE = Path(__file__).parents[3] / "docs" / "format.md"
HOSTILE_NAMES = [
    *("", " ", "7", "#1", "a#1", '"', "\\", "a b", "x\n}\nimpl evil {", "// exact", " !relaxed"),
    *("vec4", "none", "shared", "mat4x16a0B", "null", "if", "block", "ssa_1", "set", "row_major"),
    *("f(", "f(vf2;", "f()", "f(3", "a.b", "a[0]", "%1", "{", "}", ";", "é\u2028\x1b[2J", "\r"),
    *("entrypoint", "Opaque", "ptr", "pure", "inf", "block b1:", "a" * 300),
]


def assert_survives(shader):
    text = print_shader(shader)
    again = parse_shader(text)
    assert fingerprint(again) == fingerprint(shader)
    assert print_shader(again) == text
    return text


def empty_shader(stage="fragment"):
    shader = Shader()
    shader.entry_points.append(EntryPoint("main", stage, shader.add_function("main")))
    return shader


@pytest.mark.parametrize("path", sorted(FROZEN.glob("*.nir")), ids=lambda path: path.stem)
def test_frozen_samples_are_still_read(path):
    assert_survives(parse_shader(path.read_text()))


def test_the_complete_sample_means_what_it_meant():
    """Version 2 says non-uniform of the accesses, where version 1 said it of their deref."""
    text = (FROZEN / "v1-complete.nir").read_text()
    migrated = (
        text.replace("nir_version: 1", "nir_version: 2")
        .replace(" !non_uniform", "")
        .replace("(gather_component), ", "(gather_component), non-uniform (access), ")
        .replace("pure OpImageQueryLod", "pure access=non-uniform OpImageQueryLod")
    )
    assert print_shader(parse_shader(text)) == migrated


def test_our_comments_carry_no_meaning():
    shader = parse_shader((FROZEN / "v1-mesa-style.nir").read_text())
    bare = re.sub(r"  //.*", "", print_shader(shader))
    assert fingerprint(parse_shader(bare)) == fingerprint(shader)


def test_the_documented_examples_parse():
    examples = re.findall(r"```nir\n(.*?)```", FORMAT_PAGE.read_text(), re.S)
    assert examples
    for example in examples:
        assert_survives(parse_shader(example))


def test_a_file_as_people_save_it():
    text = (FROZEN / "v1-complete.nir").read_text()
    saved = "\ufeff" + text.replace("    ", "\t").replace("\n", " \r\n\r\n").rstrip()
    assert print_shader(parse_shader(saved)) == print_shader(parse_shader(text))


def test_comments_may_stand_anywhere():
    text = (FROZEN / "v1-complete.nir").read_text()
    noise = ' // CHECK: } else { "if %1 {{.*}}\n  // RUN: impl x { ; loop {\n'
    lines = [line + ("\n" if "label:" in line else noise) for line in text.splitlines()]
    assert print_shader(parse_shader(noise + "".join(lines))) == print_shader(parse_shader(text))


@pytest.mark.parametrize("name", HOSTILE_NAMES, ids=range(len(HOSTILE_NAMES)))
def test_any_name_comes_back_and_stays_text(name):
    shader = empty_shader()
    main = shader.functions[0]
    shader.info["name"] = shader.entry_points[0].name = name
    shader.environment = Environment()
    shader.environment.extensions.append(name)
    builder = at_end(main.body.first)
    builder.flags = Flags(0, Location(name, 1, 2))
    for _ in range(2):
        symbol = Symbol(name, types.UINT)
        shader.symbols.append(symbol)
        struct = Struct(name)
        struct.add(Member(name, types.FLOAT))
        struct.add(Member(name, types.array(types.FLOAT, 0, 0, symbol)))
        variable = Variable(name, struct, modes.SHADER_TEMP)
        variable.decorations.append(Decoration("UserSemantic", [Text(name), struct, variable]))
        shader.variables.append(variable)
        shader.entry_points[0].interface.append(variable)
        callee = shader.add_function(name)
        callee.parameters.append(Parameter(name, 32, 1, struct, modes.FUNCTION_TEMP))
        for target in (variable, main.add_local(name, struct)):
            root = builder.deref_var(target)
            value = builder.load(builder.deref_struct(root, 0))
            value.name = root.name = name
            builder.alu("fneg", value)
        call = Call(callee)
        call.add_src(root)
        builder.insert(call)
        builder.insert(LoadSymbol(symbol))
    text = assert_survives(shader)
    assert all(line.isascii() and line.isprintable() for line in text.split("\n"))


def test_every_bit_of_a_number_survives():
    generator = random.Random(1)
    shader = empty_shader()
    builder = at_end(shader.functions[0].body.first)
    for bits in (8, 16, 32, 64):
        top = 1 << bits - 1
        patterns = [0, 1, top, top - 1, top + 1, 2 * top - 1]
        patterns += [generator.getrandbits(bits) for _ in range(100)]
        for pattern in patterns:
            builder.alu("mov", builder.const(bits, (pattern,)))
            for base in ("int", "uint", "float")[: 2 if bits == 8 else 3]:
                variable = shader.functions[0].add_local("", types.numeric(base, bits))
                variable.initializer = Constant(variable.type, (pattern,))
    assert_survives(shader)


def test_every_image_type_survives():
    shader = empty_shader()
    generator = random.Random(2)
    texels = [types.FLOAT, types.INT, types.numeric("uint", 64), types.numeric("float", 16)]
    dims = ["1D", "2D", "3D", "Cube", "Rect", "Buffer", "SubpassData", "TileImageDataEXT"]
    both = (False, True)
    for details in itertools.product(dims, range(3), both, both, range(3)):
        format = generator.choice(["Unknown", "Rgba8Snorm", "R11fG11fB10f", "R64ui", "Novel"])
        type = types.image(generator.choice(texels), *details, format, generator.choice(both))
        shader.variables.append(Variable("", type, modes.UNIFORM))
    assert_survives(shader)


@pytest.mark.parametrize("stage", ["vertex", "fragment", "tess_ctrl"])
def test_every_placement_survives(stage):
    shader = empty_shader(stage)
    generator = random.Random(3)
    block = Struct("Block")
    block.add(Member("x", types.FLOAT))
    choices = {
        "builtin": ["", "", "Position", "FragCoord", "SampleMask", "HitKindKHR"],
        "location": [-1, 0, 3],
        "component": [-1, -1, 0, 2],
        "binding": [-1, 0, 2],
        "descriptor_set": [-1, 0],
        "driver_location": [0, 0, 4],
        "slot": ["", "", "", "VARYING_SLOT_COL0", "VARYING_SLOT_POS", "1", "odd slot"],
        "matrix_stride": [0, 16],
        "row_major": [False, True],
    }
    kinds = [types.FLOAT, block, types.matrix(types.numeric("float", 32, 2), 3)]
    for mode in [*modes.MODE_NAMES][:8] * 40:
        variable = Variable("v", generator.choice(kinds), mode)
        for field, values in choices.items():
            setattr(variable, field, generator.choice(values))
        shader.variables.append(variable)
    assert_survives(shader)


def test_a_module_with_no_entry_point_gains_none():
    shader = Shader()
    shader.add_function("main")
    assert_survives(shader)


def test_the_deepest_nesting():
    text = "impl main {\n%c = load_const (true)\n" + "if %c {\n" * 1023 + "}\n" * 1024
    printed = print_shader(parse_shader(text))
    assert printed.count("if %c") == 1023
    assert print_shader(parse_shader(printed)) == printed


def test_a_trace_has_the_names_of_the_print_and_keeps_them():
    function = parse_shader(
        """decl_var shared vec2[4] v
        impl main {
            %7 = deref_var &v
            %8 = load_const (2)
            %9 = deref_array &(*%7)[%8]
        }"""
    ).functions[0]
    root, index, element = function.instructions()
    assert format_instr(index, function) == "32 %1 = load_const (0x00000002)"
    formatter = Formatter(function)
    root.detach()
    assert formatter.path(element) == "v[%1]"
    assert formatter.value(index) == "%1 (0x2)"
