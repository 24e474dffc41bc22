"""IR to a target."""
