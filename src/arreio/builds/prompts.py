"""The opening message of each role. Every part has a size limit, so none grows with the project."""

import re
from collections.abc import Sequence

from arreio.builds import browser
from arreio.builds.features import CHECKS, LIST, NOTES, SETUP, SPEC, Feature
from arreio.builds.repository import Repository
from arreio.builds.verify import quoted
from arreio.core.text import shorten

DISPUTE, APPROVE, REJECT = "DISPUTE", "APPROVE", "REJECT"
FEATURE_CHARACTERS = 900
FAILURE_CHARACTERS = 380
NOTES_CHARACTERS = 260
COMMITS = 3

_SETUP_RULE = f"{SETUP} installs what is needed and starts any server, on port ${{ARREIO_PORT:-8000}}."
_ABOUT_A_SERVER = re.compile(
    r"(?i:\b(servers?|servidor|endpoints?|localhost)\b)|\b(HTTP|(GET|POST|PUT|DELETE) /)"
)
_VERDICT = f"Change nothing. Answer {APPROVE}, or {REJECT}: and what to mend."
NO_VERDICT = f"Answer with one word, {APPROVE} or {REJECT}, and then your reason."


def _feature(feature: Feature) -> str:
    steps = (f"- {shorten(step, FEATURE_CHARACTERS)}" for step in feature.steps[:FEATURE_CHARACTERS])
    text = "\n".join([f"Feature: {shorten(feature.description, FEATURE_CHARACTERS)}", *steps])
    more = f"… (the rest is in {LIST}, entry {feature.number})"
    return text if len(text) <= FEATURE_CHARACTERS else text[: FEATURE_CHARACTERS - len(more)] + more


def ends(text: str, limit: int) -> str:
    """A failure is named at its start, and explained at its end."""
    return text if len(text) <= limit else f"{text[: limit // 2]} … {text[-(limit // 2 - 3) :]}"


def news(last_failure: str, hint: str) -> list[str]:
    """What earlier attempts and the user have to say."""
    lines = (
        [f"The last attempt was rolled back. {ends(last_failure, FAILURE_CHARACTERS)}"]
        if last_failure
        else []
    )
    return [*lines, f"The user's hint: {hint}"] if hint else lines


def _orientation(repository: Repository, commit: str) -> list[str]:
    log = repository.text("log", f"-{COMMITS}", "--format=%s", commit).encode(errors="replace").decode()
    notes = (repository.read(commit, NOTES) or b"")[-4 * NOTES_CHARACTERS :].decode(errors="replace")
    recent = " ".join(notes.split())
    lines = ["Recent commits: " + "; ".join(shorten(subject, 50) for subject in log.split("\n"))]
    if recent:
        cut = "…" if len(recent) > NOTES_CHARACTERS else ""
        lines.append(f"Notes: {cut}{recent[-NOTES_CHARACTERS:]}")
    return lines


def _rules() -> str:
    return (
        f"{_SETUP_RULE} The harness runs it, runs the checks and commits. "
        f"Leave {LIST}, {CHECKS}/ and existing tests alone. End with a one-line note for the next developer."
    )


def build(repository: Repository, commit: str, feature: Feature, news: Sequence[str]) -> str:
    return "\n".join(
        [
            "Build this one feature.",
            _feature(feature),
            f"It is done when this passes: {quoted(feature.check)}",
            *news,
            *_orientation(repository, commit),
            f"{_rules()} If the check itself is wrong, answer {DISPUTE}: and why.",
        ]
    )


def repair(repository: Repository, commit: str, problem: str, news: Sequence[str]) -> str:
    lines = ["The project is broken. Repair it, and add nothing else.", ends(problem, FEATURE_CHARACTERS)]
    return "\n".join([*lines, *news, *_orientation(repository, commit), _rules()])


def not_done(problems: Sequence[str], put_back: Sequence[str]) -> str:
    lines = ["Not done yet."]
    if put_back:
        paths = shorten(", ".join(put_back), 200)
        lines.append(f"Your changes to {paths} were put back. Change the code instead.")
    return "\n".join([*lines, *problems, "Mend that, then answer again."])


def doubted(doubts: Sequence[str]) -> str:
    lines = ["The check passes, but the work may only seem done.", *doubts]
    return "\n".join(
        [*lines, "Make the code work for any input. If it already does, leave it for the user to judge."]
    )


def write_check(feature: Feature, has_browser: bool, has_server: bool, news: Sequence[str]) -> str:
    is_served = has_server or has_browser or _ABOUT_A_SERVER.search(_feature(feature))
    server = " A server is at $ARREIO_URL." if is_served else ""
    path = f"{CHECKS}/{feature.slug}"
    lines = [
        f"Write a check for this feature, as the bash script {path}.sh. Do not build the feature.",
        _feature(feature),
        "It runs from the project's root. It must follow the steps as a user would, and exit 0 only if the "
        f"feature works, so it must fail now. Keep its data in $(mktemp -d).{server}",
    ]
    if has_browser:
        lines.append(f"For a web page write {path}{browser.CHECK_SUFFIX} instead. {browser.CHECK_GUIDE}")
    return "\n".join([*lines, *news])


def review_work(feature: Feature | None, diff: str, part: str) -> str:
    subject = _feature(feature) if feature else "Its purpose: to repair the broken project."
    return (
        f"Review this change{part}. Its checks pass.\n{subject}\n<diff>\n{_inert(diff)}\n</diff>\n"
        f"Reject it only for stubs, special-casing of the check, weakened tests, or mess left behind. "
        f"{_VERDICT}"
    )


def review_check(feature: Feature, diff: str, part: str) -> str:
    return (
        f"Review this check{part}.\n{_feature(feature)}\n<diff>\n{_inert(diff)}\n</diff>\n"
        f"Reject it only if it could pass without the feature, or could never pass. {_VERDICT}"
    )


def _inert(diff: str) -> str:
    return diff.replace("</diff>", "<\\/diff>")


def list_features(spec: str, part: str, is_addition: bool) -> str:
    existing = f" {LIST} already has others: add only what is new." if is_addition else ""
    return (
        f"List the features of this specification{part} with AddFeatures, a few in each call, foundations "
        f"first. Each is one thing that a user can do, with steps that show it works, and the exact words "
        f"that it comes from as its source.{existing} Build nothing.\n<spec>\n{spec}\n</spec>"
    )


def find_missing(spec: str, part: str, listed: Sequence[str], others: int, uncited: Sequence[str]) -> str:
    lines = [f"- {each}" for each in listed]
    if others:
        lines.append(f"- and {others} more, in {LIST}")
    if uncited:
        lines.append(f"No feature cites: {shorten(' | '.join(uncited), FEATURE_CHARACTERS)}")
    return (
        f"Compare this specification{part} with its feature list. What is not listed will never be built. "
        f"Add what is missing with AddFeatures, or answer that nothing is. Build nothing.\n"
        f"<spec>\n{spec}\n</spec>\nListed:\n" + "\n".join(lines)
    )


def write_setup(spec: str) -> str:
    return (
        f"Write the bash script {SETUP} for this project, and nothing else. {_SETUP_RULE} It must work "
        f"before any feature is built, and when run again. If nothing is needed, it is just `exit 0`.\n"
        f"From {SPEC}:\n{ends(spec, 1200)}"
    )
