"""`-dot`: the control-flow graph, for Graphviz."""

from collections.abc import Iterator

from nirkit.ir.core.constructs import Choice, If, Switch, successors
from nirkit.ir.core.shader import Function, Shader
from nirkit.ir.text.names import spell
from nirkit.ir.text.printer import Formatter, case_text


def render_dot(shader: Shader) -> str:
    lines = ["digraph shader {", '  node [shape=box, fontname="monospace", fontsize=10];']
    for number, function in enumerate(shader.functions):
        if function.defined:
            lines.append(f"  subgraph cluster_{number} {{")
            lines += ["    " + line for line in _graph(function, f"f{number}_")]
            lines.append("  }")
    return "\n".join([*lines, "}", ""])


def _graph(function: Function, prefix: str) -> Iterator[str]:
    formatter = Formatter(function)
    yield f'label="{_escaped(spell(function.name))}";'
    for block in function.blocks():
        node = prefix + formatter.label(block)
        rows = [f"block {formatter.label(block)}:", *map(formatter.instr, block.instructions())]
        if isinstance(block.next, Choice):
            rows.append(formatter.instr(block.next.branch))
        label = "".join(_escaped(row) + "\\l" for row in rows)
        yield f'{node} [label="{label}"];'
        for arm, successor in enumerate(successors(block)):
            style = ""
            if isinstance(block.next, If):
                style = ' [label="else"]' if arm else ' [label="then"]'
            elif isinstance(block.next, Switch):
                style = f' [label="{case_text(block.next.cases[arm])}"]'
            elif formatter.blocks[successor] <= formatter.blocks[block]:
                style = " [style=dashed]"
            yield f"{node} -> {prefix}{formatter.label(successor)}{style};"


def _escaped(text: str) -> str:
    """Graphviz reads entities in a label too."""
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
