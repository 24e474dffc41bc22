"""From lowered NIR to machine instructions on virtual registers."""
