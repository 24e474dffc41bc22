"""Changing the IR: building, reshaping control flow, cloning, and repairing SSA."""
