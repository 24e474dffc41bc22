"""One shader's way through import, passes, lowering and code generation.

A job and its outcome are plain data, so that any process on any machine can do the work.
"""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from nirkit.ir.errors import NirWarning
from nirkit.tools.driver import report
from nirkit.tools.driver.codegen import check_target, generate
from nirkit.tools.driver.frontend import Import, Input, load_shader, without_glsl
from nirkit.tools.driver.optimization import Optimization
from nirkit.tools.driver.plugins import load_plugins, plugin_modules

if TYPE_CHECKING:
    from nirkit.passes.context import Context


class Settings(NamedTuple):
    """All the flags that can change what a job gives."""

    reading: Import = Import()
    optimization: Optimization = Optimization()
    target: str = "spirv"
    target_options: Sequence[str] = ()
    registers: int = 24
    verify: bool = False
    plugins: Sequence[str] = ()

    def files(self) -> list[str]:
        """What every job reads beside its shader."""
        return [*self.optimization.rule_files, *self.plugins]

    def new_context(self) -> Context:
        """Also loads the plug-ins that the flags need, which a worker may not have done yet."""
        load_plugins(self.plugins)
        check_target(self.target, self.target_options)
        return self.optimization.context()


class Job(NamedTuple):
    source: Input
    output_path: str
    settings: Settings


class Outcome(NamedTuple):
    """`output` is None after an error. `messages` are complete diagnostics.

    `header_states` and `modules` say what the headers and the plug-ins' imports held when they were
    read. `spec_ids` are those of `-spec-const` that the shader has.
    """

    output: bytes | str | None
    messages: Sequence[str] = ()
    includes: Sequence[str] = ()
    verified: bool = False
    header_states: Mapping[str, str] = {}
    modules: Mapping[str, str] = {}
    spec_ids: Sequence[int] = ()


def failure(error: Exception, path: str) -> Outcome:
    return Outcome(None, [report.describe(error, "nirc", path)])


def run_job(job: Job) -> Outcome:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", NirWarning)
        try:
            outcome = _compile(job.source, job.settings)
        except Exception as error:
            outcome = failure(error, job.source.path)
    said = dict.fromkeys(f"{job.source.path}: warning: {each.message}" for each in caught)
    return outcome._replace(messages=[*said, *outcome.messages])


def _compile(source: Input, settings: Settings) -> Outcome:
    from nirkit.backend.lowering import apply_options, options_for

    context = settings.new_context()
    source = without_glsl(source, settings.reading)
    shader = load_shader(source, settings.reading)
    spec_ids = sorted({each.spec_id for each in shader.symbols} & context.spec_values.keys())
    verifier = None
    if settings.verify:
        from nirkit.tools.driver.verify import Verifier

        verifier = Verifier(shader, settings.optimization)
    settings.optimization.run(shader, context)
    if verifier:
        verifier.after_passes(shader)
    apply_options(shader, settings.target, list(settings.target_options), context)
    if verifier and options_for(settings.target, list(settings.target_options)):
        verifier.after_lowering(shader)
    if verifier:
        verifier.before_emission(shader)
    output = generate(shader, settings.target, settings.registers)
    if verifier and settings.target in ("spirv", "vec4"):  # a plug-in's code cannot be read back
        verifier.after_emission(output)
    verified = verifier is not None and verifier.could_run
    return Outcome(
        output, (), source.includes, verified, source.header_states, plugin_modules(), spec_ids
    )
