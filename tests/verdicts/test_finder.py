"""Finding a report in other output."""

import json
import random
from unittest.mock import Mock

import msgspec
import pytest

from arreio import verdicts
from arreio.storage.outputs import OutputStore
from arreio.tools.capture import Capture
from arreio.verdicts import finder
from arreio.verdicts.finder import find_reports

AWKWARD = ["{", "}", '"', "\\", '\\"', "\n", " ", "é", "😀", "[", ":", '{"a": 1}', "verdict/1", '"schema"']


@pytest.mark.parametrize("seed", range(5))
def test_reports_are_found_whatever_surrounds_them(seed):
    chance = random.Random(seed)

    def noise():
        return "".join(chance.choices(AWKWARD, k=chance.randrange(8)))

    def printed(report):
        fields = [*msgspec.to_builtins(report).items(), (f"x{noise()}", {noise(): [noise()]})]
        chance.shuffle(fields)
        indent, is_ascii = chance.choice([None, 0, 2]), chance.random() < 0.5
        return json.dumps(dict(fields), indent=indent, ensure_ascii=is_ascii)

    for _ in range(200):
        entries = [verdicts.Entry(noise(), "REVIEW", context=noise()) for _ in range(3)]
        reports = [verdicts.Report.of(noise(), entries[:count]) for count in range(chance.randrange(4))]
        around = [noise(), *(f"\n{noise()}" for _ in reports)]
        texts = [*map(printed, reports), ""]
        text = "".join(before + each for before, each in zip(around, texts, strict=True))
        found = find_reports(text)
        assert found.reports == reports
        assert found.problems == []
        assert found.around == around
        cut = find_reports(text[: chance.randrange(len(text) + 1)]).reports
        assert cut == reports[: len(cut)]


@pytest.mark.parametrize(
    "piece", ['{"schema": "verdict/1",\n', 'x {"schema": "verdict/1"} ', '\\"', "{", "}"]
)
def test_awkward_output_costs_the_finder_a_bounded_number_of_passes(piece, monkeypatch):
    text = piece * (1_000_000 // len(piece)) + '"schema": "verdict/1"'
    read, look_back = Mock(wraps=finder._read), Mock(wraps=finder._opening_brace)
    monkeypatch.setattr(finder, "_read", read)
    monkeypatch.setattr(finder, "_opening_brace", look_back)
    assert find_reports(text).reports == []
    assert read.call_count <= 100
    spans = [each.args[1:] for each in look_back.call_args_list]
    assert 0 < sum(end - start for start, end in spans) <= len(text)


def test_a_report_is_noticed_wherever_the_pipe_splits_it(tmp_path):
    content = b'{"schema": "verdict/1"}'
    for at in range(len(content)):
        capture = Capture(OutputStore(tmp_path), 100)
        capture.add(content[:at])
        capture.add(content[at:])
        assert capture.may_hold_report
