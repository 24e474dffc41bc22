"""From any input to a target: for one shader, a folder, or a cluster."""
