"""Finding the passages that a request is about, through `arreio context`."""

import json
import random

import pytest

from arreio.finding.cutting import cut


@pytest.fixture
def places(user):
    user.write("README.md", "# Pottery\n\nTools for a studio.\n")
    user.write("forno é.ini", "\ufeff[forno]\r\ntemperatura_maxima = 900\r\n")
    user.write("src/glaze.js", "function dryingTime(coats) {\n  return coats * 2;\n}\n")

    def places(request, *flags):
        passages = json.loads(user.run("context", request, "--json", *flags).stdout)["passages"]
        return [each["path"] for each in passages]

    return places


@pytest.mark.parametrize(
    ("request_text", "expected"),
    [
        ("how long is the drying time?", ["src/glaze.js"]),
        ("Qual é a temperatura máxima?", ["forno é.ini"]),
        ("what does the readme say?", ["README.md"]),
        ("what is a zebra?", []),
        ("what is the upper temperature limit?", ["forno é.ini"]),
    ],
)
def test_a_request_finds_its_passage_or_nothing(places, request_text, expected):
    assert places(request_text) == expected


def test_the_index_follows_changes_and_rules(places, user):
    assert places("zebra stripes") == []
    user.write("README.md", "Zebra stripes need two coats.\n")
    assert places("zebra stripes") == ["README.md"]
    assert places("zebra stripes", "--deny", "Read(README.md)") == []


def test_a_damaged_index_is_made_again(places, user):
    places("drying time")
    (index,) = user.home.rglob("*.sqlite")
    index.write_bytes(b"rubbish" * 1000)
    assert places("drying time") == ["src/glaze.js"]


def test_every_line_with_text_is_in_exactly_one_passage():
    chance = random.Random(4)
    pieces = ["def f():", "    return 1", "", "# A", "[b]", "x = 1", "word " * 60, "class C:", "  ("]
    pieces += ["a:", "  b:", "  - c", "    d: 1", "{", "  },"]
    for _ in range(300):
        lines = chance.choices(pieces, k=chance.randint(1, 25))
        passages = cut(chance.choice(["a.py", "a.md", "a.yaml", "a.json"]), "\n".join(lines))
        covered = [at for each in passages for at in range(each.first - 1, each.last) if lines[at].strip()]
        assert covered == [at for at, line in enumerate(lines) if line.strip()], lines


def test_deny_rules_and_links_hold_among_many_files(user):
    for number in range(300):
        user.write(f"a/{number}.txt", "")
    for name in ("z/open.txt", "z/key.pem", "z/secrets/deep/b.txt"):
        user.write(name, "The harbour toll.\n")
    (user.project / "z/link.txt").symlink_to("key.pem")
    done = user.run("context", "harbour toll", "--json", "--deny", "Read(*.pem)", "--deny", "Read(secrets)")
    assert [each["path"] for each in json.loads(done.stdout)["passages"]] == ["z/open.txt"]
