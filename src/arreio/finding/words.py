"""Reducing English, Portuguese and identifiers to stems, so that a request can be matched with code."""

import re
import unicodedata
from functools import lru_cache

from arreio.core.patterns import lazy_pattern

ROOT_LETTERS = 4
"""Words that share this many match weakly, as `servidor` and `server` do."""
MAX_TOKEN_CHARACTERS = 60

TOKEN = lazy_pattern(r"\w+")
_PART = lazy_pattern(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]+")
_ENDING = lazy_pattern(r"(?<=\w{3})(ing|ed|es|os|as|[aeo]|(?<!s)s)$")
_REMOVAL = lazy_pattern(
    r"(?P<denial>\b(not|never|without|nao|sem|nunca) (\w+ )?|n['\u2019]?t (\w+ )?)?"
    r"\b(delet|remov|eras|clean|clear"
    r"|drop(?!\w* (below|under|to|by)\b)|purg|wipe|discard|prune|trash|rm\b|get rid|throw away"
    r"|take (\w+ ){0,3}out|apag|exclu[ai]|limp[ae]|elimin|descart|tir[ae]\b|retir[ae]|jog\w+ fora)"
)
_QUESTION = lazy_pattern(
    r"\b(wh(at|o|om|en|ich|ere|y)|how|qua(l|is|ndo|nt[oa]s?)|quem|como|onde|o que|por que)\b[^.!]*\?"
)
_BARE_QUESTION = lazy_pattern(
    r"^\W*((in|on|at|for|em|de) )?(what|which|who|why|how|qual|quais|quant[oa]s?|quem|o que|por que"
    r"|(where|when) (is|are|do|does|did|was)|onde)\b[^,.;:!]*$"
)
_CHANGE = lazy_pattern(
    r"(^|[,.;] |\b(and|then|please|you|e|depois) )"
    r"(create|make(?! sure)|add|append|write|save|put|remove|delete|drop|move"
    r"|rename|copy|replace|set|change|empty|cri[ae]|adicion[ae]|escrev[ae]|salv[ae]|coloque|ponha|remov[ae]"
    r"|apag(a|ue)|mov[ae]|renomei[ae]|copi[ae]|tro(ca|que)|substitu[ai]|mud[ae])\b"
)
_ADDITION = lazy_pattern(
    r"\b(add|append|put|include|insert|note|mention|missing|adicion\w+|acrescent\w+|inclu[aií]\w*|insir[ae]"
    r"|colo(ca|que)|poe|ponha|bot[ae]|anot[ae]|falt\w+)\b"
)
_REPLACEMENT = lazy_pattern(
    r"\b(only|just|instead|replace|set|change|só|apenas|somente|em vez|no lugar|tro[cq]\w+|mud\w+)\b"
)
_REMARK = lazy_pattern(r"\b(docstrings?|jsdoc|comments?|comentarios?|document[ae]?)\b")
_RELEASE = lazy_pattern(
    r"\b(wh(at|ich) (version|release)|qu(e|al) versao)\b.*\b(add|introduc|fix|drop|remov|adicion|entr|corrig)"
)
_HISTORY = lazy_pattern(
    r"\b((who|(when|what date|which commit|what commit) (did|was|were)( [\w.'-]+){1,6}|(which|what) commit)"
    r" (last )?(chang|bump|rais|lower|increas|reduc|set|disabl|enabl|switch|turn)"
    r"|(quem|quando|qu(e|al) (dia|data|commit))( \w+){0,3} (mudou|alterou|aumentou|baixou|diminuiu|trocou))"
)
_QUOTED = lazy_pattern(
    r"""(?<!\w)(?:'([^'\n]{2,200})'|"([^"\n]{2,200})"|`([^`\n]{2,200})`|“([^”\n]{2,200})”)(?!\w)"""
)
_FILE_KIND = lazy_pattern(r"(?<![\w./])\*?\.(\w+)\b(?! ?/|\.\w)")
_POINTER = lazy_pattern(r"\b(it|that|them|those|again|instead|same|isso|[d]?el[ea]s?|de novo|mesm[oa])\b")
_FILLERS = """
a about all also am an and any are as at be been by can could currently do does for from has have here how i
if in instead into is it its just me my need now of on or our please should so than that the their them then
there these this to too up us want was we what when where which who why will with would you your
add change make set update use used uses tell show file function project called named
ao aos com como da das de do dos e ela ele em entre era essa esse esta este eu favor foi ha isso ja la mais
mas meu minha na nas no nos nossa nosso o onde os ou para pela pelo por pra qual quais quando quanto quantos
quanta quantas que quem se ser seu sua sao tem um uma vez voce agora
mude muda mudar troque troca altere altera adicione adiciona coloque faca faz arquivo funcao projeto usa
"""
FILLERS = frozenset(_FILLERS.split())
"""Words of a request that say nothing about where to look."""


