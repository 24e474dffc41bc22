"""nirkit: Mesa's NIR shader IR as a text format, with small tools.

This file is installed as `nirkit/__init__.py`. Every tool imports it, so it must stay cheap.
"""

__version__ = "0.1.0"
