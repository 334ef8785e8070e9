"""The line at which a shell check failed, for one that does not say."""

import re
import shlex
from pathlib import Path
from tempfile import TemporaryDirectory

from arreio.builds.site import Site
from arreio.core.text import shorten
from arreio.safety.checks.listing import as_text, read_small
from arreio.storage.folders import make_private

# Every bash reads this first. dash cannot number its lines, so bash stands in for it.
_PRELUDE = r"""
sh() { bash "$@"; }
grep() {
  if [[ -p /dev/stdin && " $* " == *\ -*q* ]]; then tee "$ARREIO_TRACE/piped" | command grep "$@"
  else command grep "$@"; fi
}
exec 19>>"$ARREIO_TRACE/lines"
BASH_XTRACEFD=19 PS4='+${BASH_SOURCE:-}:$LINENO: '
set -x
"""
_TRACED = re.compile(r"(?m)^\++(.*?):(\d+): (.*(?:\n(?!\+).+)*)")
_TESTS = re.compile(r"(test|\[\[?|\(\(|[ef]?grep|cmp|diff|jq|false)( |$)")
_TIDIES = re.compile(r"(exit|return|trap|rm|kill|wait|echo|printf|cleanup|:)( |$)")
_STARTS_A_SCRIPT = re.compile(r"^(?=\S+\.sh(\s|$))")


def failing_line(site: Site, check: str) -> str:
    """Runs the check again, traced. Empty if it then passes, or if that adds nothing to its command."""
    with TemporaryDirectory(
        dir=make_private(site.sandbox.limits.scratch), ignore_cleanup_errors=True
    ) as name:
        prelude = Path(name, "prelude")
        prelude.write_text(_PRELUDE)
        variables = f"ARREIO_TRACE={shlex.quote(name)} BASH_ENV={shlex.quote(str(prelude))}"
        ran = site.run(f"{variables} bash -c {shlex.quote(_STARTS_A_SCRIPT.sub('bash ', check))}")
        lines, piped = (_text(Path(name, each)) for each in ("lines", "piped"))
    steps = [
        each for each in _TRACED.findall(lines) if each[0] != str(prelude) and not _TIDIES.match(each[2])
    ]
    if ran.ok or not steps:
        return ""
    # The two sides of a pipe are traced in either order.
    script, number, command = next(
        (each for each in reversed(steps[-3:]) if _TESTS.match(each[2])), steps[-1]
    )
    said = f"It failed at {_place(site.repository.folder, script, int(number))}`{shorten(command, 200)}`"
    if command.startswith("grep") and "\n+" + str(prelude) in lines and ": tee " in lines:
        return f"{said}, which was given: {shorten(piped, 200) or 'nothing'}"
    return "" if not script and command == check else f"{said}."


def _place(project: Path, script: str, number: int) -> str:
    path = (project / script).resolve()
    if not script or not path.is_relative_to(project):
        return ""
    return f"{path.relative_to(project)} line {number}: "


def _text(path: Path) -> str:
    """The check could have put a link to anything there."""
    return "" if path.is_symlink() else as_text(read_small(path))
