"""nir-lower: remove what a target lacks."""

from typing import Annotated

from typer import Option

from nirkit.tools.cli import flags
from nirkit.tools.cli.command import tool
from nirkit.tools.cli.shaders import read_shader, write_shader
from nirkit.tools.driver.codegen import check_target
from nirkit.tools.driver.files import check_page_path, write_output
from nirkit.tools.driver.optimization import Optimization
from nirkit.tools.driver.plugins import load_installed_plugins, load_plugins
from nirkit.tools.watch import options as watch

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
    print_after_all: watch.PrintAfterAll = False,
    print_before: watch.PrintBefore = None,
    print_after: watch.PrintAfter = None,
    print_changed: watch.PrintChanged = False,
    verify_each: watch.VerifyEach = False,
    check_each: watch.CheckEach = False,
    seed: watch.Seed = 0,
    runs: watch.Runs = 0,
    time_passes: watch.TimePasses = False,
    stats: watch.Stats = False,
    bisect_limit: watch.BisectLimit = None,
    html: watch.Html = "",
) -> None:
    """Remove what a target lacks, optimise what that exposed, then run the late rules."""
    from nirkit.backend.lowering import lower, options_for
    from nirkit.backend.options import OPTIONS

    options = flags.split_commas(option)
    load_plugins(plugins)
    check_target(target or None, options)
    if list_options:
        load_installed_plugins()
        asked = options_for(target or None, options)
        shown = [each for each in OPTIONS.values() if each.name in asked or not target]
        width = max(len(name) for name in OPTIONS) + 2
        write_output(output, "".join(f"{each.name:<{width}}{each.summary}\n" for each in shown))
        return
    check_page_path(html, output, [source, *(rules or ()), *(plugins or ())])
    settings = Optimization(rule_files=rules or (), exact=exact, reassociate=not no_reassociate)
    context = settings.context()
    observers = watch.WatchOptions(
        print_after_all=print_after_all,
        print_before=flags.split_commas(print_before),
        print_after=flags.split_commas(print_after),
        print_changed=print_changed,
        verify_each=verify_each,
        check_each=check_each,
        seed=seed,
        runs=runs,
        time_passes=time_passes,
        stats=stats,
        bisect_limit=bisect_limit,
        html=html,
        plugins=plugins or (),
        lowering=True,
    )
    shader = read_shader(source)
    with observers.watching(shader, context, source):
        lower(shader, target or None, options, context)
    write_shader(output, shader)
