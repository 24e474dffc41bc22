"""nir-import: SPIR-V, GLSL, HLSL or a driver's log to .nir."""

import os
from typing import Annotated

import typer

from nirkit.tools.cli import flags
from nirkit.tools.cli.command import tool
from nirkit.tools.cli.shaders import write_shader
from nirkit.tools.driver import report
from nirkit.tools.driver.files import (
    display_name,
    make_folder,
    names_a_folder,
    read_bytes,
    refuse_to_replace,
)
from nirkit.tools.driver.frontend import Import, Input, load_shaders, without_glsl

Exact = Annotated[
    bool, typer.Option("-exact", help="Keep matrix products whole, for nir-opt -exact.")
]
Index = Annotated[
    int | None,
    typer.Option("-index", metavar="N", min=1, help="Take the Nth shader of a log, from 1."),
]


@tool(
    "nir-import",
    example="nir-import blur.frag -D TAPS=9 -o blur.nir\nnir-import driver.log -o dumps/",
)
def main(
    source: flags.Source = "-",
    output: flags.Output = "-",
    stage: flags.Stage = "",
    entry: flags.Entry = "",
    defines: flags.Defines = None,
    include_folders: flags.IncludeFolders = None,
    debug_info: flags.DebugInfo = False,
    target_env: flags.TargetEnv = "",
    exact: Exact = False,
    index: Index = None,
) -> None:
    """Convert SPIR-V, GLSL, HLSL, a .shader_test or the NIR in a Mesa log to .nir.

    With -o DIR/, each shader of a log gets a file of its own.
    """
    options = Import(
        stage, entry, defines or (), include_folders or (), target_env, exact, debug_info
    )
    options.check()
    given = without_glsl(Input(display_name(source), read_bytes(source)), options)
    shaders = load_shaders(given, options, index or 0)
    if names_a_folder(output):
        make_folder(output)
        stem = "stdin" if source == "-" else os.path.basename(source)
        for number, shader in enumerate(shaders, index or 1):
            write_shader(os.path.join(output, f"{stem}.{number}.nir"), shader)
        return
    keeps_all = source.endswith(".nir") and not (index or stage)
    refuse_to_replace(output, given.includes if keeps_all else [source, *given.includes])
    write_shader(output, *shaders)
    if len(shaders) > 1:
        report.show(
            f"note: these are {len(shaders)} shaders, and the other tools take one: "
            "choose with -stage or -index N, or write a file for each with -o DIR/"
        )
