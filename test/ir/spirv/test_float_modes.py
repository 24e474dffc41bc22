"""Float modes are neither lost nor gained, and nothing is computed in a mode other than theirs."""

from pathlib import Path

import pytest

from nirkit.backend.spirv.emitter import emit_spirv
from nirkit.ir.spirv.importer import import_spirv
from nirkit.ir.spirv.khronos import op
from nirkit.passes.context import Context
from nirkit.passes.manager import run_pass
from support.listing import Listing
from support.round_trip import unvalidated_round_trip
from support.toolchain import assemble

KEPT = Path(__file__).parent / "Inputs" / "kept"
FAST, CONTRACT = 0x7000F, 0x10000


def module(name, *edits):
    text = (KEPT / f"{name}.spvasm").read_text()
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    return assemble(text, "vulkan1.2")


def optimized(name, *edits):
    return Listing(unvalidated_round_trip(module(name, *edits), True))


def modes(listing, *opcodes):
    return [listing.decoration(inst[2], "FPFastMathMode") for inst in listing.all(*opcodes)]


def test_a_mode_stays_on_what_is_not_plain_arithmetic():
    opcodes = (op.OpGroupNonUniformFAdd, op.OpExtInst, op.OpFConvert, op.OpSelect)
    assert modes(optimized("fc2_opaque"), *opcodes) == [[0]] * 4


@pytest.mark.parametrize("own", [0, 7, CONTRACT, CONTRACT | 8, 0x70000, FAST])
@pytest.mark.parametrize("default", [0, CONTRACT, 0x70000, FAST])
def test_an_operation_keeps_just_its_mode(default, own):
    edits = [("%u 0x70000", f"%u {default}"), ("FPFastMathMode None", f"!40 !{own}")]
    expected = None if own == default else [own]
    assert modes(optimized("fc2_precise", *edits), op.OpFAdd, op.OpFSub) == [expected] * 2


def test_a_mode_on_a_phi_stays_on_the_select_that_it_becomes():
    choice = """%less = OpFOrdLessThan %bool %x %y  OpSelectionMerge %end None
        OpBranchConditional %less %then %end  %then = OpLabel  OpBranch %end
        %end = OpLabel  %s = OpPhi %f %m %l %y %then"""
    edits = [("%s = OpFSub %f %m %y", choice), ("%u0 = ", "%bool = OpTypeBool %u0 = ")]
    listing = optimized("fc2_precise", ("%u 0x70000", f"%u {FAST}"), *edits)
    assert modes(listing, op.OpSelect, op.OpPhi) == [[0]]


def test_a_default_that_is_not_known_allows_nothing():
    listing = optimized("fc2_precise", ("%mask = OpConstant", "%mask = OpSpecConstant"))
    assert modes(listing, op.OpFAdd, op.OpFSub) == [[0]] * 2


def test_a_type_without_a_default_gains_no_mode():
    assert not optimized("fc2_unlisted_type").has("FPFastMathMode")


def test_a_comparison_follows_a_stated_default():
    listing = optimized("fc2_unlisted_type", ("!6028 %h", "!6028 %f"))
    assert modes(listing, op.OpFOrdEqual, op.OpFAdd, op.OpSelect) == [None] * 3


def test_a_product_that_must_keep_denormals_stays_a_product():
    assert len(optimized("denorm_preserve").all(op.OpFMul)) == 1


@pytest.mark.parametrize(("size", "left"), [(16, 1), (64, 0)])
def test_unpacking_a_half_that_may_be_flushed_is_left_to_the_driver(size, left):
    listing = optimized("flush_unpack", ("DenormFlushToZero 16\n", f"DenormFlushToZero {size}\n"))
    assert len(listing.all(op.OpExtInst)) == left


@pytest.mark.parametrize(("size", "left"), [(16, 1), (64, 0)])
def test_a_constant_that_must_round_to_zero_is_left_to_the_driver(size, left):
    shader = import_spirv(module("spec_const_rtz", ("RTZ 16", f"RTZ {size}")))
    context = Context()
    context.spec_values = {0: "2051"}
    run_pass(shader, "specialize", context)
    listing = Listing(emit_spirv(shader))
    assert not listing.all(op.OpSpecConstant)
    assert len(listing.all(op.OpSpecConstantOp)) == left
