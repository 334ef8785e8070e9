"""Slips in a call's arguments: the certain ones are repaired, and the rest are named."""

import json

import pytest

from scripted import Reply


@pytest.mark.parametrize(
    ("name", "arguments", "note"),
    [
        ("Read", {"file_path": "a", "limit": "20"}, "converted limit to integer"),
        ("read", {"path": "a"}, "took read as Read; took path as file_path"),
        ("Read", {"filePath": "a", "offset": None}, "took filePath as file_path"),
        ("Read", "{'file_path': 'a',}", "mended the JSON syntax"),
        ("Read", '{"file_path": "a", "file_path": "a"}', None),
        ("Read", json.dumps('{"file_path": "a"}'), None),
    ],
)
def test_a_certain_slip_is_repaired_aloud(user, play, name, arguments, note):
    user.write("a", "text")
    expected = f"1\ttext\n[Repaired your call: {note}.]" if note else "1\ttext"
    assert play(Reply(calls=[(name, arguments)])).output == expected


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("Write", {"file_path": "a", "content": {"a": 1}}, 'content must be string, but got {"a": 1}'),
        ("Write", {"file_path": "a", "content": None}, "content must be string"),
        ("Write", {"file_path": "a"}, "missing content (string)"),
        ("Write", {"file_path": "a", "content": "", "append": True}, "no field append"),
        ("Write", '{"file_path": "a", "content": "x", "content": "y"}', "'content' is given twice"),
        ("Write", '{"file_path": "a", "content": "\\ud800"}', "surrogate"),
        ("Write", '{"file_path": "a", "content": ' + "[" * 5000, "deeper than 64"),
        ("Write", "[1]", "must be a JSON object"),
        ("Read", {"file_path": "a", "limit": "some"}, "limit must be integer"),
        ("Read", {"file_path": "a", "limit": True}, "limit must be integer"),
        ("Grep", {"pattern": "a", "output_mode": "all"}, "must be one of content, count, files_with_matches"),
        ("Delete", {}, "There is no tool Delete. The tools are: Bash, Read"),
    ],
    ids=range(12),
)
def test_an_uncertain_slip_names_the_field_and_runs_nothing(user, play, name, arguments, message):
    result = play(Reply(calls=[(name, arguments)]))
    assert result.is_error
    assert list(user.project.iterdir()) == []
    assert message in result.output
