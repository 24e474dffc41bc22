"""Turn a typed function into a command-line tool with LLVM-style flags.

    @tool("nir-opt", example="nir-opt -pass dce in.nir")
    def main(source: flags.Source = "-", output: flags.Output = "-") -> None: ...

`main(arguments)` then returns the exit status: 0, 1 for bad input or a failed check, 2 for a wrong
command line. The function reports by raising NirError, UsageError or `typer.Exit(1)`. A NirError
that names no file is taken to be about the parameter called `source`.
"""

import gc
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol

import typer
from typer.core import TyperCommand, TyperOption

import nirkit
from nirkit.ir.errors import NirWarning
from nirkit.ir.limits import allow_deep_nesting
from nirkit.ir.suggest import suggestion
from nirkit.tools.driver import report
from nirkit.tools.driver.files import abandon_stdout, display_name, stand_in_for_closed_streams
from nirkit.tools.driver.usage import UsageError

_TAKE_A_JOINED_VALUE = ("-D", "-I", "-j")  # as in -DFAST=1, -Iinclude and -j4
_INTERRUPTED = 130
_PIPE_CLOSED = 141


# Another program's flags. Each gives what to read in its place, from itself and what follows it.
Spellings = Mapping[str, Callable[[str, Iterator[str]], list[str]]]


class Main(Protocol):
    def __call__(self, arguments: Sequence[str] | None = None) -> int: ...


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:  # completion sees unfinished command lines
            options = [param for param in self.get_params(ctx) if isinstance(param, TyperOption)]
            args = list(_spelled_out(args, options, ctx.obj))
        return super().parse_args(ctx, args)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Example"):
            for line in (self.epilog or "").splitlines():
                formatter.write(f"  {line}\n")

    def invoke(self, ctx: Any) -> Any:
        source = ctx.params.get("source")
        path = display_name(source) if isinstance(source, str) else ""
        with warnings.catch_warnings():
            warnings.simplefilter("default", NirWarning)
            warnings.showwarning = lambda message, *_: report.warning(
                path or ctx.info_name, message
            )
            try:
                return super().invoke(ctx)
            except (typer.Exit, typer.BadParameter, UsageError):
                raise
            except BrokenPipeError:
                abandon_stdout()  # the reader has what it wanted, as with `| head`
                return _PIPE_CLOSED
            except KeyboardInterrupt:
                report.show(f"{ctx.info_name}: interrupted")
                return _INTERRUPTED
            except Exception as error:
                report.show(report.describe(error, ctx.info_name, path))
                return 1


def _spelled_out(
    arguments: list[str], options: list[TyperOption], spellings: Spellings
) -> Iterator[str]:
    """Each flag under its declared name, with its value as the next argument.

    Unaided, typer reads `-opt-foo` as `-o pt-foo`, gives `-o=x` the value `=x`, and answers `-pas`
    with "No such option: -p".
    """
    declared = {name: option for option in options for name in option.opts + option.secondary_opts}
    by_stem = {name.lstrip("-"): name for name in declared}
    pending: list[str | None] = [None, *reversed(arguments)]
    rest: Iterator[str] = iter(pending.pop, None)
    for argument in rest:
        if translate := spellings.get(argument.partition("=")[0]):
            pending += reversed(translate(argument, rest))
            continue
        if argument == "--":
            yield from (argument, *rest)
            return
        if argument == "-" or not argument.startswith("-"):
            yield argument
            continue
        written, equals, value = argument.partition("=")
        name = by_stem.get(written.lstrip("-"))
        if name is None:
            name, equals, value = argument[:2], "=", argument[2:]
            joins = name in _TAKE_A_JOINED_VALUE and (name != "-j" or value.isdigit())
            if not joins or name not in declared:
                raise UsageError(
                    f"unknown flag '{written}'{suggestion(written, [*declared, *spellings])}"
                )
        yield name
        if declared[name].is_flag or declared[name].count:
            if equals:
                raise UsageError(f"{name} takes no value")
        elif equals:
            yield value
        elif (following := next(rest, None)) is not None:
            yield following
        else:
            raise UsageError(f"{name} needs a value")


def _version_flag(name: str) -> TyperOption:
    def show(ctx: Any, _: object, wanted: bool) -> None:
        if wanted and not ctx.resilient_parsing:
            print(f"{name} (nirkit) {nirkit.__version__}", flush=True)
            ctx.exit()

    return TyperOption(
        param_decls=["--version"],
        is_flag=True,
        is_eager=True,
        expose_value=False,
        callback=show,
        help="Show the version and exit.",
    )


def tool(
    name: str, example: str, spellings: Spellings | None = None
) -> Callable[[Callable[..., None]], Main]:
    """`example` is one or more command lines, which end `--help`."""

    def decorate(function: Callable[..., None]) -> Main:
        def main(arguments: Sequence[str] | None = None) -> int:
            was_collecting = gc.isenabled()
            gc.disable()  # the IR is one big cycle that stays alive: collecting only costs time
            allow_deep_nesting()
            stand_in_for_closed_streams()
            try:
                return _run(function, name, example, spellings or {}, arguments)
            finally:
                if arguments is None:
                    gc.freeze()  # the process is ending; spare it the last collection too
                elif was_collecting:
                    gc.enable()

        return main

    return decorate


def _run(
    function: Callable[..., None],
    name: str,
    example: str,
    spellings: Spellings,
    arguments: Sequence[str] | None,
) -> int:
    app = typer.Typer(rich_markup_mode=None, pretty_exceptions_enable=False)
    settings = {"help_option_names": ["-h", "--help"], "max_content_width": 100, "obj": spellings}
    app.command(name, cls=_Command, epilog=example, context_settings=settings)(function)
    command = typer.main.get_command(app)
    command.params.append(_version_flag(name))
    try:
        return int(command.main(arguments, prog_name=name, standalone_mode=False) or 0)
    except OSError as error:  # from --help and the like, which print before the command runs
        abandon_stdout()
        report.show(f"<stdout>: error: cannot write: {error.strerror}")
        return 1
    except UsageError as error:
        message = str(error)
    except typer.TyperException as error:
        message = error.format_message()
    report.show(f"{name}: error: {message}\nnote: '{name} --help' lists the flags")
    return 2
