"""A web app from its list to exit 0, with a real server, sandbox and Chromium."""

import re

import pytest

from browser import installation  # noqa: F401
from building import Model, build, feature, passes, start_project, write
from harness import is_running, unique_sleep
from scripted import call

CHECK = """export default async ({ page, expect }) => {
  await page.goto('/');
  let asked;
  page.once('dialog', dialog => { asked = dialog.message(); dialog.accept(); });
  await page.getByRole('button', { name: 'Delete' }).click({ timeout: 1000 });
  await expect(page.getByText('No notes')).toBeVisible();
  expect(asked).toBe('Delete it?');
};
"""
PAGE = """<p id="notes">Buy milk</p>
<button onclick="if (confirm('Delete it?')) notes.textContent = 'No notes'">Delete</button>
"""
SERVER = "python3 -m http.server $ARREIO_PORT --bind 127.0.0.1 >server.log 2>&1"
FETCH = 'python3 -c \'import os, urllib.request as r; r.urlopen(os.environ["ARREIO_URL"] + "/a")\''


def test_a_web_app_with_a_confirm_dialog(user, serve, installation):  # noqa: F811
    server = serve(vision=True)
    described = "Click Delete, and confirm, to delete a note"
    start_project(user, feature(described, id="delete"), files={"init.sh": f"{SERVER} &\n"})

    def click(request):
        ref = re.search(r'button "Delete".*?(e\d+)', request["messages"][-1]["content"])[1]
        return call("Browser", action="click", ref=ref)

    trying = [call("Browser", action="navigate", url="/"), click, call("Browser", action="accept")]
    finishing = [call("Browser", action="screenshot"), "Done."]
    Model(
        server,
        {
            "check": [write("checks/delete.mjs", CHECK), "Written."],
            "build": [write("index.html", PAGE), *trying, *finishing],
        },
    )
    done = build(user, server, "--no-review")
    assert done.returncode == 0, done.stderr
    assert passes(user) == [True]
    _, _, asked, answered, _ = server.results
    assert "confirm" in asked
    assert "Delete it?" in asked
    assert "No notes" in answered
    assert "data:image/" in str(server.requests[-1])
    assert len(list((user.project / ".git/arreio/evidence/delete").iterdir())) >= 3
    assert not (user.project / "server.log").exists()


@pytest.mark.parametrize("script", ["{sleep} & (sleep 0.5; {server}) &", "{sleep} & {server}"])
@pytest.mark.parametrize("flags", [(), ("--sandbox", "off")], ids=["sandbox", "none"])
def test_a_slow_or_foreground_server_is_awaited_and_ended(user, server, script, flags):
    sleep = unique_sleep()
    files = {"init.sh": script.format(sleep=sleep, server=SERVER), "a": ""}
    start_project(user, feature("A", FETCH, passes=True), files=files)
    done = build(user, server, *flags)
    assert done.returncode == 0, done.stderr
    assert "flaky" not in done.stdout
    assert not is_running(sleep)
