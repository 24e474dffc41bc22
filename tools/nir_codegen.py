"""nir-codegen: lowered .nir to a SPIR-V binary or vec4 assembly."""

from nirkit.tools.cli import flags
from nirkit.tools.cli.command import tool
from nirkit.tools.cli.shaders import read_shader
from nirkit.tools.driver.codegen import check_target, generate
from nirkit.tools.driver.files import refuse_to_replace, write_output
from nirkit.tools.driver.plugins import load_plugins


@tool(
    "nir-codegen",
    example="nir-lower blur.nir | nir-codegen -target spirv -o blur.spv\n"
    "nir-lower -target vec4 blur.nir | nir-codegen -target vec4 -registers 8",
)
def main(
    source: flags.Source = "-",
    output: flags.Output = "-",
    target: flags.Target = "spirv",
    registers: flags.Registers = 24,
    plugins: flags.Plugins = None,
) -> None:
    """Write a SPIR-V binary or vec4 assembly for a shader that nir-lower has prepared."""
    load_plugins(plugins)
    check_target(target)
    refuse_to_replace(output, [source, *(plugins or ())])
    write_output(output, generate(read_shader(source), target, registers))
