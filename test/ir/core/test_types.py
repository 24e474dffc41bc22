"""Type identity, and which types may be copied to each other."""

from nirkit.ir.core.types import FLOAT, UINT, Member, Struct, array, same_shape


def doubling_struct(leaf, levels):
    for _ in range(levels):
        pair = Struct("Pair")
        pair.add(Member("left", leaf))
        pair.add(Member("right", leaf))
        leaf = pair
    return leaf


def test_layout_is_part_of_identity_but_not_of_shape():
    assert array(FLOAT, 3, 16) is array(FLOAT, 3, 16)
    assert array(FLOAT, 3, 16) is not array(FLOAT, 3)
    assert same_shape(array(FLOAT, 3, 16), array(FLOAT, 3))
    assert not same_shape(array(FLOAT, 3), array(FLOAT, 4))


def test_shapes_are_compared_once_for_each_pair_of_structs():
    assert same_shape(doubling_struct(FLOAT, 60), doubling_struct(FLOAT, 60))
    assert not same_shape(doubling_struct(FLOAT, 60), doubling_struct(UINT, 60))
