"""Leave by host, and servers opened to the user. Every server is the test's own, on loopback."""

import random
import socket
import sys

import pytest
from sites import free_port, get, python_index

from arreio import Agent
from arreio.safety.sandbox import destinations
from arreio.safety.sandbox.destinations import Destination, connect_to, destination_in
from harness import HAS_SANDBOX, answering
from scripted import bash, call

pytestmark = pytest.mark.skipif(not HAS_SANDBOX, reason="needs bubblewrap")


def fetch(url):
    return f"{sys.executable} -Sc \"import urllib.request as r; print(r.urlopen('{url}').read().decode())\""


def serve_project(port):
    ready = f"until (: </dev/tcp/127.0.0.1/{port}) 2>/dev/null; do sleep 0.05; done"
    return bash(f"{sys.executable} -m http.server {port} >/dev/null 2>&1 & {ready}")


@pytest.mark.parametrize(
    ("choice", "again", "later"), [("once", 1, 1), ("conversation", 0, 1), ("always", 0, 0)]
)
def test_leave_is_for_one_host_and_lasts_as_long_as_was_said(user, server, agent, site, choice, again, later):
    one, other = site(), site(host="127.0.0.2")
    (asked,), _ = answering(agent, server, choice, bash(f"{fetch(one.url)}; {fetch(one.url)}"))
    assert (asked.always, server.results) == ((f"Network(127.0.0.1:{one.port})",), ["hello\nhello"])
    assert len(answering(agent, server, "once", bash(fetch(one.url)))[0]) == again
    assert len(answering(agent, server, "no", bash(fetch(other.url)))[0]) == 1
    assert (other.visits, "The user said no" in server.results[-1]) == ([], True)
    with Agent(base_url=server.url, cwd=user.project) as fresh:
        assert len(answering(fresh, server, "once", bash(fetch(one.url)))[0]) == later


def test_with_nobody_to_ask_the_run_names_the_flag_and_a_deny_rule_beats_an_open_network(
    server, attempt, site
):
    one, other = site(), site()
    result = attempt(bash(fetch(one.url)))
    assert (result.exit_code, one.visits) == (10, [])
    assert f"--allow 'Network(127.0.0.1:{one.port})'" in result.reason
    rules = {"allow_network": True, "deny": [f"Network(localhost:{one.port})"]}
    assert attempt(bash(fetch(one.url)), bash(fetch(other.url)), **rules).exit_code == 0
    assert (one.visits, server.results[1]) == ([], "hello")


def test_a_tunnel_is_judged_too_and_the_time_to_answer_is_not_the_commands(server, agent, site):
    tunnel = (
        "import http.client as h, os; c = h.HTTPConnection(os.environ['HTTPS_PROXY'][7:]); "
        f"c.set_tunnel('127.0.0.1', {site().port}); c.request('GET', '/'); print(c.getresponse().read())"
    )
    asked, _ = answering(
        agent, server, "once", bash(f'{sys.executable} -Sc "{tunnel}"', timeout=2000), wait=2.2
    )
    assert (len(asked), server.results) == (1, ["b'hello'"])


def test_a_background_job_can_ask(server, agent, site):
    job = bash(f"sleep 0.4; {fetch(site().url)} > got; touch over", run_in_background=True)
    asked, _ = answering(agent, server, "once", job, bash("until [ -e over ]; do sleep 0.05; done; cat got"))
    assert (len(asked), server.results[1]) == (1, "hello")


def test_the_users_own_proxy_is_used_and_only_for_the_approved_host(server, agent, site, monkeypatch):
    upstream = site({"http://shop.invalid:80/": "by proxy"})
    monkeypatch.setenv("HTTP_PROXY", f"http://me:secret@127.0.0.1:{upstream.port}")
    (asked,), _ = answering(
        agent, server, "once", bash(f"{fetch('http://shop.invalid/')}; env | grep -c secret")
    )
    assert (asked.always, server.results[0].split("\n")[:2]) == (
        ("Network(shop.invalid)",),
        ["by proxy", "0"],
    )


def test_pip_needs_one_answer_though_the_files_are_on_another_host(user, server, agent, site):
    index = python_index(site)
    install = f"{sys.executable} -m pip --isolated install -q -t lib -i {index.url}simple demo"
    stranger = site()
    asked, _ = answering(
        agent, server, "once", bash(f"{install} && {fetch(stranger.url)}", allow_network=True)
    )
    assert [each.always for each in asked] == [
        (f"Network(127.0.0.1:{each.port})",) for each in (index, stranger)
    ]
    assert (user.project / "lib/demo.py").exists(), server.results


def test_a_server_opens_to_the_user_and_webfetch_on_loopback_and_leave_cuts_nothing_off(
    user, server, agent, site
):
    user.write("index.html", "inside")
    port = free_port()
    url, outside = f"http://localhost:{port}/", site()
    replies = [serve_project(port), call("WebFetch", url=url)]
    asked, notices = answering(agent, server, "no", *replies)
    assert (asked, server.results[1]) == ([], "inside")
    assert notices == [f"A server in the sandbox is at http://127.0.0.1:{port}"]
    assert get(url) == "inside"
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", port))
    both = f"{fetch(url)}; {fetch(outside.url)}"
    answering(agent, server, "always", bash(both), bash(both, allow_network=True), bash(both))
    assert server.results[-3:] == ["inside\nhello"] * 3
    agent.close()
    with pytest.raises(OSError, match="refused"):
        get(url)


def test_a_port_that_is_taken_on_the_host_gets_another_and_webfetch_follows(user, server, agent, site):
    user.write("index.html", "inside")
    theirs = site()
    _, (notice,) = answering(
        agent, server, "no", serve_project(theirs.port), call("WebFetch", url=theirs.url)
    )
    assert (get(notice.split(" at ")[1].split()[0]), server.results[1], theirs.visits) == (
        "inside",
        "inside",
        [],
    )


def test_an_address_has_one_spelling():
    for written in ("127.0.0.1", "127.1", "0x7f.0.0.1", "2130706433", "[::ffff:127.0.0.1]", "a@127.0.0.1."):
        assert destination_in(f"{written}:81", 80) == Destination("127.0.0.1", 81)
    assert destination_in("Shop.Invalid.", 443).name == "shop.invalid"
    rng = random.Random(1)
    for _ in range(2000):
        found = destination_in("".join(rng.choices("a1.:[]@*() \n\x1b-", k=rng.randint(0, 8))), 80)
        assert not found or not set(found.name) & set("*() \n\x1b@")


def test_a_name_that_leads_to_this_machine_is_not_followed(site, monkeypatch):
    ours = site()
    answer = [(socket.AF_INET, socket.SOCK_STREAM, 0, "", ("127.0.0.1", ours.port))]
    monkeypatch.setattr(destinations.socket, "getaddrinfo", lambda *_, **__: answer)
    with pytest.raises(OSError, match="needs leave by that address"):
        connect_to(Destination("shop.invalid", ours.port))
