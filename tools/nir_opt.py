"""nir-opt: run passes on a `.nir` file."""

from nirkit.tools.cli import flags
from nirkit.tools.cli.command import tool
from nirkit.tools.cli.shaders import read_shader, write_shader


@tool("nir-opt", example="nir-opt -pass copy-prop-vars,dce in.nir")
def main(
    source: flags.Source = "-",
    output: flags.Output = "-",
    passes: flags.Passes = None,
) -> None:
    """Run passes, in the order given. With none: parse, validate and print."""
    from nirkit.passes.context import Context
    from nirkit.passes.manager import run_passes

    shader = read_shader(source)
    run_passes(shader, flags.split_commas(passes), Context())
    write_shader(output, shader)
