"""`arreio build` with an honest model: planning, rounds, budgets and reports."""

import json
import random
import shutil
from pathlib import Path

import jsonschema
import pytest

from arreio import ArreioError, verdicts
from arreio.builds.features import FeatureList
from arreio.builds.review import in_parts
from building import Model, build, feature, passes, start_project, status, subjects, write
from harness import HAS_SANDBOX, git
from scripted import Failure, bash, call
from terminal import Terminal

GREET = 'import sys\nprint("Olá, " + sys.argv[1])\n'
SHOUT = 'import sys\ntext = "Olá, " + sys.argv[1]\nprint(text.upper() if "--loud" in sys.argv else text)\n'


def new(description, **more):
    return {"category": "functional", "description": description, "steps": ["Run it"]} | more


def makes(name):
    return [bash(f"touch {name}"), f"Made {name}."]


def test_a_command_line_tool_from_a_goal(user, server):
    def checks(script):
        return lambda opening: [write(opening.split("bash script ")[1].split(". ")[0], script), "Written."]

    model = Model(
        server,
        {
            "plan": [
                call("AddFeatures", features=[new("Greets", id="greet")]),
                write("hi.py", "early"),
                "Done.",
            ],
            "compare": [
                call("AddFeatures", features=[new("greets"), new("Shouts", depends_on=["greet"])]),
                "Done.",
            ],
            "setup": [write("init.sh", "#!/bin/sh\npython3 --version\n"), "Done."],
            "check: Greets": checks('test "$(python3 hi.py Ana)" = "Olá, Ana"\n'),
            "check: Shouts": checks('test "$(python3 hi.py Ana --loud)" = "OLÁ, ANA"\n'),
            "build: Greets": [write("hi.py", GREET), "hi.py takes a name."],
            "build: Shouts": [call("Read", file_path="hi.py"), write("hi.py", SHOUT), "Added --loud."],
        },
    )
    done = build(user, server, "A tool that greets, and can shout", "--reviewer-model", "tiny")
    assert done.returncode == 0, done.stderr
    assert passes(user) == [True, True]
    assert done.stdout.startswith("2 of 2 features pass. 2 rounds, ")
    assert subjects(user) == [
        "Start the project",
        "List 2 features to build",
        "Add a check: Greets",
        "Greets",
        "Add a check: Shouts",
        "Shouts",
    ]
    planned = git(user.project, "ls-tree", "--name-only", "HEAD~4").split()
    assert planned == ["app_spec.txt", "claude-progress.txt", "feature_list.json", "init.sh"]
    rounds = [
        f"{role}: {name}"
        for name in ("Greets", "Shouts")
        for role in ("check", "review check", "build", "review")
    ]
    assert model.contexts == ["plan", "compare", "setup", *rounds]
    assert "Done: Greets — hi.py takes a name." in dict(model.openings)["build: Shouts"]
    first = next(at for at, each in enumerate(server.requests) if "Write a check" in str(each["messages"][1]))
    assert len({json.dumps([each["messages"][0], each["tools"]]) for each in server.requests[first:]}) == 1
    assert "[1/2] #2 Shouts: building" in done.stderr
    requests = len(server.requests)
    assert build(user, server, "A tool that greets, and can shout").returncode == 0
    assert len(server.requests) == requests
    assert len(subjects(user)) == 6


def test_a_long_spec_gives_200_features_in_a_small_window(user, serve):
    server = serve(window=4096)

    def lists(opening):
        lines = [line for line in opening.split("\n") if line.startswith("The user can")]
        batches = [lines[at : at + 5] for at in range(0, len(lines), 5)]
        return [*(call("AddFeatures", features=[new(each) for each in batch]) for batch in batches), "Done."]

    model = Model(server, {"plan": lists})
    lines = [
        f"The user can do the thing that has the number {number}, and sees that it is done."
        for number in range(200)
    ]
    user.write("spec é.txt", "\ufeff" + "\r\n".join(lines))
    done = build(user, server, "--spec", "spec é.txt", "--plan-only")
    assert done.returncode == 10, done.stderr
    assert passes(user) == [False] * 200
    assert model.contexts.count("plan") > 5
    assert model.contexts.count("compare") == model.contexts.count("plan")
    assert max(len(opening) for _, opening in model.openings) < 4500


def test_the_planners_tool_refuses_a_bad_batch(user, server):
    batches = [[new("A", steps=[" "])], [new("B", depends_on=["none"])], [new("C", id="c"), new("D", id="c")]]
    Model(server, {"plan": [*(call("AddFeatures", features=each) for each in batches), "Done."]})
    done = build(user, server, "anything")
    told = [each["content"] for each in server.requests[3]["messages"] if each["role"] == "tool"]
    assert len(told) == 3
    for result in told:
        assert result.startswith("Nothing was added")
    assert done.returncode == 2
    assert "listed no features" in done.stderr
    assert not (user.project / "feature_list.json").exists()


