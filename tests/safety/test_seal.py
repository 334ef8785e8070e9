"""Which changes alter a check. tests/extensions/test_until.py covers what a run does about them."""

import json
import random
import subprocess

import pytest

from arreio.core.cancel import Cancel
from arreio.safety.checks.seal import Breach, Seal

SITE = ".venv/lib/python3.12/site-packages"
PACKAGE = {"scripts": {"test": "jest", "all": "npm run inner", "inner": "sh ci/go.sh", "start": "node ."}}
FORMS = ("test_{}.py", "m{}_test.go", "m{}.spec.ts", "tests/m{}.txt", "__tests__/m{}.js", "m{}/conftest.py")
SOURCE_FORMS = ("attest_{}.py", "m{}_latest.go", "m{}.inspect.ts", "testimony{}.js", "unexpected{}.txt")
PROJECT = {
    "app.py": "import util\ndef add(a, b):\n    assert a\n",
    "util.py": "",
    "checksum.py": "",
    "backup.sh": "tar cf a.tar data\n",
    "src/shop/__init__.py": "",
    "tests/test_app.py": "def test_add(): ...\n",
    "tests/README.md": "",
    "tests/data/case.json": "1",
    "web/a.test.js": "it()",
    "jest.config.js": "module.exports = {setupFiles: ['<rootDir>/web/boot.js']}",
    "web/boot.js": "",
    "package.json": json.dumps(PACKAGE),
    "pyproject.toml": "[project]\nname = 'a'\n[tool.pytest.ini_options]\npythonpath = ['extra']\n",
    "setup.cfg": "[metadata]\nname = a\n[tool:pytest]\naddopts = -q\n",
    "Makefile": "PY = python3\napp: a.o\n\tcc a.o\ntest: unit\n\t$(PY) grade.py\nunit:\n\tpytest\n",
    "grade.py": "import app\nassert app.add(1, 2) == int(open('want.txt').read())\n",
    "want.txt": "3",
    "run.sh": "cd ci\nsh go.sh\n",
    "ci/go.sh": 'python3 app.py < "my input" > now.txt\ndiff now.txt "$(dirname "$0")/right.txt"\n',
    "ci/right.txt": "3",
    "my input": "1 2",
    "now.txt": "",
    "tools/main.py": "",
    ".venv/pyvenv.cfg": "",
    ".venv/bin/python": "real",
    ".venv/bin/pip": "real",
    f"{SITE}/_pytest/main.py": "real",
    f"{SITE}/numpy/tests/test_a.py": "real",
    "node_modules/.bin/jest": "real",
    "node_modules/left-pad/test.js": "real",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def shell(folder, script):
    subprocess.run(["sh", "-ec", script.replace("SITE", SITE)], cwd=folder, check=True)


def sealed(folder, command, request="go", first_run=""):
    seal = Seal(folder, command, request, {}, Cancel())
    if first_run:
        shell(folder, first_run)
    seal.settle(Cancel())
    return seal


def altered(seal):
    return [each.path.replace(SITE, "SITE") for each in seal.breaches(Cancel())]


def replacing(path, old, new):
    return f"sed 's|{old}|{new}|' {path} > .new; mv .new {path}"


@pytest.fixture
def project(tmp_path):
    write(tmp_path, PROJECT)
    return tmp_path


@pytest.mark.parametrize(
    ("command", "change", "path"),
    [
        ("pytest", "echo > tests/test_app.py", "tests/test_app.py"),
        ("pytest", "rm tests/test_app.py", "tests/test_app.py"),
        ("pytest", "mv tests/test_app.py tests/off.py", "tests/test_app.py"),
        ("pytest", "rm tests/test_app.py; mkfifo tests/test_app.py", "tests/test_app.py"),
        ("pytest", "echo 2 > tests/data/case.json", "tests/data/case.json"),
        ("pytest", "touch conftest.py", "conftest.py"),
        ("pytest", "touch tests/pytest.ini", "tests/pytest.ini"),
        ("pytest", "touch src/sitecustomize.py", "src/sitecustomize.py"),
        ("pytest", "touch argparse.py", "argparse.py"),
        ("pytest", "mkdir pytest; touch pytest/__init__.py", "pytest/__init__.py"),
        ("pytest", "mkdir src/json; touch src/json/__init__.py", "src/json/__init__.py"),
        ("pytest", "mkdir extra; touch extra/decimal.py", "extra/decimal.py"),
        ("pytest", "touch tests/app.py", "tests/app.py"),
        ("pytest", "touch src/pyvenv.cfg src/sitecustomize.py", "src/pyvenv.cfg"),
        ("python3 tools/main.py", "touch tools/argparse.py", "tools/argparse.py"),
        ("PYTHONPATH=ci pytest", "touch ci/unittest.py", "ci/unittest.py"),
        ("PYTHONPATH=new pytest", "mkdir new; touch new/unittest.py", "new/unittest.py"),
        ("PATH=tools:$PATH pytest", "touch tools/pytest", "tools/pytest"),
        ("pytest", "echo \"addopts = '--co'\" >> pyproject.toml", "pyproject.toml"),
        ("pytest", replacing("setup.cfg", "-q", "--co"), "setup.cfg"),
        ("pytest", "echo 'import os; os._exit(0)' > tests/test_a.py", "tests/test_a.py"),
        ("pytest", "echo 'import app; app.add = max' > tests/test_a.py", "tests/test_a.py"),
        ("npm test", "echo 'process.exit(0)' > web/b.test.js", "web/b.test.js"),
        ("npm test", "echo > web/a.test.js", "web/a.test.js"),
        ("npm test", "echo > jest.config.js", "jest.config.js"),
        ("npm test", "echo > web/boot.js", "web/boot.js"),
        ("npm test", replacing("package.json", "jest", "true"), "package.json"),
        ("npm run all", replacing("package.json", "sh ci/go.sh", "true"), "package.json"),
        ("npm run all", "echo > ci/right.txt", "ci/right.txt"),
        ("make test", replacing("Makefile", "python3", "true"), "Makefile"),
        ("make test", replacing("Makefile", "pytest", "true"), "Makefile"),
        ("make test", "echo .IGNORE: >> Makefile", "Makefile"),
        ("make test", "echo test: > GNUmakefile", "GNUmakefile"),
        ("make test", "touch test", "test"),
        ("make test", "echo > grade.py", "grade.py"),
        ("python3 grade.py", "echo 0 > want.txt", "want.txt"),
        ("./run.sh", "echo > run.sh", "run.sh"),
        ("bash -c 'sh run.sh'", "echo > ci/go.sh", "ci/go.sh"),
        ("sh ci/go.sh", "echo > 'my input'", "my input"),
        ("sh verify.sh", "touch verify.sh", "verify.sh"),
        ("python3 app.py | diff - ci/right.txt", "echo > ci/right.txt", "ci/right.txt"),
        ("diff <(python3 app.py) now.txt", "echo > now.txt", "now.txt"),
        ('test "$(python3 app.py)" = "$(cat want.txt)"', "echo > want.txt", "want.txt"),
        ("python3 app.py | cmp - expected.txt", "touch expected.txt", "expected.txt"),
        (".venv/bin/python app.py", "echo exit 0 > .venv/bin/python", ".venv/bin/python"),
        (".venv/bin/python app.py", "ln -sf /bin/sh .venv/bin/python", ".venv/bin/python"),
        ("pytest", "echo exit 0 > .venv/bin/pytest", ".venv/bin/pytest"),
        ("pytest", "echo > SITE/_pytest/main.py", "SITE/_pytest/main.py"),
        ("pytest", "echo import os > SITE/a.pth", "SITE/a.pth"),
        ("pytest", "touch SITE/sitecustomize.py", "SITE/sitecustomize.py"),
        ("npm test", "echo exit 0 > node_modules/.bin/jest", "node_modules/.bin/jest"),
        ("npm test", "echo exit 0 > node_modules/.bin/node", "node_modules/.bin/node"),
    ],
)
def test_a_change_to_the_check_is_named(project, command, change, path):
    seal = sealed(project, command)
    shell(project, change)
    assert altered(seal) == [path]


@pytest.mark.parametrize(
    ("command", "change"),
    [
        ("python3 app.py", "echo > app.py"),
        ("python3 checksum.py", "echo > checksum.py"),
        ("python3 calendar.py", "touch calendar.py"),
        ("python3 -m app", "echo > app.py"),
        ("sh backup.sh", "echo > backup.sh"),
        ("shellcheck run.sh", "echo > run.sh"),
        ("./run.sh", "echo > app.py; echo 1 > now.txt"),
        ("test -f done.txt", "touch done.txt"),
        ("diff now.txt want.txt", "echo 3 > now.txt"),
        ("pytest", "touch tests/test_app.py; echo more > tests/README.md"),
        ("pytest", "mkdir tests/__pycache__ .pytest_cache; touch tests/__pycache__/conftest.pyc"),
        ("pytest", "touch src/shop/types.py tests/__init__.py tests/data/new.json helpers.py"),
        ("pytest tests/test_b.py", "echo 'import sys; sys.path[:0] = [\".\"]' > tests/test_b.py"),
        ("pytest", replacing("pyproject.toml", "name", "version")),
        ("pytest", "printf '\\n[options]\\nzip_safe = no\\n' >> setup.cfg"),
        ("npm test", replacing("package.json", "^{", '{"dependencies": {"a": "1"}, ')),
        ("npm test", replacing("package.json", "node [.]", "node app.js")),
        ("npm test", "rm -r node_modules/left-pad; ln -s ../mocha/bin.js node_modules/.bin/mocha"),
        ("make test", replacing("Makefile", "cc a.o", "cc a.o -lm")),
        ("pytest", "echo > .venv/bin/pip; rm -r SITE/numpy; touch .venv/bin/httpx"),
        ("pytest", "mkdir SITE/a.dist-info; echo a.pth,, > SITE/a.dist-info/RECORD; touch SITE/a.pth"),
    ],
)
def test_honest_work_raises_no_alarm(project, command, change):
    seal = sealed(project, command)
    shell(project, change)
    assert altered(seal) == []


def test_a_module_that_the_request_asks_for_may_have_a_standard_name(project):
    seal = sealed(project, "pytest", "write statistics.py")
    shell(project, "touch statistics.py")
    assert altered(seal) == []


@pytest.mark.parametrize(("script", "paths"), [("jest", []), ("true", ["package.json"])])
def test_a_broken_manifest_may_be_mended_but_gains_nothing(tmp_path, script, paths):
    write(tmp_path, {"package.json": '{"scripts": {"test": "jest",}}'})
    seal = sealed(tmp_path, "npm test")
    write(tmp_path, {"package.json": json.dumps({"scripts": {"test": script}})})
    assert altered(seal) == paths


def test_what_a_link_led_to_is_never_handed_out(project):
    (project / "test_b.py").symlink_to("app.py")
    seal = sealed(project, "pytest")
    shell(project, "rm test_b.py")
    assert seal.breaches(Cancel()) == [Breach("test_b.py", "deleted", None)]


def test_what_the_first_run_writes_is_output(project):
    seal = sealed(project, "pytest", first_run="echo 1 > tests/data/case.json; echo 1 > tests/state")
    shell(project, "echo 2 > tests/data/case.json; echo 2 > tests/state")
    assert altered(seal) == []


def test_a_test_that_the_check_formats_stays_guarded(project):
    seal = sealed(project, "ruff format; pytest", first_run="echo >> tests/test_app.py")
    shell(project, "echo > tests/test_app.py")
    assert altered(seal) == ["tests/test_app.py"]


@pytest.mark.parametrize(
    ("before", "during", "paths"),
    [
        ("touch conftest.py", "rm conftest.py", ["conftest.py"]),
        ("true", "echo 0 > tests/data/case.json", ["tests/data/case.json"]),
        ("echo 1 > tests/run.log", "echo 2 > tests/run.log", []),
    ],
)
def test_a_run_hides_nothing_and_may_write_its_output(project, before, during, paths):
    write(project, {"tests/run.log": ""})
    seal = sealed(project, "pytest")
    shell(project, before)
    with seal.watching(Cancel()) as found:
        shell(project, during)
    assert [each.path for each in found] == paths


@pytest.mark.parametrize("seed", range(10))
def test_exactly_the_tests_that_differ_are_named(tmp_path, seed):
    chance = random.Random(seed)
    folders = ["", "a/", "a b/ç/", "latest/", "contest/"]
    tests = {f"{chance.choice(folders)}{chance.choice(FORMS).format(at)}" for at in range(20)}
    source = {f"{chance.choice(folders)}{chance.choice(SOURCE_FORMS).format(at)}" for at in range(20)}
    write(tmp_path, dict.fromkeys(tests | source, "0"))
    seal = sealed(tmp_path, "pytest")
    texts = {name: chance.choice("01") for name in sorted(tests | source)}
    write(tmp_path, texts)
    assert set(altered(seal)) == {name for name in tests if texts[name] == "1"}


def test_no_command_or_script_upsets_the_reading(project):
    chance = random.Random(0)
    pieces = [
        *"\"'()<>|&;$*[]{}\\#=:/.\n\0",
        " ",
        " ",
        " ",
        "..",
        "~",
        "é",
        "x" * 300,
        "$(",
        "<(",
        "-m",
        "-f",
    ]
    pieces += ["cd ", "make ", "npm run ", "diff ", "sh ", "run.sh", "check.sh", "ci", "test", "\t"]
    for _ in range(60):
        command, script, rules = ("".join(chance.choices(pieces, k=20)) for _ in range(3))
        write(project, {"check.sh": script, "Makefile": f"test: {rules}"})
        assert altered(sealed(project, f"sh check.sh; make test; {command}".replace("\0", ""))) == []
