"""Optimise the stages of one pipeline together. `linker.py` has the order of the steps."""
