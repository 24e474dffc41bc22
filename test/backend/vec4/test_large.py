"""Shapes whose code must not grow faster than their source: long copies, and many live values."""

import pytest

import nirkit
from bench.large_shaders import array_copy, live_variables
from nirkit.backend.vec4 import assembly_stats, compile_shader, load_assembly
from support.execute import as_shader, assert_same_results
from support.lowered import from_glsl, lowered, names_in
from support.toolchain import compile_glsl


def imported(source):
    return nirkit.load(compile_glsl(source, env="vulkan1.2"))


def assembly(shader, registers=24):
    return compile_shader(lowered(shader, "vec4"), registers)


def checked(shader, registers=24):
    text = assembly(shader, registers)
    assert_same_results(shader, load_assembly(text, "large.s"), exact=True)
    return text


def length(text):
    return assembly_stats(text, "large.s")["instructions"]


def test_the_code_of_a_copy_does_not_depend_on_its_length():
    huge, short = assembly(imported(array_copy(200_000))), checked(imported(array_copy(65)))
    assert length(huge) == length(short) < 16
    assert "scratch" not in huge


def test_a_short_copy_needs_no_loop():
    assert "loop" not in checked(imported(array_copy(64)))


@pytest.mark.parametrize(
    ("declarations", "code"),
    [
        ("S from, to;", "S mine = from; mine.cells[n % 2u][n % 33u].y = n; to = mine;"),
        ("S from, to;", "tile = from; tile.first += n; to = tile;"),
        ("S pair[2];", "if (n != 7u) pair[n & 1u] = pair[n >> 1 & 1u];"),
    ],
)
def test_long_arrays_within_structs_and_arrays(declarations, code):
    source = f"""struct S {{ uint first; uvec2 cells[2][33]; mat2 last; }};
        layout(binding = 0, row_major) buffer B {{ uint n; {declarations} }};
        shared S tile;
        void main() {{ {code} }}"""
    assert "loop" in checked(from_glsl(source, env="vulkan1.2"))


@pytest.mark.parametrize("qualifier", ["", "restrict"])
@pytest.mark.parametrize("wildcard", [False, True])
def test_bindings_that_may_overlap_are_read_before_they_are_written(qualifier, wildcard):
    steps = "%s = deref_array_wildcard &(*%from)[*]\n%t = deref_array_wildcard &(*%to)[*]"
    shader = as_shader(f"""shader: MESA_SHADER_COMPUTE
        decl_struct Words [Block] {{
            uint[70 stride=4] v offset=0
        }}
        decl_var ssbo Words a set=0 binding=0
        decl_var ssbo {qualifier} Words b set=0 binding=1
        impl main {{
            %a = deref_var &a
            %b = deref_var &b
            %from = deref_struct &%a->v
            %to = deref_struct &%b->v
            {steps * wildcard}
            @copy_deref ({"%t, %s" if wildcard else "%to, %from"})
        }}""")
    checked(shader)
    moves = [name for name in names_in(lowered(shader, "vec4")) if name[:4] in ("load", "stor")]
    between = [] if qualifier else ["store_scratch", "load_scratch"]
    assert moves == ["load_ssbo", *between, "store_ssbo"]


def test_a_long_array_is_zeroed_by_a_loop():
    shader = as_shader("""shader: MESA_SHADER_COMPUTE
        decl_struct Words [Block] {
            uint[70 stride=4] v offset=0
        }
        decl_var ssbo Words out set=0 binding=0
        impl main {
            decl_var uint[70] mine = { }
            %mine = deref_var &mine
            %fifth = deref_array &(*%mine)[5]
            32 %nine = load_const (9)
            @store_deref (%fifth, %nine) (wrmask=x)
            %out = deref_var &out
            %v = deref_struct &%out->v
            @copy_deref (%v, %mine)
        }""")
    after = lowered(shader, options=["lower_scratch"])
    assert names_in(after).count("store_scratch") == 2
    assert_same_results(shader, after, lowering=True)


def test_live_variables_cost_code_in_proportion():
    few = checked(lowered(imported(live_variables(12)), "vec4"), 6)
    assert assembly_stats(few, "large.s")["spills"] > 0
    some, many = (length(assembly(imported(live_variables(n)), 6)) for n in (50, 100))
    assert many < 2.2 * some
