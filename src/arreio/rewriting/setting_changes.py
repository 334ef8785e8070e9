"""What a request would do to one setting, where its words and the setting's shape leave one possibility."""

import re

from msgspec import Struct

from arreio.finding.entries import SettingEntry, Span
from arreio.finding.vocabulary import related_stems
from arreio.finding.words import asks_for_addition, asks_for_removal, plain, stems, telling_stems
from arreio.rewriting.entry_edits import with_item, with_value, without_entry, without_item
from arreio.rewriting.functions import mentions
from arreio.rewriting.given import NUMBER, SWITCH, TEXT, VERSION, given_values, shape_of
from arreio.rewriting.quantities import converted, gives_a_long_time, names_a_unit

_OPPOSITES = {"true": "false", "yes": "no", "on": "off"}
_TURNS_OFF = re.compile(
    r"\b(off|disabl\w+|stop|no (more|longer)|(do|should)n.?t|not|hide|pause|false|without"
    r"|deslig\w+|desativ\w+|desabilit\w+|par[ae]r? de|nao|sem|escond\w+|paus[ae]|chega de)\b"
)
_TURNS_ON = re.compile(
    r"\b((turn|switch)\w* (\w+ ){0,4}on|enabl\w+|allow|true|again|(re)?lig(a|ue|ar)|(re)?ativ[ae]r?"
    r"|habilit\w+|permit\w+|volt[ae]r? a)\b"
)
_FLIPS = re.compile(r"\b(flip|toggle|switch|invert\w*)\b")
_DENIES = re.compile(r"\b(no|disable|skip|hide|ignore|quiet|exclude|nao|sem|dry|pause)")
_ALSO = re.compile(r"\b(too(?! \w)|also|as well|tambem|tb)\b")
_NO_MORE = re.compile(
    r"\b(no (more|longer)|any ?more|stop|take (\S+ ){0,3}off|nao (\w+ ){0,3}mais|par[ae]r? de)\b"
)
_NAMES_A_KEY = re.compile(
    r"\b(key|setting|option|entry|field|variable|dependency|chave|opcao|campo|variavel)\b"
)
_ADDS = re.compile(
    r"\b(add|append|create|its own|adicion\w+|acrescent\w+|cri[ae]r?|propri[oa]|so pra el[ea])\b"
)
_IS_RELATIVE = re.compile(
    r"\b(by \d|\d+ (more|less|fewer|extra)|twice|double|halve|dobr\w+|metade|\d+ a mais)"
)
_BRINGS_THE_VALUE = r"\b(?:to|para|pra|pro|be|it|at|agora e|now)\s+(?:the |o |a |r?\$ ?|v)?"
_IN_A_TEXT = re.compile(r"(?<![\w.])\d+(?:\.\d+)*")


class SettingChange(Struct, frozen=True):
    """A file's new text, and the change in words."""

    entry: SettingEntry
    text: str
    said: str


def change_to(entry: SettingEntry, text: str, request: str) -> SettingChange | None:
    """`None` if the request does not fit this setting, or needs a writer."""
    words, values = plain(request).lower(), given_values(request)
    if entry.items:
        return _to_a_list(entry, text, request, values)
    is_a_switch = shape_of(entry.value.bare) == SWITCH
    is_spelled_out = mentions(words, entry.keys[-1].lower()) and not is_a_switch
    if asks_for_removal(request) and not values and (is_spelled_out or _NAMES_A_KEY.search(words)):
        return SettingChange(entry, without_entry(text, entry), f"Removed {entry.name}")
    if _ADDS.search(words) or _ALSO.search(words):
        return None
    value = _switched(entry, words, values) if is_a_switch else _new_value(entry, request, values)
    if value is None or value == entry.value.bare or _leaves_a_value(entry, values):
        return None
    said = f"Changed {entry.name} from {entry.value.bare} to {value}"
    return SettingChange(entry, with_value(text, entry, value), said)


def _leaves_a_value(entry: SettingEntry, values: list[str]) -> bool:
    """Whether it gives more than the old value and a new one. That is two changes, or the story of a bug."""
    known = f"{entry.name} {entry.remark} {entry.value.text}"
    return sum(not re.search(rf"(?<!\d){re.escape(each)}(?!\d)", known) for each in values) > 1