def plain(text: str) -> str:
    """Without accents."""
    if text.isascii():
        return text
    return "".join(each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each))


def words(text: str) -> list[str]:
    """In lower case. An identifier gives each of its parts."""
    return [part for token in TOKEN.findall(plain(text)) for part in _parts(token)]


def stem(word: str) -> str:
    return _ENDING.sub("", word)


def stems(text: str) -> set[str]:
    tokens = set(TOKEN.findall(unicodedata.normalize("NFC", text)))
    return set().union(*map(_token_stems, tokens))


def telling_stems(request: str) -> set[str]:
    return {stem(word) for word in words(request) if word not in FILLERS}


def _parts(token: str) -> list[str]:
    return [part.lower() for part in _PART.findall(token)] if len(token) <= MAX_TOKEN_CHARACTERS else []


@lru_cache(maxsize=100_000)
def _token_stems(token: str) -> tuple[str, ...]:
    return tuple(map(stem, words(token)))


def asks_for_removal(request: str) -> bool:
    """Whether it has a word for deleting that is not denied, as in "do not delete"."""
    return any(not found["denial"] for found in _REMOVAL.finditer(plain(request).lower()))


def asks_for_addition(request: str) -> bool:
    """Whether it adds something. A word for deleting that comes later may be part of what it adds."""
    found = _ADDITION.search(text := plain(request).lower())
    return bool(found and not asks_for_replacement(request) and not asks_for_removal(text[: found.start()]))


def asks_for_replacement(request: str) -> bool:
    return _REPLACEMENT.search(request.lower()) is not None


def asks_for_remarks(request: str) -> bool:
    """Whether it is about comments or docstrings."""
    return _REMARK.search(plain(request).lower()) is not None


def asks_for_facts(request: str) -> bool:
    """Unlike "can you…?", such a question wants nothing changed."""
    text = re.sub(r"\.(?=\w)", "", plain(request).lower())
    return bool(_QUESTION.search(text) or _BARE_QUESTION.match(text))


def asks_for_a_release(request: str) -> bool:
    """Whether it asks which one brought something, as a changelog tells."""
    return asks_for_facts(request) and _RELEASE.search(plain(request).lower()) is not None


def asks_about_a_change(request: str) -> bool:
    """Whether it asks who made one, or when."""
    return asks_for_facts(request) and _HISTORY.search(plain(request).lower()) is not None


def refers_back(request: str) -> bool:
    """Whether it leans on an earlier one: it points at something, and says little of its own."""
    return _POINTER.search(plain(request).lower()) is not None and len(telling_stems(request)) <= 3


def asks_for_change(request: str) -> bool:
    """Whether it starts, or goes on, with an order to make or alter files."""
    return _CHANGE.search(plain(request).lower()) is not None


def quoted_texts(request: str) -> list[str]:
    return ["".join(each) for each in _QUOTED.findall(request)]


def without_quotations(request: str) -> str:
    for text in quoted_texts(request):
        request = request.replace(text, "")
    return request


def file_kinds(request: str) -> list[str]:
    """The suffixes that it speaks of, as in "the .bak files", without their dots."""
    return [each.lower() for each in _FILE_KIND.findall(request)]


def without_kinds(request: str) -> str:
    return _FILE_KIND.sub("", request)
