"""LLVM IR to machine code for this processor, with llvmlite."""

from __future__ import annotations

from functools import cache, lru_cache
from typing import Any

from nirkit.backend.llvm.interface import Entry
from nirkit.backend.llvm.machine.gang import unsupported
from nirkit.ir.errors import NirError


@cache
def _llvm() -> Any:
    try:
        import llvmlite.binding as llvm
    except ImportError:
        raise NirError("native code needs llvmlite: pip install 'nirkit[native]'") from None
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm


def processor_name() -> str:
    return str(_llvm().get_host_cpu_name())


def _optimized(text: str, **model: Any) -> tuple[Any, Any]:
    """The module, and the target machine for it."""
    llvm = _llvm()
    features = llvm.get_host_cpu_features()
    # LLVM would call helpers that this process may lack, and abort if it does.
    if not features.get("f16c", True) and " half" in text:
        raise unsupported("16-bit floats on a processor without F16C")
    target = llvm.Target.from_triple(llvm.get_process_triple())
    machine = target.create_target_machine(processor_name(), features.flatten(), 2, **model)
    module = llvm.parse_assembly(text, llvm.create_context())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    tuning = llvm.create_pipeline_tuning_options(speed_level=1)
    # The code is vectors already, and its loops are large.
    tuning.loop_vectorization = tuning.slp_vectorization = tuning.loop_unrolling = False
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)
    return module, machine


def object_file(text: str) -> bytes:
    module, machine = _optimized(text, reloc="pic", codemodel="small")
    return bytes(machine.emit_object(module))


class LoadedFunction:
    """A function in this process, which lasts as long as this object."""

    def __init__(self, text: str, name: str) -> None:
        self._engine = _llvm().create_mcjit_compiler(*_optimized(text, jit=True))
        self._engine.finalize_object()
        self.call = Entry(self._engine.get_function_address(name))


@lru_cache(maxsize=32)
def compiled(text: str, name: str) -> LoadedFunction:
    return LoadedFunction(text, name)
