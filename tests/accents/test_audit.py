"""The accent auditor's verdicts on text."""

import random
import re
import unicodedata

import pytest

from arreio.accents.audit import Auditor, Policy, Source
from arreio.accents.letters import composed, strip_accents
from arreio.accents.prose import mask

AUDITOR = Auditor(Policy())
CAREFUL = "A reunião de amanhã será às três, e você já não é obrigado a vir. Até lá, ninguém sairá daqui.\n\n"


def audit(text, **more):
    return AUDITOR.audit(Source(text, **more))


def verdicts(text, verdict):
    return [entry.original for entry in audit(text).entries if entry.verdict == verdict]


@pytest.mark.parametrize(
    "right",
    [
        "Você não sabe, e eu também não.",
        "Há tempo. Após o jantar, será tarde.",
        "VOCÊ NÃO PODE ENTRAR",
        "Ele vai usá-lo e depois fazê-las na pós-graduação, com matéria-prima.",
        'Ela disse: "Não vou".',
        "Veja a **função** e a [documentação](https://example.org/funcao 'funcao').",
        "| Função | Descrição |\n|---|---|\n| não | também |\n",
        "- [ ] Você\n- Não\n\n> Também\n\n# Introdução {#introducao}\n",
        "---\ntitle: Introdução\ndescricao: Você não viu\nslug: introducao\nfuncao: nao\n---\nNão.",
        "Um ` perdido aqui.\r\nVocê não viu.\r\nOutro ` ali, por $5.\nNão custa 3$.",
        "Bom dia.\n\n---\nNota: você\n\n---\n",
        "\n---\nfuncao: 1\n...\nVocê",
        "#\xa0Introdução\n\n✅ Você\xa0não",
        "Introdução\nVocê chegou.",
        "Veja https://example.org\n\n# Introdução",
        "Ninguém contou a história da família, e não há ninguém até hoje.",
        "A área de transferência não funciona.",
        "Escolha a opção(s) e a função (não a outra)...não há mais.",
    ],
)
def test_certain_accents_are_restored(right):
    assert audit(strip_accents(right)).text == right


def test_half_accented_words_are_finished():
    assert audit("A informaçao do orgão.").text == "A informação do órgão."


@pytest.mark.parametrize(
    "text",
    [
        "Use `nao` e ``voce``.",
        "```\nvoce = nao\n```\n\n    tambem\n",
        "Veja https://example.org/nao?voce=1, www.example.org/funcao e voce@example.org.",
        "Abra docs/funcao, /funcao, ./nao, ../nao, funcao.py, C:\\nao, ~/nao e .nao agora.",
        "Use nao_sei, _x_nao, nao2, funcao(), funcao(x), funcao[0], Classe::funcao, nao=1 e nao\\_sei.",
        "Use nao= 1, voce@ x, Funcao:: y, funcao:/ z, funcao['a'] e funcao(*x).",
        "Passe --nao, -nao, $nao, @voce, #nao, {{ nao }}, {funcao}, :coracao: e meu-projeto-nao-oficial.",
        '<div class="nao">\n<pre>voce</pre>\n</div>',
        'Com <code>nao</code> e <a title="nao">o resto</a>. <!-- nao -->',
        "Veja [funcao], [[introducao]] e <https://example.org/nao>.\n\n[funcao]: /nao\n",
        "A conta $nao + 1$ e informa**cao** e informa&ccedil;ao.",
        "+++\nfuncao = 'nao'\n+++\n",
        "The code is in the area, so the video has a medium size and we ate there.",
        "The word nao is what they say in this part of the world.",
        "Usamos o pre-commit e o code review no dashboard.",
        "A fazenda tem 10 ha de soja.",
        "Eu numero as folhas, e o sistema pagina os resultados. Não há erro.",
        "Espero que ele ate os sapatos.",
    ],
)
def test_code_and_other_plausible_uses_are_never_changed(text):
    assert audit(text).text == text


@pytest.mark.parametrize("word", ["Esta", "Continua", "Secretaria", "publico", "pratica", "avo", "pais"])
def test_real_words_are_raised_and_never_fixed(word):
    text = f"Voce nao sabe. Tambem nao. {word} nao."
    (entry,) = [
        each for each in Auditor(Policy(is_strict=True)).audit(Source(text)).entries if each.original == word
    ]
    assert entry.verdict == "REVIEW"
    assert word in entry.candidates
    assert len(entry.candidates) > 1
    assert word in audit(text).text


