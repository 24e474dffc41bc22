"""nir-link: optimise the varyings between the stages of a pipeline."""

import os
from typing import Annotated

from typer import Argument, Option

from nirkit.tools.cli import flags
from nirkit.tools.cli.command import tool
from nirkit.tools.cli.shaders import read_shader, write_shader
from nirkit.tools.driver.files import display_name, make_folder, write_outputs
from nirkit.tools.driver.optimization import Optimization
from nirkit.tools.driver.pipelines import refuse_shared_outputs
from nirkit.tools.driver.usage import UsageError

Sources = Annotated[
    list[str], Argument(metavar="IN...", show_default=False, help="The stages, in any order.")
]
Folder = Annotated[
    str,
    Option(
        "-o",
        metavar="DIR",
        show_default=False,
        help="A folder for the outputs; - prints them in the pipeline's order.",
    ),
]
Verify = Annotated[
    bool, Option("-verify", help="Run the pipeline before and after; fail on a difference.")
]


@tool("nir-link", example="nir-link -O sky.vert.nir sky.frag.nir -o linked/")
def main(
    sources: Sources,
    output: Folder = "-",
    optimize: flags.Optimize = False,
    exact: flags.Exact = False,
    no_reassociate: flags.NoReassociate = False,
    verify: Verify = False,
) -> None:
    """Remove, merge and pack the varyings between the stages of one pipeline."""
    from nirkit.ir.text.printer import print_shader
    from nirkit.passes.link.stage import LinkedStage, in_pipeline_order
    from nirkit.tools.driver.linking import Linking

    outputs = [os.path.join(output, os.path.basename(source)) for source in sources]
    if output != "-":
        if "-" in sources:
            raise UsageError("-o DIR needs named inputs, to name its outputs after")
        refuse_shared_outputs(outputs)
    settings = Optimization(optimize=optimize, exact=exact, reassociate=not no_reassociate)
    stages = [
        LinkedStage(read_shader(path), display_name(path), settings.context()) for path in sources
    ]
    linking = Linking(stages, settings, verify)
    for stage in stages:
        settings.run_before_linking(stage.shader, stage.context)
    linking.run()
    if output == "-":
        write_shader(output, *[stage.shader for stage in in_pipeline_order(stages)])
        return
    make_folder(output)
    texts = [print_shader(stage.shader) for stage in stages]
    write_outputs(dict(zip(outputs, texts, strict=True)))
