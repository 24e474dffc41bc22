import pytest

from nirkit.ir.core import modes, slots, types
from nirkit.ir.core.shader import Variable


@pytest.mark.parametrize(
    ("stage", "mode", "text", "expected"),
    [
        ("vertex", modes.SHADER_IN, "VERT_ATTRIB_GENERIC3.xy", (3, -1, "", "")),
        ("vertex", modes.SHADER_OUT, "VARYING_SLOT_VAR12.zw", (12, 2, "", "")),
        ("fragment", modes.SHADER_OUT, "FRAG_RESULT_DATA1.xy", (1, -1, "", "")),
        ("vertex", modes.SHADER_OUT, "VARYING_SLOT_POS.xy", (-1, -1, "Position", "")),
        ("fragment", modes.SHADER_IN, "VARYING_SLOT_POS.xy", (-1, -1, "FragCoord", "")),
        ("fragment", modes.SHADER_OUT, "FRAG_RESULT_DEPTH.xy", (-1, -1, "FragDepth", "")),
        ("vertex", modes.SYSTEM, "SYSTEM_VALUE_VERTEX_ID", (-1, -1, "VertexIndex", "")),
        ("vertex", modes.SHADER_IN, "VERT_ATTRIB_TEX0.xy", (-1, -1, "", "VERT_ATTRIB_TEX0")),
        ("compute", modes.UNIFORM, "2", (2, -1, "", "")),
        ("compute", modes.SSBO, "2", (-1, -1, "", "2")),
    ],
)
def test_both_ways(stage, mode, text, expected):
    variable = Variable("v", types.numeric("float", 32, 2), mode)
    slots.assign_slot(variable, text, stage)
    assert (variable.location, variable.component, variable.builtin, variable.slot) == expected
    assert f"{slots.slot_name(variable, stage)}.{slots.slot_lanes(variable)}".rstrip(".") == text
