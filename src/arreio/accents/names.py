"""Whether a word without its accents names something: a slug, a field, a value or a literal."""

import re
from enum import IntEnum

from arreio.accents import lexicon
from arreio.accents.document import ProseDocument
from arreio.accents.languages import WordOdds
from arreio.accents.prose import LOCALE_FORMATS
from arreio.accents.prose.marks import BREAK, MARKUP

SHORT_WORD = 3
MAX_QUOTED_WORDS = 12


class Naming(IntEnum):
    """How strongly a word's place says that it is a name."""

    NO = 0
    POSSIBLY = 1
    """A REVIEW in a careful text. Among other lost accents, it is one more."""
    MAYBE = 2
    """A REVIEW in any text."""
    LIKELY = 3
    """Skipped in a careful text, and a REVIEW among other lost accents."""
    SURELY = 4


# Nouns after which a bare word is the name of the thing.
_KINDS_OF_THING = set(
    re.findall(
        r"\w+",
        "alias argumento arquivo array atributo banco biblioteca branch bucket campo canal chave classe "
        "colecao coluna comando componente container dataset diretorio diretiva endpoint entidade "
        "enum evento ficheiro fila filtro flag funcao grupo header helper id identificador interface label "
        "lib metodo modo model modulo namespace nome objeto opcao pacote parametro pasta perfil plugin "
        "prefixo propriedade ramo repo repositorio rota schema script senha servico slug status string "
        "subcomando subpasta sufixo tabela tag target tarefa template tipo topico usuario valor variavel "
        "variaveis view ambiente opcoes funcoes app chamado chamada denominado denominada nomeado nomeada "
        "palavra termo cd mkdir checkout",
    )
)
_KINDS_OF_TEXT = frozenset(("mensagem", "erro", "texto", "saida", "frase", "retorna", "imprime", "digite"))
_NOUNS_THAT_MODIFY = frozenset(("padrao", "numero", "util", "maximo", "minimo", "binario", "unico"))
_PREFIXES = set(
    re.findall(
        r"\w+",
        "pre pos pro ex anti nao vice sub semi micro macro auto super recem bem mal sem co inter multi",
    )
)
_CELL_EDGES = (BREAK, "|")
_BEFORE_A_NOUN = frozenset("doetj0")
OF = frozenset(("de", "da", "do", "das", "dos"))
_NAMEABLE = frozenset("njup")
_SYNTAX_BEFORE = re.compile(
    rf"(?:[%$]\(|(?<![\w{MARKUP}\"')]):|::|[<&*^%$@#={{]|^!!! |^\?\?\?\+? |^::: "
    r"|[^\WdD]['\u2019]|\w\w['\u2019])$",
    re.MULTILINE,
)
_SYNTAX_AFTER = re.compile(r"\)=|>|\*|\}| ?=[^=]|['\u2019][a-z]")
_FLAG = re.compile(r"--?[A-Za-z][\w-]*")
_OWN_TARGET = re.compile(r"/?[*_]{0,2}\]\(([^()\s]{1,500})")


