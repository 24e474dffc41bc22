"""The stage belongs to an entry point. These say which stages a function or a variable serves."""

from __future__ import annotations

from nirkit.ir.core.instructions import Deref, callees
from nirkit.ir.core.shader import EntryPoint, Function, Shader, Variable


class Stages:
    """What no entry point reaches counts as the first one's."""

    def __init__(self, shader: Shader) -> None:
        self._usual = shader.stage
        self._users: dict[Function | Variable, dict[EntryPoint, None]] = {}
        if any([entry.stage != shader.stage for entry in shader.entry_points]):
            for entry in shader.entry_points:
                self._note_reach(entry)

    def all_of(self, used: Function | Variable) -> list[str]:
        """In the order of the entry points that call, list or use it."""
        stages = [entry.stage for entry in self._users.get(used, {})]
        return list(dict.fromkeys(stages)) or [self._usual]

    def of(self, used: Function | Variable) -> str:
        return self.all_of(used)[0]

    def list_in_interfaces(self, variable: Variable) -> None:
        """Before its derefs go, so that it keeps its stage without them."""
        for entry in self._users.get(variable, {}):
            if variable not in entry.interface:
                entry.interface.append(variable)

    def _note_reach(self, entry: EntryPoint) -> None:
        pending: list[Function | Variable] = [entry.function, *entry.interface]
        while pending:
            used = pending.pop()
            users = self._users.setdefault(used, {})
            if entry in users:
                continue
            users[entry] = None
            for instr in used.instructions() if isinstance(used, Function) else []:
                pending += callees(instr)
                if isinstance(instr, Deref) and instr.variable is not None:
                    pending.append(instr.variable)
