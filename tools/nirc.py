"""nirc: import, optimise, lower and emit in one process."""

import contextlib
import functools
import os
from typing import TYPE_CHECKING, Annotated

import typer

from nirkit.ir.errors import NirError
from nirkit.tools.cli import flags, spirv_opt
from nirkit.tools.cli.batch import CompileBatch
from nirkit.tools.cli.command import tool
from nirkit.tools.driver.codegen import output_suffix
from nirkit.tools.driver.executors import Executor, InProcess, ProcessPool
from nirkit.tools.driver.files import check_page_path, display_name, make_folder, names_a_folder
from nirkit.tools.driver.folders import Task, output_name, plan_folder
from nirkit.tools.driver.frontend import Import
from nirkit.tools.driver.job import Settings, run_job
from nirkit.tools.driver.optimization import PRUNINGS_FOR_SIZE, Optimization
from nirkit.tools.driver.spirv_opt import apply_flags
from nirkit.tools.driver.usage import UsageError
from nirkit.tools.watch import options as watch

if TYPE_CHECKING:
    from nirkit.ir.core.shader import Shader
    from nirkit.passes.context import Context

Sources = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="IN...",
        show_default=False,
        help="A file or a folder; - or nothing is stdin. With -link, a pipeline's stages.",
    ),
]
ForSize = Annotated[
    bool, typer.Option("-Os", help="As -O, but for size; unused inputs and resources go.")
]
Link = Annotated[
    bool, typer.Option("-link", help="Optimise the varyings between the stages of a pipeline.")
]
Verify = Annotated[
    bool, typer.Option("-verify", help="Run each shader before and after; fail on a difference.")
]
Prove = Annotated[
    bool, typer.Option("-prove", help="Prove the output, or warn of the step that is not proved.")
]
Depfiles = Annotated[
    bool, typer.Option("-MD", help="Beside each output OUT, write OUT.d for Make or Ninja.")
]
CacheFolder = Annotated[
    str | None, typer.Option("-cache", metavar="DIR", help="Keep results here, and reuse them.")
]
Scheduler = Annotated[
    str | None, typer.Option("-scheduler", metavar="ADDRESS", help="Work on this Dask cluster.")
]


@tool(
    "nirc",
    example="nirc -O blur.frag -o blur.spv\nnirc -O -j 8 shaders/ -o optimised/\n"
    "nirc -O -link sky.vert sky.frag -o linked/",
    spellings=spirv_opt.SPELLINGS,
)
def main(
    sources: Sources = None,
    output: flags.Output = "-",
    optimize: flags.Optimize = False,
    for_size: ForSize = False,
    link: Link = False,
    passes: flags.Passes = None,
    rule_files: flags.RuleFiles = None,
    exact: flags.Exact = False,
    no_reassociate: flags.NoReassociate = False,
    prune_interface: flags.PruneInterface = False,
    spec_constants: flags.SpecConstants = None,
    strip: flags.Strip = False,
    plugins: flags.Plugins = None,
    verify: Verify = False,
    prove: Prove = False,
    stage: flags.Stage = "",
    entry: flags.Entry = "",
    defines: flags.Defines = None,
    include_folders: flags.IncludeFolders = None,
    debug_info: flags.DebugInfo = False,
    target_env: flags.TargetEnv = "",
    target: flags.Target = "spirv",
    target_options: flags.TargetOptions = None,
    registers: flags.Registers = 24,
    html: watch.Html = "",
    jobs: flags.Jobs = 1,
    depfiles: Depfiles = False,
    cache_folder: CacheFolder = None,
    scheduler: Scheduler = None,
    spirv_opt_flags: spirv_opt.Carried = None,
) -> None:
    """Compile SPIR-V, GLSL, HLSL or .nir for a target: a file to a file, or a folder to a folder.

    spirv-opt's flags are taken too; docs/spirv-opt.md lists them.
    """
    sources = sources or ["-"]
    source = sources[0]
    if len(sources) > 1 and not link:
        raise UsageError("there is more than one input; give a folder, or -link for one pipeline")
    optimization = Optimization(
        passes=flags.split_commas(passes),
        optimize=optimize or for_size,
        for_size=for_size,
        prunings=PRUNINGS_FOR_SIZE if for_size else (),
        rule_files=rule_files or (),
        exact=exact,
        reassociate=not no_reassociate,
        prune_interface=prune_interface,
        spec_constants=spec_constants or (),
        strip=strip,
        spec_constants_optional=link or os.path.isdir(source),
    )
    settings = Settings(
        Import(stage, entry, defines or (), include_folders or (), target_env, exact, debug_info),
        apply_flags(spirv_opt_flags or (), optimization),
        target,
        flags.split_commas(target_options),
        registers,
        verify,
        plugins or (),
        prove,
    )
    if prove and (link or target != "spirv"):
        raise UsageError("-prove needs the SPIR-V target, and an interface that -link leaves alone")
    settings.reading.check()
    context = settings.new_context()  # so that a wrong flag is reported once, not for each shader
    if depfiles and "-" in (source, output):
        raise UsageError("-MD needs a named input and -o FILE")
    if html and (link or os.path.isdir(source) or cache_folder or scheduler):
        raise UsageError("-html shows one shader: give a file, and no -link, -cache or -scheduler")
    check_page_path(html, output, [source, *settings.files()])
    if link:
        from nirkit.tools.driver.pipelines import plan_pipelines

        plan = plan_pipelines(sources, output, output_suffix(target), settings.reading.stage)
    else:
        plan = [[task] for task in _plan(source, output, settings)]
    cache = None
    if cache_folder:
        from nirkit.tools.driver.cache import Cache

        cache = Cache(cache_folder, settings)
    batch = CompileBatch(plan, settings, cache, depfiles, is_folder=os.path.isdir(source))
    executor = _executor(min(jobs, len(plan)), scheduler)
    if not (_run_for_page(batch, html, source) if html else batch.run(executor)):
        raise typer.Exit(1)
    if unused := sorted(context.spec_values.keys() - batch.spec_ids):
        message = f"no shader here has a specialisation constant with the ID {unused[0]}"
        raise NirError(message, display_name(source))


def _plan(source: str, output: str, settings: Settings) -> list[Task]:
    suffix = output_suffix(settings.target)
    if os.path.isdir(source):
        if output == "-" or os.path.isfile(output):
            raise UsageError("the input is a folder, so -o must name a folder")
        return plan_folder(source, output, suffix, has_stage=bool(settings.reading.stage))
    if source != "-" and names_a_folder(output):
        make_folder(output)
        output = os.path.join(output, output_name(os.path.basename(source), suffix))
    return [Task(source, output)]


def _run_for_page(batch: CompileBatch, html: str, source: str) -> bool:
    with contextlib.ExitStack() as stack:

        def attach(shader: "Shader", context: "Context", text: str) -> None:
            page = watch.WatchOptions(html=html, source_text=text)
            stack.enter_context(page.watching(shader, context, source))

        return batch.run(InProcess(), functools.partial(run_job, watch=attach))


def _executor(processes: int, scheduler: str | None) -> Executor:
    if scheduler:
        from nirkit.tools.driver.cluster import Cluster

        return Cluster(scheduler)
    return ProcessPool(processes) if processes > 1 else InProcess()
