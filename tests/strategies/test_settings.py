"""Settings that code changes alone, since the request gives the value."""

import random

import pytest

from arreio.finding.entries import entries
from arreio.rewriting.quantities import converted
from scripted import everything

TOML = """[kiln]
max_heat = 900
soak_minutes = 20
vent = true
glazes = ["celadon", "raku"]
keeper = "ana@example.com"

[wheel]
max_speed = 250 # turns a minute
opens = "09:00"
"""
YAML = """kilns:
  - name: anagama
    shelves: 3
  - name: bourry
    shelves: 5
potters:
- ana@example.com
- rui@example.com
"""
JSON = '{\n  "clays": [\n    "grog"\n  ],\n  "fee": {"priceCents": 500},\n  "bisque": 4,\n  "cone": 6\n}\n'


@pytest.mark.parametrize(
    ("name", "text", "asked", "old", "new"),
    [
        ("a.toml", TOML, "raise the max heat to 950", "900", "950"),
        ("a.toml", TOML, "the wheel goes from 250 to 300", "250", "300"),
        ("a.toml", TOML, "soak for two hours", "= 20", "= 120"),
        ("a.toml", TOML, "desliga o vent do kiln", "true", "false"),
        ("a.toml", TOML, 'add "shino" to the glazes', '"raku"]', '"raku", "shino"]'),
        ("a.toml", TOML, "no more celadon glaze", '"celadon", ', ""),
        ("a.toml", TOML, "the kiln's keeper is lia@example.org now", "ana@example.com", "lia@example.org"),
        ("a.toml", TOML, "the wheel opens at 1pm", "09:00", "13:00"),
        ("a.yaml", YAML, "the bourry has 8 shelves", "5", "8"),
        ("a.yaml", YAML, "take rui off the potters", "- rui@example.com\n", ""),
        (
            "a.yaml",
            YAML,
            "add lia@example.com to the potters",
            "rui@example.com\n",
            "rui@example.com\n- lia@example.com\n",
        ),
        ("a.json", JSON, "the fee's price is $7.50", "500", "750"),
        ("a.json", JSON, "delete the cone key", '4,\n  "cone": 6', "4"),
        ("a.json", JSON, 'add "kaolin" to the clays', '"grog"\n', '"grog",\n    "kaolin"\n'),
        ("a.json", '{"motto": "x"}', """set the motto to 'a "b" $(c)'""", '"x"', '"a \\"b\\" $(c)"'),
        ("a.py", "CONES = (4, 6)\n", "remove 4 from the cones", "(4, 6)", "(6,)"),
        ("A é.INI", "\ufeff[kiln]\r\nmax_heat = 900\r\n", "raise the max heat to 950", "900", "950"),
        ("requirements.txt", "glaze==1.2.3\n", "bump glaze to 1.4.0", "1.2.3", "1.4.0"),
        ("Dockerfile", "FROM potter:3.1-slim\n", "use potter 3.2", "3.1", "3.2"),
    ],
)
def test_a_value_that_the_request_gives_is_set_without_the_model(led, user, name, text, asked, old, new):
    user.write("README.md", "Pottery tools.\n")
    (user.project / name).write_bytes(text.encode())
    assert led(asked, "edit").exit_code == 0
    assert (user.project / name).read_bytes().decode() == text.replace(old, new)


@pytest.mark.parametrize(
    "asked",
    [
        "raise the max heat by 50",
        "max heat 950 and soak 30",
        "turn the vent on",
        "fix the bug where the max heat reads 950",
        "add a min heat of 100 to the kiln",
        "warn when the max heat drops below the usual",
    ],
)
def test_anything_else_is_left_to_the_model(led, user, asked):
    path = user.write("a.toml", TOML)
    assert led(asked, "edit", *[""] * 4).exit_code == 10
    assert path.read_text() == TOML


def test_a_version_is_not_given_to_another_package(led, user):
    path = user.write("package.json", '{\n  "dependencies": {\n    "glaze": "^1.2.0"\n  }\n}\n')
    led("put kiln ^3.0.0 in the dependencies", "edit", *[""] * 4)
    assert '"glaze": "^1.2.0"' in path.read_text()


def test_the_model_settles_which_of_two_is_meant(led, user, server):
    path = user.write("a.yaml", YAML)
    result = led("the big kiln has 8 shelves", "edit", '"kilns.bourry.shelves"')
    assert result.answer == "Changed kilns.bourry.shelves from 5 to 8 in a.yaml."
    assert "kilns.anagama.shelves = 3" in everything(server.requests[-1])
    assert path.read_text() == YAML.replace("5", "8")


def test_a_setting_obeys_the_rules(led, user):
    path = user.write("a.toml", TOML)
    assert led("raise the max heat to 950", "edit", deny=["Edit(*.toml)"]).exit_code == 10
    assert path.read_text() == TOML


@pytest.mark.parametrize(
    ("asked", "text", "amount"),
    [
        ("wait half a minute", "wait_seconds = 5", 30),
        ("duas semanas, ok?", "prazo_dias = 5", 14),
        ("up to 2 MB", "maxBytes = 5", 2097152),
        ("wait 3 hours", "wait_hours = 5", None),
        ("an hour and a half", "minutes = 5", None),
    ],
)
def test_a_quantity_is_given_in_the_unit_of_the_setting(asked, text, amount):
    assert converted(asked, text) == amount


def test_every_value_is_where_its_entry_says():
    chance = random.Random(7)
    pieces = [*(TOML + YAML + JSON).split("\n"), "a = [", "]", "b:", "  - ", '"', "c = (1,)", "d: {e: 'f'}"]
    for _ in range(500):
        lines = chance.choices(pieces, k=chance.randint(1, 12))
        for entry in entries(chance.choice(["a.toml", "a.yaml", "a.py", "a.ini"]), "\n".join(lines)):
            for span in (entry.value, *entry.items):
                assert lines[span.line][span.start : span.end] == span.text, lines


@pytest.mark.parametrize(
    ("asked", "kind"), [("the max heat should be 950", "read"), ("move the max heat to 950", "shell")]
)
def test_a_value_for_a_setting_overrules_the_kind_that_the_model_chose(led, user, asked, kind):
    path = user.write("a.toml", TOML)
    led(asked, kind)
    assert path.read_text() == TOML.replace("900", "950")
