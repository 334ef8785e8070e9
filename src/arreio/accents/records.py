"""Lines of data or code that no markup sets apart, as in a `.txt` export or a pasted command."""

import re
from functools import cache, cached_property
from itertools import groupby

from arreio.accents.document import ProseDocument
from arreio.accents.prose import LOCALE_FORMATS
from arreio.accents.prose.marks import BREAK

REACH = 6
"""In plain text, so many lines on each side say what a line is."""
SHARE_NEARBY = 0.5
SHARE_OF_FILE = 0.25
SAMPLES = 400
MIN_VALUES = 5

_PROGRAMS = (
    "cd|ls|mv|cp|rm|cat|mkdir|touch|chmod|sudo|git|npm|npx|yarn|pnpm|pip3?|poetry|python3?|node|php|composer"
    "|docker|kubectl|make|cargo|curl|ssh|psql|mysql|createdb|apt|apt-get|export|echo|dotnet|rails|ng"
)
_RECORD = re.compile(
    "|".join(
        (
            r"[;|](?:[^\s;|]|(?<=;);)|\|[^|]*+\||\S\t++\S",
            r"[^\s\d],[^\s,][^,]*+,\S|\d,[^\W\d]|[^\W\d],[\d\"]",
            r"[{}\[(]\s*+$|\w\??: [\w<>\[\]|.]++;",
            r"[)\]\"'];\s*+$|[=!]==?\s|=>|\w\([\w\"'][^()]{0,200}+[,=\"'.]",
        )
    )
)
_STARTS_AS_CODE = re.compile(
    r"\s*+(?:"
    + "|".join(
        (
            r"\$ |>>> |//|/\*|[})\]]|@\w|<[\w/?!]|[\"'][^\"']*+[\"']\s*+(?:[:,]|$)|\"\"\"",
            r"[\w.$\[\]\"'>-]++(?:: ?[\w\[\], |.]++)?\s*+[-+:*.]?=",
            r"[^\s,]++,[^\W\d]",
            r"[\w.]++\((?![aeo]?s\))",
            r"(?:def|class|import|return|raise|elif|if|while|function|const|let|var|public|private|async)\s",
            r"(?:else|try|finally):|from \S++ import|for \S++ in ",
            r"(?:SELECT|INSERT|UPDATE|DELETE|CREATE|ALTER|DROP|FROM|WHERE|JOIN)\s",
            r"[a-z_]++ ++(?i:varchar|char|int|integer|text|date|numeric|decimal|boolean)\b",
            rf"(?:{_PROGRAMS}) ",
            r"\[?\d{4}-\d\d-\d\d[ T]\d\d:",
            r"(?:[^\sa-z]++(?> [^\sa-z]++)*+ {2,}+){2}[^\sa-z]",  # Columns in capitals.
        )
    )
    + ")"
)
# Where code has markup of its own, a line without it is prose unless it plainly is not.
_PLAINLY_CODE = re.compile(
    rf"[\s{BREAK}]*+(?:\$ |>>> |[\w.]++ ?= ?\S"
    rf"|(?:{_PROGRAMS}) [^,{BREAK}]*+(?<![.:!?])(?<![.:!?]\n){BREAK}*+$)"
)
_PLAINLY_DATA = re.compile(r"[;|](?<=\w.)\w[^;|]*+[;|]|,(?<=\w.)[^\W\d]++,\w")
_SIGNS = re.compile(r"[;|\t{}\[\]()=]|,\S")
_VALUE = re.compile(r"\s*+\w[\w'.-]*+(?: [\w'.&-]++){0,4}(?<=\w)\s*+")
_TABLE_ROW = re.compile(r"\s*+\|.*(?: \||\| )")
_WORDS_IN_A_CELL = re.compile(r" (?:d[aeo]s?|[aeo]|para|em|com|n[ao]|uma?) [a-zà-ÿ]")
_SENTENCE = re.compile(r"\s*+[A-ZÀ-Ú][a-zà-ÿ ].{20,}[.?!]\s*+$")


def _is_record(line: str) -> bool:
    return bool(_STARTS_AS_CODE.match(line) or (_SIGNS.search(line) and _RECORD.search(line)))


class DataLines:
    """Judges only the lines that it is asked about."""

    def __init__(self, document: ProseDocument) -> None:
        self._document = document
        self._is_record = cache(lambda line: _is_record(self._line(line)))
        self.holds = cache(self._holds)
        self.lists_values = cache(self._lists_values)

    def _holds(self, line: int) -> bool:
        """Whether a line is data or code."""
        document = self._document
        if document.format in LOCALE_FORMATS:
            return False
        if document.format != "text":
            begin, end = document.line_span(line)
            masked = document.masked[begin:end]
            return bool(_PLAINLY_CODE.match(masked) or _PLAINLY_DATA.search(masked))
        if _TABLE_ROW.match(self._line(line)):
            return False
        if self._is_record(line) or self._share_of_file >= SHARE_OF_FILE * 2:
            return True
        if _SENTENCE.match(self._line(line)) and self._share_of_file < SHARE_OF_FILE:
            return False
        return self._share_of_file >= SHARE_OF_FILE or self._share(self._around(line)) >= SHARE_NEARBY

    def _lists_values(self, line: int) -> bool:
        """Whether it is a row of bare values in a drawn table, or one of many, such as the names of towns."""
        if self._document.format != "text":
            return False
        if _TABLE_ROW.match(self._line(line)):
            return not _WORDS_IN_A_CELL.search(self._line(line))
        runs = groupby(self._around(line), lambda each: bool(_VALUE.fullmatch(self._line(each))))
        return any(
            is_value and line in (run := [*lines]) and len(run) >= MIN_VALUES for is_value, lines in runs
        )

    @cached_property
    def _share_of_file(self) -> float:
        count = self._document.line_count
        return self._share(range(1, count + 1, 1 + count // SAMPLES), at_least=REACH * 2)

    def _share(self, lines: range, at_least: int = REACH) -> float:
        # A comment looks like a bullet or a heading, and prose has tables too, so such lines say nothing.
        written = [each for each in lines if self._line(each).lstrip()[:1] not in "*#|+"]
        return sum(map(self._is_record, written)) / max(at_least, len(written))

    def _around(self, line: int) -> range:
        return range(max(1, line - REACH), min(self._document.line_count, line + REACH) + 1)

    def _line(self, line: int) -> str:
        begin, end = self._document.line_span(line)
        return self._document.text[begin:end]
