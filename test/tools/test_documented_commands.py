"""Follow each page of the manual word for word, in a folder with examples/ and test/ in it.

| Block | What is done with it |
| --- | --- |
| any, after "save ... as `NAME`:" | It is written to that file. |
| `sh` | It runs, less the lines that fetch, install or build nirkit, which CI itself runs. |
| `python` | It runs, in one script with the page's others. |
| `output`, after `sh` | The commands print these lines, where `...` is anything. |
| `console` and others | Nothing. |

Commands must succeed, unless their `output` holds "error:" or "FAIL:", and then they must fail.
"""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"(?ms)(?:\bas\s`([\w.-]+)`:\n\n)?^```(\w*)\n(.*?)^```")
SET_UP = re.compile(
    r"(?m)^(git|cd nirkit|make|pip|sudo|apt|python3? -m venv|\. |source |export PATH).*\n"
)
END_OF_BLOCK = "--- end of block ---"
TUTORIALS = ["docs/writing-a-pass.md", "docs/miscompile.md", "docs/driver-log.md"]


def steps(page):
    """Each command, with the lines that it must print."""
    found, python = [], []
    for name, language, text in BLOCK.findall((ROOT / page).read_text()):
        if name:
            found.append((f"printf %s {shlex.quote(text)} > {name}\n", []))
        elif language == "sh" and (commands := SET_UP.sub("", text)).strip():
            found.append((commands, []))
        elif language == "output":
            found[-1][1].extend(text.splitlines())
        elif language == "python":
            python.append(text)
    return found + [(f"python -c {shlex.quote(''.join(python))}\n", [])] * bool(python)


def script(command, printed):
    if re.search("error:|FAIL:", "\n".join(printed)):
        command = f"if {{\n{command}}}; then echo 'this should have failed'; exit 1; fi\n"
    return f"{command}echo '{END_OF_BLOCK}'\n"


PAGES = [
    str(path.relative_to(ROOT)) for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
]


@pytest.mark.parametrize("page", [page for page in PAGES if steps(page)])
def test_the_commands_of_a_page(page, tmp_path):
    if page not in TUTORIALS:  # those need nothing but the installed tools
        shutil.copytree(ROOT / "examples", tmp_path / "examples")
        (tmp_path / "test").symlink_to(ROOT / "test")
    result = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", "".join(script(*step) for step in steps(page))],
        cwd=tmp_path,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )
    outputs = result.stdout.split(END_OF_BLOCK)
    for number, (command, printed) in enumerate(steps(page)):
        if number + 1 == len(outputs):
            pytest.fail(f"{command}failed:\n{outputs[number]}", pytrace=False)
        for line in printed:
            pattern = ".*".join(map(re.escape, line.strip().split("...")))
            assert re.search(pattern, outputs[number]), f"{command}{outputs[number]}lacks: {line}"
