"""A failure in a sentence or two that a small model can use. The same failure gives the same words."""

import os
import re

from msgspec.structs import replace

from arreio.core.text import well_formed
from arreio.finding.assertions import Assertion, Operand, assertion_at
from arreio.finding.sources import ProjectCode, is_test_code
from arreio.finding.symptoms import Invocation, Spot, Symptom, without_root

MAX_CHARACTERS = 400
_PART = 125
"""A call and two values fit, with the words between them."""
_LEAD = 20

_ASSERTION_ERROR = re.compile(r"(?:AssertionError|Failed|Error: (?:[Aa]ssert|expect\())")
_RAISES = re.compile(r"\b(?:raise|throw)\b")
_VARYING = (
    (re.compile(r" at 0x[0-9a-f]{6,}+"), ""),
    (re.compile(r"(?<![\w./])/(?:private/)?(?:tmp|var/folders)/(?>[^\s/'\"]++/)*+"), ""),
    (re.compile(r" \(/[^\s()]++\)"), ""),
    (re.compile(r" (?:\([\d.]{1,12}+ ?m?s\)|in \d{1,6}+\.\d{1,9}+ ?m?s\b)"), ""),
)


def describe(symptom: Symptom, sources: ProjectCode) -> str:
    symptom = replace(symptom, error=without_root(symptom.error, sources))
    text = without_root(well_formed(_sentences(symptom, sources)), sources)
    return _one_line(text, MAX_CHARACTERS)


def failing_spot(symptom: Symptom, sources: ProjectCode) -> Spot | None:
    """The test's own line, rather than that of a helper which only compares or throws."""
    spots = [spot for spot in symptom.frames if _is_in_a_test(spot, sources)]
    for spot in spots:
        assertion = assertion_at(spot, sources)
        only_compares = assertion.sides and all(side.text.isidentifier() for side in assertion.sides)
        knows_values = symptom.variables or symptom.came is not None
        if not _RAISES.search(assertion.text) and (knows_values or not only_compares):
            return spot
    return spots[0] if spots else None


def _is_in_a_test(spot: Spot, sources: ProjectCode) -> bool:
    passage = sources.passage_at(spot.path, spot.line)
    return passage is not None and is_test_code(passage)


def _sentences(symptom: Symptom, sources: ProjectCode) -> str:
    spot = failing_spot(symptom, sources)
    assertion = assertion_at(spot, sources) if spot else Assertion("")
    innermost = symptom.frames[0] if symptom.frames else None
    if symptom.hangs:
        return f"{_culprit(symptom, assertion) or 'The check'} never ends."
    if innermost and not _is_in_a_test(innermost, sources):
        line = _part(sources.line(innermost.path, innermost.line))
        culprit = "" if "SyntaxError" in symptom.error else _culprit(symptom, assertion)
        error = f"{culprit} raised {_part(symptom.error)}" if culprit else _part(symptom.error, 2)
        return f"{error}, at the line `{line}`" if line else error
    if not assertion.text:
        if symptom.came and symptom.wanted:
            return f"The result was {_contrast(symptom.came, symptom.wanted)}"
        return symptom.error + _last_result(symptom)
    is_assertion = _ASSERTION_ERROR.match(symptom.error) or (innermost != spot and not symptom.calls)
    if is_assertion and (mismatch := _mismatch(symptom, assertion)):
        return mismatch
    return f"`{_part(assertion.text, 2)}` failed{_reason(symptom, assertion)}.{_last_result(symptom)}"


def _culprit(symptom: Symptom, assertion: Assertion) -> str:
    if symptom.calls and symptom.calls[-1].result is None:
        return _calls(symptom.calls)
    calls = [side.text for side in assertion.sides or () if side.callee]
    if calls:
        return _part(calls[0])
    return f"`{_part(assertion.text)}`" if assertion.text else ""


