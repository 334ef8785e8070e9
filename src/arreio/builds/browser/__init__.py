"""Trying web pages in the build's sandbox: a tool for the model, and checks that cost no tokens."""

from arreio.builds.browser.browser import Browser
from arreio.builds.browser.checks import CHECK_GUIDE, CHECK_SUFFIX, check_command, is_browser_check
from arreio.builds.browser.installation import Installation, can_install, install, locate

__all__ = [
    "CHECK_GUIDE",
    "CHECK_SUFFIX",
    "Browser",
    "Installation",
    "can_install",
    "check_command",
    "install",
    "is_browser_check",
    "locate",
]
