"""The data of the IR: the graph, instructions, types, variables and modules."""
