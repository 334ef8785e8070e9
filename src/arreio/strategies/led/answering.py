"""Answering a question from the passages that it is about."""

import re

from arreio.core.events import Notice
from arreio.core.question import Question
from arreio.core.stopping import Stopped
from arreio.finding.definitions import definitions
from arreio.finding.search import worth_showing
from arreio.finding.words import stems, telling_stems
from arreio.rewriting.blocks import fenced
from arreio.strategies.led.workbench import Workbench

SYSTEM = "Answer the question from the files shown, in one or two sentences. Give exact names and values."
MAX_TOKENS = 160
BEGUN = "According to the files,"
_GIVES_UP = re.compile(
    r"(?i)\b(do(es)?( not|n.t) (contain|provide|mention|specify|say|include|have access)"
    r"|no (information|mention)|not (specified|provided|mentioned)"
    r"|I( can.?t| cannot|.m sorry)|não (há|tem|tenho|contém) informaç)"
)
_TABLE = re.compile(r"(?m)^(\|[-:| ]+\n)((?:\|.*\n?)+)")


def answer(bench: Workbench) -> str | None:
    """`None` if nothing in the project seems to be about it."""
    passages = worth_showing(bench.project, bench.find(to_change=False))
    if not passages:
        return None
    passages += definitions(bench.project, bench.files, passages, bench.request, bench.turn.cancel)
    places = ", ".join(each.place for each in passages)
    bench.turn.emit(Notice(f"Reading {places}."))
    # The best goes last, next to the question.
    shown = [
        f"{each.path}:\n{fenced(each.path, _with_telling_rows(each.text, bench.request))}"
        for each in reversed(passages)
    ]
    text = "\n\n".join([*shown, bench.request])
    said = bench.ask(Question(SYSTEM, text, max_tokens=MAX_TOKENS)).text.strip()
    if _is_no_answer(said, bench.request):
        said = bench.ask(Question(SYSTEM, text, start=BEGUN, max_tokens=MAX_TOKENS)).text.strip()
    if _is_no_answer(said, bench.request):
        bench.say(f"{said}\n\n(Read: {places})".strip())
        raise Stopped("failed", "The model found no answer in what it read. Name the file to look in.")
    said = f"{said}\n\n(Read: {places})"
    if invented := _invented(said.rpartition("\n")[0], text):
        bench.say(said)
        raise Stopped("failed", f"The answer gives {invented}, which is not in what was read. Check it.")
    return said


def _is_no_answer(said: str, request: str) -> bool:
    """The model only repeats the question, or gives up."""
    return stems(said) <= stems(request) or _GIVES_UP.search(said) is not None


def _with_telling_rows(text: str, request: str) -> str:
    """Of a table, only the rows that share most words with the request. A model takes the wrong row."""
    wanted = telling_stems(request)

    def narrowed(table: re.Match[str]) -> str:
        shared = {row: len(wanted & stems(row)) for row in table[2].splitlines(keepends=True)}
        most = max(shared.values())
        return table[1] + "".join(row for row in shared if shared[row] == most)

    return _TABLE.sub(narrowed, text)


def _invented(said: str, read: str) -> str | None:
    """A number or a flag of the answer's that the model cannot have read."""
    numbers = sorted(_numbers(said) - _numbers(read))
    flags = [each for each in re.findall(r"(?<![\w-])--\w[\w-]+", said) if not stems(each) <= stems(read)]
    return next(map(str, [*numbers, *flags]), None)


def _numbers(text: str) -> set[int]:
    """A single digit may be a count, or number a list."""
    return {
        int(each)
        for each in re.findall(r"(?<![0-9])[0-9]{2,18}", re.sub(r"(?<=\d)[,._](?=\d{3}\b)", "", text))
    } - {0}
