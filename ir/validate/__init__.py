"""Check that a shader is well formed, recomputing all that the IR caches.

`structure` checks the tree, the use lists, phis, dominance and the call graph; `operands` checks
that each instruction has the sources that its kind needs. The first fault raises a `NirError` with
the instruction's line.
"""

from nirkit.ir.validate.structure import validate_shader

__all__ = ["validate_shader"]
