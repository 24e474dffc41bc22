"""IR to IR: the passes, their analyses and the pass manager."""
