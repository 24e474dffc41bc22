"""The intrinsics: each finds a pointer, and then loads, stores or updates through it."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from typing import Final

import numpy as np

from nirkit.ir.core import modes
from nirkit.ir.core.instructions import Intrinsic
from nirkit.ir.exec.errors import Fault, Unsupported
from nirkit.ir.exec.execution import images, lowered
from nirkit.ir.exec.execution.atomics import run_atomic
from nirkit.ir.exec.execution.state import State, Value
from nirkit.ir.exec.interface.slots import slot_key
from nirkit.ir.exec.numbers.alu import compute, compute_with_bounds
from nirkit.ir.exec.numbers.arrays import ARRAYS
from nirkit.ir.exec.numbers.word import Word
from nirkit.ir.exec.storage.pointer import Pointer
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.ir.ops.effects import written_modes

Handler = Callable[[State, Intrinsic], Value | None]

_HANDLERS: Final[dict[str, Handler]] = {}
_BYTES_PER_STEP: Final = 4  # of a copy
_FLOAT_SYSTEM_VALUES: Final = ("frag_coord", "point_coord", "sample_pos", "tess_coord")


def run_intrinsic(state: State, instr: Intrinsic) -> Value | None:
    handler = _HANDLERS.get(instr.info.name)
    if handler is None:
        raise Unsupported(f"@{instr.info.name}")
    return handler(state, instr)


def _handles(names: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        _HANDLERS.update(dict.fromkeys(names.split(), handler))
        return handler

    return register


def _define_access(
    locate: Callable[[State, Intrinsic, int], Pointer],
    loads: str,
    stores: str = "",
    atomic: str = "",
) -> None:
    """`locate` gets the position of the first source that is part of the address."""

    @_handles(loads)
    def load(state: State, instr: Intrinsic) -> Value:
        return locate(state, instr, 0).load(state.batch, instr.components, instr.bit_size)

    @_handles(stores)
    def store(state: State, instr: Intrinsic) -> None:
        value = int(instr.info.derefs > 0)
        pointer = locate(state, instr, 1 - value)
        pointer.store(state.batch, state.words(instr, value), instr.write_mask)

    @_handles(f"{atomic} {atomic}_swap" if atomic else "")
    def update(state: State, instr: Intrinsic) -> Value:
        return run_atomic(state, instr, locate(state, instr, 0))


# Inputs are the same everywhere in a pixel, so where they are interpolated makes no difference.
_define_access(
    State.pointer,
    "load_deref interp_deref_at_centroid interp_deref_at_sample interp_deref_at_offset",
    "store_deref",
    "deref_atomic",
)
_define_access(lowered.port, "load_input load_interpolated_input load_output", "store_output")
_define_access(lowered.uniform, "load_uniform")
_define_access(lowered.push_constant, "load_push_constant")
_define_access(lowered.buffer, "load_ubo load_ssbo", "store_ssbo", "ssbo_atomic")
_define_access(lowered.shared, "load_shared", "store_shared", "shared_atomic")
_define_access(lowered.scratch, "load_scratch", "store_scratch")
_define_access(images.texel, "", "", "image_deref_atomic")
_handles("image_deref_load image_deref_sparse_load")(images.load)
_handles("image_deref_store")(images.store)
_handles("image_deref_size image_deref_samples")(images.query)
_handles("vulkan_resource_index")(lowered.resource_index)
_handles("vulkan_resource_reindex")(lowered.resource_reindex)
_handles("load_vulkan_descriptor")(lambda state, instr: state.words(instr, 0))
_handles("load_param")(lambda state, instr: state.frame.arguments[instr.number("param_idx")])


@_handles("copy_deref")
def _copy(state: State, instr: Intrinsic) -> None:
    copy_all(state, state.pointer(instr, 0), state.pointer(instr, 1))


def copy_all(state: State, target: Pointer, source: Pointer) -> None:
    """Read everything before writing anything, since the two may overlap."""
    batch = state.batch
    size = source.shape.size * math.prod(array.length for array in source.wildcards)
    _limit_copy(size // _BYTES_PER_STEP, batch.settings.step_limit)
    loaded: list[tuple[Pointer, list[Word]]] = []
    for indices in itertools.product(*(range(array.length) for array in source.wildcards)):
        starts = [
            sum(index * array.stride for index, array in zip(indices, p.wildcards, strict=True))
            for p in (target, source)
        ]
        parts = zip(
            target.shape.values("", starts[0]), source.shape.values("", starts[1]), strict=False
        )
        for (_, to, to_shape), (_, at, shape) in parts:
            state.steps += 1
            _limit_copy(len(loaded), batch.settings.step_limit)  # elements may overlap
            words = source.moved(at, shape).load(batch, shape.type.components, shape.type.bit_size)
            loaded.append((target.moved(to, to_shape), words))
    for pointer, words in loaded:
        pointer.store(batch, words)


def _limit_copy(steps: int, limit: int) -> None:
    if steps > limit:
        raise Fault(f"this copy is past the limit of {limit:,} steps")


@_handles("deref_buffer_array_length")
def _array_length(state: State, instr: Intrinsic) -> Value:
    array = state.pointer(instr)
    length = state.resources.heap.sizes(state.batch, array.offset) // array.shape.stride
    return [array.unless_invalid(state.batch, Word.of(length, instr.bit_size))]


@_handles("get_ssbo_size")
def _buffer_size(state: State, instr: Intrinsic) -> Value:
    start = lowered.buffer_start(state, instr, 0)
    size = Word.of(state.resources.heap.sizes(state.batch, start.offset), instr.bit_size)
    return [start.unless_invalid(state.batch, size)]


@_handles("barrier")
def _barrier(state: State, instr: Intrinsic) -> None:
    """Invocations are in step anyway, so a barrier only ends races."""
    if instr.indices.get("execution_scope", "NONE") != "NONE":
        state.resources.heap.synchronize(written_modes(instr))


@_handles("terminate demote discard terminate_if demote_if discard_if")
def _discard(state: State, instr: Intrinsic) -> None:
    batch = state.batch
    chosen = batch.mask
    if instr.srcs:
        condition = state.words(instr, 0)[0]
        batch.drop_uncertain(condition)
        chosen = batch.mask & (condition.data != 0)
    batch.discarded = batch.discarded | chosen
    if instr.info.name.startswith("demote"):
        batch.helpers = batch.helpers | chosen
    else:
        batch.activate(batch.mask & ~chosen)


@_handles("is_helper_invocation")
def _is_helper(state: State, instr: Intrinsic) -> Value:
    helpers = state.batch.helpers
    return [
        Word(helpers if instr.bit_size == 1 else ARRAYS.resize(helpers, 1, instr.bit_size, True))
    ]


def _arithmetic(state: State, instr: Intrinsic, name: str, *sources: list[Word]) -> list[Word]:
    settings = state.batch.settings
    if not settings.tracking:
        return compute(OPCODES[name], sources)
    return compute_with_bounds(OPCODES[name], sources, settings.all_exact)


def _difference(state: State, instr: Intrinsic, step: int) -> list[Word]:
    """Across the quad, where `step` is 1 for x and 2 for y. Only `_coarse` is coarse."""
    batch = state.batch
    if state.grid.stage != "fragment":
        raise Unsupported(f"@{instr.info.name} outside a fragment shader")
    batch.interacted = True
    low = np.arange(batch.count) & ~(3 if instr.info.name.endswith("coarse") else step)
    words = state.words(instr, 0)
    ends = [[word.take(end) for word in words] for end in (low | step, low)]
    present = batch.mask[low] & batch.mask[low | step]
    absent = batch.undefined(instr.bit_size)
    return [word.where(present, absent) for word in _arithmetic(state, instr, "fsub", *ends)]


_handles("ddx ddx_fine ddx_coarse")(lambda state, instr: _difference(state, instr, 1))
_handles("ddy ddy_fine ddy_coarse")(lambda state, instr: _difference(state, instr, 2))


@_handles("fwidth fwidth_fine fwidth_coarse")
def _width(state: State, instr: Intrinsic) -> Value:
    sizes = [_arithmetic(state, instr, "fabs", _difference(state, instr, step)) for step in (1, 2)]
    return _arithmetic(state, instr, "fadd", *sizes)


@_handles(
    "load_barycentric_pixel load_barycentric_centroid load_barycentric_sample "
    "load_barycentric_at_sample load_barycentric_at_offset"
)
def _barycentric(state: State, instr: Intrinsic) -> Value:
    return [Word.constant(0, instr.bit_size)] * instr.components


@_handles(
    "load_frag_coord load_front_face load_point_coord load_sample_id load_sample_pos "
    "load_sample_mask_in load_vertex_id load_vertex_id_zero_base load_instance_id "
    "load_first_vertex load_base_vertex load_base_instance load_draw_id load_view_index "
    "load_primitive_id load_invocation_id load_tess_coord load_workgroup_id load_workgroup_size "
    "load_num_workgroups load_local_invocation_id load_local_invocation_index "
    "load_global_invocation_id"
)
def _system_value(state: State, instr: Intrinsic) -> Value:
    name = instr.info.name.removeprefix("load_")
    family, _ = slot_key(f"SYSTEM_VALUE_{name.upper()}", modes.SYSTEM, state.grid.stage)
    base = "float" if name in _FLOAT_SYSTEM_VALUES else "bool" if name == "front_face" else "int"
    cells = state.ports.of_family(family, base, True)
    lanes = range(instr.components)
    return [cells.load(state.batch, np.array([lane]), instr.bit_size) for lane in lanes]


@_handles("emit_vertex end_primitive")
def _emit(state: State, instr: Intrinsic) -> None:
    """Each emitted vertex becomes a set of outputs of its own, and leaves the others undefined."""
    batch, outputs = state.batch, state.ports.outputs
    current = {key: word for key, word in outputs.items() if " of vertex " not in key[0]}
    ends = instr.info.name == "end_primitive"
    if ends:
        current = {("EndPrimitive", instr.number("stream_id")): Word.constant(1, 1)}
    for number, mask in batch.cases(state.emitted - ends):
        for (family, position), word in current.items():
            key = (f"{family} of vertex {number}", position)
            outputs[key] = word.where(mask, outputs.get(key) or batch.undefined(word.bits))
    if not ends:
        state.emitted = state.emitted + batch.mask
        for key, word in current.items():
            outputs[key] = batch.merged(batch.undefined(word.bits), word)


def initialize_outputs(state: State) -> None:
    for variable in state.shader.variables:
        if variable.mode == modes.SHADER_OUT and variable.initializer is not None:
            target = state.variable(variable)
            cells = state.initial_cells(variable, target.shape)
            copy_all(state, target, Pointer(cells, target.shape, target.offset, target.name))
