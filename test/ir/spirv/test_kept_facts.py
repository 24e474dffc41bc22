"""A round trip gains no capability, extension or decoration, and loses none unexplained."""

from pathlib import Path

import pytest

from support import kept_facts
from support.kept_facts import compare
from support.round_trip import unvalidated_round_trip
from support.toolchain import assemble, build, compile_glsl

HERE = Path(__file__).parent
KEPT = HERE / "Inputs" / "kept"
FEATURES = (HERE / "Inputs" / "features.glsl").read_text().split("\n//== ")[1:]
FILES = sorted(
    path
    for folder in (KEPT, HERE, HERE.parents[1] / "backend" / "spirv")
    for path in folder.iterdir()
    if path.suffix in (".spvasm", ".comp", ".frag", ".vert", ".tesc", ".geom")
)


def assert_keeps_its_facts(module):
    for optimized in (False, True):
        assert compare(module, unvalidated_round_trip(module, optimized), optimized)[0] == []


@pytest.mark.parametrize("text", FEATURES, ids=[text.split()[0] for text in FEATURES])
def test_feature(text):
    heading, _, source = text.partition("\n")
    assert_keeps_its_facts(compile_glsl(source, *heading.split()[1:3]))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_file(path):
    assert_keeps_its_facts(build(path))


@pytest.mark.parametrize(
    ("name", "removed", "lost"),
    [
        ("nonuniform_pointer_copy", "OpDecorate %marked NonUniform", "NonUniform (code)"),
        ("nonuniform_pointer_copy", "OpDecorate %which Flat", "Flat (Input '')"),
        (
            "nonuniform_pointer_copy",
            "OpMemberDecorate %Material 0 NonWritable",
            "NonWritable (StorageBuffer 'materials':[].0)",
        ),
        (
            "nonuniform_pointer_copy",
            "OpCapability ShaderNonUniform",
            "ShaderNonUniform (capability)",
        ),
        ("nonprivate_store", " NonPrivatePointer", "NonPrivatePointer (MemoryAccess)"),
        ("param_volatile", "OpDecorate %a Volatile", "Volatile (signature)"),
    ],
)
def test_the_comparison_sees_a_change(name, removed, lost):
    text = (KEPT / f"{name}.spvasm").read_text()
    whole, less = assemble(text, "vulkan1.2"), assemble(text.replace(removed, ""), "vulkan1.2")
    assert f"lost {lost}" in compare(whole, less, True)[0]
    assert f"gained {lost}" in compare(less, whole, True)[0]


def test_the_command_compares_folders(tmp_path, capsys):
    module = build(KEPT / "nonprivate_store.spvasm")
    for folder, data in (("a", module), ("b", module), ("c", build(KEPT / "relaxed_load.spvasm"))):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "shader.spv").write_bytes(data)
    assert kept_facts.main([str(tmp_path / "a"), str(tmp_path / "b")]) == 0
    assert kept_facts.main(["-O", str(tmp_path / "a"), str(tmp_path / "c")]) == 1
    assert "shader.spv: lost VulkanMemoryModel (capability)" in capsys.readouterr().out
