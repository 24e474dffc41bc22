import pytest

from nirkit.ir.core.instructions import Intrinsic
from nirkit.ir.ops.intrinsics import STORE_DEREF
from nirkit.passes.analysis.divergence import function_divergence
from nirkit.passes.analysis.loops import function_loops
from nirkit.passes.context import Context
from nirkit.passes.manager import run_passes
from support.snippets import from_glsl, instructions


def analysed(body):
    """`u` and `n` are uniform, `d` is divergent, and `body` stores to `result` once."""
    shader = from_glsl(
        f"""#version 450
        layout(local_size_x = 8) in;
        layout(push_constant) uniform P {{ uint u, n; }};
        layout(binding = 0) buffer B {{ uint result; uint table[]; }};
        void main() {{ uint d = gl_LocalInvocationIndex, x = 0; {body} }}""",
        "comp",
    )
    run_passes(shader, ["lower-vars-to-ssa", "copy-prop", "remove-phis", "dce"], Context())
    return shader, function_divergence(shader.functions[0])


COUNT = "for (uint i = 0; i < n; i++)"


@pytest.mark.parametrize(
    ("body", "divergent"),
    [
        ("result = u * 3 + gl_WorkGroupID.x;", False),
        ("result = u + d;", True),
        ("result = table[u];", False),
        ("result = table[d];", True),
        ("result = atomicAdd(table[0], 1);", True),
        ("uint a[4]; a[d & 3] = 1; result = a[u];", True),
        ("if (u > 1) x = n; result = x;", False),
        ("if (d > 1) x = n; result = x;", True),
        ("if (d > 1) result = u + n;", False),
        ("switch (u) { case 1: x = n; case 2: x++; } result = x;", False),
        ("switch (d) { case 1: x = n; case 2: result = x; }", True),
        ("switch (u) { case 1: if (d > 1) break; x = n; } result = x;", True),
        (f"{COUNT} x += u; result = x;", False),
        ("for (uint i = 0; i < d; i++) result = i;", False),
        ("for (uint i = 0; i < d; i++) x += u; result = x;", True),
        (f"{COUNT} {{ if (d == i) return; x += u; }} result = x;", False),
        (f"{COUNT} {{ if (d == i) continue; result = i; }}", False),
        (f"{COUNT} {{ result = x; if (d == i) continue; x++; }}", True),
        (
            f"{COUNT} {{ result = x; switch (u) {{ case 1: if (d == i) break; continue; }} x++; }}",
            True,
        ),
    ],
)
def test_a_stored_value(body, divergent):
    shader, divergence = analysed(body)
    store = [i for i in instructions(shader, Intrinsic) if i.info is STORE_DEREF][-1]
    assert divergence.is_divergent_use(store.srcs[1]) == divergent


@pytest.mark.parametrize(
    ("statement", "exits", "continues"),
    [
        ("if (i == u) break;", False, False),
        ("if (i == d) break;", True, False),
        ("if (i == d) return;", True, False),
        ("if (i == d) x++;", False, False),
        ("if (i == d) { if (u > 1) continue; }", True, True),
    ],
)
def test_the_exits_of_a_loop(statement, exits, continues):
    shader, divergence = analysed(f"{COUNT} {{ {statement} result += x; }}")
    (loop,) = function_loops(shader.functions[0])
    assert divergence.has_divergent_exit(loop) == exits
    assert divergence.has_divergent_continue(loop) == continues
