"""A request's time, size or price in the unit that a setting counts in. A small model cannot convert."""

import re
from collections.abc import Mapping
from fractions import Fraction

from arreio.finding.words import plain, words

_Scale = Mapping[str, Fraction | int]
_SECONDS: _Scale = {
    "milliseconds ms millis millisecond milissegundo milissegundos": Fraction(1, 1000),
    "seconds second sec secs segundo segundos seg": 1,
    "minutes minute mins minuto minutos": 60,
    "hours hour hrs hora horas": 3600,
    "days day dia dias": 86_400,
    "weeks week semana semanas": 604_800,
}
_BYTES = {"bytes byte": 1, "KB kib kilobytes": 2**10, "MB mib megabytes megas": 2**20, "GB gib gigas": 2**30}
_CENTS = {"cents cent centavos": 1, "dollars dollar euros euro reais dolares": 100}
_SCALES = (_SECONDS, _BYTES, _CENTS)
"""Each unit's names, and its size."""
_SHORT = {"s": "seconds", "min": "minutes", "h": "hours"}
"""In a key, these mean other things."""
SPELLED = {
    word: number
    for spelling in (
        "one two three four five six seven eight nine ten eleven twelve",
        "um dois tres quatro cinco seis sete oito nove dez onze doze",
        "uma duas",
        "a",
        "an",
    )
    for number, word in enumerate(spelling.split(), 1)
}
_HALF = re.compile(r"half( an?)?|mei[oa]")
_QUANTITY = re.compile(
    r"(?i)\$ ?(?P<price>\d{1,9}([.,]\d\d)?)(?![.,]?\d)"
    r"|(?<![\w.,])(?=(?P<whole>(?P<amount>\d{1,9}([.,]\d\d?)? ?|half an? |[^\W\d]+ )(?P<unit>[^\W\d]+)\b))"
)
_GOES_ON = re.compile(r"(?i) (and|e) (a |an )?(half|quarter|mei[oa]|\d)")


def converted(request: str, text: str) -> int | None:
    """The last quantity that `text` does not hold already, if `text` would count it otherwise."""
    present = set(words(text))
    for amount, scale, size, end in reversed(_quantities(request)):
        used = [names for names in scale if present.intersection(names.lower().split())]
        if _GOES_ON.match(request, end) or any(scale[names] == size for names in used):
            return None
        exact = [amount * size / scale[names] for names in used]
        amounts = [int(each) for each in exact if each.denominator == 1]
        if amounts and not present.intersection(map(str, amounts)):
            return amounts[0]
    return None


def gives_a_long_time(request: str) -> bool:
    """One in a larger unit than seconds. A setting that names no unit seldom counts in it."""
    return any(scale is _SECONDS and size > 1 for _, scale, size, _ in _quantities(request))


def names_a_unit(text: str) -> bool:
    return any(set(words(text)).intersection(names.lower().split()) for each in _SCALES for names in each)


def _quantities(request: str) -> list[tuple[Fraction, _Scale, Fraction | int, int]]:
    """Each one's amount, its scale, the size of its unit, and where its words end."""
    found: dict[int, tuple[Fraction, _Scale, Fraction | int, int]] = {}
    for each in _QUANTITY.finditer(request):
        unit = "dollars" if each["price"] else plain(each["unit"]).lower()
        unit = _SHORT.get(unit, unit)
        amount, end = _amount(each["price"] or each["amount"]), max(each.end(), each.end("whole"))
        for scale in _SCALES:
            for names, size in scale.items():
                if amount and unit in names.lower().split():
                    found.setdefault(end, (amount, scale, size, end))
    return list(found.values())


def _amount(written: str) -> Fraction:
    """Zero if it is no number."""
    written = plain(written).lower().strip()
    if written[:1].isdecimal():
        return Fraction(written.replace(",", "."))
    return Fraction(1, 2) if _HALF.fullmatch(written) else Fraction(SPELLED.get(written, 0))
