"""`arreio undo`: put the files back as they were before the last turn that changed any."""

import sys
from pathlib import Path

from arreio.commands.parser import Parser
from arreio.core.errors import EXIT_DECIDE, EXIT_OK
from arreio.display.safe import printable
from arreio.display.undo import describe_conflicts, describe_undo
from arreio.snapshots.store import snapshot_store
from arreio.snapshots.undo import apply, plan_undo


def build_parser() -> Parser:
    parser = Parser(
        prog="arreio undo",
        description="Put this folder's files and branches back as they were before the last turn's changes.",
    )
    parser.add_argument("--redo", action="store_true", help="undo the last undo")
    conflicts = parser.add_mutually_exclusive_group()
    conflicts.add_argument("--force", action="store_true", help="also revert files that were edited since")
    conflicts.add_argument("--keep", action="store_true", help="leave files that were edited since")
    return parser


def main(arguments: list[str]) -> int:
    parsed = build_parser().parse_args(arguments)
    store = snapshot_store(Path.cwd())
    plan = plan_undo(store, parsed.redo)
    if plan is None:
        print(f"Nothing to {'redo' if parsed.redo else 'undo'} in this folder.")
        return EXIT_OK
    overwrite = parsed.force
    if plan.needs_a_decision and not (parsed.force or parsed.keep):
        print(printable(describe_conflicts(plan)))
        answer = _ask() if sys.stdin and sys.stdin.isatty() else ""
        if answer not in ("r", "k"):
            print("Nothing was changed. Use --force to revert them too, or --keep to leave them.")
            return EXIT_DECIDE
        overwrite = answer == "r"
        # The files may have changed again while the question waited.
        if plan != plan_undo(store, parsed.redo):
            print("The files changed meanwhile. Nothing was done; run it again.")
            return EXIT_DECIDE
    print(printable(describe_undo(plan, apply(store, plan, overwrite), overwrite)))
    print(f"To take this back: arreio undo{'' if parsed.redo else ' --redo'}")
    return EXIT_DECIDE if plan.loses_work else EXIT_OK


def _ask() -> str:
    try:
        return input("[r]evert them too, [k]eep them, or [c]ancel? ").strip().lower()[:1]
    except EOFError:
        return ""
