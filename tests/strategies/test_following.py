"""A skill's numbered steps, taken one at a time."""

import json
import random

import pytest

from arreio.context.skill_steps import procedure_in
from scripted import everything

FREE_LOOP = (json.dumps({"command": "true"}), json.dumps({"answer": "By itself."}))
HEAD = "---\ndescription: Plans a firing\nargument-hint: glaze\n---\n"


@pytest.fixture
def follow(user, server):
    def follow(body, *script, prompt="/firing Blue"):
        user.write("glazes/blue.md", "Needs 1200.\n")
        user.write(".claude/skills/firing/SKILL.md", (HEAD + body).replace("\n", "\r\n"))
        return user.ask(server, *script, prompt=prompt)

    return follow


STEPS = (
    "Be brief.\n\n1. Run `echo shelf-$ARGUMENTS`\n2. Read `glazes/$ARGUMENTS.md`.\n3. Summarise the plan.\n"
)


def test_the_step_that_writes_sees_what_the_others_found(follow, server):
    assert follow(STEPS, "Fire it.").stdout == "Fire it.\n"
    for fact in ("\nshelf-Blue", "Needs 1200.", "Be brief."):
        assert fact in everything(server.requests[0])


def test_the_model_chooses_the_skill_and_gives_its_argument(follow, server):
    follow(STEPS, '"firing"', '{"glaze": "red"}', "Fire it.", prompt="plan a firing for red")
    assert "\nshelf-red" in everything(server.requests[-1])


def test_a_skill_that_the_model_turns_down_is_not_followed(follow):
    assert follow(STEPS, '"none"', *FREE_LOOP, prompt="what is a firing?").stdout == "By itself.\n"


def test_an_argument_stays_text(follow, user):
    follow(STEPS, "Fire it.", prompt="/firing a; touch oops")
    assert not (user.project / "oops").exists()


def test_a_step_that_fails_ends_the_run(follow, user):
    done = follow("1. Run `ls absent`\n2. Run `touch late`")
    assert done.returncode == 10
    assert not (user.project / "late").exists()


@pytest.mark.parametrize("step", ["If it is cold, run `touch oops`", "Do not run `touch oops`"])
def test_the_model_takes_over_at_a_step_that_needs_judgement(follow, user, server, step):
    assert follow(f"1. Run `echo hot`\n2. {step}", *FREE_LOOP).stdout == "By itself.\n"
    assert "Go on from step 2" in everything(server.requests[0])
    assert not (user.project / "oops").exists()


def test_any_other_step_is_led_like_a_request(follow, user):
    follow("1. Make a folder for the day.\n2. Run `touch day/log`", '"shell"', "\nmkdir day")
    assert (user.project / "day/log").exists()


def test_steps_are_found_however_they_are_numbered():
    chance = random.Random(1)
    for _ in range(300):
        form = chance.choice(["{}. ", "{}) ", "## {}. ", "### Step {}: ", "Passo {}: "])
        extras = ["", "\n   more", "\n```sh\n\n3. not a step\n```", "\n   1. inner"]
        steps = [f"do {n}{chance.choice(extras)}" for n in range(chance.randint(2, 12))]
        listed = chance.choice(["\n", "\n\n"]).join(form.format(n) + each for n, each in enumerate(steps, 1))
        found = procedure_in(f"Before.\n\n{listed}\n\n# Notes\n1. Other")
        assert (found.steps, found.rest) == (steps, "Before.\n\n# Notes\n1. Other")
