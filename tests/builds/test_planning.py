"""`arreio build` from a goal or a specification to its list of features."""

import json

import pytest

from building import Model, build, feature, passes, start_project, subjects, write
from harness import HAS_SANDBOX, git
from scripted import call
from terminal import Terminal

GREET = 'import sys\nprint("Olá, " + sys.argv[1])\n'
SHOUT = 'import sys\ntext = "Olá, " + sys.argv[1]\nprint(text.upper() if "--loud" in sys.argv else text)\n'


def new(description, **more):
    return {"category": "functional", "description": description, "steps": ["Run it"]} | more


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
    batches = [[each | {"source": "anything"} for each in batch] for batch in batches]
    Model(server, {"plan": [*(call("AddFeatures", features=each) for each in batches), "Done."]})
    done = build(user, server, "anything")
    told = [each["content"] for each in server.requests[3]["messages"] if each["role"] == "tool"]
    assert len(told) == 3
    for result in told:
        assert result.startswith("Nothing was added")
    assert done.returncode == 2
    assert "listed no features" in done.stderr
    assert not (user.project / "feature_list.json").exists()


def test_a_feature_must_cite_the_specification_and_what_none_cites_is_reported(user, server):
    features = [
        new("Fires", source="can be FIRED"),
        new("Sells", source="pots can be sold"),
        new("Exports a PDF"),
    ]
    model = Model(server, {"plan": [call("AddFeatures", features=features), "Done."]})
    done = build(user, server, "--plan-only", "A pottery.\nPots can be fired. Each glaze has a colour.")
    assert [each["description"] for each in json.loads((user.project / "feature_list.json").read_text())] == [
        "Fires"
    ]
    assert "No feature cites: Each glaze has a colour." in dict(model.openings)["compare"]
    assert "REVIEW Each glaze has a colour.: no feature cites it" in done.stdout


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


def test_with_nothing_to_build_no_repository_is_made(user, server):
    done = build(user, server)
    assert done.returncode == 2
    assert 'arreio build "a goal"' in done.stderr
    assert list(user.project.iterdir()) == []
