"""The error for a wrong request, as opposed to a wrong input."""


class UsageError(Exception):
    """A flag or an argument is wrong. A tool exits with status 2; the Python API gives NirError."""
