"""One shader's way through import, passes, lowering and code generation.

A job and its outcome are plain data, so that any process on any machine can do the work.
"""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from nirkit.ir.errors import NirError, NirWarning
from nirkit.tools.driver import report
from nirkit.tools.driver.codegen import check_target, generate
from nirkit.tools.driver.files import decode
from nirkit.tools.driver.frontend import Import, Input, load_shader, without_glsl
from nirkit.tools.driver.optimization import Optimization
from nirkit.tools.driver.plugins import load_plugins, plugin_modules

if TYPE_CHECKING:
    from nirkit.ir.core.shader import Shader
    from nirkit.passes.context import Context
    from nirkit.tools.driver.proving import Steps
    from nirkit.tools.driver.verify import Verifier

# Is shown each shader before its first pass, with the GLSL or HLSL that it came from, if any.
Watcher = Callable[["Shader", "Context", str], None]


class Settings(NamedTuple):
    """All the flags that can change what a job gives."""

    reading: Import = Import()
    optimization: Optimization = Optimization()
    target: str = "spirv"
    target_options: Sequence[str] = ()
    registers: int = 24
    verify: bool = False
    plugins: Sequence[str] = ()
    prove: bool = False

    def files(self) -> list[str]:
        """What every job reads beside its shader."""
        return [*self.optimization.rule_files, *self.plugins]

    def new_context(self) -> Context:
        """Also loads the plug-ins that the flags need, which a worker may not have done yet."""
        load_plugins(self.plugins)
        check_target(self.target, self.target_options)
        return self.optimization.context()


class Job(NamedTuple):
    """`partners` are the other stages of its pipeline, to be linked with it."""

    source: Input
    output_path: str
    settings: Settings
    partners: Sequence[Job] = ()

    def members(self) -> list[Job]:
        return [self, *self.partners]


class Outcome(NamedTuple):
    """`output` is None after an error. `messages` are complete diagnostics.

    `header_states` and `modules` say what the headers and the plug-ins' imports held when they were
    read. `spec_ids` are those of `-spec-const` that the shader has. `partners` are the outcomes
    of the job's partners, and there are none after an error.
    """

    output: bytes | str | None
    messages: Sequence[str] = ()
    includes: Sequence[str] = ()
    verified: bool = False
    header_states: Mapping[str, str] = {}
    modules: Mapping[str, str] = {}
    spec_ids: Sequence[int] = ()
    partners: Sequence[Outcome] = ()
    proved: bool = False


def failure(error: Exception, path: str) -> Outcome:
    return Outcome(None, [report.describe(error, "nirc", path)])


def run_job(job: Job, watch: Watcher | None = None) -> Outcome:
    said: list[str] = []
    try:
        outcome, *partners = _compile(job, said, watch)
    except Exception as error:
        outcome, partners = failure(error, job.source.path), []
    return outcome._replace(messages=[*dict.fromkeys(said), *outcome.messages], partners=partners)


@contextlib.contextmanager
def _about(path: str, said: list[str]) -> Iterator[None]:
    """Errors and warnings that name no file are about this one."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", NirWarning)
        try:
            yield
        except NirError as error:
            error.path = error.path or path
            raise
        finally:
            said += [f"{path}: warning: {each.message}" for each in caught]


def _compile(job: Job, said: list[str], watch: Watcher | None) -> list[Outcome]:
    compilations = []
    for member in job.members():
        with _about(member.source.path, said):
            settings = job.settings._replace(reading=member.settings.reading)
            compilation = _Compilation(member.source, settings)
            compilations.append(compilation)
            if watch:
                text = (
                    decode(member.source.data, member.source.path)
                    if compilation.source.was_source
                    else ""
                )
                watch(compilation.shader, compilation.context, text)
    verified = True
    if job.partners:
        from nirkit.passes.link.stage import LinkedStage
        from nirkit.tools.driver.linking import Linking

        stages = [LinkedStage(each.shader, each.source.path, each.context) for each in compilations]
        with _about(job.source.path, said):
            linking = Linking(stages, job.settings.optimization, job.settings.verify)
    for each in compilations:
        with _about(each.source.path, said):
            each.optimize(is_linked=bool(job.partners))
    if job.partners:
        with _about(job.source.path, said):
            verified = linking.run()
    outcomes = []
    for each in compilations:
        with _about(each.source.path, said):
            outcome = each.finish(is_linked=bool(job.partners))
        outcomes.append(outcome._replace(verified=outcome.verified and verified))
    return outcomes


class _Compilation:
    """One shader, which waits between its passes and its lowering for the others to catch up."""

    def __init__(self, source: Input, settings: Settings) -> None:
        self.settings = settings
        self.context = settings.new_context()
        self.source = without_glsl(source, settings.reading)
        self.shader = load_shader(self.source, settings.reading)
        ids = {each.spec_id for each in self.shader.symbols}
        self._spec_ids = sorted(ids & self.context.spec_values.keys())
        self._verifier: Verifier | None = None
        self._steps: Steps | None = None
        if settings.prove:
            from nirkit.tools.driver import proving, validation

            self._steps = proving.Steps(self.shader, self.context, validation.Validation())

    def optimize(self, is_linked: bool) -> None:
        optimization = self.settings.optimization
        # Names are needed until linking is done.
        self._verify_from_here(optimization._replace(strip=False) if is_linked else optimization)
        optimization.run_before_linking(self.shader, self.context)
        if is_linked and self._verifier:
            self._verifier.after_passes(self.shader)

    def _verify_from_here(self, optimization: Optimization) -> None:
        if self.settings.verify:
            from nirkit.tools.driver.verify import Verifier

            self._verifier = Verifier(self.shader, optimization)

    def finish(self, is_linked: bool) -> Outcome:
        from nirkit.backend.lowering import apply_options, options_for

        shader, settings, source = self.shader, self.settings, self.source
        if is_linked:  # its interface has changed, and the pipeline was verified as a whole
            self._verify_from_here(settings.optimization._replace(spec_constants=(), edits=()))
        settings.optimization.run_after_linking(shader, self.context)
        verifier = self._verifier
        if verifier:
            verifier.after_passes(shader)
        apply_options(shader, settings.target, list(settings.target_options), self.context)
        if verifier and options_for(settings.target, list(settings.target_options)):
            verifier.after_lowering(shader)
        if verifier:
            verifier.before_emission(shader)
        output = generate(shader, settings.target, settings.registers, self.context)
        # A plug-in's code cannot be read back.
        if verifier and settings.target in ("spirv", "vec4"):
            verifier.after_emission(output)
        verified = verifier is not None and verifier.could_run
        modules = plugin_modules()
        return Outcome(
            output, (), source.includes, verified, source.header_states, modules, self._spec_ids
        )._replace(proved=self._is_proved(output))

    def _is_proved(self, output: bytes | str) -> bool:
        if self._steps is None:
            return False
        from nirkit.ir.spirv.importer import import_spirv
        from nirkit.tools.driver.validation import PROVED

        assert isinstance(output, bytes)
        self._steps.add("code generation", import_spirv(output, "", self.settings.reading.exact))
        return self._steps.prove_at_once() or self._steps.prove_each().status == PROVED
