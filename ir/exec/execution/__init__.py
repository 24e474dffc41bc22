"""Running instructions."""
