"""Imports run one way, and the Python API works without the command line's library."""

import ast
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent

# A module may import from its own layer and from those before it. `tools` is the commands.
LAYERS = """ir passes backend
    tools.driver tools.api tools.stats tools.gpu tools.cli tools.watch tools""".split()

USE_OF_THE_API = """
import sys, nirkit
shader = nirkit.load("examples/blur.frag")
nirkit.function_pass("own", "Does nothing.")(lambda function, context: False)
nirkit.run_passes(shader, ["dce", "own"])
nirkit.optimize(shader)
nirkit.interpret(shader, seed=1)
nirkit.lower(shader)
assert nirkit.compare(shader, nirkit.load(nirkit.emit(shader))).verdict == "same"
print([name for name in sys.modules if name.startswith(("typer", "nirkit.tools.cli"))])
"""


def layer_of(module):
    if module.partition(".")[0] == "typer":
        return "tools.cli"
    return next((layer for layer in LAYERS if f"{module}.".startswith(f"nirkit.{layer}.")), None)


def imports_of(path):
    """Also those inside functions, and those for annotations only."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_no_layer_imports_a_higher_one():
    edges = [
        (".".join(["nirkit", *path.relative_to(ROOT).with_suffix("").parts]), imported)
        for folder in ("ir", "passes", "backend", "tools")
        for path in (ROOT / folder).rglob("*.py")
        for imported in imports_of(path)
        if layer_of(imported)
    ]
    assert {layer_of(module) for module, _ in edges} == set(LAYERS)
    assert [
        f"{module} imports {imported}"
        for module, imported in edges
        if LAYERS.index(layer_of(imported)) > LAYERS.index(layer_of(module))
    ] == []


def test_the_python_api_imports_no_typer():
    command = [sys.executable, "-c", USE_OF_THE_API]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("[]\n", "")
