"""What Mesa's print says in passing is understood, and what we do not know is kept."""

from pathlib import Path

import pytest

from nirkit.ir.core import flags
from nirkit.ir.core.access import REORDERABLE, VOLATILE
from nirkit.ir.core.instructions import Alu
from nirkit.ir.errors import NirWarning
from nirkit.ir.text.logs import find_dumps
from nirkit.ir.text.parser import parse_shader
from nirkit.ir.text.printer import print_shader

DUMP = (Path(__file__).parents[2] / "frozen" / "nir" / "v1-mesa-style.nir").read_text()


@pytest.fixture(scope="module")
def shader():
    return parse_shader(DUMP)


def test_both_spellings_of_exact(shader):
    operations = [each for each in shader.functions[0].instructions() if isinstance(each, Alu)]
    assert [each.flags.bits for each in operations] == [
        flags.EXACT,
        flags.EXACT | flags.PRESERVE_INF | flags.PRESERVE_NAN,
        flags.EXACT,
        flags.PRESERVE_SIGNED_ZERO,
        0,
    ]


def test_other_comments_mean_nothing(shader):
    assert not shader.functions[0].instructions()[-1].exact  # an output that is named "exact"
    by_hand = parse_shader("impl main {\n%a = undefined\n%b = fneg %a // exact only for 0\n}")
    assert not by_hand.functions[0].instructions()[-1].exact


def test_hints_in_comments(shader):
    choice = shader.functions[0].body.first.next
    assert (choice.hints, choice.after.next.hints) == (["DontFlatten"], ["Unroll"])


def test_only_the_hexadecimal_counts(shader):
    values = [getattr(each, "values", None) for each in shader.functions[0].instructions()]
    assert (0x3089705F,) in values


def test_members_are_inferred_with_their_layout(shader):
    struct = shader.variables[4].type
    (turn,) = struct.members
    assert struct.inferred
    assert (turn.name, turn.type.name, turn.matrix_stride, turn.row_major) == (
        ("turn", "mat2", 8, True)
    )
    assert shader.variables[2].type.members[0].builtin == "Position"


def test_different_structs_of_one_name():
    shader = parse_shader(
        """source_blake3: {0x1}
        decl_var ubo INTERP_MODE_NONE none block #0 (~0, 0, 0)
        decl_var ubo INTERP_MODE_NONE none block #1 (~0, 0, 1)
        decl_function main (0 params)
        impl main {
            32 %0 = deref_var &#0 (ubo block)
            32 %1 = deref_var &#1 (ubo block)
            32 %2 = deref_struct &%0->field0 (ubo vec4)
            32 %3 = deref_struct &%1->field0 (ubo #anon_struct_0001[2])
            32 %4 = deref_struct &%0->field0 (ubo vec4)
        }"""
    )
    members = shader.functions[0].instructions()[2:]
    assert [(each.index, each.type.length) for each in members] == [(0, 4), (1, 2), (0, 4)]
    printed = print_shader(shader)
    assert print_shader(parse_shader(printed)) == printed


def test_slots_become_locations_and_builtins(shader):
    assert [(v.location, v.builtin, v.slot, v.binding) for v in shader.variables] == [
        (3, "", "", -1),
        (-1, "InstanceIndex", "", -1),
        (-1, "", "VARYING_SLOT_POS", -1),
        (-1, "ClipDistance", "", -1),
        (-1, "", "", 3),
        (4, "", "", -1),
    ]


def test_header_keys_become_execution_modes():
    shader = parse_shader("workgroup_size: 4, 2\norigin_upper_left: true\nimpl main { }")
    size, origin = shader.entry_points[0].modes
    assert (size.name, [word.value for word in size.operands]) == ("LocalSize", [4, 2, 1])
    assert origin.name == "OriginUpperLeft"


def test_a_copy_keeps_either_demand_but_only_shared_promises():
    copy = (
        parse_shader(
            """decl_var float v
        impl main {
            %v = deref_var &v
            @copy_deref (%v, %v) (dst_access=volatile, src_access=reorderable)
        }"""
        )
        .functions[0]
        .instructions()[-1]
    )
    assert (copy.access.bits, copy.source_access.bits) == (VOLATILE, REORDERABLE)


def test_what_is_unknown_is_kept_and_named_in_one_warning():
    kept = [
        "wave_mood: calm",
        "fwobble %a.x, %a",
        "@load_weather (%a) (season=3, access=none)",
        "(wrmask=x, access=volatile|in-orbit, altitude=9)",
    ]
    with pytest.warns(NirWarning) as caught:
        shader = parse_shader(
            f"""{kept[0]}
            decl_var float v
            impl main {{
                32x2 %a = undefined
                32 %b = {kept[1]}
                32 %c = {kept[2]}
                32 %d = fmull %b, %c
                %v = deref_var &v
                @store_deref (%v, %d) {kept[3]}
            }}"""
        )
    assert [str(warning.message) for warning in caught] == [
        "unknown, and kept as written: header key 'wave_mood', opcode 'fwobble', intrinsic "
        "'load_weather', opcode 'fmull' (did you mean 'fmul'?), access 'in-orbit', index 'altitude'"
    ]
    printed = print_shader(shader)
    assert [each for each in kept if each not in printed] == []


@pytest.mark.filterwarnings("error")
def test_an_ordinary_dump_draws_no_warning():
    assert parse_shader(DUMP).stage == "vertex"


def test_dumps_are_found_in_a_log():
    noisy = DUMP.replace("decl_function bend", "driver: out of coffee\ndecl_function bend")
    log = f"NIR for program 3:\nshader: MESA_SHADER_COMPUTE\nnone\n{noisy}}}\nlinked: ok\n{DUMP}bye"
    found = find_dumps(log.replace("\n", "\r\n").replace("impl", "\x1b[1mimpl\x1b[0m"))
    assert [line for line, _ in found] == [4, 4 + noisy.count("\n") + 2]
    expected = print_shader(parse_shader(DUMP))
    assert [print_shader(parse_shader(text)) for _, text in found] == [expected] * 2
    assert found[0][1].count("\n") == noisy.count("\n")  # so that errors name the log's lines


def test_our_own_print_is_found_whole():
    printed = print_shader(parse_shader(DUMP))
    assert find_dumps(printed * 2) == [(1, printed), (printed.count("\n") + 1, printed)]


@pytest.mark.filterwarnings("error")
def test_a_variable_workgroup_size_is_kept_without_a_warning():
    header = "workgroup_size: 0, 0, 0 (variable)\n"
    assert header in print_shader(parse_shader(header + "impl main { }"))
