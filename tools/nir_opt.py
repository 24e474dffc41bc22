"""nir-opt: run passes on a `.nir` file."""

from collections.abc import Iterable
from typing import Annotated

from typer import Option

from nirkit.ir.errors import warn
from nirkit.tools.cli import flags
from nirkit.tools.cli.command import tool
from nirkit.tools.cli.shaders import read_shader, write_shader
from nirkit.tools.driver.codegen import check_target
from nirkit.tools.driver.files import check_page_path, refuse_to_replace, write_output
from nirkit.tools.driver.optimization import Optimization
from nirkit.tools.driver.plugins import load_installed_plugins, load_plugins
from nirkit.tools.watch import options as watch

ListPasses = Annotated[bool, Option("-list-passes", help="List the passes, and exit.")]
Dot = Annotated[
    bool, Option("-dot", help="Write the control-flow graph for Graphviz, in place of the shader.")
]


@tool(
    "nir-opt",
    example="nir-opt -pass copy-prop-vars,dce in.nir\nnir-opt -O -check-each in.nir -o out.nir",
)
def main(
    source: flags.Source = "-",
    output: flags.Output = "-",
    passes: flags.Passes = None,
    optimize: flags.Optimize = False,
    rule_files: flags.RuleFiles = None,
    exact: flags.Exact = False,
    no_reassociate: flags.NoReassociate = False,
    prune_interface: flags.PruneInterface = False,
    spec_constants: flags.SpecConstants = None,
    strip: flags.Strip = False,
    target_options: flags.TargetOptions = None,
    plugins: flags.Plugins = None,
    list_passes: ListPasses = False,
    print_after_all: watch.PrintAfterAll = False,
    print_before: watch.PrintBefore = None,
    print_after: watch.PrintAfter = None,
    print_changed: watch.PrintChanged = False,
    verify_each: watch.VerifyEach = False,
    check_each: watch.CheckEach = False,
    prove_each: watch.ProveEach = False,
    seed: watch.Seed = 0,
    runs: watch.Runs = 0,
    time_passes: watch.TimePasses = False,
    stats: watch.Stats = False,
    debug_only: watch.DebugOnly = None,
    bisect_limit: watch.BisectLimit = None,
    html: watch.Html = "",
    dot: Dot = False,
) -> None:
    """Run passes in the order given, then -O. With none: parse, validate and print."""
    load_plugins(plugins)
    if list_passes:
        write_output(output, _pass_list())
        return
    refuse_to_replace(output, [*(rule_files or ()), *(plugins or ()), *[source] * dot])
    check_page_path(html, output, [source, *(rule_files or ()), *(plugins or ())])
    optimization = Optimization(
        passes=flags.split_commas(passes),
        optimize=optimize,
        rule_files=rule_files or (),
        exact=exact,
        reassociate=not no_reassociate,
        prune_interface=prune_interface,
        spec_constants=spec_constants or (),
        strip=strip,
    )
    context = optimization.context()
    if target_options:
        context.options = check_target(None, flags.split_commas(target_options))
        if optimize:
            _warn_of_idle_options(flags.split_commas(target_options), optimization.passes)
    observers = watch.WatchOptions(
        print_after_all=print_after_all,
        print_before=flags.split_commas(print_before),
        print_after=flags.split_commas(print_after),
        print_changed=print_changed,
        verify_each=verify_each,
        check_each=check_each,
        prove_each=prove_each,
        seed=seed,
        runs=runs,
        time_passes=time_passes,
        stats=stats,
        debug_only=flags.split_commas(debug_only),
        bisect_limit=bisect_limit,
        html=html,
        plugins=plugins or (),
        lowering=bool(target_options),
    )
    shader = read_shader(source)
    with observers.watching(shader, context, source):
        optimization.run(shader, context)
        if target_options and (optimize or "algebraic-late" in optimization.passes):
            from nirkit.backend.lowering import complete_late_rules

            complete_late_rules(shader, context)
    if dot:
        from nirkit.tools.watch.dot import render_dot

        write_output(output, render_dot(shader))
    else:
        write_shader(output, shader)


def _warn_of_idle_options(options: Iterable[str], passes: Iterable[str]) -> None:
    from nirkit.backend.lowering import pass_of_option
    from nirkit.passes.pipeline import PIPELINE

    running = {"", *passes, *(name for stage in PIPELINE for name in stage.passes)}
    for option in options:
        if (name := pass_of_option(option)) not in running:
            warn(f"-O does not run {name}, which -option {option} asks for; nir-lower does")


def _pass_list() -> str:
    from nirkit.passes.registry import find_pass, pass_names

    load_installed_plugins()
    found = [each for each in map(find_pass, pass_names()) if each is not None]
    width = max(len(each.name) for each in found) + 2
    return "".join(f"{each.name:<{width}}{each.summary}\n" for each in found)
