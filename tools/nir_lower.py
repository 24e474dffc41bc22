"""nir-lower: remove what a target lacks."""

from typing import Annotated

from typer import Option

from nirkit.tools.cli import flags
from nirkit.tools.cli.command import tool
from nirkit.tools.cli.files import write_output
from nirkit.tools.cli.plugins import load_plugins
from nirkit.tools.cli.shaders import read_shader, write_shader
from nirkit.tools.driver.codegen import check_target

ListOptions = Annotated[
    bool, Option("-list-options", help="Explain each option; with -target, those that it sets.")
]


@tool(
    "nir-lower",
    example="nir-lower -target vec4 in.nir\nnir-lower -option lower_fdiv -option lower_b2f in.nir",
)
def main(
    source: flags.Source = "-",
    output: flags.Output = "-",
    target: flags.Target = "",
    option: flags.TargetOptions = None,
    list_options: ListOptions = False,
    rules: flags.RuleFiles = None,
    exact: flags.Exact = False,
    no_reassociate: flags.NoReassociate = False,
    plugins: flags.Plugins = None,
) -> None:
    """Remove what a target lacks, optimise what that exposed, then run the late rules."""
    from nirkit.backend.lowering import lower, options_for
    from nirkit.backend.options import OPTIONS
    from nirkit.passes.context import Context

    options = flags.split_commas(option)
    load_plugins(plugins)
    check_target(target or None, options)
    if list_options:
        asked = options_for(target or None, options)
        shown = [each for each in OPTIONS.values() if each.name in asked or not target]
        write_output(output, "".join(f"{each.name:<26}{each.summary}\n" for each in shown))
        return
    context = Context()
    context.rule_files = rules or []
    context.exact = exact
    context.reassociate = not no_reassociate
    shader = read_shader(source)
    lower(shader, target or None, options, context)
    write_shader(output, shader)