def _mismatch(symptom: Symptom, assertion: Assertion) -> str:
    if assertion.sides is None:
        return ""
    subject, expectation = assertion.sides
    came, wanted = symptom.came, symptom.wanted
    call = symptom.calls[-1] if symptom.calls else None
    if _is_reversed(subject, expectation, call):
        subject, expectation, came, wanted = expectation, subject, wanted, came
    if came in ("false", "true") and expectation.is_literal and wanted != expectation.text:
        came = wanted = None  # Of `assert(a === b)`, Node knows only that it was false.
    if expectation.callee == "" and (expectation.is_literal or wanted is None):
        wanted = expectation.text if expectation.is_literal else symptom.variables.get(expectation.text)
    came = came or symptom.variables.get(subject.text)
    if call and came is None and _is_call_of(subject, call) and not _is_call_of(expectation, call):
        came = call.result
    if wanted is None:
        return ""
    if came is None:
        return f"{_part(subject.text, 2)} should be {_part(wanted)}, but is not.{_last_result(symptom)}"
    values = _contrast(came, wanted)
    is_direct = call and (_is_call_of(subject, call) or subject.text.isidentifier())
    if call and is_direct and call.result == came:
        if subject.arguments is not None:  # As written, without the defaults that the test left out.
            call = replace(call, arguments=subject.arguments)
        return f"{_calls([*symptom.calls[:-1], call])} returned {values}"
    verb = "returned" if subject.callee else "is"
    context = "" if call and _is_call_of(subject, call) else _last_result(symptom)
    return f"{_part(subject.text)} {verb} {values}{context}"


def _contrast(came: str, wanted: str) -> str:
    """Long values are shown from just before their first difference."""
    shared = len(os.path.commonprefix([came, wanted]))  # noqa: RUF071  They are not paths.
    if shared > _PART // 2 and max(len(came), len(wanted)) > _PART:
        came, wanted = "…" + came[shared - _LEAD :], "…" + wanted[shared - _LEAD :]
    return f"{_part(came)}, but should be {_part(wanted)}."


def _is_reversed(left: Operand, right: Operand, call: Invocation | None) -> bool:
    """Some tests put what they expect first."""
    if left.is_literal or left.text.startswith(("expect", "want")):
        return not right.is_literal
    return call is not None and _is_call_of(right, call) and not left.callee


def _is_call_of(side: Operand, call: Invocation) -> bool:
    """HumanEval's tests, and many modelled on them, call every function `candidate`."""
    return side.callee in (call.name, "candidate")


def _calls(calls: list[Invocation]) -> str:
    """The last call. A method's result depends on the calls before it, so those that fit are shown too."""
    *earlier, last = (f"{call.name}({call.arguments})" for call in calls)
    while earlier and len(", ".join([*earlier, last])) > _PART:
        del earlier[0]
    return f"After {', '.join(earlier)}: {last}" if earlier and calls[-1].is_method else _part(last)


def _last_result(symptom: Symptom) -> str:
    result = symptom.calls[-1].result if symptom.calls else None
    if result is None:
        return ""
    if result.startswith("<"):  # Only the name of a class.
        return f" The last call was {_calls(symptom.calls[-1:])}."
    return f" {_calls(symptom.calls)} returned {_part(result)}."


def _reason(symptom: Symptom, assertion: Assertion) -> str:
    message = symptom.error
    if _ASSERTION_ERROR.match(message):
        message = message.partition(": ")[2]
    says_nothing = message in assertion.text or message.startswith(("The expression", "false == true"))
    return "" if says_nothing else f": {_part(message).rstrip('.:')}"


def _part(text: str, parts: int = 1) -> str:
    return _one_line(text, parts * _PART)


def _one_line(text: str, limit: int) -> str:
    """Spaces within a line are kept: they may be the whole difference between two values."""
    text = text[: 10 * limit]
    for pattern, replacement in _VARYING:
        text = pattern.sub(replacement, text)
    line = " ".join(each.strip() for each in text.strip().split("\n"))
    return line if len(line) <= limit else line[: limit - 1] + "…"
