"""Match the lines of two forms of a shader, by Bram Cohen's patience diff.

difflib alone takes quadratic time. Nearly every line names a value, so it occurs once: such lines
anchor the match, and difflib sees only the gaps between them.
"""

import bisect
import difflib
from collections import Counter
from collections.abc import Iterator

_LARGEST_GAP = 1_000_000  # in pairs of lines; a larger one is shown as replaced


class LineMatcher(difflib.SequenceMatcher[str]):
    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__(None, old, new)
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[difflib.Match]:
        blocks: list[difflib.Match] = []
        for a, b, size in self._pieces():
            if blocks and (last := blocks[-1]).a + last.size == a and last.b + last.size == b:
                blocks[-1] = last._replace(size=last.size + size)
            else:
                blocks.append(difflib.Match(a, b, size))
        return [*blocks, difflib.Match(len(self._old), len(self._new), 0)]

    def _pieces(self) -> Iterator[tuple[int, int, int]]:
        old, new = self._old, self._new
        a = b = 0
        for end_a, end_b in [*_anchors(old, new), (len(old), len(new))]:
            before, after = old[a:end_a], new[b:end_b]
            if before and before == after:
                yield a, b, len(before)
            elif 0 < len(before) * len(after) <= _LARGEST_GAP:
                blocks = difflib.SequenceMatcher(None, before, after).get_matching_blocks()
                yield from ((a + i, b + j, size) for i, j, size in blocks[:-1])
            if end_a < len(old):
                yield end_a, end_b, 1
            a, b = end_a + 1, end_b + 1


def _anchors(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """The longest run of lines that occur once on each side, and in the same order."""
    in_old, in_new = Counter(old), Counter(new)
    place = {line: b for b, line in enumerate(new) if in_old[line] == in_new[line] == 1}
    ends: list[int] = []  # for each length, the lowest place in `new` at which such a run ends
    previous: dict[int, tuple[int, int]] = {}
    for a, line in enumerate(old):
        if (b := place.get(line)) is not None:
            length = bisect.bisect(ends, b)
            previous[b] = a, ends[length - 1] if length else -1
            ends[length : length + 1] = [b]
    found = []
    b = ends[-1] if ends else -1
    while b >= 0:
        a, before = previous[b]
        found.append((a, b))
        b = before
    return found[::-1]


def unified(old: list[str], new: list[str]) -> Iterator[str]:
    """The hunks of a unified diff."""
    for hunk in LineMatcher(old, new).get_grouped_opcodes():
        (_, a, _, b, _), (_, _, end_a, _, end_b) = hunk[0], hunk[-1]
        yield f"@@ -{a + 1},{end_a - a} +{b + 1},{end_b - b} @@"
        for change, a, end_a, b, end_b in hunk:
            if change != "equal":
                yield from ("-" + line for line in old[a:end_a])
            yield from ((" " if change == "equal" else "+") + line for line in new[b:end_b])
