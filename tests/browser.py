"""The real browser, for tests. Use it with `from browser import installation`."""

from pathlib import Path

import pytest

from arreio.builds.browser import locate

PACKAGE = Path(__file__).resolve().parents[1] / ".ci/node_modules/@playwright/mcp"


@pytest.fixture
def installation(user, monkeypatch):
    """Lets this process and the user's commands find the browser, or skips the test."""
    user.environment["ARREIO_PLAYWRIGHT_MCP"] = str(PACKAGE)
    monkeypatch.setenv("ARREIO_PLAYWRIGHT_MCP", str(PACKAGE))
    monkeypatch.chdir(user.project)  # Nothing in the current project is used, and this checkout holds it.
    if isinstance(found := locate(), str):
        pytest.skip(found)
    return found
