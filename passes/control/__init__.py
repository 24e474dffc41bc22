"""Passes on calls, ifs and loops."""
