"""What all the command-line tools share."""
