"""Arithmetic across invocations, with and without error bounds."""
