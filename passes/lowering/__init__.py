"""Passes that remove what a target lacks."""
