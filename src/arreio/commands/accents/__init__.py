"""`arreio accents`: audit the accents of Brazilian Portuguese."""

import os
import sys
from pathlib import Path

from arreio.accents.audit import Auditor, Policy
from arreio.accents.lexicon import DATA
from arreio.commands.accents.files import STDIN, is_prose
from arreio.commands.accents.hook import answer_hook, written_file
from arreio.commands.accents.output import show
from arreio.commands.accents.run import AccentsRun
from arreio.commands.parser import Parser
from arreio.core.errors import EXIT_OK, ArreioError
from arreio.core.verdicts import FORMAT_VARIABLE
from arreio.display.verdicts import print_sarif


def build_parser() -> Parser:
    parser = Parser(
        prog="arreio accents",
        description="Restore the accents that are certain, and list those that need a decision.\n"
        "Exits 0 when nothing is open, 10 when something is, and 2 on an error.",
    )
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="documents, locale files, folders, or - for stdin"
    )
    parser.add_argument("--check", action="store_true", help="write nothing")
    parser.add_argument("--diff", action="store_true", help="write nothing, and print the fixes as a diff")
    parser.add_argument("--json", action="store_true", help="print a verdict/1 report")
    parser.add_argument("--sarif", action="store_true", help="print the report as SARIF, for CI")
    parser.add_argument("--review", action="store_true", help="go through the open entries, one at a time")
    parser.add_argument("--strict", action="store_true", help="raise every ambiguous word")
    parser.add_argument(
        "--decide",
        action="append",
        default=[],
        metavar="ID=WORD",
        help="settle an entry; the word as first written keeps it, or refuses a fix",
    )
    parser.add_argument("--only-decided", action="store_true", help="apply the decisions, and no other fix")
    parser.add_argument(
        "--skip-unreadable",
        action="store_true",
        help="skip a file that is malformed or not UTF-8, with no error",
    )
    parser.add_argument("--accept-best", action="store_true", help="settle each entry with its top candidate")
    parser.add_argument(
        "--words", action="append", default=[], type=Path, metavar="FILE", help="more words to leave alone"
    )
    parser.add_argument("--lexicon", type=Path, default=DATA, metavar="DIR", help="use the data files in DIR")
    parser.add_argument("--hook", action="store_true", help="audit the file that a PostToolUse event names")
    return parser


def main(arguments: list[str]) -> int:
    parsed = build_parser().parse_intermixed_args(arguments)
    paths: list[str] = parsed.paths
    if parsed.hook:
        paths = [path for path in written_file() if is_prose(Path(path))]
        if not paths:
            return EXIT_OK
    elif not paths:
        if parsed.decide or sys.stdin is None or sys.stdin.isatty():
            raise ArreioError("Name a file or a folder, or - for stdin: arreio accents README.md")
        paths = [STDIN]
    if STDIN in paths and len(paths) > 1:
        raise ArreioError("Give either - or paths, not both.")
    is_applied = not (parsed.check or parsed.diff)
    prints_text = parsed.diff or (paths == [STDIN] and is_applied)
    if parsed.sarif and (parsed.json or prints_text):
        raise ArreioError(
            "--sarif takes stdout for itself. Use it with --check, and without --json or --diff."
        )
    if parsed.review and (STDIN in paths or parsed.json or parsed.sarif or parsed.diff or parsed.hook):
        raise ArreioError(
            "--review needs files and the terminal. Leave out -, --json, --sarif, --diff and --hook."
        )
    decisions = _decisions(parsed.decide)
    policy = Policy(parsed.strict, parsed.accept_best, is_applied, decisions, parsed.only_decided)
    auditor = Auditor(policy, parsed.lexicon)
    if parsed.review:
        from arreio.terminal.verdicts import require_terminal

        require_terminal()
    run = AccentsRun(auditor, policy, parsed.words, parsed.diff, parsed.skip_unreadable)
    report = run.audit(paths)
    if parsed.review:
        from arreio.terminal.verdicts import review

        return review(report)
    if parsed.sarif:
        print_sarif(report)
        return report.exit_code
    is_for_harness = os.environ.get(FORMAT_VARIABLE) == "json"
    if parsed.hook and not (is_for_harness or parsed.json):
        return answer_hook(report)
    show(
        report,
        run.printed if prints_text else None,
        parsed.diff,
        parsed.json or (is_for_harness and not prints_text),
    )
    return report.exit_code


def _decisions(given: list[str]) -> dict[str, str]:
    decisions: dict[str, str] = {}
    for each in given:
        entry_id, _, word = (part.strip() for part in each.partition("="))
        if not entry_id or not word:
            raise ArreioError(f"--decide takes ID=WORD, not {each!r}. The report gives both.")
        if decisions.setdefault(entry_id.lower(), word) != word:
            raise ArreioError(f"{entry_id} is decided twice, differently. Give one word.")
    return decisions
