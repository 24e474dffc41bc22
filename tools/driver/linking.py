"""Link a pipeline's stages, for `nirc -link` and `nir-link`."""

from nirkit.ir.edit.clone import clone_shader
from nirkit.ir.errors import NirError, warn
from nirkit.passes.link.linker import link
from nirkit.passes.link.names import match_names
from nirkit.passes.link.stage import LinkedStage, in_pipeline_order
from nirkit.tools.driver.optimization import Optimization


class Linking:
    """Make it before the stages' own passes run, and `run` it after them."""

    def __init__(self, stages: list[LinkedStage], optimization: Optimization, verify: bool) -> None:
        self._stages = in_pipeline_order(stages)
        self._optimization = optimization
        match_names(self._stages)
        self._originals = [clone_shader(stage.shader) for stage in self._stages if verify]

    def run(self) -> bool:
        """Whether the pipeline was verified."""
        link(self._stages, self._optimization.optimize)
        return bool(self._originals) and self._verify()

    def _verify(self) -> bool:
        from nirkit.ir.exec.pipeline import compare_pipelines

        # Both sides need the same interface, and HLSL cannot be run until it is legal.
        interface = self._optimization._replace(passes=["legalize-hlsl"], optimize=False, traces=())
        for original in self._originals:
            interface.run_before_linking(original, interface.context())
        linked = [stage.shader for stage in self._stages]
        index, found = compare_pipelines(self._originals, linked, exact=self._optimization.exact)
        if found.verdict == "different":
            message = f"the pipeline computes something else after linking: {found.message}"
            raise NirError(message, self._stages[index].path)
        if found.verdict == "could-not-run":
            warn(f"the pipeline is not verified: {self._stages[index].path}: {found.message}")
        return found.verdict == "same"
