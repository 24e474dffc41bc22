"""nir-codegen: lowered .nir to SPIR-V, LLVM IR, an object file or vec4 assembly."""

from nirkit.tools.cli import flags
from nirkit.tools.cli.command import tool
from nirkit.tools.cli.shaders import read_shader
from nirkit.tools.driver.codegen import NATIVE_TARGETS, check_target, generate, native_files
from nirkit.tools.driver.files import refuse_to_replace, write_output
from nirkit.tools.driver.plugins import load_plugins


@tool(
    "nir-codegen",
    example="nir-lower blur.nir | nir-codegen -target spirv -o blur.spv\n"
    "nir-lower -target object blur.nir | nir-codegen -target object -o blur.o\n"
    "nir-lower -target vec4 blur.nir | nir-codegen -target vec4 -registers 8",
)
def main(
    source: flags.Source = "-",
    output: flags.Output = "-",
    target: flags.Target = "spirv",
    registers: flags.Registers = 24,
    plugins: flags.Plugins = None,
) -> None:
    """Write the code for a shader that nir-lower has prepared.

    With -target object, FILE.o comes with a C header, FILE.h, for the function nirkit_FILE.
    """
    load_plugins(plugins)
    check_target(target)
    refuse_to_replace(output, [source, *(plugins or ())])
    if target in NATIVE_TARGETS and output != "-":
        files = native_files(read_shader(source), target, output)
    else:
        files = {output: generate(read_shader(source), target, registers)}
    for path in files:
        refuse_to_replace(path, [source, *(plugins or ())])
    for path, content in files.items():
        write_output(path, content)
