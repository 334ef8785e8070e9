"""What kind of work a request is. Asked outright, a small model cannot say; shown others sorted, it can."""

import re

from arreio.core.question import Question
from arreio.extensions.survey import Survey
from arreio.finding.search import STRONG, named_files
from arreio.finding.words import (
    asks_about_a_change,
    asks_for_a_release,
    asks_for_change,
    asks_for_facts,
    plain,
    stems,
)
from arreio.rewriting.given import given_values
from arreio.rewriting.setting_choice import setting_changes
from arreio.strategies.led.dictation import RUN
from arreio.strategies.led.shell_hints import best_fits
from arreio.strategies.led.workbench import Workbench

READ, EDIT, GIT, SHELL, DEBUG = KINDS = ("read", "edit", "git", "shell", "debug")
CLOSE_FIT = 2
FAINT = 0.9
"""A passage below this score cannot outweigh a word such as "folder"."""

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
_HOLDS_CODE_OR_SETTINGS = re.compile(r"(?i)\.(?!(txt|log|csv)$)\w+$|file$")
_HOLDS_RECORDS = re.compile(r"(?i)\.(log|[ct]sv)$")
_ABOUT_CI = re.compile(r"\bCI\b")
_WISHES = re.compile(r"(?i)\b(should|must|needs? to|has to|from now on|deve|devia|tem que|passa a)\b")
_WANTS_TO_KNOW = re.compile(
    r"(?i)\b(know|tell|show|explain|wh(at|ich|ere|ether)|how|sab\w+|expli\w+|mostr\w+|diz|diga)\b"
)
_RUNS = re.compile(f"{RUN} ")
_SPEAKS_OF_GIT = re.compile(
    r"(?i)(?<![\w./-])(git|commit\w*|unstag\w+|stash\w*|tag(ged)? (it |as )*v?\d\S*|v\d\S* tag"
    r"|(discard|throw away|undo|revert) (all )?my (\w+ )?(changes|edits)|(descart|desfa)\w+ (as )?minhas"
    r"|version control|controle de versão|stop tracking|untracked|cherry.pick"
    r"|gitignore|(was|estava) (in|at|n[ao]) v\d\S*)(?![\w/-]|\.\w)"
)
_ASKS_OF_GIT = re.compile(
    r"(?i)(?<![\w./-])(commit(s|ted|ar|ad[oa]s?|ou|ei)?|stash\w*|(un)?staged|untracked"
    r"|(latest|last|newest|última) tag|git history|added to (the|this) repo\w*)(?![\w/-]|\.\w)"
)
_BRANCH = re.compile(
    r"(?i)((?<!else )(?<!if )(?<![\w./'\"-])branch(es)?"
    r"|\b(compared (to|with)|vs|back to|switch to|merge \S+ into|on|off|[nd]a|pra) "
    r"(main|master)(?! [a-z]{5}))(?![\w/(-]|\.\w)"
)
_ADDS_TO_A_PROGRAM = re.compile(r"(?i)\b(an?|uma?) --\w[\w-]* (option|flag)|\buma? (opção|flag) --\w")
_LOST_A_FILE = re.compile(
    r"(?i)\b(deleted|removed|apaguei|deletei|removi|exclu[ií])\b.*"
    r"\b((get|bring) \w+ back|restore|recover|recuper|restaur|de volta)"
)
_AGGREGATES = re.compile(r"\b(most|least|total|sum|average|many|\w+est|mais|menos|media|soma|maior|menor)\b")
_ASKS_FOR_AN_AUTHOR = re.compile(
    r"(?i)\b(who (last )?(wrote|added|changed|created|edited|modified|touched)"
    r"|quem (foi que )?(escreveu|adicionou|mudou|criou|editou|alterou|mexeu))\b"
)


def question(request: str) -> Question:
    return Question(SYSTEM, request, EXAMPLES, KINDS, max_tokens=8)


def kind_of_work(bench: Workbench) -> str:
    kind = overruled(bench.choose(question(bench.request)), bench.request)
    if kind not in (GIT, DEBUG) and _BRANCH.search(bench.request) and not _has_a_branch_setting(bench):
        return GIT
    if kind == SHELL and gives_a_setting_its_value(bench):
        kind = EDIT
    return SHELL if kind in (READ, EDIT) and needs_a_command(kind, bench) else kind


def _has_a_branch_setting(bench: Workbench) -> bool:
    return any(
        re.search(r"(?i)branch\w*['\"]? ?[:=]", each.passage.text) for each in bench.find(to_change=True)[:1]
    )


def needs_a_command(kind: str, bench: Workbench) -> bool:
    """Whether words that the best passage does not explain fit a shell command. Code needs a closer fit."""
    matches = bench.find(to_change=kind == EDIT)
    if kind == READ and matches and matches[0].score < FAINT and _ABOUT_FILES.search(plain(bench.request)):
        return True
    best = matches[0].passage if matches else None
    is_over_records = (
        best and _HOLDS_RECORDS.search(best.path) and _AGGREGATES.search(plain(bench.request).lower())
    )
    if kind == READ and is_over_records:  # No small model can add up what it reads.
        return True
    is_data = not best or not _HOLDS_CODE_OR_SETTINGS.search(best.path)
    if not is_data and not named_files(bench.request, bench.files):
        return False
    present = bench.turn.extension(Survey).at_start
    fits = best_fits(bench.request, present, bench.read, stems(best.text if best else ""))
    return bool(fits) and (is_data or fits[0][0] >= CLOSE_FIT)


def gives_a_setting_its_value(bench: Workbench) -> bool:
    """As in "move the limit to 5", which a model takes for work on files."""
    request = bench.request
    is_about_files = _ABOUT_FILES.search(plain(request)) or named_files(request, bench.files)
    if is_about_files or not given_values(request) or asks_for_facts(request):
        return False
    found = bench.found(to_change=True)
    return bool(setting_changes(found, request, bench.read)) and found.settings[0].score >= STRONG


def overruled(kind: str, request: str) -> str:
    # A wrong edit does harm, so the request's own words can overrule that choice.
    if kind == EDIT and asks_for_facts(request):
        kind = READ
    if kind == READ and _COUNTS.search(request):  # No small model can count what it reads.
        return SHELL
    if kind == READ and (_ASKS_FOR_AN_AUTHOR.search(request) or asks_about_a_change(request)):
        return GIT
    if kind == READ and _ASKS_OF_GIT.search(request) and not _ABOUT_CI.search(request):
        return GIT
    if _LOST_A_FILE.search(request) and not asks_for_facts(request):
        return GIT
    adds_a_flag = _ADDS_TO_A_PROGRAM.search(request) and not _RUNS.match(request)
    if kind in (GIT, SHELL) and adds_a_flag and not _SPEAKS_OF_GIT.search(request):
        return EDIT
    if kind == GIT and asks_for_a_release(request):
        return READ
    if kind == SHELL and _ABOUT_CI.search(request) and not asks_for_facts(request):
        return EDIT
    if kind in (READ, EDIT) and _RUNS.match(request) and not _ABOUT_CI.search(request):
        kind = SHELL
    is_a_wish = _WISHES.search(request) and not _WANTS_TO_KNOW.search(request) and not asks_for_facts(request)
    if kind == READ and "?" not in request and (is_a_wish or asks_for_change(request)):
        kind = EDIT
    return GIT if kind in (EDIT, SHELL) and _SPEAKS_OF_GIT.search(request) else kind
