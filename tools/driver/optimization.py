"""What the optimisation flags mean, for every tool that takes them."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from nirkit.ir.suggest import suggestion
from nirkit.tools.driver import report
from nirkit.tools.driver.plugins import load_installed_plugins
from nirkit.tools.driver.usage import UsageError

if TYPE_CHECKING:
    from nirkit.ir.core.shader import Shader
    from nirkit.passes.context import Context
    from nirkit.passes.rules.library import RuleSet


UNUSED_VARIABLES = ("prune-interface=inputs", "prune-interface=resources")
PRUNINGS_FOR_SIZE = (*UNUSED_VARIABLES, "prune-members")


class Optimization(NamedTuple):
    passes: Sequence[str] = ()
    optimize: bool = False
    rule_files: Sequence[str] = ()
    exact: bool = False
    reassociate: bool = True
    prune_interface: bool = False
    spec_constants: Sequence[str] = ()
    strip: bool = False
    spec_constants_optional: bool = False  # a shader may lack some of them
    for_size: bool = False
    prunings: Sequence[str] = ()  # passes that remove what the code, as it ends up, does not use
    edits: Sequence[str] = ()  # passes that change the interface, and come before all others
    traces: Sequence[str] = ()

    def context(self) -> Context:
        """A fresh context. Raises UsageError if a flag's value is wrong."""
        from nirkit.passes.context import Context

        check_pass_names(self.passes)
        context = Context()
        context.exact = self.exact
        context.reassociate = self.reassociate
        context.for_size = self.for_size
        if self.traces:
            from nirkit.tools.driver.tracing import OBSERVERS

            context.observers += [OBSERVERS[name] for name in self.traces]
        context.rule_files = list(self.rule_files)
        for path in self.rule_files:
            from nirkit.passes.rules.library import user_rules

            # A bad file is an error even if no pass reads it.
            _warn_of_unknown_options(path, user_rules(path))
        for assignment in self.spec_constants:
            parts = re.fullmatch(r"([0-9]{1,10})=(.+)", assignment)
            if parts is None:
                raise UsageError(f"-spec-const takes ID=VALUE, as in 0=16, not '{assignment}'")
            context.spec_values[int(parts[1])] = parts[2]
        return context

    def run(self, shader: Shader, context: Context) -> None:
        self.run_before_linking(shader, context)
        self.run_after_linking(shader, context)

    def run_before_linking(self, shader: Shader, context: Context) -> None:
        from nirkit.passes.manager import run_passes
        from nirkit.passes.registry import as_user_means

        if self.spec_constants_optional:
            ids = {symbol.spec_id for symbol in shader.symbols}
            context.spec_values = {id: v for id, v in context.spec_values.items() if id in ids}
        run_passes(shader, ["specialize"] * bool(self.spec_constants), context)
        run_passes(shader, [*self.edits, *as_user_means(self.passes)], context)
        if self.optimize:
            from nirkit.passes.pipeline import optimize

            optimize(shader, context)

    def run_after_linking(self, shader: Shader, context: Context) -> None:
        from nirkit.passes.manager import run_passes

        run_passes(shader, ["prune-interface"] * self.prune_interface, context)
        run_passes(shader, list(self.prunings), context)
        run_passes(shader, ["strip"] * self.strip, context)


@functools.cache
def _warn_of_unknown_options(path: str, _content: RuleSet) -> None:
    """Once for each content. A misspelt option would silently switch its rule off."""
    from nirkit.backend.options import OPTIONS
    from nirkit.passes.rules.library import load_rules

    asked = {name.lstrip("!"): rule.name for rule in load_rules(path) for name in rule.options}
    asked.pop("no_reassociate", None)
    if asked.keys() - OPTIONS.keys():
        load_installed_plugins()
    for name in sorted(asked.keys() - OPTIONS.keys()):
        hint = suggestion(name, OPTIONS)
        report.warning(path, f"the rule {asked[name]} tests the unknown option '{name}'{hint}")


def check_pass_names(names: Iterable[str]) -> None:
    from nirkit.passes.registry import find_pass, pass_names

    for name in [each.partition("=")[0] for each in names]:
        if find_pass(name) is None:
            load_installed_plugins()
        if find_pass(name) is None:
            ours = name.removeprefix("nir_").removeprefix("opt_").replace("_", "-")  # from Mesa's
            raise UsageError(f"there is no pass named '{name}'{suggestion(ours, pass_names())}")
