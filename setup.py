"""Install the four source folders as one package, `nirkit`, with the hot modules compiled.

mypy and mypyc need a real `nirkit/` folder, so one is made of links, under `.links/`. Only a
wheel is compiled, and only where a C compiler works and NIRKIT_PURE=1 is not set.
"""

import os
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from pathlib import Path

from setuptools import find_namespace_packages, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CCompilerError, ExecError, PlatformError

PACKAGE = Path(".links/nirkit")
BUILD = Path("build/wheel")
COMPILED_FOLDERS = ["ir", "passes", "backend"]
HOT_OPS = ["effects", "intrinsics", "speculation"]
UNCOMPILED = [
    "*/__init__.py",
    "*/textx_*.py",  # textX builds objects by reflection
    "ir/errors.py",  # exceptions must pickle, and tools subclass them
    "ir/core/layout.py",  # the interpreter gives it numpy's integers
    "ir/glsl/*",
    "ir/exec/*",  # numpy does the work
    # One meaning runs on scalars, arrays and solver terms, so of ir/ops only the modules that
    # passes ask all the time are compiled.
    "ir/ops/alu/*",
    *[f"ir/ops/{path.name}" for path in Path("ir/ops").glob("*.py") if path.stem not in HOT_OPS],
    "ir/spirv/khronos/*",  # data; mypyc inlines its constants all the same
    "backend/llvm/*",  # LLVM takes the time
    "passes/prove/*",
    "passes/reduce/*",  # the user's command takes the time
    "passes/rules/checker.py",  # these three run only when a rule file is read
    "passes/rules/syntax.py",
    "passes/rules/widths.py",
]


def link_package():
    PACKAGE.mkdir(parents=True, exist_ok=True)
    (PACKAGE / "py.typed").touch()
    link("tools/package_init.py", PACKAGE / "__init__.py")
    for folder in [*COMPILED_FOLDERS, "tools"]:
        link(folder, PACKAGE / folder)


def link(source, place):
    if place.is_symlink():
        return
    if place.is_dir():
        shutil.rmtree(place)
    place.unlink(missing_ok=True)
    try:
        place.symlink_to(Path("../..", source))
    except OSError:  # Windows allows links only to some users; a copy does for a wheel
        (shutil.copytree if os.path.isdir(source) else shutil.copy)(source, place)


def check_rules():
    """Parse the built-in rules now, so that no tool has to: the result ships beside them."""
    sys.path.insert(0, str(PACKAGE.parent.absolute()))
    from nirkit.passes.rules.library import write_caches

    write_caches()


def has_c_compiler():
    """Whether a file that includes Python.h compiles."""
    from distutils import ccompiler, sysconfig

    with tempfile.TemporaryDirectory() as folder:
        probe = Path(folder, "probe.c")
        probe.write_text("#include <Python.h>\n")
        try:
            compiler = ccompiler.new_compiler()
            sysconfig.customize_compiler(compiler)
            compiler.compile([str(probe)], folder, include_dirs=[sysconfig.get_python_inc()])
        except (CCompilerError, ExecError, PlatformError, OSError):
            print("nirkit: no working C compiler; installing uncompiled", file=sys.stderr)
            return False
    return True


def compiled_modules():
    from mypyc.build import mypycify

    paths = [
        str(PACKAGE / path)
        for folder in COMPILED_FOLDERS
        for path in sorted(Path(folder).rglob("*.py"))
        if not any(fnmatch(path.as_posix(), pattern) for pattern in UNCOMPILED)
    ]
    # The build environment lacks numpy and the rest, which only uncompiled modules use.
    flags = ["--config-file=", "--ignore-missing-imports", "--follow-imports=silent"]
    extensions = mypycify(
        [*flags, f"--cache-dir={BUILD / 'mypy'}", *paths],
        opt_level=os.environ.get("MYPYC_OPT_LEVEL", "1"),
        debug_level="0",
        multi_file=True,
        group_name="nirkit",
        target_dir=str(BUILD / "c"),
    )
    for extension in extensions:  # a newer compiler's warning must not stop an install
        extension.extra_compile_args = [f for f in extension.extra_compile_args if f != "-Werror"]
        if os.name == "posix":  # calls then go straight to their functions, not through a table
            extension.extra_compile_args += ["-fvisibility=hidden", "-fno-plt"]
    return extensions


class ParallelBuild(build_ext):
    """Nearly all the C is in one extension, whose files setuptools would compile one by one."""

    def build_extensions(self):
        compile_files = self.compiler.compile
        self.parallel = os.cpu_count()
        with ThreadPoolExecutor(self.parallel) as pool:

            def compile_in_parallel(sources, **options):
                jobs = [pool.submit(compile_files, [source], **options) for source in sources]
                return [path for job in jobs for path in job.result()]

            self.compiler.compile = compile_in_parallel
            super().build_extensions()


link_package()
extensions = []
if "bdist_wheel" in sys.argv:
    shutil.rmtree(BUILD, ignore_errors=True)  # or an earlier build's modules would be packed
    check_rules()
    if os.environ.get("NIRKIT_PURE") != "1" and has_c_compiler():
        extensions = compiled_modules()

setup(
    package_dir={"": ".links"},
    packages=find_namespace_packages(".links", include=["nirkit*"], exclude=["*.__pycache__"]),
    package_data={"": ["*.*"]},
    include_package_data=False,
    ext_modules=extensions,
    cmdclass={"build_ext": ParallelBuild},
    options={"build": {"build_base": str(BUILD)}},
)
