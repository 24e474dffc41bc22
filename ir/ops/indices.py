"""Every index of an intrinsic, a texture operation or a cast, under Mesa's name for it."""

from __future__ import annotations

from typing import Any, Final

from nirkit.ir.core import modes
from nirkit.ir.core.index import (
    BaseTypeIndex,
    BitsIndex,
    ChoiceIndex,
    Index,
    IoSlotIndex,
    MaskIndex,
    NumberIndex,
    PowerOfTwoIndex,
    WordIndex,
)

# Addresses.
BASE: Final = NumberIndex("base", "Added to the offset; of I/O, the driver location.")
OFFSET_SHIFT: Final = NumberIndex("offset_shift", "Offsets count units of 2**N bytes.")
RANGE: Final = NumberIndex("range", "How far the offset may reach.", hint=True)
RANGE_BASE: Final = NumberIndex("range_base", "The least offset.", hint=True)
ALIGN_MUL: Final = NumberIndex("align_mul", "The address's alignment.", hint=True)
ALIGN_OFFSET: Final = NumberIndex("align_offset", "The address modulo `align_mul`.", hint=True)
PTR_STRIDE: Final = NumberIndex("ptr_stride", "The bytes between a pointer's elements.")
PARAM_IDX: Final = NumberIndex("param_idx", "Which parameter.")

DESC_SET: Final = NumberIndex("desc_set", "The descriptor set.")
BINDING: Final = NumberIndex("binding", "The binding in that set.")
DESC_TYPE: Final = WordIndex("desc_type", "`UBO` or `SSBO`.", "SSBO")

ARG_UPPER_BOUND: Final = NumberIndex("arg_upper_bound_u32_amd", "The largest value.", hint=True)

# Registers.
NUM_COMPONENTS: Final = NumberIndex("num_components", "How many lanes the register has.")
NUM_ARRAY_ELEMS: Final = NumberIndex("num_array_elems", "Its length; 0 if it is no array.")
BIT_SIZE: Final = NumberIndex("bit_size", "The size of its lanes.")
DIVERGENT: Final = NumberIndex("divergent", "Invocations may disagree on it.", hint=True)
LEGACY_FABS: Final = NumberIndex("legacy_fabs", "Take the magnitude of what is read.")
LEGACY_FNEG: Final = NumberIndex("legacy_fneg", "Then negate it.")
LEGACY_FSAT: Final = NumberIndex("legacy_fsat", "Saturate what is written.")

# Atomics and barriers.
ACQUIRE: Final = 1 << 0
RELEASE: Final = 1 << 1
AVAILABLE: Final = 1 << 2
VISIBLE: Final = 1 << 3
NO_SCOPE: Final = "NONE"

ATOMIC_OP: Final = WordIndex("atomic_op", "An opcode such as `iadd`, or `xchg` or `cmpxchg`.")
EXECUTION_SCOPE: Final = WordIndex("execution_scope", "Which invocations wait.", NO_SCOPE)
MEMORY_SCOPE: Final = WordIndex("memory_scope", "For which invocations it orders.", "DEVICE")
MEM_SEMANTICS: Final = BitsIndex(
    "mem_semantics",
    "Any of `ACQ`, `REL`, `AVAILABLE` and `VISIBLE`.",
    {"ACQ": ACQUIRE, "REL": RELEASE, "AVAILABLE": AVAILABLE, "VISIBLE": VISIBLE},
    "NONE",
    ACQUIRE | RELEASE,
)
MEM_MODES: Final = BitsIndex(
    "mem_modes",
    "The modes of memory that it orders.",
    {name: modes.MODES[name] for name in ("ssbo", "global", "shared", "image")} | modes.MODES,
    "none",
    modes.WRITABLE,
)
SPIRV_SEMANTICS: Final = MaskIndex(
    "spirv_semantics", "SPIR-V's own word, where the other indices would not give it.", hint=True
)

# Subgroups.
REDUCTION_OP: Final = ChoiceIndex(
    "reduction_op",
    "The opcode that combines the values.",
    tuple("iadd fadd imul fmul imin umin fmin imax umax fmax iand ior ixor".split()),
)
CLUSTER_SIZE: Final = PowerOfTwoIndex("cluster_size", "So many in a row work together; 0 is all.")

# Inputs and outputs.
COMPONENT: Final = NumberIndex("component", "The first component within the slot.")
IO: Final = IoSlotIndex("io location", "The slot, then `dualsrc`, `high_16bits`, `invariant`.")
DEST_TYPE: Final = BaseTypeIndex("dest_type", "The type of what is loaded.")
SRC_TYPE: Final = BaseTypeIndex("src_type", "The type of what is stored.")
INTERP_MODE: Final = WordIndex("interp_mode", "How to interpolate.", "INTERP_MODE_NONE")
STREAM_ID: Final = NumberIndex("stream_id", "The vertex stream.")
XFB: Final = WordIndex("xfb", "Where transform feedback copies it.", hint=True)
XFB2: Final = WordIndex("xfb2", "The same, for components 2 and 3.", hint=True)
FAST_MATH: Final = WordIndex("fp-fast-math", "It need not be exact.", hint=True)

# Images and textures.
IMAGE_DIM: Final = WordIndex("image_dim", "The image's dimensions.", hint=True)
IMAGE_ARRAY: Final = WordIndex("image_array", "Whether it has layers.", hint=True)
FORMAT: Final = WordIndex("format", "The format of its texels.", hint=True)
TEXTURE: Final = NumberIndex("texture", "Which texture, if no source names one.")
SAMPLER: Final = NumberIndex("sampler", "Which sampler, if no source names one.")
GATHER_COMPONENT: Final = NumberIndex("gather_component", "The channel to gather.")
IMPLICIT_LOD: Final = WordIndex("implicit lod", "It takes its level from derivatives.", hint=True)
SPARSE: Final = WordIndex("sparse", "The last lane is a residency code.", hint=True)

INDICES: Final[dict[str, Index[Any]]] = {
    each.key: each for each in list(globals().values()) if isinstance(each, Index)
}
