"""Passes that simplify arithmetic."""
