"""Which of the SPIR-V instructions that the IR does not model write nothing but their result.

Any other may do anything, so an instruction that is missing here only costs optimisation.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.spirv.grammar import Instruction

_CLASSES: Final = frozenset(
    "Arithmetic Bit Composite Conversion Derivative Group Image Non-Uniform "
    "Relational_and_Logical".split()
)
# The grammar puts these in classes that have other instructions too.
_ADDRESSING: Final = """
    OpImageTexelPointer OpPtrAccessChain OpInBoundsPtrAccessChain OpPtrEqual OpPtrNotEqual OpPtrDiff
    OpUntypedAccessChainKHR OpUntypedInBoundsAccessChainKHR OpUntypedPtrAccessChainKHR
    OpUntypedInBoundsPtrAccessChainKHR OpUntypedArrayLengthKHR OpUntypedImageTexelPointerEXT
    OpBufferPointerEXT OpConvertUToAccelerationStructureKHR
""".split()
_OF_RAY: Final = "RayTMinKHR RayFlagsKHR WorldRayDirectionKHR WorldRayOriginKHR".split()
_OF_INTERSECTION: Final = """
    TypeKHR TKHR InstanceCustomIndexKHR InstanceIdKHR InstanceShaderBindingTableRecordOffsetKHR
    GeometryIndexKHR PrimitiveIndexKHR BarycentricsKHR FrontFaceKHR CandidateAABBOpaqueKHR
    ObjectRayDirectionKHR ObjectRayOriginKHR ObjectToWorldKHR WorldToObjectKHR
    TriangleVertexPositionsKHR ClusterIdNV SpherePositionNV SphereRadiusNV LSSPositionsNV LSSRadiiNV
    LSSHitValueNV
""".split()
_OTHERS: Final = frozenset(
    _ADDRESSING
    + [f"OpRayQueryGet{each}" for each in _OF_RAY]
    + [f"OpRayQueryGetIntersection{each}" for each in _OF_INTERSECTION]
)


def only_gives_result(instruction: Instruction) -> bool:
    return instruction.category in _CLASSES or instruction.name in _OTHERS