def test_a_later_goal_adds_to_the_list(user, server):
    start_project(
        user, feature("Old", "true", passes=True, mine=1), files={"app_spec.txt": "Old.\n", "init.sh": ""}
    )
    Model(server, {"plan": [call("AddFeatures", features=[new("Old"), new("New")]), "Done."]})
    assert build(user, server, "New.", "--plan-only").returncode == 10
    assert passes(user) == [True, False]
    assert json.loads((user.project / "feature_list.json").read_text())[0]["mine"] == 1
    assert (user.project / "app_spec.txt").read_text() == "Old.\n\nNew.\n"


@pytest.mark.skipif(not HAS_SANDBOX, reason="needs bubblewrap")
def test_a_terminal_is_asked_once_at_the_start(user, server):
    model = Model(server, {"plan": [call("AddFeatures", features=[new("Greets")]), "Done."]})
    terminal = Terminal(user, "build", "greet", *server.flags)
    try:
        for question in ("use the network", "Build these 1 feature?"):
            terminal.shows(question)
            terminal.type("n\r")
        terminal.shows("awaits your approval")
    finally:
        terminal.close()
    assert model.contexts == ["plan", "compare", "setup"]
    assert passes(user) == [False]


def test_priority_follows_the_list_and_its_dependencies(user, server):
    features = [
        feature("A", "test -f a", depends_on=[7]),
        feature("B", "test -f b"),
        feature("C", "test -f c", id=7),
    ]
    start_project(user, *features)
    model = Model(server, {f"build: {name}": makes(name.lower()) for name in "ABC"})
    assert build(user, server, "--no-review").returncode == 0
    assert model.contexts == ["build: B", "build: C", "build: A"]


def test_failures_go_back_and_a_failed_attempt_is_kept_and_explained(user, server):
    start_project(user, feature("A", "cat a && grep -q right a"), feature("B", "test -f b"))
    wrong, right = [bash("echo wrong >a; touch junk"), "Done."], [bash("ls junk; echo right >a"), "Done."]
    model = Model(server, {"build: A": (wrong, right), "build: B": ["Done.", *makes("b")]})
    done = build(user, server, "--no-review")
    assert done.returncode == 0
    assert passes(user) == [True, True]
    assert not (user.project / "junk").exists()
    assert model.feedback[0].startswith(
        "Not done yet.\nThe check `cat a && grep -q right a` fails (exit 1):\nwrong"
    )
    assert "The last attempt was rolled back. The check" in model.openings[1][1]
    a, b = status(user)["features"]
    assert a["attempts"] == 2
    assert b["attempts"] == 1
    assert a["tokens"] > b["tokens"]
    assert b["tokens"] > 0
    assert git(user.project, "show", f"{a['kept'][0]}:a") == "wrong"


def test_a_blocked_feature_is_reported_and_the_build_moves_on(user, server):
    features = [
        feature("A", "test -f a", id="a"),
        feature("B", "true", depends_on=["a"]),
        feature("C", "test -f c"),
    ]
    start_project(user, *features)
    model = Model(server, {"build: A": ["Done."], "build: C": makes("c")})
    done = build(user, server, "--no-review", "--max-attempts", "2", "--json")
    report = json.loads(done.stdout)
    jsonschema.validate(report, verdicts.json_schema())
    assert done.returncode == 10
    assert model.contexts == ["build: A", "build: A", "build: C"]
    assert [each["status"] for each in report["features"]] == ["blocked", "waiting", "passing"]
    assert [(each["id"], each["verdict"]) for each in report["entries"]] == [("a", "REVIEW")]
    assert "   1  blocked         2" in user.run("build", "--status").stdout
    assert build(user, server, "--no-review", "--max-attempts", "2").returncode == 10
    assert len(model.contexts) == 3
    model.scripts["build: A"] = makes("a")
    assert build(user, server, "--no-review", "--max-attempts", "2", "--retry", "1").returncode == 0


def test_a_blocked_feature_that_the_user_mends_costs_no_tokens(user, server):
    start_project(user, feature("A", "test -f a"))
    model = Model(server, {"build": ["Done."]})
    assert build(user, server, "--max-attempts", "1").returncode == 10
    user.write("a", "")
    assert build(user, server, "--max-attempts", "1").returncode == 0
    assert passes(user) == [True]
    assert len(model.contexts) == 1


def test_a_dispute_becomes_a_review_until_the_check_is_edited(user, server):
    start_project(user, feature("A", "sh checks/a.sh"), files={"checks/a.sh": "test -f a && test ! -f a"})
    model = Model(server, {"build": ([bash("touch a"), "DISPUTE: it can never pass."], makes("a"))})
    done = build(user, server, "--no-review")
    assert done.returncode == 10
    assert passes(user) == [False]
    assert len(model.contexts) == 1
    assert "REVIEW #1 A: its check is disputed\n  it can never pass." in done.stdout
    user.write("checks/a.sh", "test -f a")
    assert build(user, server, "--no-review").returncode == 0


