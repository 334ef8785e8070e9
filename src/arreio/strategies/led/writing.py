"""Making a new file: the model writes its text in a plain block, and the harness saves it with Write."""

import os
import re

from arreio.core.question import Question
from arreio.core.stopping import Stopped
from arreio.finding.outline import language_of
from arreio.finding.search import named_files
from arreio.finding.words import asks_for_facts, plain, quoted_texts
from arreio.rewriting.blocks import code_in, opening
from arreio.rewriting.syntax import syntax_error
from arreio.strategies.led.workbench import Workbench

SYSTEM = "You write files. Reply with the whole text of the file, as short as the request allows."
MAX_TOKENS = 600
TEMPERATURES = (0, 0.7)
_TEXT_FILE = re.compile(
    r"(?i)(?<![\w./~*-])(?:[\w-]+/)*[\w-]+\.(?:py|[cm]?js|ts|md|txt|html|css|json|toml|ya?ml)(?![\w/-]|\.\w)"
)
_ASKS_FOR_TEXT = re.compile(r"\b(write|create|draft|escrev\w+|cri[ae]|criar|redi[jg]\w+)\b")
_DICTATES = re.compile(r":|\b(contain\w*|contendo|text|texto|exactly|exatamente|line|linha|word|palavra)\b")
_NEEDS_THE_SHELL = re.compile(
    r"\b(run|execut\w+|rod[ae]r?|empty|vazi[oa]|folders?|director\w+|pastas?|copy|copi\w+|link|output|saida"
    r"|files|arquivos|(current|today's) (date|time)|data de hoje|hora atual)\b"
)


def write_new_file(bench: Workbench) -> str | None:
    """`None` unless the request is for the text of one file, which does not exist and depends on no other."""
    request = bench.request
    names = set(_TEXT_FILE.findall(request))
    words = plain(_TEXT_FILE.sub("", request)).lower()
    is_for_text = _ASKS_FOR_TEXT.search(words) and not _NEEDS_THE_SHELL.search(words)
    if len(names) != 1 or not is_for_text or asks_for_facts(request) or named_files(request, bench.files):
        return None
    name = names.pop()
    is_dictated = not language_of(name) and (quoted_texts(request) or _DICTATES.search(words))
    if is_dictated or os.path.lexists(bench.project / name):  # Asked for a file, a model would say more.
        return None
    bench.create(name, composed(bench, name, SYSTEM, request))
    return f"Wrote {name}."


def composed(bench: Workbench, name: str, system: str, text: str) -> str:
    """The file's text, whole and such that it parses."""
    for seed, temperature in enumerate(TEMPERATURES):
        question = Question(
            system,
            text,
            start=f"{name}:\n{opening(name)}",
            stop=("\n```\n",),
            max_tokens=MAX_TOKENS,
            temperature=temperature,
            seed=seed if temperature else None,
        )
        reply = bench.ask(question)
        code = code_in(reply.text)
        if code and reply.stop == "end" and not syntax_error(name, code):
            return f"{code}\n"
    raise Stopped("failed", f"The model wrote no usable text for {name}. Ask for less at a time.")
