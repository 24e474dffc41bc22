"""The debugging flags, and the observers that they attach. Each is imported only if asked for."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, NamedTuple

from typer import Option

from nirkit.tools.cli import completion
from nirkit.tools.driver.optimization import check_pass_names

if TYPE_CHECKING:
    from nirkit.ir.core.shader import Shader
    from nirkit.passes.context import Context

PrintAfterAll = Annotated[bool, Option("-print-after-all", help="Print the IR after each pass.")]
PrintBefore = Annotated[
    list[str] | None,
    Option(
        "-print-before",
        metavar="A[,B]",
        autocompletion=completion.passes,
        help="Print the IR before each run of these passes.",
    ),
]
PrintAfter = Annotated[
    list[str] | None,
    Option(
        "-print-after",
        metavar="A[,B]",
        autocompletion=completion.passes,
        help="Print the IR after each run of these passes.",
    ),
]
PrintChanged = Annotated[
    bool, Option("-print-changed", help="Print a diff after each pass that changes the IR.")
]
VerifyEach = Annotated[
    bool, Option("-verify-each", help="After each pass, check the IR and the progress it reported.")
]
CheckEach = Annotated[
    bool,
    Option("-check-each", help="After each pass, run the shader, and stop if its results change."),
]
ProveEach = Annotated[
    bool, Option("-prove-each", help="Prove each pass that changes the IR, or name it.")
]
Seed = Annotated[int, Option("-seed", metavar="N", min=0, help="Seed the inputs of comparisons.")]
Runs = Annotated[
    int,
    Option("-runs", metavar="N", min=0, show_default=False, help="Compare on N sets of inputs."),
]
TimePasses = Annotated[bool, Option("-time-passes", help="Report the CPU time of each pass.")]
Stats = Annotated[bool, Option("-stats", help="Report what the passes and rules did.")]
DebugOnly = Annotated[
    list[str] | None,
    Option(
        "-debug-only",
        metavar="A[,B]",
        autocompletion=completion.passes,
        help="Trace what these passes do.",
    ),
]
BisectLimit = Annotated[
    int | None,
    Option(
        "-opt-bisect-limit",
        metavar="N",
        min=-1,
        help="Take and list only the first N steps (passes and rule applications); -1 takes all.",
    ),
]
Html = Annotated[
    str,
    Option(
        "-html",
        metavar="FILE",
        show_default=False,
        help="Write a page with the passes side by side.",
    ),
]


class WatchOptions(NamedTuple):
    print_after_all: bool = False
    print_before: Sequence[str] = ()
    print_after: Sequence[str] = ()
    print_changed: bool = False
    verify_each: bool = False
    check_each: bool = False
    prove_each: bool = False
    seed: int = 0
    runs: int = 0
    time_passes: bool = False
    stats: bool = False
    debug_only: Sequence[str] = ()
    bisect_limit: int | None = None
    html: str = ""
    source_text: str = ""  # for the page; without it, any that the shader carries
    plugins: Sequence[str] = ()  # a reproducer's command line loads them again
    lowering: bool = False  # an exact operation that the target lacks may round differently

    @contextlib.contextmanager
    def watching(self, shader: Shader, context: Context, source: str) -> Iterator[None]:
        """Run the passes inside this. The reports are made even if one of them fails."""
        from nirkit.passes.registry import as_user_means

        named = [*self.debug_only, *self.print_before, *self.print_after]
        check_pass_names(named)
        context.traced = set(as_user_means(self.debug_only))
        context.write = lambda line: print(line, file=sys.stderr)
        with contextlib.ExitStack() as stack:
            if self.time_passes or self.stats or self.bisect_limit is not None:
                self._keep_tally(shader, context, stack)
            if self.print_after_all or self.print_changed or named or self.html:
                self._keep_history(shader, context, source, stack)
            if self.verify_each or self.check_each:
                self._check(shader, context, source, stack)
            if self.prove_each:
                stack.enter_context(self._proving(shader, context))
            yield

    @contextlib.contextmanager
    def _proving(self, shader: Shader, context: Context) -> Iterator[None]:
        from nirkit.tools.driver.proving import Steps
        from nirkit.tools.driver.validation import Validation

        validation = Validation(seed=self.seed, runs=self.runs, lowering=self.lowering)
        steps = Steps(shader, context, validation)
        yield
        context.write(f"prove-each: {steps.prove_each().line}")

    def _keep_tally(self, shader: Shader, context: Context, stack: contextlib.ExitStack) -> None:
        from nirkit.tools.watch.tally import Tally

        tally = Tally(shader, context)
        if self.time_passes:
            stack.callback(tally.report_times)
        if self.stats:
            stack.callback(tally.report_counts)
        if self.bisect_limit is not None:
            context.step_limit = self.bisect_limit
            stack.callback(tally.report_steps)

    def _keep_history(
        self, shader: Shader, context: Context, source: str, stack: contextlib.ExitStack
    ) -> None:
        from nirkit.passes.registry import as_user_means
        from nirkit.tools.watch.history import History, Revision, Tracer, print_diff, print_whole

        history = History(shader, context)
        if self.print_after_all:
            history.listeners.append(print_whole)
        after = () if self.print_after_all else self.print_after
        history.print_around(as_user_means(self.print_before), as_user_means(after))
        if self.print_changed:
            print_whole(history.last, history.last)
            history.listeners.append(print_diff)
        elif self.debug_only:
            history.listeners.append(Tracer(context).after_pass)
        if self.html:
            from nirkit.tools.driver.files import display_name, write_output
            from nirkit.tools.watch.page import carried_source, render_page

            kept: list[Revision] = [history.last]
            history.listeners.append(lambda _, after: kept.append(after))
            title, text = display_name(source), self.source_text or carried_source(shader)
            stack.callback(lambda: write_output(self.html, render_page(title, kept, text)))

    def _check(
        self, shader: Shader, context: Context, source: str, stack: contextlib.ExitStack
    ) -> None:
        from nirkit.tools.watch.verifier import PassVerifier

        verifier = PassVerifier(shader, context, source, self.plugins)
        stack.enter_context(verifier.blaming_crashes())
        if self.check_each:
            from nirkit.tools.watch.checker import Checker

            checker = Checker(shader, verifier, self.seed, self.runs, self.lowering)
            verifier.then = checker.after_change
            stack.enter_context(checker.reporting_success())
