"""What a pass is asked to do: by its argument, as in `-pass move=copies+alu`, and by options."""

from __future__ import annotations

from collections.abc import Collection

from nirkit.ir.errors import NirError
from nirkit.ir.suggest import suggestion
from nirkit.passes.context import Context


def argument_words(context: Context, known: Collection[str]) -> dict[str, str]:
    """The words between the `+` signs, each with what follows its `=`, if anything does."""
    found: dict[str, str] = {}
    for part in context.argument.split("+") if context.argument else []:
        word, _, value = part.partition("=")
        if word not in known:
            hint = suggestion(word, known) or f"; it takes {', '.join(known)}"
            raise NirError(f"{context.pass_name} does not take '{word}'{hint}")
        found[word] = value
    return found


def argument_number(context: Context, words: dict[str, str], word: str, absent: int) -> int:
    text = words.get(word, str(absent))
    if not text.isdecimal() or len(text) > 10:
        raise NirError(f"{context.pass_name} takes a number after '{word}=', not '{text}'")
    return int(text)


def chosen_options(context: Context, family: Collection[str], usual: Collection[str]) -> set[str]:
    """The options of a pass that are set. When it is run with none, it takes the `usual` ones."""
    return context.options.intersection(family) or set(usual)
