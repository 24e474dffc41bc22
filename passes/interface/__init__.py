"""Passes that change what the host sees, and run only on request."""