def test_context_ranks_the_candidates():
    entries = audit("Voce nao viu, mas a casa esta vazia. Isso e muito triste, e nao ha remedio.").entries
    best = [(each.original, each.candidates[0]) for each in entries if each.verdict == "REVIEW"]
    assert best[:2] == [("esta", "está"), ("e", "é")]


def test_a_careful_text_raises_only_what_its_context_doubts():
    result = audit(CAREFUL * 9 + "Esta casa e aquela ficam na rua da secretaria. Ele esta muito cansado.")
    assert [(each.verdict, each.column) for each in result.entries] == [("REVIEW", 52)]
    assert result.unlisted_skips["no reason for doubt"] > 5


def test_a_passage_without_accents_is_doubted_inside_a_careful_text():
    doubtful = "Ele pediu, e sua secretaria ligou."
    assert verdicts(CAREFUL * 30 + doubtful, "REVIEW") == []
    assert "secretaria" in verdicts(CAREFUL * 300 + f"Voce nao viu. {doubtful} Tambem sai.", "REVIEW")


def test_a_name_is_raised_once_and_never_fixed():
    text = "Voce mora em Sao Paulo com o Sr. Joao, e eu nao moro em\nSao Paulo com Joao."
    assert verdicts(text, "FIX") == ["Voce", "nao"]
    assert [each for each in verdicts(text, "REVIEW") if each.istitle()] == ["Sao", "Joao"]


def test_skips_have_reasons():
    text = "O dashboard da API do GitHub usa o tamanho medium na carta SAO, com a funcao."
    text += "\n\nAnd so we ate it all."
    entries = audit(text, own_words={"funcao"}).entries
    reasons = {each.original: each.reason for each in entries if each.verdict == "SKIP"}
    assert (
        reasons.items()
        >= {
            "dashboard": "English loanword",
            "medium": "English loanword",
            "API": "acronym",
            "SAO": "acronym",
            "GitHub": "name or brand",
            "funcao": "in your word list",
            "ate": "English passage",
        }.items()
    )


def test_plain_text_may_indent_its_paragraphs():
    text = "\tVoce chegou.\n\nRode:\n\n    mkdir funcao\n"
    assert audit(text, format="text").text == text.replace("Voce", "Você")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("style", ["NFC", "NFD"])
def test_other_bytes_survive_and_places_count_characters(start, end, style):
    def saved(text):
        return start + unicodedata.normalize(style, text).replace("\n", end)

    result = audit(saved("---\nnao: 1\n---\nNAO  \n\n🙂 Olá, informaçao\n\n```\nnao\n```"))
    assert result.text == saved("---\nnao: 1\n---\nNÃO  \n\n🙂 Olá, informação\n\n```\nnao\n```")
    column = 9 if style == "NFD" else 8
    assert [(each.line, each.column) for each in result.entries] == [(4, 1), (6, column)]


def review_ids(result):
    return {each.id for each in result.entries if each.verdict == "REVIEW"}


PIECES = [
    "voce",
    "Nao",
    "esta",
    "e",
    "Sao",
    "funcao",
    "é",
    "e\u0301",
    "usa-lo",
    "pre-",
    "the",
    "ate",
    "ß",
    "İ",
    "ǅ",
    *[" "] * 12,
    *"\n\n\r\t`*_[]()<>!#|-.,:/\\&$~{}\"'\x01\x02\x03\u0301\ufeff🙂",
    "\n\n",
    "```",
    "---\n",
    "title: ",
    "&amp;",
    "    ",
    "<code>",
    "[[",
    "]]",
    "](x)",
    "- ",
]


def test_any_text_gains_only_accents_and_a_second_run_changes_nothing():
    chance = random.Random(6)
    for _ in range(2500):
        text = "".join(chance.choices(PIECES, k=chance.randrange(40)))
        assert len(mask(text)) == len(text)
        first = audit(text)
        assert strip_accents(composed(first.text)) == strip_accents(composed(text)), text
        lines = re.split(r"\r\n?|\n", text.removeprefix("\ufeff"))
        for entry in first.entries:
            assert lines[entry.line - 1][entry.column - 1 :].startswith(entry.original), text
        assert len({entry.id for entry in first.entries}) == len(first.entries), text
        second = audit(first.text, record=first.record)
        assert second.text == first.text, text
        assert review_ids(first) <= review_ids(second), text
