from nirkit.ir.core.shader import DOMINANCE
from nirkit.ir.text.parser import parse_shader
from nirkit.passes.analysis.variable_usage import local_usage
from nirkit.passes.context import Context
from nirkit.passes.manager import run_pass

TWO_FUNCTIONS = """
impl main {
    decl_var float x
    %x = deref_var &x
    %unused = @load_deref (%x)
}
impl other {
    decl_var float y
    %y = deref_var &y
    %one = load_const (1.0)
    @store_deref (%y, %one)
}
"""


def test_an_analysis_lasts_until_a_pass_changes_its_own_function():
    shader = parse_shader(TWO_FUNCTIONS, "<test>")
    main, other = shader.functions
    of_main, of_other = local_usage(main), local_usage(other)
    assert [len(usage.loads) for usage in of_main.values()] == [1]

    assert not run_pass(shader, "cse", Context())
    assert local_usage(main) is of_main

    assert run_pass(shader, "dce", Context())
    assert local_usage(main) == {}
    assert local_usage(other) is of_other
    assert main.analyses & DOMINANCE, "dce leaves the control flow alone"
