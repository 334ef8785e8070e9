"""The context report, found passages and the doctor's findings as text."""

from collections.abc import Iterable

from arreio.api import ContextReport, Finding, Passage

BAR_WIDTH = 40
ROW_BAR_WIDTH = 12


def describe_context(report: ContextReport) -> str:
    share = report.total / report.context_window
    how = "counted by the server, without its chat template" if report.counted_by == "server" else "estimated"
    lines = [
        f"{'█' * min(round(share * BAR_WIDTH), BAR_WIDTH):░<{BAR_WIDTH}} {share:.0%}",
        f"{report.total} of {report.context_window} tokens for {report.model} ({how})",
        "",
    ]
    most = max(size.tokens for size in report.sources) or 1
    for size in report.sources:
        lines.append(
            f"{size.tokens:>7} {'▇' * -(-size.tokens * ROW_BAR_WIDTH // most):<{ROW_BAR_WIDTH}} {size.source}"
        )
    if report.advice:
        lines += ["", "What would save most:", *(f"  {each}" for each in report.advice)]
    return "\n".join(lines)


def describe_passages(passages: Iterable[Passage]) -> str:
    shown = "\n\n".join(f"{each.place}\n{each.text}" for each in passages)
    return shown or "No passage matches that request. Try the name of a file, a function or a setting."


def describe_findings(findings: Iterable[Finding]) -> str:
    return "\n".join(f"{each.status:<5}{each.check}: {each.detail}" for each in findings)
