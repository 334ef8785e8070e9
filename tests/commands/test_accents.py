"""`arreio accents` as a command, a hook and an agent's tool."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import jsonschema
import pytest
import yaml

from arreio import verdicts
from harness import COMMAND, git
from scripted import bash, call

EXAMPLE = Path(__file__).parents[2] / "examples/accents"
DRAFT = (EXAMPLE / "rascunho.md").read_text("utf-8")
FINAL = (
    "# Relatório da semana\n\nO dashboard já está no ar, e você não precisa rodar `make relatorio`.\n"
    "A secretaria de Fazenda também recebeu os dados.\n"
)


def accents(user, *arguments, **options):
    done = user.run("accents", "--json", *arguments, **options)
    return done.returncode, json.loads(done.stdout)


def reviews(report):
    return {each["id"]: each["original"] for each in report["entries"] if each["verdict"] == "REVIEW"}


def decisions(open_entries):
    return [f"--decide={key}={'está' if word == 'esta' else word}" for key, word in open_entries.items()]


def files(user):
    return {path.name: path.read_bytes() for path in user.project.rglob("*") if path.is_file()}


@pytest.fixture
def on_path(user):
    user.environment["PATH"] = f"{Path(COMMAND).parent}{os.pathsep}{user.environment['PATH']}"


def test_each_word_gets_a_verdict_with_its_place_and_reason(user):
    user.write("a.md", "Voce esta no dashboard?")
    code, report = accents(user, "a.md")
    jsonschema.validate(report, verdicts.json_schema())
    assert [{key: value for key, value in each.items() if key != "id"} for each in report["entries"]] == [
        {"verdict": "FIX", "path": "a.md", "line": 1, "column": 1, "original": "Voce", "replacement": "Você"}
        | {"reason": "one valid form"},
        {"verdict": "REVIEW", "path": "a.md", "line": 1, "column": 6, "original": "esta"}
        | {"candidates": ["está", "esta"], "context": "Voce esta no dashboard?"}
        | {"reason": "also a word as written"},
        {"verdict": "SKIP", "path": "a.md", "line": 1, "column": 14, "original": "dashboard"}
        | {"reason": "English loanword"},
    ]
    assert code == 10
    assert (user.project / "a.md").read_text() == "Você esta no dashboard?"


def test_a_draft_goes_from_audit_through_decide_to_exit_0(user):
    draft = user.write("notas/meu rascunho é.md", DRAFT)
    code, first = accents(user, "notas")
    assert code == 10
    assert set(reviews(first).values()) == {"esta", "secretaria"}
    before = files(user)
    code, second = accents(user, "notas")
    assert code == 10
    assert reviews(second) == reviews(first)
    assert second["counts"]["fix"] == 0
    assert files(user) == before
    code, decided = accents(user, *decisions(reviews(first)), draft.name, cwd=draft.parent)
    assert code == 0
    assert {each["reason"] for each in decided["entries"]} >= {"decided", "kept by decision"}
    assert accents(user, ".")[0] == 0
    assert draft.read_text() == FINAL


def test_decisions_of_version_1_keep_opening(user):
    user.write("a.md", "Ele esta muito cansado.\n")
    assert accents(user, "a.md")[0] == 10
    shutil.copy(Path(__file__).parents[1] / "data/accents-v1.json", user.project / ".accents.json")
    assert accents(user, "a.md")[0] == 0


def test_a_stale_id_or_a_wrong_word_changes_nothing(user):
    user.write("a.md", "Voce esta no dashboard?\n")
    (key,) = reviews(accents(user, "--check", "a.md")[1])
    wrong = user.run("accents", "a.md", "--decide", f"{key}=estava")
    assert wrong.returncode == 2
    assert "Choose está or esta" in wrong.stderr
    user.write("a.md", "Voce viu esta casa?\n")
    before = files(user)
    stale = user.run("accents", "a.md", "--decide", f"{key}=está")
    assert stale.returncode == 2
    assert f"{key}: it is stale" in stale.stderr
    assert files(user) == before


def test_ids_outlast_distant_edits_and_tell_twins_apart(user):
    path = user.write("a.md", "Ele esta cansado. Ele esta cansado.\n")
    first, second = reviews(accents(user, "a.md")[1])
    path.write_text("# Novo\n\n" + path.read_text())
    assert list(reviews(accents(user, "a.md", "--decide", f"{first}=ESTA\u0301")[1])) == [second]
    assert path.read_text() == "# Novo\n\nEle está cansado. Ele esta cansado.\n"


def test_a_names_decision_holds_everywhere(user):
    path = user.write("a.md", "Fui a Sao Paulo com Joao. Gosto de Sao Paulo e de Joao.\n")
    names = {word: key for key, word in reviews(accents(user, "a.md")[1]).items()}
    accents(user, "a.md", f"--decide={names['Sao']}=São", f"--decide={names['Joao']}=Joao")
    assert path.read_text() == "Fui a São Paulo com Joao. Gosto de São Paulo e de Joao.\n"
    assert not {"Sao", "Joao"} & set(reviews(accents(user, "a.md")[1]).values())


def test_strict_raises_everything_and_its_ids_can_be_decided(user):
    path = user.write("a.md", "Você não viu esta casa.\n")
    assert accents(user, "a.md")[0] == 0
    ((key, word),) = reviews(accents(user, "a.md", "--strict")[1]).items()
    assert word == "esta"
    assert accents(user, "a.md", f"--decide={key}=está")[0] == 0
    assert path.read_text() == "Você não viu está casa.\n"


def test_accept_best_logs_each_choice(user):
    path = user.write("a.md", DRAFT)
    code, report = accents(user, "a.md", "--accept-best")
    accepted = [(each["verdict"], each["original"]) for each in report["entries"] if "top" in each["reason"]]
    assert code == 0
    assert accepted == [("FIX", "esta"), ("SKIP", "secretaria")]
    assert path.read_text() == FINAL
    assert accents(user, "a.md")[0] == 0


def test_check_and_diff_write_nothing_and_the_diff_applies(user):
    path = user.write("um é.md", "Voce\r\n\r\n" + "Bom dia.\r\n" * 9 + "\r\nNao")
    before = files(user)
    code, report = accents(user, "--check", path.name)
    assert code == 10
    assert [each["applied"] for each in report["entries"]] == [False, False]
    diff = user.run("accents", "--diff", path.name)
    assert diff.returncode == 10
    assert files(user) == before
    assert diff.stdout.count("@@ -") == 2
    subprocess.run(["git", "apply", "-p0"], input=diff.stdout.encode(), cwd=user.project, check=True)
    assert path.read_bytes() == before[path.name].replace(b"Voce", "Você".encode()).replace(
        b"Nao", "Não".encode()
    )


def test_stdin_is_a_filter(user):
    done = user.run("accents", stdin="\ufeffVoce nao\r\n".encode(), env={"ARREIO_VERDICTS": "json"})
    assert done.returncode == 0
    assert done.stdout == "\ufeffVocê não\r\n"
    assert "2 fixed" in done.stderr
    assert accents(user, "-", stdin=b"nao")[1]["text"] == "não"
    assert files(user) == {}


def test_a_folder_gives_only_its_own_prose(user, tmp_path):
    left = ["a.py", "requirements.txt", ".hidden/a.md", "node_modules/x/a.md", "Makefile"]
    for name in [*left, "A.MD", "sub/b.txt"]:
        user.write(name, "funcao\n")
    (tmp_path / "outside.md").write_text("funcao\n")
    (user.project / "link.md").symlink_to(tmp_path / "outside.md")
    (user.project / "A.MD").chmod(0o640)
    code, report = accents(user, ".", "a.py", "Makefile", "A.MD")
    assert code == 0
    assert report["paths"] == ["A.MD", "sub/b.txt"]
    assert (user.project / "A.MD").stat().st_mode & 0o777 == 0o640
    assert {(user.project / name).read_text() for name in [*left, "link.md"]} == {"funcao\n"}
    assert [each["path"] for each in report["entries"] if each["verdict"] == "SKIP"] == ["a.py", "Makefile"]


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "utf-16-le"])
def test_a_file_that_is_not_utf8_is_refused_by_name(user, encoding):
    content = ("voce" if encoding == "utf-16-le" else "voce é").encode(encoding)
    bad, good = user.write("velho.md", content), user.write("novo.md", "voce")
    done = user.run("accents", ".")
    assert done.returncode == 2
    assert "velho.md is not UTF-8" in done.stderr
    assert bad.read_bytes() == content
    assert good.read_text() == "você"


@pytest.mark.parametrize(
    ("name", "content", "arguments", "message"),
    [
        ("x", "", ["missing.md"], "missing.md does not exist"),
        ("x", "", ["a.md", "--lexicon", "."], "lexicon is missing or damaged"),
        ("lexicon.marisa", "junk", ["a.md", "--lexicon", "."], "lexicon is missing or damaged"),
        ("x", "", ["a.md", "--words", "none.txt"], "none.txt does not exist"),
        ("x", "", ["a.md", "--decide", "abc"], "takes ID=WORD"),
        ("x", "", ["--decide", "abc=x"], "Name a file"),
        (".accents.json", "{", ["a.md"], ".accents.json is damaged"),
        (".accents.json", '{"version": 2}', ["a.md"], "newer Arreio"),
        (".accents-words", b"\xe9", ["a.md"], ".accents-words is not UTF-8"),
        ("big.md", "a" * 20_000_001, ["big.md"], "over 20 MB"),
    ],
    ids=range(10),
)
def test_bad_input_is_exit_2_and_changes_nothing(user, name, content, arguments, message):
    user.write("a.md", "voce")
    user.write(name, content)
    before = files(user)
    done = user.run("accents", *arguments)
    assert done.returncode == 2, done.stderr
    assert message in done.stderr
    assert files(user) == before


def test_a_linked_decisions_file_is_refused(user, tmp_path):
    user.write("a.md", DRAFT)
    (user.project / ".accents.json").symlink_to(tmp_path / "victim")
    assert user.run("accents", "a.md").returncode == 2
    assert not (tmp_path / "victim").exists()


def test_the_word_list_is_found_above_the_file(user):
    user.write(".accents-words", "\ufeff# marcas\r\n\r\n  VOCE \r\nSao Paulo\r\n")
    path = user.write("docs/a.md", "O voce fica em Sao Paulo, nao aqui.")
    assert accents(user, "a.md", cwd=path.parent)[0] == 0
    assert path.read_text() == "O voce fica em Sao Paulo, não aqui."


def test_text_stays_text_in_the_terminal(user):
    user.write("a\x1b[2J.md", "Ele esta \x1b[2J cansado.")
    shown = user.run("accents", ".", "--strict").stdout
    assert "\x1b" not in shown
    assert "a\\x1b[2J.md" in shown


def test_an_agent_writes_is_audited_and_decides_in_its_sandbox(user, server, on_path):
    shutil.copytree(EXAMPLE / ".claude", user.project / ".claude")

    def decide(request):
        told = server.results[0]
        found = dict(re.findall(r"^([0-9a-f]{10}) \S+ (\w+) →", told, re.MULTILINE))
        return bash(re.search(r"(arreio accents \S+) --decide", told)[1] + " " + " ".join(decisions(found)))

    script = [call("Write", file_path="aviso.md", content=DRAFT), "Pronto.", decide, "Pronto."]
    done = user.ask(server, *script, flags=["--trust"])
    assert done.returncode == 0, done.stderr
    assert (user.project / "aviso.md").read_text() == FINAL
    assert "voce → você" in server.results[0]
    assert "esta → está" in server.results[1]


def test_an_agent_that_never_decides_exits_10(user, server, on_path):
    user.write("a.md", DRAFT)
    done = user.ask(server, bash("arreio accents a.md"), *["Pronto."] * 4)
    assert done.returncode == 10
    assert "secretaria" in done.stderr


def test_the_hook_speaks_claude_codes_format_elsewhere(user):
    def hook(name, text):
        event = {"tool_name": "Write", "tool_input": {"file_path": str(user.write(name, text))}}
        done = user.run("accents", "--hook", stdin=json.dumps(event).encode())
        assert done.returncode == 0
        return done.stdout

    assert json.loads(hook("a.md", DRAFT))["decision"] == "block"
    assert "voce → você" in json.loads(hook("b.md", "voce"))["hookSpecificOutput"]["additionalContext"]
    assert hook("c.md", "Bom dia.") == ""
    assert hook("d.py", "voce") == ""
    assert (user.project / "d.py").read_text() == "voce"


def test_the_git_hook_judges_what_is_staged(user, on_path, monkeypatch):
    monkeypatch.setenv("PATH", user.environment["PATH"])
    git(user.project, "init", "-q")
    shutil.copy(EXAMPLE / "pre-commit", user.project / ".git/hooks")
    user.write("docs/um é.md", DRAFT)
    git(user.project, "add", "-A")
    accents(user, ".", "--accept-best")
    with pytest.raises(subprocess.CalledProcessError):
        git(user.project, "commit", "-qm", "draft")
    git(user.project, "add", "-A")
    git(user.project, "commit", "-qm", "draft")
    assert git(user.project, "status", "--short") == ""


def test_the_pre_commit_framework_runs_the_hook(user, on_path):
    """The published hook, but from this install: an environment of its own would need a download."""
    (hook,) = yaml.safe_load((EXAMPLE.parents[1] / ".pre-commit-hooks.yaml").read_text())
    user.write(
        ".pre-commit-config.yaml", {"repos": [{"repo": "local", "hooks": [hook | {"language": "system"}]}]}
    )
    user.write("velho.txt", "voce é".encode("latin-1"))
    user.write("package.json", '{"name": "Voce nao"}')
    path = user.write("a.rst", "Voce esta cansado.\n")
    git(user.project, "init", "-q")
    git(user.project, "add", "-A")

    def run(*command):
        return subprocess.run(command, cwd=user.project, env=user.environment, capture_output=True, text=True)

    first = run("pre-commit", "run")
    assert first.returncode == 1
    key = re.search(r"REVIEW (\w+)", first.stdout)[1]
    command = re.search(r"candidate: (.*?) --decide", first.stdout)[1].split()
    assert os.path.isabs(command[0])
    assert run(*command, f"--decide={key}=está").returncode == 0
    git(user.project, "add", "-A")
    assert run("pre-commit", "run").returncode == 0
    assert path.read_text() == "Você está cansado.\n"
    assert "Voce nao" in (user.project / "package.json").read_text()


@pytest.mark.parametrize("is_repository", [True, False])
def test_ids_are_the_same_from_every_folder(user, is_repository):
    if is_repository:
        git(user.project, "init", "-q")
    path = user.write("docs/a.md", "Ele esta cansado.\n")
    user.write("docs/more/a.md", "Ele esta cansado.\n")
    here = reviews(accents(user, "--check", ".")[1])
    assert len(here) == 2
    assert reviews(accents(user, "--check", "..", cwd=path.parent / "more")[1]) == here
    assert accents(user, ".", *[f"--decide={key}=esta" for key in here], cwd=path.parent)[0] == 0
    assert accents(user, ".")[0] == 0


def test_an_id_from_the_first_release_can_still_be_decided(user):
    path = user.write("a.md", "Ele esta muito cansado.\n")
    assert accents(user, "a.md", "--decide=cf0fe85198=está")[0] == 0
    assert path.read_text() == "Ele está muito cansado.\n"


@pytest.mark.parametrize("flags", [["--check"], []])
def test_a_fix_is_refused_at_one_place_before_or_after_it_was_made(user, flags):
    path = user.write("a.md", "Voce chegou. Voce saiu.\n")
    key = accents(user, "a.md", *flags)[1]["entries"][1]["id"]
    assert accents(user, "a.md", f"--decide={key}=Voce")[0] == 0
    assert accents(user, "a.md")[0] == 0
    assert path.read_text() == "Você chegou. Voce saiu.\n"


@pytest.mark.parametrize("given", [".", "docs/guia.md"])
def test_a_link_from_another_file_holds_a_heading(user, given):
    git(user.project, "init", "-q")
    user.write("README.md", "[Ir](docs/guia.md#instalacao) ou [ir](outro.md#conclusao).\n")
    path = user.write("docs/guia.md", "# Instalacao\n\n# Conclusao\n")
    assert list(reviews(accents(user, given)[1]).values()) == ["Instalacao"]
    assert path.read_text() == "# Instalacao\n\n# Conclusão\n"


def test_a_folder_gives_its_portuguese_locales_and_counts_the_rest(user):
    ours = ["a.mdx", "b.rst", "i18n/PT-br.json", "locales/pt_BR/common.json", "messages.pt.json"]
    for name in [*ours, "locales/es/common.json", "locales/pt-PT/common.json", "script.json", "a.png"]:
        user.write(name, '{"a": "Voce"}' if name.endswith("json") else "Voce")
    user.write("es.po", 'msgid ""\nmsgstr "Language: es\\n"\n')
    code, report = accents(user, ".")
    assert (code, sorted(report["paths"]), report["counts"]["fix"]) == (0, ours, 5)
    assert report["unlisted_skips"]["files of other kinds"] == 4
    assert report["entries"][-1]["reason"] == "a catalogue of another language"
    user.write("pt.json", "{")
    assert "pt.json is not valid JSON" in user.run("accents", ".").stderr
    assert accents(user, ".", "--skip-unreadable")[0] == 0


def test_sarif_places_each_entry_from_the_repositorys_root(user):
    git(user.project, "init", "-q")
    path = user.write("docs/um é.md", "Voce esta no dashboard?\n")
    done = user.run("accents", "--check", "--sarif", ".", cwd=path.parent)
    assert done.returncode == 10
    (run,) = json.loads(done.stdout)["runs"]
    assert [each["level"] for each in run["results"]] == ["error", "warning"]
    assert {each["ruleId"] for each in run["results"]} == {
        each["id"] for each in run["tool"]["driver"]["rules"]
    }
    place = run["results"][1]["locations"][0]["physicalLocation"]
    assert place["artifactLocation"]["uri"] == "docs/um%20%C3%A9.md"
    assert place["region"] == {"startLine": 1, "startColumn": 6, "endColumn": 10}
    report = user.run("accents", "--check", "--json", ".", cwd=path.parent).stdout
    assert user.run("review", "--sarif", stdin=report.encode()).stdout == done.stdout
