"""Write a lit test's CHECK lines anew from what its RUN lines print.

    python test/support/update_checks.py test/passes/values/dce.nir ...

Every RUN line that ends in `| FileCheck %s` is run, and its function bodies become checks at the
end of the file, with a pattern for each value and block. Read the result before you commit it:
it records what the tools do, right or wrong.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from support.check_lines import prefixes_of, run_lines

NAME = re.compile(r"%\w+|\bb\d+\b")


def checks_for(output, prefix, comment):
    lines = output.splitlines()
    start = next((i for i, line in enumerate(lines) if line.startswith("impl ")), 0)
    captured, checks, follows = {}, [], False
    for line in lines[start:]:
        if line.startswith("impl "):
            captured, follows = {}, False
        code = " ".join(line.partition("//")[0].split())
        if code:
            directive = f"{prefix}-NEXT:" if follows else f"{prefix}:"
            checks.append(f"{comment} {directive:<{len(prefix) + 6}} {_pattern(code, captured)}")
        follows = bool(code)
    return checks


def _pattern(code, captured):
    def capture(match):
        name = match[0]
        if name in captured:
            return f"[[{captured[name]}]]"
        letter, shape = ("V", r"%\w+") if name[0] == "%" else ("B", r"b\d+")
        captured[name] = f"{letter}{sum(each[0] == letter for each in captured.values())}"
        return f"[[{captured[name]}:{shape}]]"

    # A bracket right before a pattern would be read as its start.
    literal = re.sub(r"\[(?=%|\[)", lambda _: r"{{\[}}", code)
    return NAME.sub(capture, literal)


def update(path):
    text = path.read_text()
    comment = re.search(r"(?m)^\s*(\S*)\s*RUN:", text)[1]
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    outputs = {}
    with tempfile.TemporaryDirectory() as folder:
        places = {"%s": path.resolve(), "%S": path.resolve().parent, "%t": Path(folder, "t")}
        for command in run_lines(text):
            producer, checked, _ = re.sub(r"\s+", " ", command).partition("| FileCheck")
            for token, place in places.items():
                producer = producer.replace(token, shlex.quote(str(place)))
            producer = re.sub(r"^not ", "! ", producer)
            run = subprocess.run(
                ["bash", "-o", "pipefail", "-c", producer],
                stdout=subprocess.PIPE,
                text=True,
                env=environment,
            )
            if run.returncode:
                sys.exit(f"{path}: left as it was, because this failed: {command}")
            if checked and outputs.setdefault(prefixes_of(command)[-1], run.stdout) != run.stdout:
                sys.exit(f"{path}: two RUN lines share a prefix, but print different things")
    for prefix in outputs:
        text = re.sub(rf"(?m)^\s*{re.escape(comment)}\s*{prefix}(-[A-Z]+(-\d+)?)?:.*\n?", "", text)
    blocks = ["\n".join(checks_for(output, prefix, comment)) for prefix, output in outputs.items()]
    path.write_text("\n\n".join([text.rstrip(), *blocks]) + "\n")


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    for argument in sys.argv[1:]:
        update(Path(argument))
