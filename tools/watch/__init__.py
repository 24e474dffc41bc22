"""Observers of the pass manager: what the debugging flags do."""
