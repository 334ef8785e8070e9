"""How a browser check is written and run. Its command names only variables, so it works on any machine."""

import shlex
from pathlib import Path

from arreio.builds.browser.installation import SCRIPTS, Installation

RUNNER = SCRIPTS / "check.mjs"
CHECK_SUFFIX = ".mjs"
CHECK_GUIDE = """\
A browser check is a Playwright script with no imports. Act as a user, then assert what the page shows:
export default async ({ page, expect }) => {
  await page.goto('/');
  await page.getByLabel('Note').fill('milk');
  await page.getByRole('button', { name: 'Add' }).click();
  page.once('dialog', d => d.accept()); // before the click that opens a confirm
  await page.getByRole('button', { name: 'Delete' }).click();
  await expect(page.getByText('No notes')).toBeVisible();
};"""

_RUN = '"$ARREIO_NODE" "$ARREIO_BROWSER_CHECK" '


def check_command(path: str) -> str:
    """`path` is relative to the project."""
    return _RUN + shlex.quote(path)


def is_browser_check(command: str) -> bool:
    """Also true of a longer command that runs one."""
    return "$ARREIO_BROWSER_CHECK" in command


def variables(installation: Installation, screenshots: Path) -> dict[str, str]:
    """What the command and the scripts read."""
    return {
        "ARREIO_NODE": str(installation.node),
        "ARREIO_CHROMIUM": str(installation.chromium),
        "ARREIO_PLAYWRIGHT_MCP": str(installation.package),
        "ARREIO_BROWSER_CHECK": str(RUNNER),
        "ARREIO_SCREENSHOTS": str(screenshots),
    }
