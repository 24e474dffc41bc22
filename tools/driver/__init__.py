"""The work behind the commands and the Python API. Nothing here knows of a command line."""
