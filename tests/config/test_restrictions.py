"""A setting of Claude Code's that restricts is obeyed, or the run does not start."""

import pytest

from arreio import ArreioError
from arreio.api import load_project
from arreio.config.locks import url_matches
from arreio.safety.permissions.rules import Rule
from harness import HAS_SANDBOX
from scripted import bash, call, everything
from set_ups import hook, install_for_claude, kiln

needs_sandbox = pytest.mark.skipif(not HAS_SANDBOX, reason="needs bubblewrap")


def managed(user, **values):
    user.write("../managed/managed-settings.json", values)


def personal(user, **values):
    user.write("../home/.claude/settings.json", values)


def reading(path):
    return bash(f"python3 -c \"print(open('{path}').read())\"")


def test_only_managed_hooks_run(user, server, attempt):
    install_for_claude(user.home, "kiln", kiln())
    user.settings(hooks=hook("SessionStart", "echo the users"))
    managed(user, allowManagedHooksOnly=True, hooks=hook("SessionStart", "echo the managed"))
    attempt()
    opening = everything(server.requests[0])
    assert [each for each in ("the users", "hook of", "the managed") if each in opening] == ["the managed"]


def test_a_project_cannot_use_a_managed_lock_against_the_users_hooks(user, server, attempt):
    user.settings(hooks=hook("SessionStart", "echo the users"))
    user.write(".claude/settings.json", {"allowManagedHooksOnly": True})
    attempt()
    assert "the users" in everything(server.requests[0])


def test_only_managed_rules_allow(user, attempt):
    managed(user, allowManagedPermissionRulesOnly=True, permissions={"allow": ["Bash(touch a)"]})
    user.write("../home/.claude/skills/s/SKILL.md", "---\nallowed-tools: Bash\n---\nGo.")
    attempt(
        call("Skill", skill="s"), bash("touch a"), bash("touch b"), allow=["Bash"], permission_mode="default"
    )
    assert [each.name for each in user.project.iterdir()] == ["a"]


@pytest.mark.parametrize(
    ("settings", "left"),
    [
        ({"deniedMcpServers": [{"serverName": "a"}]}, ["b", "web"]),
        ({"allowedMcpServers": []}, []),
        ({"allowedMcpServers": [{"serverName": "a"}, {"serverCommand": ["two", "x"]}]}, ["b"]),
        ({"allowedMcpServers": [{"serverUrl": "https://*.example.com/*"}]}, ["web"]),
        ({"strictPluginOnlyCustomization": ["mcp"]}, []),
    ],
)
def test_lists_of_servers_are_obeyed(user, settings, left):
    servers = {
        "a": {"command": "one"},
        "b": {"command": "two", "args": ["x"]},
        "web": {"url": "https://a.example.com/m"},
    }
    user.write("../home/.claude.json", {"mcpServers": servers})
    managed(user, **settings)
    assert list(load_project(user.project).servers) == left


def test_a_server_that_the_user_turned_off_does_not_start(user):
    servers = {"a": {"command": "one"}, "b": {"command": "two"}, "c": {"command": "three", "disabled": True}}
    user.write(
        "../home/.claude.json",
        {"mcpServers": servers, "projects": {str(user.project): {"disabledMcpServers": ["a"]}}},
    )
    assert list(load_project(user.project).servers) == ["b"]
    user.write("../managed/managed-mcp.json", {"mcpServers": {"ours": {"command": "four"}}})
    assert list(load_project(user.project).servers) == ["ours"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"policyHelper": {"path": "/x"}}, "policyHelper, a restriction"),
        ({"allowManagedThingsOnly": True}, "allowManagedThingsOnly, a restriction"),
        ({"sandbox": {"network": {"httpProxyPort": 8080}}}, "httpProxyPort, a restriction"),
        ({"sandbox": {"filesystem": {"denyRead": "~"}}}, "sandbox.filesystem.denyRead"),
        ({"deniedMcpServers": "a"}, "deniedMcpServers"),
        ({"deniedMcpServers": [{"name": "a"}]}, "needs serverName"),
        ({"disableSideloadFlags": True}, "disableSideloadFlags"),
        ({"sandbox": {"failIfUnavailable": True}}, "need a sandbox"),
        ({"sandbox": {"filesystem": {"denyRead": ["~/x"]}}}, "need a sandbox"),
    ],
)
def test_what_cannot_be_obeyed_stops_the_run(user, attempt, settings, cause):
    managed(user, **settings)
    with pytest.raises(ArreioError, match=cause):
        attempt(sandbox="off", plugin_dirs=[user.project])