@pytest.mark.parametrize(
    ("flags", "named", "outcomes"),
    [
        (["--max-sessions", "1"], "1 round", [[True, False]]),
        (["--max-tokens", "300"], "300 tokens", [[True, False]]),
        # On a busy machine, time can run out during the first feature.
        (["--max-time", "4s"], "time limit", [[True, False], [False, False]]),
    ],
)
def test_a_budget_ends_with_a_report_and_a_clean_tree(user, server, flags, named, outcomes):
    start_project(user, feature("A", "test -f a"), feature("B", "test -f b"))
    Model(server, {"build: A": makes("a"), "build: B": [bash("touch half; sleep 100"), "Done."]})
    done = build(user, server, "--no-review", *flags)
    assert done.returncode == 10, done.stderr
    assert named in done.stdout
    assert passes(user) in outcomes
    assert status(user)["features"][1]["attempts"] == 0
    assert not (user.project / "half").exists()


def test_a_broken_project_is_repaired_first(user, server):
    start_project(user, feature("A", "test -f a"), files={"init.sh": "echo no database; exit 3"})
    model = Model(server, {"repair": [bash("echo true >init.sh"), "Mended."], "build": makes("a")})
    assert build(user, server).returncode == 0
    assert model.contexts == ["repair", "review", "build: A", "review: A"]
    assert "init.sh fails (exit 3):\nno database" in model.openings[0][1]


def test_a_project_that_stays_broken_ends_the_build(user, server):
    start_project(user, feature("A", "true", passes=True), files={"init.sh": "exit 3"})
    model = Model(server, {"repair": ["Mended."]})
    done = build(user, server, "--max-attempts", "2")
    assert done.returncode == 10
    assert "was not repaired" in done.stdout
    assert model.contexts == ["repair"] * 2


def test_a_feature_that_is_marked_passing_and_fails_is_rebuilt_first(user, server):
    start_project(user, feature("A", "test -f a"), feature("B", "test -f b", passes=True))
    model = Model(server, {"build: A": makes("a"), "build: B": makes("b")})
    assert build(user, server, "--no-review").returncode == 0
    assert model.contexts == ["build: B", "build: A"]


def test_a_quickstart_project_resumes(user, server):
    files = {
        "init.sh": "\ufeff#!/bin/bash\r\necho ready >setup.log\r\n",
        "claude-progress.txt": "Session 1\n" * 9000,
    }
    start_project(user, feature("Old", passes=True), feature("Same"), feature("Same"), files=files)
    user.write(".claude_settings.json", "{}")

    def check(opening):
        path = opening.split("bash script ")[1].split(". ")[0]
        return [write(path, f"test -f setup.log\ntest -f {Path(path).stem}.done\n"), "Written."]

    def work(opening):
        return makes(opening.split("checks/")[1].split(".sh")[0] + ".done")

    model = Model(server, {"check": check, "build": work})
    done = build(user, server, "--no-review")
    assert done.returncode == 0, done.stderr
    assert passes(user) == [True] * 3
    assert "1 feature marked as passing, with no check" in done.stdout
    assert len(model.contexts) == 4
    assert "setup.log" not in git(user.project, "ls-files")


def test_the_opening_is_bounded_whatever_the_project_holds(user, server):
    long = feature("d " * 5000, "exit 1 #" + "c" * 5000, steps=["s" * 999] * 99)
    start_project(user, long, files={"claude-progress.txt": "n" * 99_999})
    git(user.project, "commit", "--allow-empty", "-qm", "m" * 9999)
    model = Model(server, {"build": ["Done."]})
    build(user, server, "--max-attempts", "2")
    assert 2000 < len(model.openings[1][1]) < 2500


COUNTS_RUNS = 'echo >>"$TMPDIR/runs"; test $(($(wc -l <"$TMPDIR/runs") % 2)) = 1'


def test_a_flaky_check_is_reported_and_earns_no_pass(user, server, tmp_path):
    start_project(user, feature("A", f"test -f a && {{ {COUNTS_RUNS}; }}"))
    Model(server, {"build": makes("a")})
    done = build(user, server, "--no-review", "--max-attempts", "1", env={"TMPDIR": str(tmp_path)})
    assert done.returncode == 10
    assert passes(user) == [False]
    assert "flaky" in done.stdout


