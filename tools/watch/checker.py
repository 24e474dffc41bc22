"""`-check-each`: run the shader after each pass, and compare its results with the input's.

The guilty rule is found afterwards, by replaying the pass with a limit on its steps, so that a
pass that applies thousands of rules costs one run.
"""

import bisect
import contextlib
import warnings
from collections.abc import Iterator

from nirkit.ir.core.shader import Shader
from nirkit.ir.errors import NirError
from nirkit.ir.exec.compare import Reference
from nirkit.ir.text.parser import parse_shader
from nirkit.passes.context import Context, Step
from nirkit.passes.manager import run_pass
from nirkit.tools.watch.verifier import PassVerifier


class Checker:
    def __init__(
        self, shader: Shader, verifier: PassVerifier, seed: int, runs: int, lowering: bool
    ) -> None:
        self._verifier = verifier
        self._context = context = verifier.context
        self._flags = (
            ["-check-each"] + ["-seed", str(seed)] * (seed > 0) + ["-runs", str(runs)] * (runs > 0)
        )
        self._checked = 0
        spec = {str(key): value for key, value in context.spec_values.items()}
        self._reference = Reference(shader, seed, context.exact, lowering, spec, runs=runs)
        first = self._reference.check(shader)
        if first.verdict != "same":
            raise NirError(f"-check-each cannot run this shader: {first.message}")
        if first.compared == 0:
            raise NirError("-check-each has nothing to compare: this shader writes no results")
        self._compared = first.compared

    @contextlib.contextmanager
    def reporting_success(self) -> Iterator[None]:
        yield
        self._context.write(
            f"check-each: the same {self._compared} results after each of the {self._checked} "
            "passes that changed the shader"
        )

    def after_change(self, shader: Shader, step: Step) -> None:
        comparison = self._reference.check(shader)
        culprit = f"{step.pass_name} (step {step.number})"
        if comparison.verdict == "could-not-run":
            raise NirError(f"-check-each cannot run what {culprit} left: {comparison.message}")
        if comparison.verdict == "same":
            self._checked += 1
            return
        rule = self._guilty_rule(step.pass_name)
        if rule is not None:
            culprit = f"rule {rule.rule}, in {culprit},"
            comparison = self._reference.check(self._replay(step.pass_name, rule.number)[0])
        raise self._verifier.blame(
            f"{culprit} changed a result\n{comparison.message}", *self._flags
        )

    def _guilty_rule(self, pass_name: str) -> Step | None:
        def differs(limit: int) -> bool:
            return self._reference.check(self._replay(pass_name, limit)[0]).verdict == "different"

        rules = self._replay(pass_name, -1)[1]
        if not rules or differs(1):  # the first step is the pass itself, with no rule
            return None
        first = bisect.bisect_left(rules, True, key=lambda rule: differs(rule.number))
        return rules[first] if first < len(rules) else None

    def _replay(self, pass_name: str, limit: int) -> tuple[Shader, list[Step]]:
        """What the pass makes of its input in so many steps, and the rules that it applies."""
        with warnings.catch_warnings(action="ignore"):
            shader = parse_shader(self._verifier.before)
        rules: list[Step] = []
        settings, context = self._context, Context()
        context.options, context.rule_files = settings.options, settings.rule_files
        context.exact, context.reassociate = settings.exact, settings.reassociate
        context.spec_values = settings.spec_values
        context.step_limit = limit
        context.rule_observers.append(lambda _, step: rules.append(step))
        run_pass(shader, pass_name, context)
        return shader, rules
