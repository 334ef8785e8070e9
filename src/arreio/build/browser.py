"""Running one browser check by hand, against an app that is already running. There is no sandbox."""

import argparse
import os

from arreio.builds.browser.checks import RUNNER, variables
from arreio.builds.browser.installation import locate
from arreio.core.errors import EXIT_ERROR
from arreio.storage.folders import cache_folder


def main() -> None:
    parser = argparse.ArgumentParser("python -m arreio.build.browser", description=__doc__)
    parser.add_argument("script", help="such as checks/delete-note.mjs")
    parser.add_argument("url", help="the app's address, such as http://localhost:3000")
    arguments = parser.parse_args()
    if isinstance(found := locate(), str):
        parser.exit(EXIT_ERROR, f"{found}\n")
    environment = (
        os.environ | variables(found, cache_folder() / "screenshots") | {"ARREIO_URL": arguments.url}
    )
    os.execve(found.node, [found.node, RUNNER, arguments.script], environment)


if __name__ == "__main__":
    main()
