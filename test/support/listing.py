"""Questions about a SPIR-V module that tests ask of its instructions, with no disassembler."""

from nirkit.ir.spirv import grammar
from nirkit.ir.spirv.khronos import op
from support.kept_facts import Declared


class Listing(Declared):
    def all(self, *opcodes):
        return [inst for inst in self.instructions if inst[0] in opcodes]

    def decoration(self, id, name):
        """Its operands; None if `id` lacks it."""
        number = grammar.enumeration("Decoration").values[name]
        return next(
            (rest for first, *rest in self.decorations.get(id, []) if first == number), None
        )

    def is_decorated(self, id, name):
        return self.decoration(id, name) is not None

    def uses(self, name):
        """The names of the resources that a pointer or handle with this decoration comes from."""
        sites = [fact.site for fact in self.facts if fact.name == name]
        resources = ("use of Uniform", "use of StorageBuffer")
        return {site.split("'")[1] for site in sites if site.startswith(resources)}

    def memory_operands(self, opcode):
        """What follows the pointer of each load, or the value of each store."""
        return [inst[4 if opcode == op.OpLoad else 3 :] for inst in self.all(opcode)]
