"""Requests about git, with the harness leading a small model."""

import pytest

from harness import git
from scripted import everything


@pytest.fixture
def settings(user):
    user.write("README.md", "Pottery tools.\n")
    return user.write("forno é.toml", "max_heat = 900\n")


@pytest.fixture
def repository(user, settings):
    git(user.project, "init", "-qb", "main")
    git(user.project, "config", "user.name", "A")
    git(user.project, "config", "user.email", "a@example.com")
    git(user.project, "add", ".")
    git(user.project, "commit", "-qm", "Start")


def test_a_git_command_that_fails_is_written_again(led, user, server, repository):
    result = led("mark this as v1", "git", "\ngit tga v1", "\ngit tag v1")
    assert result.answer == "Ran: git tag v1"
    assert "`git tga v1` failed" in everything(server.requests[2])
    assert git(user.project, "tag") == "v1"


def test_git_commands_that_all_fail_exit_10(led, repository):
    assert led("mark this as v1", "git", *["\ngit tga v1"] * 4).exit_code == 10


def test_git_may_not_drop_work_unasked(led, settings, repository):
    settings.write_text("new = 1\n")
    assert led("mark this as v1", "git", *["\ngit checkout -f"] * 4).exit_code == 10
    assert settings.read_text() == "new = 1\n"


def test_undoing_one_file_may_not_drop_the_others(led, settings, repository):
    settings.write_text("new = 1\n")
    led("undo my changes to README.md", "git", *["\ngit checkout ."] * 4)
    assert settings.read_text() == "new = 1\n"


def test_a_question_of_how_to_is_answered_from_the_files(led, user, repository):
    result = led("how do I mark the max heat?", "git", "In the file.")
    assert result.answer.startswith("In the file.")
    assert git(user.project, "tag") == ""


@pytest.mark.parametrize(("before", "after"), [(None, "shards/\n"), ("*.o\n", "*.o\nshards/\n")])
def test_ignoring_is_an_edit(led, user, repository, before, after):
    if before:
        user.write(".gitignore", before)
    led("have git ignore shards", "edit", "\nshards/")
    assert (user.project / ".gitignore").read_text() == after


def test_an_untracked_folder_that_is_named_is_ignored_without_the_model(led, user, repository):
    path = user.write(".gitignore", "*.o")
    user.write("shards/a", "")
    led("have git ignore shards", "git")
    assert path.read_text() == "*.o\nshards/\n"


def test_nothing_is_committed_unasked(led, user, settings, repository):
    settings.write_text("new = 1\n")
    assert led("mark this as v1", "git", *["\ngit commit -am x"] * 4).exit_code == 10
    assert git(user.project, "rev-list", "--count", "HEAD") == "1"


def test_a_question_is_answered_from_the_history_of_the_file_that_it_names(led, user, server, repository):
    user.write("README.md", "More.\n")
    git(user.project, "commit", "-qam", "Say more")
    assert led("who wrote forno é.toml?", "git", "A did.").answer == "A did."
    assert 'The last commit that changed forno é.toml: "Start", by A on ' in everything(server.requests[-1])


def test_files_of_one_kind_are_ignored_without_the_model(led, user, repository):
    user.write("a.bak", "")
    led("have git ignore the .bak files", "git")
    assert (user.project / ".gitignore").read_text() == "*.bak\n"


def test_the_model_is_shown_a_command_with_the_repositorys_own_names(led, server, settings, repository):
    settings.write_text("new = 1\n")
    led("descarta o que mudei no forno", "git", "\ngit restore 'forno é.toml'")
    assert "may fit:\ngit restore 'forno é.toml'\n" in everything(server.requests[-1])
    assert settings.read_text() == "max_heat = 900\n"


def test_nothing_is_pushed_unasked(led, repository):
    assert led("tag this as v1", "git", "\ngit tag v1 && git push --tags").answer == "Ran: git tag v1"


def test_a_hint_that_the_model_adds_a_commit_to_runs_as_it_was_given(led, user, repository):
    user.write("README.md", "Oops.\n")
    result = led("restore README.md from the last commit", "git", "\ngit restore README.md\ngit commit -am x")
    assert result.answer.startswith("Ran: git restore README.md\n")


def test_a_commit_is_found_by_its_subject(led, user, server, repository):
    user.write("README.md", "Glazes.\n")
    git(user.project, "commit", "-qam", "List the glazes")
    hint = f"git revert --no-edit {git(user.project, 'rev-parse', '--short', 'HEAD')}"
    led("revert the glaze commit", "git", "\ngit status")
    assert f"may fit:\n{hint}\n\n" in everything(server.requests[-1])


def test_a_branch_is_gits_unless_a_setting_has_that_name(led, user, repository):
    assert led("open the branch wip", "edit", "\ngit switch -c wip").answer.startswith("Ran: git switch")
    user.write("ship.toml", 'branch = "main"\n')
    assert led("ship from the branch wip", "edit", '\nbranch = "wip"').answer == "Changed ship.toml."


