"""What is not Portuguese prose, or is the name of something, is never fixed."""

import pytest

from arreio.accents.audit import Auditor, Policy, Source
from arreio.accents.letters import strip_accents

AUDITOR = Auditor(Policy())
CAREFUL = "A instalação é simples, e você não terá restrições.\n\n"
CARELESS = strip_accents(CAREFUL)


def audit(text, **more):
    return AUDITOR.audit(Source(text, **more))


def verdicts(text, **more):
    return {each.original: each.verdict for each in audit(text, **more).entries}


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("El usuario ha guardado pocos cambios.", "Spanish"),
        ("No se puede abrir el archivo del usuario.", "Spanish"),
        ("Il codice è necessario per la memoria.", "Italian"),
        ("Le fichier sera modifié après la copie.", "French"),
        ("Non foi posible abrir unha copia do directorio.", "Galician"),
        ("Ele escreveu «el usuario tiene la memoria llena» e saiu.", "Spanish"),
    ],
)
@pytest.mark.parametrize("before", ["", CAREFUL, CARELESS])
def test_another_language_is_left_and_named(before, text, language):
    result = audit(f"{before}{text}\n\n{before}")
    assert f"\n{text}\n" in f"\n{result.text}"
    assert f"{language} passage" in {each.reason for each in result.entries}


def test_a_portuguese_passage_is_found_in_a_foreign_text():
    spanish = "El programa guarda los cambios del usuario en la memoria.\n\n" * 20
    portuguese = "Você não precisa de uma licença para usar o código.\n\n"
    assert audit(spanish + strip_accents(portuguese) + spanish).text == spanish + portuguese + spanish


@pytest.mark.parametrize(
    "text",
    [
        "Ele disse I've e saiu.",
        "Slug: guia-instalacao",
        "Crie a branch correcao-login",
        "Veja os [relatorios](./relatorios/)",
        "| Campo | Tipo |\n|---|---|\n| versao | string |",
        "| versao | string |",
        'Passe o parâmetro "usuario" antes.',
        "Use a coluna endereco e a tabela usuarios.",
        'Aparece a mensagem "usuario nao encontrado" na tela.',
        "- usuario: quem entra\n- **descricao** - o texto",
        "Olá, %(usuario)s.",
        ":::atencao\nTexto\n:::",
        "!!! atencao",
        "(instalacao)=",
        "Rode com --modo producao agora.",
        "$ cd relatorios",
        "git checkout -b correcao",
        "A rota usa :usuario como chave.",
        "Edite o arquivo po",
        "Idiomas: en, ja, pt.",
        "São 30 ha de soja (ha).",
        "Chame `salvar(usuario)`. Se o usuario for vazio, ela falha.",
    ],
)
@pytest.mark.parametrize("before", [CAREFUL, CARELESS])
def test_the_name_of_something_is_never_fixed(before, text):
    assert audit(before + text).text == CAREFUL.replace(" é ", " é " if before == CAREFUL else " e ") + text


@pytest.mark.parametrize("text", ["Aceita: producao, teste.", "Renomeia usuario para cliente."])
def test_a_bare_noun_is_a_review_in_a_careful_text_and_a_fix_among_other_losses(text):
    assert "FIX" not in verdicts(CAREFUL + text).values()
    assert "REVIEW" in verdicts(CAREFUL + text).values()
    assert text not in audit(CARELESS + text).text


def test_a_slip_in_a_careful_text_is_still_fixed():
    assert audit(CAREFUL + "O campo é obrigatorio na versao nova.").text.endswith(
        "obrigatório na versão nova."
    )


def test_a_rare_word_in_a_careful_text_may_be_another_with_a_typing_error():
    assert verdicts(CAREFUL + "Veja os serviçoes da casa.") == {"serviçoes": "REVIEW"}


def test_an_identifier_far_away_does_not_count():
    assert verdicts("`usuario`\n\n" + CAREFUL * 100 + "Avise o usuario.")["usuario"] == "FIX"


@pytest.mark.parametrize(
    "text",
    [
        "C|FABRICA DE PLASTICOS LTDA|SAO PAULO|SP|\n",
        "codigo;descricao;preco\n1;Pao frances;2\n",
        "nome,endereco\nJoao,Rua Sao Joao\n",
        "codigo\tdescricao\n",
        "FUNCAO: string;\n",
        "001  FABRICA DE PLASTICOS   SAO PAULO   SP\n",
        "2024-01-01 10:00:00 ERRO usuario nao encontrado\n",
        "Sao Paulo\nBrasilia\nGoiania\nMaceio\nBelem\n",
        "def salvar(usuario):\n    if not usuario:\n        return nao\n    codigo = 1\n",
    ],
)
@pytest.mark.parametrize("before", ["", CAREFUL])
def test_data_and_code_in_plain_text_are_left(before, text):
    assert audit(before + text, format="text").text == before + text


def test_plain_prose_with_punctuation_is_no_data():
    right = "Você não viu; ele também não.\nA função (principal) custa 1,5 real.\n"
    assert audit(strip_accents(right), format="text").text == right


@pytest.mark.parametrize(
    "right", ["a matéria-prima", "o físico-químico", "o multiusuário", "a Liga das Nações"]
)
def test_compounds_and_titles_are_still_words(right):
    assert right in audit(f"{CARELESS}Ele viu {strip_accents(right)} ontem.").text


def test_a_person_is_no_title():
    assert verdicts(CARELESS + "Ele viu Luz da Conceicao ontem.")["Conceicao"] == "REVIEW"


@pytest.mark.parametrize(
    "heading", ["## Instalacao rapida", "Instalacao rapida\n---", "## Instalacao rapida ##"]
)
def test_a_heading_with_links_is_a_review_and_keeps_its_anchor(heading):
    text = f"[Ir](#instalacao-rapida)\n\n{heading}\n\n## Conclusao\n"
    assert verdicts(text) == {"Instalacao": "REVIEW", "rapida": "REVIEW", "Conclusao": "FIX"}
    accepted = Auditor(Policy(accepts_best=True)).audit(Source(text)).text
    assert 'Instalação rápida<a id="instalacao-rapida"></a>' in accepted


@pytest.mark.parametrize(
    "text", ["[Ir](#instalação)\n\n# Instalacao", "[Ir](#instalacao)\n\n# Instalacao {#instalacao}"]
)
def test_a_heading_whose_links_would_work_is_fixed(text):
    assert verdicts(text) == {"Instalacao": "FIX"}


@pytest.mark.parametrize(
    ("text", "best"),
    [
        ("Usamos integração continua em todos os projetos.", "contínua"),
        ("O curso trata de melhoria continua.", "contínua"),
        ("A integração continua amanhã.", None),
        ("Sabemos que a greve continua em todos os portos.", None),
    ],
)
def test_an_adjective_is_raised_where_no_verb_can_stand(text, best):
    entries = [each for each in audit(CAREFUL * 9 + text).entries if each.verdict != "SKIP"]
    assert [(each.verdict, each.candidates[0]) for each in entries] == [("REVIEW", best)] * bool(best)