class Names:
    """Reads the signs around a word."""

    def __init__(self, document: ProseDocument, odds: WordOdds) -> None:
        self._document = document
        self._odds = odds
        self._is_one_word = document.text.strip("\ufeff \r\n").isalpha()

    def can_name(self, at: int) -> bool:
        """Things are named with nouns and adjectives, and not with `não`, nor with half their accents."""
        document = self._document
        return document.words[at].forms[0].role in _NAMEABLE and document.written[at].isascii()

    def naming(self, at: int) -> Naming:
        document = self._document
        token = document.written[at]
        offset = document.tokens.offset(at)
        end = offset + len(token)
        before, after = document.words[at - 1], document.words[at + 1]
        if self._is_one_word:
            return Naming.NO
        if before.kind == lexicon.MARK or after.kind == lexicon.MARK:
            if self._is_syntax(at, offset, end):
                return Naming.SURELY
            if found := self._in_compound(at, offset, end) or self._when_alone(at):
                return found
        if self._is_in_literal(at):
            return Naming.LIKELY
        if not self.can_name(at):
            return Naming.POSSIBLY if self._opening_quote(at) else Naming.NO
        if token.islower() and (found := self._by_grammar(at, end)):
            return found
        is_shouted = token.isupper() and document.format not in LOCALE_FORMATS
        return Naming.POSSIBLY if is_shouted or self._opening_quote(at) else Naming.NO

    def _is_syntax(self, at: int, offset: int, end: int) -> bool:
        document = self._document
        masked, token = document.masked, document.written[at]
        if _SYNTAX_BEFORE.search(masked[max(0, offset - 5) : offset].replace(BREAK, "\n")):
            return token.islower() or masked[offset - 1] not in ":*"
        is_value = _FLAG.fullmatch(document.written[at - 1]) and document.tokens.space_before(at) == " "
        return bool(
            token.islower() and (_SYNTAX_AFTER.match(masked, end) or (is_value and self.can_name(at)))
        )

    def _in_compound(self, at: int, offset: int, end: int) -> Naming:
        """`guia-instalacao` is a slug, and `materia-prima` a word."""
        masked, words = self._document.masked, self._document.words
        if masked[end : end + 1] == "-" and words[at + 1].role == "-" and masked[end + 1 : end + 2].isalpha():
            first, second = words[at], words[at + 2]
        elif (
            masked[offset - 1 : offset] == "-" and words[at - 1].role == "-" and masked[offset - 2].isalpha()
        ):
            first, second = words[at - 2], words[at]
        else:
            return Naming.NO
        if self._names_a_kind(at - (1 if first is words[at] else 3)):
            return Naming.LIKELY
        is_two_adjectives = first.key.endswith("ico") and second.role == "j"  # físico-químico
        if is_two_adjectives or first.key in _PREFIXES or self._odds.is_compound(first.key, second.key):
            return Naming.NO
        return (
            Naming.MAYBE if second.role == "j" or not self._document.written[at].islower() else Naming.LIKELY
        )

    def _when_alone(self, at: int) -> Naming:
        """With no word on either side: in a cell, in quotes, after a label, in a list."""
        document = self._document
        words, token = document.words, document.written[at]
        before, after = words[at - 1], words[at + 1]
        opens_line = document.written[at - 1][0] in _CELL_EDGES or "\n" in document.tokens.space_before(at)
        ends_line = document.written[at + 1][0] in _CELL_EDGES or "\n" in document.tokens.space_before(at + 1)
        if before.role == after.role == '"':
            return Naming.LIKELY if token.islower() or token.isupper() else Naming.MAYBE
        if not (opens_line or before.kind == lexicon.MARK) or not (ends_line or after.kind == lexicon.MARK):
            return Naming.NO
        if token.islower() and len(token) <= SHORT_WORD and token != "nao":
            beside = words[at - 2], words[at + 2]
            if before.role == "(" or (
                not before.role == after.role == "." and any(map(_is_abbreviation, beside))
            ):
                return Naming.LIKELY
        if document.format in LOCALE_FORMATS:
            return Naming.MAYBE if token.islower() and opens_line and ends_line else Naming.NO
        if not self.can_name(at):
            return Naming.POSSIBLY if token.islower() and token.isascii() else Naming.NO
        if not token.islower():
            return Naming.POSSIBLY if self._is_in_table(at) or before.role == ":" else Naming.NO
        is_wrapped = before.kind != lexicon.MARK and words[at - 2].kind != lexicon.MARK
        if (opens_line and not is_wrapped and after.role not in ",;") or (before.role == ":" and ends_line):
            return Naming.LIKELY if ends_line or after.role != "." else Naming.POSSIBLY
        return Naming.NO if is_wrapped or before.role == "`" else Naming.POSSIBLY

    def _by_grammar(self, at: int, end: int) -> Naming:
        document = self._document
        word, before = document.words[at], document.words[at - 1]
        target = _OWN_TARGET.match(document.text, end)
        if target and word.key in target[1] and document.text[end - len(word.key) - 1] in "[*_":
            return Naming.LIKELY
        if word.key in _NOUNS_THAT_MODIFY:
            return Naming.NO
        is_noun = word.forms[0].role == "n"
        if self._names_a_kind(at - 1):
            if is_noun:
                return Naming.LIKELY
            return Naming.NO if _agree(before.key, word.key) else Naming.POSSIBLY
        after = document.words[at + 1]
        if before.role in "nu":
            return Naming.POSSIBLY if is_noun else Naming.NO
        # A noun in a sentence has an article, a preposition or a modifier. A name stands bare.
        is_led = (before.role in _BEFORE_A_NOUN or before.key == "a") and before.key != "como"
        is_tied = is_led or after.key in OF or after.role in "jp"
        return Naming.NO if is_tied or not (is_noun or before.role in ",:") else Naming.POSSIBLY

    def _names_a_kind(self, at: int) -> bool:
        key = self._document.words[at].key
        return key in _KINDS_OF_THING or key.removesuffix("s") in _KINDS_OF_THING

    def _opening_quote(self, at: int) -> int:
        """The place of the mark that opens a short quotation around the word, or 0."""
        document = self._document
        for near in range(at - 1, max(0, at - MAX_QUOTED_WORDS), -1):
            role = document.words[near].role
            if role == '"':
                return 0 if document.tokens.space_before(near + 1).strip(MARKUP) else near
            if role == ".":
                break
        return 0

    def _is_in_literal(self, at: int) -> bool:
        """In the quotation of `a mensagem "…"`."""
        words = self._document.words
        if not (opening := self._opening_quote(at)):
            return False
        label = opening - (2 if words[opening - 1].role == ":" else 1)
        return self._names_a_kind(label) or words[label].key in _KINDS_OF_TEXT

    def _is_in_table(self, at: int) -> bool:
        """In the body of one: its head has a rule under it."""
        document = self._document
        line, _ = document.place(at)
        begin, end = document.line_span(line)
        is_head = re.match(r"[\s|:]*+-{2,}", document.text[end : end + 20])
        return "|" in document.text[begin : min(end, begin + 500)] and not is_head


def _is_abbreviation(word: lexicon.Word) -> bool:
    return word.kind in (lexicon.FOREIGN, lexicon.UNKNOWN, lexicon.LOANWORD) or (
        word.kind != lexicon.MARK and len(word.key) == 2 and word.role not in "dey"
    )


def _agree(noun: str, adjective: str) -> bool:
    """In number. Gender cannot be read off a noun's ending."""
    return noun.endswith("s") == adjective.endswith("s")
