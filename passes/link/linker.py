"""Link the stages of a pipeline: the steps, in order."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.errors import warn
from nirkit.passes.link.arrays import unroll_over_varyings
from nirkit.passes.link.blocks import split_rigid_blocks
from nirkit.passes.link.boundary import Boundary
from nirkit.passes.link.check import check_boundary
from nirkit.passes.link.constants import forward_constants
from nirkit.passes.link.duplicates import merge_duplicates
from nirkit.passes.link.motion import move_arithmetic
from nirkit.passes.link.pack import pack
from nirkit.passes.link.prepare import lower_varying_copies, shadow_read_outputs
from nirkit.passes.link.stage import LinkedStage, neighbours
from nirkit.passes.link.unread import remove_unread
from nirkit.passes.manager import run_passes
from nirkit.passes.pipeline import optimize

# What linking needs done, with or without -O. None of these regroups arithmetic.
_INTO_SSA: Final = "propagate-invariant legalize-hlsl inline deref".split()
_TIDY: Final = """lower-global-vars-to-local lower-variable-initializers lower-vars-to-ssa
    copy-prop-vars copy-prop constant-folding remove-phis dead-cf cse dead-write-vars
    shrink-vectors dce remove-dead-variables""".split()
_MOST_TIDYING_ROUNDS: Final = 16
_MOST_NESTED_LOOPS: Final = 3  # over an array, its columns and their components
# Each round leaves less to do, and few pipelines need a third. This guards against a cycle.
_MOST_ROUNDS: Final = 32


def link(stages: list[LinkedStage], optimizing: bool) -> None:
    """`stages` are in order, with their names matched.

    With `optimizing`, each has been through -O, and goes through it again when it changes.
    """
    _Linker(stages, optimizing).run()


class _Linker:
    def __init__(self, stages: list[LinkedStage], optimizing: bool) -> None:
        self._stages = stages
        self._optimizing = optimizing
        self._linked_modes = dict.fromkeys(stages, 0)
        self._pairs = [pair for pair in neighbours(stages) if pair[0].kind != "task"]
        self._changed: set[LinkedStage] = set()  # since -O last ran on them

    def run(self) -> None:
        self._prepare()
        self._pairs = [pair for pair in self._pairs if _can_link(Boundary(pair[0], pair[1]))]
        for producer, consumer in self._pairs:
            if split_rigid_blocks(Boundary(producer, consumer)):
                self._tidy(producer)
                self._tidy(consumer)
            self._unroll(producer, consumer)
        for _ in range(_MOST_ROUNDS):
            if not self._simplify_boundaries() and not self._optimize_changed():
                break
        for producer, consumer in reversed(self._pairs):
            self._remove_unread(producer, consumer)
            pack(Boundary(producer, consumer))
            self._tidy(consumer)
            self._tidy(producer)
            run_passes(producer.shader, ["combine-stores"], producer.context)
            self._tidy(producer)

    def _prepare(self) -> None:
        for producer, consumer in self._pairs:
            self._linked_modes[producer] |= modes.SHADER_OUT
            self._linked_modes[consumer] |= modes.SHADER_IN
        for stage in self._stages:
            linked = self._linked_modes[stage]
            if linked and not self._optimizing:
                run_passes(stage.shader, _INTO_SSA, stage.context)
            if linked and (lower_varying_copies(stage, linked) or not self._optimizing):
                self._edited(stage)
            if linked & modes.SHADER_OUT and shadow_read_outputs(stage):
                self._edited(stage)

    def _unroll(self, producer: LinkedStage, consumer: LinkedStage) -> None:
        if not self._optimizing or producer.context.for_size:
            return
        for _ in range(_MOST_NESTED_LOOPS):
            if not unroll_over_varyings(Boundary(producer, consumer)):
                return
            self._edited(producer)
            self._edited(consumer)

    def _simplify_boundaries(self) -> bool:
        """Need flows backwards and values forwards. Arithmetic moves once those have settled."""
        progress = False
        for producer, consumer in reversed(self._pairs):
            progress = self._remove_unread(producer, consumer) or progress
        for producer, consumer in self._pairs:
            for step in (forward_constants, merge_duplicates):
                if step(Boundary(producer, consumer)):
                    self._edited(consumer)
                    progress = True
        if not progress and self._pairs:
            producer, consumer = self._pairs[-1]
            if move_arithmetic(Boundary(producer, consumer)):
                self._edited(producer)
                self._edited(consumer)
                progress = True
        return progress

    def _remove_unread(self, producer: LinkedStage, consumer: LinkedStage) -> bool:
        """An output may have been read back only to compute one that has just gone."""
        progress = False
        while remove_unread(Boundary(producer, consumer)):
            self._edited(producer)
            progress = True
        return progress

    def _optimize_changed(self) -> bool:
        changed = [stage for stage in self._stages if self._optimizing and stage in self._changed]
        for stage in changed:
            optimize(stage.shader, stage.context)
            if lower_varying_copies(stage, self._linked_modes[stage]):
                self._tidy(stage)
        self._changed.clear()
        return bool(changed)

    def _edited(self, stage: LinkedStage) -> None:
        self._changed.add(stage)
        self._tidy(stage)

    def _tidy(self, stage: LinkedStage) -> None:
        for function in stage.shader.functions:
            function.invalidate()
        for _ in range(_MOST_TIDYING_ROUNDS):
            if not run_passes(stage.shader, _TIDY, stage.context):
                return


def _can_link(boundary: Boundary) -> bool:
    obstacle = boundary.outputs.obstacle or boundary.inputs.obstacle
    if obstacle:
        between = f"{boundary.producer.path} and {boundary.consumer.path}"
        warn(f"the varyings between {between} are left as they are: {obstacle}")
        return False
    check_boundary(boundary)
    return True
