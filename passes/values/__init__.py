"""Passes on SSA values."""