def _to_a_list(entry: SettingEntry, text: str, request: str, values: list[str]) -> SettingChange | None:
    words = plain(request).lower()
    if not asks_for_addition(request) and (asks_for_removal(request) or _NO_MORE.search(words)):
        item = _item_meant(entry, request)
        said = f"Removed {item.bare} from {entry.name}" if item else ""
        return SettingChange(entry, without_item(text, entry, item), said) if item else None
    present = [each.bare for each in entry.items]
    new = [each for each in values if each not in present and shape_of(each) in map(shape_of, present)]
    if len(new) != 1 or not (asks_for_addition(request) or _ALSO.search(words)):
        return None
    return SettingChange(entry, with_item(text, entry, new[0]), f"Added {new[0]} to {entry.name}")


def _item_meant(entry: SettingEntry, request: str) -> Span | None:
    wanted = telling_stems(request)
    related = {each for word in wanted for each in related_stems(word)}
    shared = [len(stems(each.bare) & wanted) + len(stems(each.bare) & related) / 2 for each in entry.items]
    is_clear = len(shared) > 1 and shared.count(max(shared)) == 1
    return entry.items[shared.index(max(shared))] if is_clear else None


def _switched(entry: SettingEntry, words: str, values: list[str]) -> str | None:
    """The opposite, unless the request asks for the state that it is in."""
    old = entry.value.bare
    is_on = old.lower() in _OPPOSITES
    wants_on, wants_off = bool(_TURNS_ON.search(words)), bool(_TURNS_OFF.search(words))
    is_denial = _DENIES.search(" ".join(stems(entry.keys[-1])))
    if any(each not in entry.remark for each in values if shape_of(each) != "suffix"):
        return None
    if not (wants_on or wants_off or _FLIPS.search(words)):
        return None
    if wants_on != wants_off and wants_on == is_on and not is_denial:
        return None
    new = (_OPPOSITES | {off: on for on, off in _OPPOSITES.items()})[old.lower()]
    return new.upper() if old.isupper() else new.title() if old.istitle() else new


def _new_value(entry: SettingEntry, request: str, values: list[str]) -> str | None:
    old, words = entry.value.bare, plain(request).lower()
    shape = shape_of(old)
    if shape == NUMBER:
        if _IS_RELATIVE.search(words):
            return None
        unit = next(filter(names_a_unit, [*reversed(entry.keys), entry.remark]), "")
        if amount := converted(request, unit):
            return str(amount)
        if not unit and gives_a_long_time(request):
            return None
    fitting = [each for each in values if shape_of(each) == shape and each.replace(",", ".") != old]
    if not fitting and shape in (TEXT, VERSION):
        is_named = telling_stems(re.sub(r"\d", "", f"{entry.keys[-1]} {old}")) & stems(request)
        return _with_new_version(old, values) if is_named else None
    brought = [
        each for each in fitting if re.search(_BRINGS_THE_VALUE + f".?{re.escape(each.lower())}", words)
    ]
    chosen = fitting if len(fitting) == 1 else brought
    if len(chosen) != 1:
        return None
    return _as_number(chosen[0], old, request) if shape == NUMBER else chosen[0]


def _as_number(new: str, old: str, request: str) -> str:
    new = re.sub(r"(?<=[1-9])[.,](?=000$)", "", new).replace(",", ".")
    if re.search(rf"{re.escape(new)} ?(%|percent|por cento)", request) and 0 < float(old) < 1:
        return f"{float(new) / 100:g}"
    return f"{new}.0" if old.endswith(".0") and "." not in new else new


def _with_new_version(old: str, values: list[str]) -> str | None:
    """As in `python:3.11-slim` or `>=18`."""
    present = _IN_A_TEXT.findall(old)
    new = [each for each in values if shape_of(each) in (NUMBER, VERSION) and each not in present]
    is_a_version = re.search(r"(^|[:=^~@>])v?\d", old) and len(present) == len(new) == 1
    return old.replace(present[0], new[0], 1) if is_a_version else None
