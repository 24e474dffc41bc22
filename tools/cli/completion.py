"""What the shell offers for a flag's value. typer keeps those that start with `incomplete`."""

from collections.abc import Iterable


def _in_a_list(incomplete: str, names: Iterable[str]) -> list[str]:
    done, comma, _ = incomplete.rpartition(",")
    return [done + comma + name for name in names]


def passes(incomplete: str) -> list[str]:
    from nirkit.passes.registry import pass_names

    return _in_a_list(incomplete, pass_names())


def options(incomplete: str) -> list[str]:
    from nirkit.backend.options import OPTIONS

    return _in_a_list(incomplete, OPTIONS)


def targets() -> list[str]:
    from nirkit.backend.target import TARGETS

    return list(TARGETS)


def stages() -> list[str]:
    from nirkit.ir.glsl.stages import STAGES

    return list(STAGES)
