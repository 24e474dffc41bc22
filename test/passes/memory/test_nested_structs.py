"""A struct's size can be exponential in its text, so its copies are split whole or not at all."""

import pytest

from nirkit.ir.core.instructions import Intrinsic
from nirkit.ir.text.parser import parse_shader
from nirkit.passes.context import Context
from nirkit.passes.manager import run_passes
from support.snippets import instructions


def nested(depth):
    structs = [f"decl_struct S{n + 1} {{ S{n} a; S{n} b }}" for n in range(depth)]
    return "\n".join(["decl_struct S0 { int m }", *structs]) + (
        f"""
        decl_var shared S{depth} s
        impl main {{
            decl_var S{depth} local
            %s = deref_var &s
            %local = deref_var &local
            @copy_deref (%local, %s)
        }}"""
    )


@pytest.mark.parametrize("name", ["split-var-copies", "split-struct-vars", "lower-vars-to-ssa"])
@pytest.mark.parametrize(("depth", "accesses"), [(3, 8), (12, 1)])
def test_copy(name, depth, accesses):
    shader = parse_shader(nested(depth))
    run_passes(shader, [name, name], Context())
    assert len(instructions(shader, Intrinsic)) == accesses
