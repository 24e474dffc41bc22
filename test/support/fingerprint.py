"""Everything that a shader holds, found by reflection, so that a new field cannot be overlooked."""

# What the IR caches, derives or uses as scratch.
_NOT_CONTENT = frozenset(
    """analyses analysis_results arrays derived dom_enter dom_leave first_use idom mark next_use
    preds prev_use reachable unseen _positions""".split()
)
_NOT_CONTENT_OF = {"Block": {"index"}, "Location": set(), "Opcode": {"meaning"}}


def fingerprint(shader):
    """A list that is equal for two shaders if they are the same graph."""
    numbers, pending, rows = {id(shader): 0}, [shader], []

    def describe(value):
        if isinstance(value, (list, tuple)):
            return [describe(item) for item in value]
        if isinstance(value, dict):
            return {key: describe(item) for key, item in value.items()}
        if not type(value).__module__.startswith("nirkit"):
            return value
        if type(value).__name__ in _BY_VALUE:
            return row(value)
        if id(value) not in numbers:
            numbers[id(value)] = len(pending)
            pending.append(value)
        return f"<{numbers[id(value)]}>"

    def row(item):
        kind = type(item).__name__
        skipped = _NOT_CONTENT | _NOT_CONTENT_OF.get(kind, {"line"})
        fields = {name: getattr(item, name) for name in _fields(item) if name not in skipped}
        return kind, {name: describe(value) for name, value in fields.items()}

    while len(rows) < len(pending):
        rows.append(row(pending[len(rows)]))
    return rows


# Whether two of these are one object means nothing.
_BY_VALUE = frozenset(
    "Callback Constant Decoration Flags IntrinsicInfo Location SourceOperand Text Word".split()
)


def _fields(item):
    """A compiled class lists its attributes, and a generic one has `__dict__` among them."""
    return sorted(set(getattr(item, "__mypyc_attrs__", None) or vars(item)) - {"__dict__"})