def test_only_available_models_are_used(user, attempt):
    managed(user, availableModels=["sonnet"])
    with pytest.raises(ArreioError, match="availableModels does not name tiny"):
        attempt()


@needs_sandbox
def test_the_sandbox_object_hides_freezes_and_opens_paths(user, server, attempt, monkeypatch):
    monkeypatch.setenv("KILN_TOKEN", "s3cret")
    for name in ("../home/vault/key", "../home/vault/public/note", "../home/diary", "../out/old", "locked/a"):
        user.write(name, f"text of {name}")
    files = {"denyRead": ["~/vault", "~/diary"], "allowRead": ["~/vault/public"]}
    files |= {"denyWrite": [f"{user.project}/locked"], "allowWrite": [f"{user.project.parent}/out"]}
    personal(
        user,
        sandbox={"enabled": True, "filesystem": files, "credentials": {"envVars": [{"name": "KILN_TOKEN"}]}},
    )
    writes = bash("python3 -c \"open('../out/new', 'w'); open('locked/b', 'w')\"")
    attempt(
        *(reading(user.home / each) for each in ("vault/key", "diary", "vault/public/note")),
        writes,
        bash("env"),
    )
    assert ["text of" in each for each in server.results[:3]] == [False, False, True]
    assert (user.project.parent / "out/new").exists()
    assert not (user.project / "locked/b").exists()
    assert "s3cret" not in server.results[4]


@needs_sandbox
def test_denying_the_folder_around_the_project_leaves_the_project(user, server, attempt):
    user.write("../beside", "text beside")
    user.write("inside", "text inside")
    user.write(".claude/settings.json", {"sandbox": {"filesystem": {"denyRead": [".."]}}})
    attempt(bash("cat ../bes*; cat ins*"))
    assert "text beside" not in server.results[0]
    assert "text inside" in server.results[0]


@needs_sandbox
def test_no_command_leaves_the_sandbox_or_reaches_an_unlisted_host(user, server, attempt, site):
    listed, other = site(), site()
    network = {"allowManagedDomainsOnly": True, "allowedDomains": [listed.url.removeprefix("http://")]}
    managed(user, sandbox={"enabled": True, "allowUnsandboxedCommands": False, "network": network})
    fetch = "python3 -c 'import urllib.request as r, sys; print(r.urlopen(sys.argv[1]).read())'"
    calls = [bash(f"no_proxy= NO_PROXY= {fetch} {each.url}") for each in (listed, other)]
    calls += [call("WebFetch", url=other.url), bash("touch a", dangerouslyDisableSandbox=True)]
    attempt(*calls, permission_mode="bypassPermissions", allow_network=True)
    assert ["hello" in each for each in server.results[:3]] == [True, False, False]
    assert server.results[3].startswith("Refused")


def test_a_denied_path_holds_in_a_folder_whose_name_looks_like_a_glob(user):
    user.write("[a]/.claude/settings.json", {"sandbox": {"filesystem": {"denyRead": ["keys/*.pem"]}}})
    folder = user.project / "[a]"
    assert any(rule.matches_path("Read", folder / "keys/x.pem") for rule in load_project(folder).rules)


def test_auto_mode_can_be_disabled(user, attempt):
    personal(user, permissions={"disableAutoMode": "disable"})
    user.settings(permissions={})
    assert attempt(bash("touch a")).status == "needs_approval"


@pytest.mark.parametrize(
    ("pattern", "host", "is_allowed"),
    [
        ("example.*", "example.org", True),
        ("example.*", "example.evil.com", False),
        ("*.example.org", "a.b.example.org", True),
        ("*.example.org", "example.org", False),
        ("*example.org", "evil.notexample.org", False),
        ("*", "a.b", True),
    ],
)
def test_a_wildcard_in_an_allowed_domain_stays_within_its_label(tmp_path, pattern, host, is_allowed):
    rule = Rule("allow", f"WebFetch(domain:{pattern})", tmp_path, tmp_path)
    assert rule.matches_call("WebFetch", {}, f"domain:{host}") == is_allowed


def test_a_wildcard_for_a_host_is_not_met_by_a_path():
    assert not url_matches("https://*.example.com/*", "https://evil.org/a.example.com/")
