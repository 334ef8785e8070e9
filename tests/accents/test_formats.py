"""The prose of each format is audited, and nothing else in it is touched."""

import random

import pytest

from arreio.accents.audit import NOT_PROSE, Auditor, Policy, Source
from arreio.accents.letters import strip_accents
from arreio.accents.prose import mask
from arreio.accents.prose.marks import Malformed, PassedOver

AUDITOR = Auditor(Policy())
# Each has its accents where it is prose, and lacks them elsewhere.
RIGHT = {
    "markdown": """<p align="center" title="nao">Você <b>não</b> precisa de <code>nao</code>.
<br>Também&nbsp;não.</p>
<p lang="es">nao</p><!-- nao --><script>nao</script>

!!! note "Aviso"

    Você não precisa.

    ```
    nao
    ```

    ??? tip

        Ninguém viu.

Fim.

    nao

```{warning}
Você não viu.
```
""",
    "mdx": """import {Nao} from "voce";
export const a = {
  b: "nao"}

# Introdução

<Tabs a={{b: 1 > 2}} title="nao">
  <Tab
    onClick={() => nao}>

    Você não viu `nao {` nem {a ? "nao" : {}} aqui.

    ```js
    nao {
    ```
  </Tab>
</Tabs>

Também <code>nao</code> <b>será</b> assim. {/* nao */}
""",
    "rst": """Introdução
==========

Você **não** viu ``nao``, :ref:`tambem` nem `a documentação <https://example.org/nao>`_::

    nao

.. note:: Também não
   sabe.

   Ninguém viu.

.. code-block:: python

   nao = 1

.. nao comenta

:param nao: O nome não muda.

+-----+-----+
| Não | sim |
+-----+-----+

Veja `Conclusao`_.

Conclusao
---------

.. toctree::

   instalacao
""",
    "gettext": r"""msgid ""
msgstr ""
"Language: pt_BR\n"

# nao
msgctxt "nao"
msgid "You cannot"
msgstr "Você não pode, %(usuario)s.\nTambém "
"não sabe."

msgid "An option"
msgid_plural "%d options"
msgstr[0] "Uma opção"
msgstr[1] "%d opções"

msgid "Nao"
msgstr "Nao"

#~ msgid "x"
#~ msgstr "Voce nao"
""",
    "json": r"""{"usuario": "Usuário",
 "voce nao": ["Você não viu {numero} <b>opções</b>", "n\u00e3o"], "id": "nao", "b": {"c": "Não\nTambém"}}
""",
}


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("form", RIGHT)
def test_only_the_prose_gains_accents(form, start, end):
    right = start + RIGHT[form].replace("\n", end)
    result = AUDITOR.audit(Source(strip_accents(right), format=form))
    assert result.text == right
    assert result.unlisted_skips[NOT_PROSE] > 5


def test_what_is_passed_over_is_counted():
    result = AUDITOR.audit(Source("Rode `make tudo` em src/main.py agora.\n\n```\num dois\n```\n"))
    assert result.unlisted_skips[NOT_PROSE] == 7


@pytest.mark.parametrize(
    "header", ["Language: es", "Language: pt_PT", "Content-Type: text/plain; charset=ISO-8859-1"]
)
def test_a_catalogue_that_is_not_ours_is_passed_over(header):
    with pytest.raises(PassedOver):
        mask(RIGHT["gettext"].replace("Language: pt_BR", header), "gettext")


@pytest.mark.parametrize("form", RIGHT)
def test_a_damaged_file_is_refused_or_gains_only_accents(form):
    chance, whole = random.Random(21), strip_accents(RIGHT[form])
    for _ in range(200):
        cuts = sorted(chance.randrange(len(whole)) for _ in range(2))
        text = whole[: cuts[0]] + chance.choice(["", "é", "🙂\n", "<", "{", "\r", "<![x"]) + whole[cuts[1] :]
        try:
            assert len(mask(text, form)) == len(text), text
        except (Malformed, PassedOver):
            assert form in ("gettext", "json")
            continue
        assert strip_accents(AUDITOR.audit(Source(text, format=form)).text) == strip_accents(text), text


@pytest.mark.parametrize("piece", ["*a ", "\n"])
def test_restructured_text_past_the_limits_is_passed_over(piece):
    with pytest.raises(PassedOver, match="over 2,000"):
        mask(piece * 2001, "rst")
