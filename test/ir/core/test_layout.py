"""One struct by each of the rules of layout."""

import pytest

from nirkit.ir.core.layout import BYTES, PACKED, SCALARS, SLOTS, Layout
from nirkit.ir.text.parser import parse_shader


def variable(members):
    return parse_shader(f"decl_struct S {{ {members} }}\ndecl_var S s\nimpl main {{\n}}").variables[
        0
    ]


@pytest.mark.parametrize(
    ("rule", "offsets", "size"),
    [
        (BYTES, [0, 16, 32, 64, 72, 80], 84),
        (PACKED, [0, 4, 16, 40, 48, 56], 64),
        (SCALARS, [0, 1, 4, 10, 12, 13], 14),
        (SLOTS, [0, 1, 2, 4, 6, 7], 8),
    ],
)
def test_where_members_lie(rule, offsets, size):
    shape = Layout(rule).of(variable("float16_t a; vec3 b; mat2x3 c; int[2] d; double e; bool f"))
    assert ([offset for offset, _ in shape.members], shape.size) == (offsets, size)


def test_only_the_hosts_bytes_follow_what_the_shader_states():
    stated = variable("mat2x3x16a0BRM m offset=32; float[2 stride=16] a offset=96")
    (start, matrix), (_, array) = Layout(BYTES).of(stated).members
    assert (start, matrix.stride, matrix.element.stride, array.stride) == (32, 4, 16, 16)
    (start, matrix), (_, array) = Layout(PACKED).of(stated).members
    assert (start, matrix.stride, matrix.element.stride, array.stride) == (0, 12, 4, 4)
