import pytest

from nirkit.ir.core.float_controls import FloatControls
from nirkit.ir.core.shader import Shader
from nirkit.ir.edit.control import loops_within
from nirkit.passes.analysis.loops import count_trips, induction_variables
from support.outline import shader_with

STANDARD = FloatControls(Shader())
STAY = "if %c {; } else {; break; };"
LEAVE = "if %c {; break; };"


def loop_of(start, step, by, test, bound, body, continuing=""):
    shader = shader_with(f"""%start = load_const ({start}); %by = load_const ({by});
    %bound = load_const ({bound}); loop {{; %i = phi top: %start, next: %j;
    %sum = phi top: %0, next: %more; %j = {step} %i, %by; %more = iadd %sum, %x; {test}; {body}
    }} continue {{; {continuing} block next:; }}""")
    return loops_within(shader.functions[0].body)[0]


SHORT_CIRCUIT = (
    "%a = ilt %i, %bound; if %a {; block a:; } else {; block b:; }; %c = phi a: %p, b: %a"
)


@pytest.mark.parametrize(
    ("loop", "count"),
    [
        ((0, "iadd", 1, "%c = ilt %i, %bound", 4, STAY), 4),
        ((0, "iadd", 1, "%c = ige %i, %bound", 4, LEAVE), 4),
        ((-2, "iadd", 1, "%c = ige %bound, %i", 2, STAY), 5),
        ((-2, "iadd", 1, "%c = ult %i, %bound", 2, STAY), 0),
        ((9, "isub", 3, "%c = ine %i, %bound", 0, STAY), 3),
        ((8, "isub", 3, "%c = ine %i, %bound", 0, STAY), None),
        ((64, "ushr", 1, "%c = ult %bound, %i", 0, STAY), 7),
        ((0x7FFFFFFE, "iadd", 1, "%c = ilt %bound, %i", 0, STAY), 2),  # it wraps
        ((0, "iadd", 1, "%c = ilt %j, %bound", 4, "", STAY), 3),
        ((0.0, "fadd", 0.1, "%c = fge %bound, %i", 1.0, STAY), 10),  # ten tenths exceed 1.0
        ((0, "iadd", 1, "%a = ilt %i, %bound; %c = iand %p, %a", 4, STAY), 4),
        ((0, "iadd", 1, "%a = ilt %i, %bound; %c = ior %p, %a", 4, STAY), None),
        ((0, "iadd", 1, "%c = ilt %i, %bound", 4, "if %c {; continue; }; break;"), 4),
        ((0, "iadd", 1, "%c = ilt %i, %bound", 4, "if %c {; continue; } else {; break; };"), 4),
        ((0, "iadd", 1, "%c = ilt %i, %bound", 4, "if %p {; continue; }; break;"), None),
        ((0, "iadd", 1, SHORT_CIRCUIT, 4, STAY), 4),
        ((0, "iadd", 1, "%c = ilt %i, %x", 4, STAY), None),
        ((0, "iadd", 1, "%c = ilt %i, %bound", 33, STAY), None),
        ((0, "iadd", 1, "%c = ilt %i, %bound", 4, "if %p {; continue; };" + STAY), None),
        ((0, "iadd", 1, "%c = ilt %i, %bound", 4, f"if %p {{; {STAY} }};"), None),
    ],
)
def test_trip_count(loop, count):
    trips = count_trips(loop_of(*loop), 32, STANDARD)
    assert (trips and trips.count) == count


def test_floats_are_not_counted_in_another_rounding_mode():
    """Ten tenths reach 1.0 when rounded to the nearest, and fall short when rounded down."""
    controls = FloatControls(Shader())
    controls.nonstandard = 32
    floats = loop_of(0.0, "fadd", 0.1, "%c = flt %i, %bound", 1.0, STAY)
    integers = loop_of(0, "iadd", 1, "%c = ilt %i, %bound", 10, STAY)
    assert count_trips(floats, 32, STANDARD).count == 10
    assert count_trips(floats, 32, controls) is None
    assert count_trips(integers, 32, controls).count == 10


def test_induction_variables():
    loop = loop_of(0, "iadd", 1, "%c = ilt %i, %x", 4, STAY)
    assert [phi.name for phi in induction_variables(loop, STANDARD)] == ["i"]
