"""With -g, debug information speaks of the user's text."""

import re

from nirkit.tools.nir_import import main


def test_built_in_members_have_no_column_beyond_their_line(tmp_path):
    source, output = tmp_path / "a.vert", tmp_path / "a.nir"
    source.write_text("#version 450\nvoid main() { gl_Position = vec4(1); }\n")
    assert main(["-g", str(source), "-o", str(output)]) == 0
    columns = re.findall(r'DebugTypeMember\("gl_\w+", \S+, \S+, \d+, (\d+)', output.read_text())
    assert columns and set(columns) == {"0"}
