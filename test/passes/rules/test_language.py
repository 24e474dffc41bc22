"""Reading `.rules` files: what is accepted, and where each error is reported."""

import json
import shutil
from pathlib import Path

import pytest

from nirkit.ir.errors import NirError
from nirkit.passes.rules import library
from nirkit.passes.rules.library import load_rules, rules_from_bytes
from nirkit.passes.rules.model import decode, encode

FROZEN = Path(__file__).parents[2] / "frozen" / "version1.rules"


def read(text):
    return rules_from_bytes(text.encode(), "mine.rules")


@pytest.mark.parametrize(
    ("text", "place", "message"),
    [
        ("r: fadd(a, b => a", "1:14", "expected `)` or `,`"),
        ("r: fadd(a, ) => a", "1:12", "expected an operation, a variable or a constant"),
        ("r: fneg(a) -> a", "1:12", "expected `=>`"),
        ("r: fneg(a) => a looses nan", "1:17", "or `where`, `with`, `loses`"),
        ("\nr: faddd(a, b) => a", "2:4", "unknown opcode faddd; did you mean 'fadd'?"),
        ("r: fadd(a) => a", "1:4", "fadd takes 2 operands, not 1"),
        ("r: fneg(a) => b", "1:15", "b is not a variable of the pattern"),
        ("r: a => a", "1:4", "a pattern starts with an operation"),
        ("r: fadd(a, 1) => a", "1:12", "expected a float, such as 1.0"),
        ("r: fadd(a@16, b@32) => a", "1:15", "b has 32 bits; expected 16"),
        ("r: fneg(a@8) => a", "1:9", "a has 8 bits; expected 16, 32 or 64"),
        ("r: fneg(a@12) => a", "1:9", "12 is not a bit size"),
        ("r: flt(a, b) => a", "1:17", "a has 16, 32 or 64 bits; expected 1"),
        ("r: iadd(a@8, 256) => a", "1:14", "256 has 16, 32 or 64 bits; expected 8"),
        ("r: ineg(a) => f2i(i2f(a))", "1:19", "nothing decides the size of i2f"),
        ("r: fdot3(a, b) => a", "1:19", "a has 3 lanes; expected 1 lane"),
        ("r: fdot3(a, b) => a.w", "1:19", "a has 3 lanes, so it has no .w"),
        ("r: fneg(a) => a.x", "1:15", "any number of lanes"),
        ("r: fadd(a.x, b) => b", "1:9", "only an operation of fixed width has a swizzle"),
        ("r: fneg(a) => fdot2(a, a)", "1:21", "as many lanes as the result; expected 2 lanes"),
        ("r: fneg(a) => once fabs(a)", "1:15", "`once` goes before an operation inside"),
        ("r: fneg(a) => a loses sign", "1:23", "a rule cannot lose sign"),
        ("r: fneg(a) => a where !finite(a)", "1:24", "finite cannot be negated"),
        ("r: fneg(a) => a where fits(a)", "1:23", "fits takes one float operation"),
        ("r: fneg(a) => a where !fits(frcp(a))", "1:24", "fits cannot be negated"),
        ("r: fneg(a) => a where at_most(a)", "1:23", "at_most takes 2 variables"),
        ("r: fneg(a) => a where fabs(a)", "1:23", "fabs has 16, 32 or 64 bits; expected 1"),
        ("r: fneg(a) => a with a = 1.0", "1:22", "a is already defined"),
        ("r: {op}(a) => a", "1:4", "no `for` clause gives {op} a value"),
        ("r: {x}(a) => a for x/y in fneg", "1:27", "expected one word for each of x/y"),
        ("r: fneg(a) => a\nr: fabs(a) => a", "2:1", "line 1 already has a rule r"),
        ("rules_version: 2", "1:1", "this nirkit reads version 1"),
        ("lower r: fdiv(a, 3.0) => a loses rounding", "1:1", "one operation on plain variables"),
        ("r: " + "fneg(" * 99 + "a", "1:328", "nest more than 64 deep"),
        (
            "r: fneg(t0) => t99 with t1 = t0"
            + "".join(f",\nt{n + 1} = t{n}" for n in range(1, 200)),
            "130:8",
            "definitions nest more than 128 deep",
        ),
        ("r: " + "fadd(a, " * 9 + "a" + ")" * 9 + " => a", "1:1", "more than 8 commutative"),
    ],
)
def test_errors(text, place, message):
    with pytest.raises(NirError) as caught:
        read(text)
    assert str(caught.value).startswith(f"mine.rules:{place}: error: ")
    assert message in caught.value.message


def test_a_rule_holds_at_every_size_that_fits():
    def sizes(text):
        return [rule.pattern.bit_size for rule in read(text)]

    assert sizes("r: iand(a, a) => a") == [1, 8, 16, 32, 64]
    assert sizes("r: iand(a, 0xffff) => a") == [16, 32, 64]
    assert sizes("r: fmul(a, 1e10) => a") == [32, 64]
    assert sizes("r: fneg@16(a) => a") == [16]


def test_nothing_but_comments_is_no_rules():
    assert read("") == read("// none yet\n") == []


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_file_as_an_editor_saves_it(newline):
    clean = FROZEN.read_text()
    saved = "\ufeff" + clean.replace("\n", newline).replace("  ", "\t").rstrip()
    assert list(map(encode, read(saved))) == list(map(encode, read(clean)))


def test_version_1_stays_readable():
    rules = load_rules(str(FROZEN))
    assert list(dict.fromkeys(rule.name for rule in rules)) == [
        *("ineg-twice", "fadd-zero", "b2f-to-mask", "split-fdiv", "mask", "imin-self", "umin-self"),
        *("dot-point", "shared", "known"),
    ]
    for rule in rules:
        stored = json.dumps(encode(rule))
        assert json.dumps(encode(decode(json.loads(stored)))) == stored


def test_the_cache_follows_the_files(tmp_path, monkeypatch):
    import nirkit.passes.rules as package

    copy = tmp_path / "rules"
    shutil.copytree(package.__path__[0], copy, ignore=shutil.ignore_patterns("*.rules", "*.json"))
    monkeypatch.setattr(package, "__path__", [str(copy)])
    cache = copy / "builtin" / "simplifying.json"

    def names(text):
        (copy / "builtin" / "only.rules").write_text(text)
        rules = library.builtin_rules.__wrapped__(library.SIMPLIFYING)
        return [rule.name for rule in rules.starting_at("fneg@32")]

    assert names("one: fneg(a) => a") == ["one"]
    written = cache.stat().st_ino
    assert names("one: fneg(a) => a") == ["one"]
    assert cache.stat().st_ino == written
    assert names("two: fneg(a) => a") == ["two"]
    cache.write_text("[cut short")
    assert names("two: fneg(a) => a") == ["two"]
