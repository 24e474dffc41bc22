import pytest

from support.check_lines import problems

RUN = "// RUN: nir-opt %s | FileCheck %s\n"


@pytest.mark.parametrize(
    "text",
    [
        RUN + "// CHECK: a\n// CHECK-NEXT: b\nc // CHECK-COUNT-2: c\n// NOTE: prose\n",
        "; RUN: x | \\\n; RUN: FileCheck %s --check-prefixes=A,B\n; A: a\n; B-NEXT: b\n",
        "RUN: x | FileCheck %s -check-prefix NO-FMA\nNO-FMA-NOT: ffma\n",
    ],
)
def test_sound_checks_pass(text):
    assert problems(text) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("// RUN: x | FileCheck %s --check-prefixes=A,B\n// A: a\n", "prefix B has no directive"),
        (RUN + "// CHECK-NEXT: a\n", "has no match before it"),
        (RUN + "// CHECK: a\n// CHECK-NXT: b\n", "'CHECK-NXT:'"),
        (RUN + "// CHECK: a\n// CHECK_NEXT: b\n", "'CHECK_NEXT:'"),
        (RUN + "// CHECK: a\n// CHECK-NEXT b\n", "'CHECK-NEXT'"),
        (RUN + "// CHECK: a\n// CHEKC: b\n", "'CHEKC:'"),
        (RUN + "// CHECK: a\n// CHECK : b\n", "'CHECK :'"),
        ("// RUN: nir-opt %s\n// CHECK: a\n", "'CHECK:'"),
    ],
)
def test_silent_mistakes_are_found(text, message):
    [problem] = problems(text)
    assert message in problem