def test_an_earlier_flaky_check_is_not_blamed_on_the_model(user, server, tmp_path):
    start_project(user, feature("A", f"! {{ {COUNTS_RUNS}; }}", passes=True), feature("B", "test -f b"))
    model = Model(server, {"build": makes("b")})
    done = build(user, server, "--no-review", env={"TMPDIR": str(tmp_path)})
    assert done.returncode == 10
    assert passes(user) == [True, True]
    assert model.feedback == []
    assert "REVIEW #1 A: flaky" in done.stdout


def test_a_check_that_leaves_state_behind_still_passes(user, server):
    start_project(user, feature("A", "test -f a && mkdir data"), feature("B", "test -f b && mkdir data"))
    Model(server, {"build: A": makes("a"), "build: B": makes("b")})
    assert build(user, server, "--no-review").returncode == 0
    assert passes(user) == [True, True]
    assert "not twice in a row" in status(user)["features"][0]["flaky"]


def test_a_check_that_hangs_is_stopped(user, server):
    start_project(user, feature("A", "sleep 100"))
    model = Model(server, {"build": ["Done."]})
    assert build(user, server, "--max-attempts", "1", "--check-timeout", "0.2s").returncode == 10
    assert "[Stopped after 0.2 s.]" in model.feedback[0]


def test_a_server_error_is_exit_2_and_costs_no_attempt(user, server):
    start_project(user, feature("A", "test -f a"))
    Model(server, {"build": [bash("touch half"), Failure(401)]})
    assert build(user, server).returncode == 2
    assert passes(user) == [False]
    assert status(user)["features"][0]["attempts"] == 0


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([feature("A"), feature("Bê", passes="false")], "entry 2 (Bê): Expected `bool`, got `str`"),
        ([feature("A"), 7], "entry 2: Expected `object`"),
        ([{"Description": "A"}], "entry 1: 'Description' must be written 'description'"),
        ([feature("A", dependsOn=[])], "'dependsOn' must be written 'depends_on'"),
        ([feature("A", id="x"), feature("B", id="x")], "entry 2 (B): its id 'x' is also that of entry 1"),
        ([feature("A", depends_on=["x"])], "entry 1 (A): depends_on names 'x'"),
        ([feature("A", id=1, depends_on=[2]), feature("B", id=2, depends_on=[1])], "goes in a circle"),
        ([feature("A")] * 5001, "over 5000 features"),
        ([], "is empty"),
        ({"features": []}, "must hold a JSON array"),
        (b'[{"description": "A",}]', "feature_list.json, line 1"),
        (b'[{"description": "A", "passes": false, "passes": true}]', "gives 'passes' twice"),
        (b"", "must hold a JSON array"),
    ],
    ids=range(13),
)
def test_a_corrupt_list_is_exit_2_naming_the_entry(user, server, content, message):
    content = content if isinstance(content, bytes) else json.dumps(content).encode()
    path = user.write("feature_list.json", content)
    done = build(user, server)
    assert done.returncode == 2, done.stderr
    assert message in done.stderr
    assert path.read_bytes() == content


def test_with_nothing_to_build_no_repository_is_made(user, server):
    done = build(user, server)
    assert done.returncode == 2
    assert 'arreio build "a goal"' in done.stderr
    assert list(user.project.iterdir()) == []


def test_state_of_version_1_keeps_opening(user):
    start_project(user, feature("A", "false", id="a"))
    (user.project / ".git/arreio").mkdir()
    shutil.copy(Path(__file__).parents[1] / "data/build-v1.json", user.project / ".git/arreio/build.json")
    (row,) = status(user)["features"]
    assert row["status"] == "blocked"
    assert row["attempts"] == 1
    assert row["kept"] == ["refs/arreio/attempts/a/1"]


def test_any_list_is_refused_by_name_or_survives_a_rewrite():
    chance = random.Random(7)
    values = [None, True, "false", 1, "", " é ", "a", [], ["a"], [1], {}, "\ud800", "\0"]
    fields = ["description", "description", "steps", "passes", "id", "depends_on", "check", "other"]
    accepted = 0
    for _ in range(3000):
        entries = [
            {"description": "a"}
            | {chance.choice(fields): chance.choice(values) for _ in range(chance.randrange(3))}
            for _ in range(chance.randrange(4))
        ]
        try:
            features = FeatureList.parse(json.dumps(entries).encode())
        except ArreioError as error:
            assert ", entry " in str(error)
            continue
        accepted += 1
        assert json.loads(features.encode()) == entries
        assert len({each.slug for each in features.features}) == len(entries)
    assert accepted > 500


def test_parts_lose_nothing_and_fit():
    chance = random.Random(7)
    for _ in range(500):
        text = "".join(chance.choices(["a", "bb", "\n", "\n\n"], k=chance.randrange(80)))
        size = chance.randrange(1, 30)
        parts = [part for part, _ in in_parts(text, size)]
        assert "".join(parts) == text
        assert max(map(len, parts)) <= size
