"""Shrink a shader while it stays interesting: the steps, and the search that tries them."""
