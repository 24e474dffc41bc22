"""Run the textX grammar. This is the only module that knows textX."""

from __future__ import annotations

import functools
import os
from typing import Any

from textx import TextXSyntaxError, metamodel_from_file

from nirkit.ir.errors import NirError
from nirkit.ir.limits import allow_deep_nesting
from nirkit.ir.text.read.body import TOO_DEEP


@functools.cache
def _metamodel() -> Any:
    return metamodel_from_file(os.path.join(os.path.dirname(__file__), "nir.tx"))


def parse_items(text: str) -> list[tuple[str, int, Any]]:
    """The top-level items, each as its rule's name, its offset in the text, and its node.

    A syntax error has an empty message: the caller can say more than a list of patterns does.
    """
    allow_deep_nesting()
    try:
        module = _metamodel().model_from_str(text)
    except TextXSyntaxError as error:
        raise NirError("", line=error.line, column=error.col) from None
    except RecursionError:
        raise NirError(TOO_DEEP) from None
    return [(type(item).__name__, item._tx_position, item) for item in getattr(module, "items", [])]
