"""What models get wrong in an edit or a name, and what they must not save."""

import json
import random

import pytest

from arreio.tools.likeness import find_likeness
from scripted import call

TABS = "def f(x):\n\tif x:\n\t\treturn 1\n\treturn 2\n"


def edit(old, new, name="f"):
    return call("Edit", file_path=name, old_string=old, new_string=new)


@pytest.mark.parametrize(
    ("before", "old", "new", "after", "said"),
    [
        (
            TABS,
            "    if x:\n        return 1",
            "    if x:\n        if y:\n            return 1",
            TABS.replace("\t\treturn 1", "\t\tif y:\n\t\t\treturn 1"),
            "indentation",
        ),
        (
            TABS,
            "if x:\n    return 1\n",
            "if y:\n    return 3\n",
            TABS.replace("x:\n\t\treturn 1", "y:\n\t\treturn 3"),
            "indentation",
        ),
        (
            TABS,
            "x):\n    if x:\n        return",
            "y):\n    if y:\n        yield",
            "def f(y):\n\tif y:\n\t\tyield 1\n\treturn 2\n",
            "indentation",
        ),
        (TABS, "    return 2\n", "", TABS.replace("\treturn 2\n", ""), "indentation"),
        (
            TABS.replace("\n", "\r\n"),
            "  if x:\n    return 1",
            "  if x:\n    go()\n    return 1",
            TABS.replace("x:\n", "x:\n\t\tgo()\n").replace("\n", "\r\n"),
            "indentation",
        ),
        (
            "a:\n  b:\n    c: 1\n",
            "    b:\n        c: 1",
            "    b:\n        c:\n            d: 1",
            "a:\n  b:\n    c:\n      d: 1\n",
            "indentation",
        ),
        (
            "Ele disse \u201col\u00e1\u201d e saiu.\n",
            'disse "ol\u00e1"',
            'disse "tchau"',
            "Ele disse \u201ctchau\u201d e saiu.\n",
            "quotes",
        ),
        ("x = 'a'\n", "x = \u2018a\u2019", "x = \u2018b\u2019", "x = 'b'\n", "quotes"),
        ("x = 'a'\n", 'x = "a"', 'x = "it\'s"', 'x = "it\'s"\n', "quotes"),
        ("one  \ntwo\n", "one\ntwo", "one\nthree", "one  \nthree\n", "trailing space"),
    ],
)
def test_a_unique_likeness_is_edited_in_the_files_own_style(user, play, before, old, new, after, said):
    path = user.write("f", before)
    assert f"differed in {said}" in play(edit(old, new)).output
    assert path.read_bytes().decode() == after


@pytest.mark.parametrize(
    ("before", "old", "said"),
    [
        ("\ta()\n\tb()\nc\n\t\ta()\n\t\tb()\n", "  a()\n  b()", "lines 1, 4"),
        (TABS, "if x:\n    return 1\n    return 2", "nearest"),
    ],
)
def test_it_never_guesses_a_place_or_a_structure(user, play, before, old, said):
    path = user.write("f", before)
    assert said in play(edit(old, "new")).output
    assert path.read_text() == before


def test_any_consistent_indentation_gives_the_edit_that_the_exact_one_would():
    rng = random.Random(1)
    for _ in range(500):
        own, written = rng.sample(["\t", "  ", "    "], 2)
        depths = [0, 1, 2, *(rng.randint(0, 3) for _ in range(5))]
        lines = [(depth, f"line{at}") for at, depth in enumerate(depths)]
        changed = [*lines[1:3], (rng.randint(0, 4), "added"), *lines[3:5]]

        def text(rows, unit):
            return "\n".join(unit * depth + words for depth, words in rows)

        like = find_likeness(text(lines, own) + "\n", text(lines[1:5], written), text(changed, written))
        assert (like.old, like.new) == (text(lines[1:5], own), text(changed, own))


def test_write_needs_the_whole_file_to_have_been_read(user, play):
    path = user.write("f", "".join(f"{at}\n" for at in range(60)))
    write = call("Write", file_path="f", content="new\n")
    assert "offset=41" in play(call("Read", file_path="f", limit=40), edit("39\n", "x\n"), write).output
    assert play(call("Read", file_path="f", offset=50), write).is_error
    assert not play(call("Read", file_path="f", offset=41), write).is_error
    path.write_text("x" * 3000)
    assert play(call("Read", file_path="f"), write).is_error


@pytest.mark.parametrize(
    "copied",
    ["1\tone\n2\t2\n", "one\n[More follows. Read with offset=2.]", "o[… line cut; see the rest with Bash]"],
)
def test_reads_own_marks_are_never_saved(user, play, copied):
    path = user.write("f", "one\ntwo\n")
    assert play(call("Read", file_path="f"), call("Write", file_path="f", content=copied)).is_error
    assert play(edit("one\ntwo\n", copied)).is_error
    assert path.read_text() == "one\ntwo\n"


@pytest.mark.parametrize(
    "typed",
    [
        "Ações/Foto 1 PM.txt",
        "acoes/foto 1 pm.TXT",
        "'Ações/Foto 1 PM.txt'",
        "Ações/Foto\\ 1\\ PM.txt ",
        "@Ações/Foto 1 PM.txt",
    ],
)
def test_a_file_is_found_as_it_is_typed_and_rules_still_see_it(user, play, attempt, server, typed):
    user.write("Ac\u0327o\u0303es/Foto 1\u202fPM.txt", "found")
    assert play(call("Read", file_path=typed)).output.startswith("1\tfound\n[The file's name is ")
    attempt(call("Read", file_path=typed), deny=["Read(Foto*)"])
    assert server.results[0].startswith("Refused")


def test_a_name_that_fits_two_files_is_not_guessed_and_a_new_file_keeps_its_own(user, play):
    user.write("avó", "")
    user.write("avô", "")
    assert play(call("Read", file_path="avo")).is_error
    play(call("Write", file_path="Avó", content="new"))
    assert (user.project / "avó").read_text() == ""


def test_a_notebook_shows_its_cells_and_one_can_be_edited(user, play):
    picture = {
        "output_type": "display_data",
        "data": {"image/png": "A" * 200_000, "text/plain": ["<Figure>"]},
    }
    cells = [
        {"cell_type": "code", "source": ["plot()"], "outputs": [picture]},
        {"cell_type": "code", "source": ['say("olá")\n', "x = 1"], "outputs": []},
    ]
    before = json.dumps({"cells": cells, "nbformat": 4}, indent=1, ensure_ascii=False) + "\n"
    path = user.write("n.ipynb", before)
    shown = play(call("Read", file_path="n.ipynb")).output
    assert shown.endswith('3\t[Output: <Figure>, image/png]\n4\t[Cell 2, code]\n5\tsay("olá")\n6\tx = 1')
    assert play(call("Write", file_path="n.ipynb", content=shown)).is_error
    play(edit('"olá")\nx = 1', '"oi")\nx = 2', "n.ipynb"))
    assert path.read_text() == before.replace("olá", "oi").replace("x = 1", "x = 2")
