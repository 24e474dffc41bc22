"""The `.nir` text format. docs/format.md describes it."""
