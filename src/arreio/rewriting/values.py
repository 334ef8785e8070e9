"""Whether a change brings in a value that its request gives."""

import re
from collections import Counter

from arreio.finding.outline import language_of
from arreio.finding.words import asks_for_removal, quoted_texts, stems, without_quotations

_UNITS = (1, 10, 60, 100, 1000, 1024, 3600, 24, 7, 60_000, 86_400, 1024**2, 10**6)
"""The file may count in another unit than the request."""
_STANDS_ALONE = re.compile(r"(?<![\w/#-])(?<!\w[.,])\d{1,15}(?![\w/-])")
_AN_AMOUNT = re.compile(
    r"(?i)\b(by|more|less|fewer|twice|double|half|mais|menos|dobr\w+|metade|line|linha)\b"
)
_DICTATES = re.compile(
    r"(?i)\b((should|must|to|(make|have)( \w+){1,3}) (say|print)|dizer|diga"
    r"|default(s|ing)?( value)?( to| of| is)?|padrão( de)?):? .$"
)
_INTRODUCED = re.compile(
    r"(?<![\w./-])(?:[^\W\d]\w+(?=\((?!s\)))|[A-Z][A-Z\d]*(?:_[A-Z\d]+)+\b|[^\W\d]\w+(?==))"
)


def introduced_names(request: str) -> list[str]:
    """Those that it writes as code: a call, a constant or an assignment."""
    for text in quoted_texts(request):
        request = request if f"`{text}`" in request else request.replace(text, "")
    return list(dict.fromkeys(_INTRODUCED.findall(request)))


def lacks_dictated_text(old: str, new: str, request: str) -> bool:
    """Whether the request says what to print, or a default, and the changed lines have no word of it."""
    dictated = [each for each in quoted_texts(request) if _DICTATES.search(request.partition(each)[0])]
    wanted = {each for text in dictated[-1:] for each in stems(text) if not each.isdigit()}
    changed = set(new.split("\n")) - set(old.split("\n"))
    return bool(wanted) and not asks_for_removal(request) and not wanted & stems("\n".join(changed))


def missing_value(path: str, old: str, new: str, request: str, found: str = "") -> str | None:
    """One that the request gives, if the change has none of them. Those `found` already are the old ones."""
    quoted, bare = quoted_texts(request), re.sub(r"\w\(.*?\)", "", without_quotations(request))
    numbers = [] if _AN_AMOUNT.search(bare) else [int(each) for each in _STANDS_ALONE.findall(bare)]
    numbers = [each for each in numbers if each not in _numbers(found)] or numbers
    # About code, a quotation is as often an example or a symptom.
    texts = [] if language_of(path) else quoted
    if not (numbers or texts) or asks_for_removal(request):
        return None
    # A version or a time may share each of its parts with the one before.
    if any(new.count(each) > old.count(each) for each in re.findall(r"\d+[.:][\d.:]*\d", bare)):
        return None
    gained = _numbers(new) - _numbers(old)
    has_a_number = any(
        wanted * unit == each or each * unit == wanted
        for wanted in numbers
        for each in gained
        for unit in _UNITS
    )
    if has_a_number or any(
        new.casefold().count(each.casefold()) != old.casefold().count(each.casefold()) for each in quoted
    ):
        return None
    return str(numbers[-1]) if numbers else texts[-1]


def _numbers(text: str) -> Counter[int]:
    return Counter(int(each) for each in re.findall(r"\d{1,15}", re.sub(r"(?<=\d)_(?=\d)", "", text)))
