"""Rewrite rules as data: the `.rules` language, its checker and its matcher."""
