"""What kind of work a request is. Asked outright, a small model cannot say; shown others sorted, it can."""

import re

from arreio.core.question import Question
from arreio.finding.outline import language_of
from arreio.finding.words import asks_for_change, asks_for_facts, plain
from arreio.strategies.led.workbench import STRONG, Workbench

READ, EDIT, GIT, SHELL, DEBUG = KINDS = ("read", "edit", "git", "shell", "debug")

SYSTEM = (
    "Sort each request. read: a question that the project's code, settings or docs answer. "
    "edit: change code, settings or text. git: commits, branches and history. "
    "shell: run, count, list, search, create, copy, move or delete files. debug: tests fail."
)
EXAMPLES = (
    ("Which unit does the kiln sensor report in?", READ),
    ("raise the glaze limit to 12", EDIT),
    ("Stash my work", GIT),
    ("How big is each .wav file under takes/?", SHELL),
    ("the suite is red since yesterday, sort it out", DEBUG),
    ("Make tide_at() round down", EDIT),
    ("Quem cuida do apiário?", READ),
    ("Zip the photos", SHELL),
    ("Desative o alarme da estufa", EDIT),
    ("what does prune_vines do when the row is empty?", READ),
    ("What did I change since the tag v2?", GIT),
    ("We need a function moon_phase(day) in sky.py", EDIT),
    ("Junte as linhas de a.lst e b.lst em c.lst", SHELL),
    ("Where is the ferry fare worked out?", READ),
    ("The banner should say Welcome aboard", EDIT),
    ("faz o merge do que a Lia fez", GIT),
    ("Torne sino.sh executável", SHELL),
    ("How often are the seed records checked?", READ),
    ("Os testes quebraram, conserte", DEBUG),
    ("Which folder takes the most space?", SHELL),
)
_COUNTS = re.compile(
    r"(?i)\b(how many|number of|quant[oa]s) (\S+ )?(lines|rows|words|files|linhas|palavras|arquivos)"
    r"|\b(first|last|primeiras?|últimas?) (\S+ )?(lines?|linhas?)\b"
    r"|\b(line number|(which|what) line|número da linha|(que|qual) linha)\b"
)
_ABOUT_FILES = re.compile(
    r"(?i)\b(files|folders?|director\w+|(sym)?links?|zip|tar|archive|executable|permissions?|run|install|list"
    r"|arquivos|pastas?|diretorios?|executavel|rod[ae]|execut[ae]|instal[ae]|list[ae])\b"
)
_FILE_NAME = re.compile(r"\w\.[a-z]\w{0,4}\b|\w/")
_HOLDS_CODE_OR_SETTINGS = re.compile(r"(?i)\.(?!(txt|log|csv)$)\w+$|file$")
_RUNS = re.compile(r"(?i)(please |por favor,? )?(run|execute|rod[ae]|execut[ae]) ")
_SPEAKS_OF_GIT = re.compile(r"(?i)(?<![\w./-])(git|commit\w*|unstag\w+|stash\w*)(?![\w/-]|\.\w)")


def question(request: str) -> Question:
    return Question(SYSTEM, request, EXAMPLES, KINDS, max_tokens=8)


def kind_of_work(bench: Workbench) -> str:
    kind = overruled(bench.choose(question(bench.request)), bench.request)
    return by_the_project(kind, bench) if kind in (EDIT, SHELL) else kind


def by_the_project(kind: str, bench: Workbench) -> str:
    """A model confuses the two. Work on files says so, and a change fits some code or setting."""
    request = bench.request
    is_about_files = _ABOUT_FILES.search(plain(request)) is not None
    if kind == SHELL and (is_about_files or _FILE_NAME.search(request) or asks_for_facts(request)):
        return kind
    if kind == EDIT and not is_about_files:
        return kind
    best = next(iter(bench.find(to_change=True)), None)
    if kind == SHELL:
        return EDIT if best and best.score >= STRONG and language_of(best.passage.path) else SHELL
    return EDIT if best and _HOLDS_CODE_OR_SETTINGS.search(best.passage.path) else SHELL


def overruled(kind: str, request: str) -> str:
    if kind == READ and _COUNTS.search(request):  # No small model can count what it reads.
        return SHELL
    if kind in (READ, EDIT) and _RUNS.match(request):
        kind = SHELL
    # A wrong edit does harm, so the request's own words can overrule that choice.
    if kind == EDIT and asks_for_facts(request):
        return READ
    if kind == READ and "?" not in request and asks_for_change(request):
        kind = EDIT
    return GIT if kind in (EDIT, SHELL) and _SPEAKS_OF_GIT.search(request) else kind
