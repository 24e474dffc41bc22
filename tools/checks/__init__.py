"""What nir-update-checks does: run a lit test's commands, and write CHECK lines for them."""
