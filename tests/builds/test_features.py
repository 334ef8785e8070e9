"""Reading and rewriting feature_list.json."""

import json
import random

import pytest

from arreio import ArreioError
from arreio.builds.features import FeatureList
from building import build, feature


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([feature("A"), feature("Bê", passes="false")], "entry 2 (Bê): Expected `bool`, got `str`"),
        ([feature("A"), 7], "entry 2: Expected `object`"),
        ([{"Description": "A"}], "entry 1: 'Description' must be written 'description'"),
        ([feature("A", dependsOn=[])], "'dependsOn' must be written 'depends_on'"),
        ([feature("A", id="x"), feature("B", id="x")], "entry 2 (B): its id 'x' is also that of entry 1"),
        ([feature("A", depends_on=["x"])], "entry 1 (A): depends_on names 'x'"),
        ([feature("A", id=1, depends_on=[2]), feature("B", id=2, depends_on=[1])], "goes in a circle"),
        ([feature("A")] * 5001, "over 5000 features"),
        ([], "is empty"),
        ({"features": []}, "must hold a JSON array"),
        (b'[{"description": "A",}]', "feature_list.json, line 1"),
        (b'[{"description": "A", "passes": false, "passes": true}]', "gives 'passes' twice"),
        (b"", "must hold a JSON array"),
    ],
    ids=range(13),
)
def test_a_corrupt_list_is_exit_2_naming_the_entry(user, server, content, message):
    content = content if isinstance(content, bytes) else json.dumps(content).encode()
    path = user.write("feature_list.json", content)
    done = build(user, server)
    assert done.returncode == 2, done.stderr
    assert message in done.stderr
    assert path.read_bytes() == content


def test_any_list_is_refused_by_name_or_survives_a_rewrite():
    chance = random.Random(7)
    values = [None, True, "false", 1, "", " é ", "a", [], ["a"], [1], {}, "\ud800", "\0"]
    fields = ["description", "description", "steps", "passes", "id", "depends_on", "check", "other"]
    accepted = 0
    for _ in range(3000):
        entries = [
            {"description": "a"}
            | {chance.choice(fields): chance.choice(values) for _ in range(chance.randrange(3))}
            for _ in range(chance.randrange(4))
        ]
        try:
            features = FeatureList.parse(json.dumps(entries).encode())
        except ArreioError as error:
            assert ", entry " in str(error)
            continue
        accepted += 1
        assert json.loads(features.encode()) == entries
        assert len({each.slug for each in features.features}) == len(entries)
    assert accepted > 500