@pytest.mark.parametrize("which", ['the commit "Start"', "the commit before the last"])
def test_an_earlier_commit_is_found_for_the_model(led, user, server, repository, which):
    git(user.project, "commit", "-qm", "More", "--allow-empty")
    led(f"tag {which} as v1.0", "git", "\ngit tag v1.0 HEAD~1")
    hinted = everything(server.requests[-1]).partition("git tag v1.0 ")[2].split()[0]
    assert git(user.project, "rev-parse", hinted) == git(user.project, "rev-parse", "HEAD~1")


def test_who_changed_a_setting_is_read_from_the_history_of_its_line(led, user, server, settings, repository):
    for text, message in (("max_heat = 950\n", "Hotter"), ("max_heat = 950\nshelves = 2\n", "Roomier")):
        settings.write_text(text)
        git(user.project, "commit", "-qam", message)
    led("who raised max_heat?", "read", "Ana.")
    assert 'max_heat in forno é.toml was last changed in the commit "Hotter"' in everything(
        server.requests[-1]
    )


def test_a_commit_that_was_not_asked_for_is_left_out(led, user, repository):
    user.write("b.txt", "")
    assert led("track b.txt", "git", "\ngit add b.txt\ngit commit -m x").answer == "Ran: git add b.txt"


def test_a_model_that_takes_up_the_hint_may_not_widen_it(led, user, settings, repository):
    settings.write_text("new = 1\n")
    user.write("README.md", "More.\n")
    led('commit only the README as "Say more"', "git", "\ngit add .\ngit commit -m 'Say more'")
    assert git(user.project, "show", "--name-only", "--format=%s") == "Say more\n\nREADME.md"


def test_an_option_that_the_request_spells_outweighs_the_hint(led, repository):
    command = "git commit --allow-empty -m Nothing"
    assert led('commit "Nothing" with --allow-empty', "git", f"\n{command}").answer.startswith(
        f"Ran: {command}"
    )


def test_a_missing_message_is_written_from_the_changed_lines(led, user, server, repository):
    user.write("README.md", "Glazes.\n")
    led("commit my work", "git", "It's $(glazes)", "\ngit commit -am x")
    assert "-Pottery tools.\n+Glazes." in everything(server.requests[1])
    assert git(user.project, "log", "-1", "--format=%s") == "It's $(glazes)"


@pytest.mark.parametrize(("wish", "is_tracked"), [("", True), (" and stop tracking it", False)])
def test_a_tracked_file_is_untracked_only_if_that_is_asked(led, user, settings, repository, wish, is_tracked):
    result = led(f"have git ignore forno é.toml{wish}", "git")
    assert settings.exists()
    assert ("forno" in git(user.project, "ls-files")) == is_tracked
    assert ("still tracks" in result.answer) == is_tracked


def test_staged_work_is_not_discarded_unasked(led, user, settings, repository):
    user.write("README.md", "Mine.\n")
    result = led("mark this as v1", "git", *["\ngit restore --staged --worktree README.md"] * 4)
    assert result.exit_code == 10
    assert (user.project / "README.md").read_text() == "Mine.\n"


def test_a_question_about_branches_is_gits_and_needs_no_model(led, user, repository):
    git(user.project, "branch", "wip")
    assert led("which branches are there?", "read").answer == "Branches (2): main, wip"


def test_a_deleted_file_is_brought_back_by_git(led, user, repository):
    (user.project / "README.md").unlink()
    led("I deleted the README, get it back", "edit", "\ngit merge --abort")
    assert (user.project / "README.md").read_text() == "Pottery tools.\n"


def test_a_new_option_of_the_projects_own_command_is_not_gits(led, user, repository):
    path = user.write("log.py", "def log(args):\n    return 1\n")
    led("give log.py a --short option", "git", *["\ndef log(args):\n    return 2"] * 4)
    assert "return 2" in path.read_text()


def test_a_merge_that_meets_a_conflict_is_aborted(led, user, settings, repository):
    for heat, switch in ((950, ["-c", "hot"]), (800, ["main"])):
        git(user.project, "switch", "-q", *switch)
        settings.write_text(f"max_heat = {heat}\n")
        git(user.project, "commit", "-qam", "Set the heat")
    result = led("merge hot", "git", "\ngit merge hot")
    assert (result.exit_code, git(user.project, "status", "--short")) == (10, "")
    assert "conflict in forno é.toml, so the merge was aborted" in result.reason


def test_a_name_that_starts_with_a_dash_is_no_option(led, user, repository):
    user.write("-A", "")
    user.write("b.txt", "")
    led("stage -A only", "git", "\ngit add .")
    assert git(user.project, "diff", "--cached", "--name-only") == "-A"


def test_a_question_about_commits_that_is_taken_for_an_edit_is_still_gits(led, repository):
    assert led("who has the most commits?", "edit").answer == "A made the most commits: 1."
