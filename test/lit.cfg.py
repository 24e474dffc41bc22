"""lit's configuration. `lit test/` and pytest both run the tools that stand beside this Python."""

import os
import sys

import lit.formats

config.name = "nirkit"
config.test_format = lit.formats.ShTest()
config.suffixes = [".nir", ".frag", ".vert", ".comp", ".geom", ".tesc", ".tese", ".mesh"]
config.suffixes += [".spvasm", ".rules", ".vec4", ".test"]
config.excludes = ["Inputs", "frozen"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = lit_config.params.get(
    "scratch", os.path.join(os.path.dirname(config.test_source_root), "build", "lit")
)
config.environment["PATH"] = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
config.substitutions += [
    (r"\bFileCheck\b", "filecheck"),
    ("%python", sys.executable),
    ("%examples", os.path.join(os.path.dirname(config.test_source_root), "examples")),
]
