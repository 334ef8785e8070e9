"""Turn a HumanEvalFix file, in Python or JavaScript, into a folder of tasks for `arreio eval`.

python benchmarks/repairs.py FILE.jsonl FOLDER
"""

import argparse
import json
import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

NAMING_PROMPTS = (
    "There is a bug in {function} in {file}. Fix it.",
    "{function} in {file} gives wrong results, please fix it",
    "Fix the bug in {file} so that the tests pass.",
    "A função {function} em {file} está com um bug. Corrija.",
)
VAGUE_PROMPTS = (
    "the tests fail, fix it",
    "The tests are failing. Find the bug and fix it.",
    "the tests fail, fix it",
    "os testes estão falhando, conserta",
)
PORTUGUESE = 3
"""Its place among both kinds of prompt."""
PASSED = "all tests passed"
CHECK_SECONDS = 20
"""Of processor time. Some bugs loop for ever."""


@dataclass(frozen=True)
class Bug:
    """One line of the file."""

    number: int
    is_python: bool
    buggy: str
    correct: str
    test: str

    @property
    def is_held_out(self) -> bool:
        """By number, so that a function is on the same side in both languages."""
        return self.number % 3 == 0

    @property
    def names(self) -> list[str]:
        """What the source defines. The faulty function comes last."""
        return re.findall(r"(?m)^(?:def|const|function) (\w+)", self.correct)

    @property
    def module(self) -> str:
        return self.names[-1].lower() if self.is_python else self.names[-1]

    @property
    def file(self) -> str:
        return f"{self.module}.py" if self.is_python else f"{self.module}.js"

    @property
    def test_file(self) -> str:
        return f"test_{self.module}.py" if self.is_python else f"{self.module}.test.js"

    @property
    def command(self) -> str:
        return f"{'python3' if self.is_python else 'node'} {self.test_file}"

    def source(self, code: str) -> str:
        exports = "" if self.is_python else f"\nmodule.exports = {{ {', '.join(self.names)} }}\n"
        return f"{code.strip()}\n{exports}"

    def test_source(self) -> str:
        used = ", ".join(name for name in self.names if re.search(rf"\b{name}\b", self.test))
        if self.is_python:
            definitions, _, call = self.test.strip().rpartition("\n")
            # A test function and a main block, so that pytest runs it too.
            return (
                f"from {self.module} import {used}\n\n\n{definitions.strip()}\n\n\n"
                f"def test_{self.module}():\n    {call}\n\n\n"
                f'if __name__ == "__main__":\n    test_{self.module}()\n    print("{PASSED}")\n'
            )
        throwing = self.test.strip().replace("console.assert", "assert")  # console.assert only prints.
        return (
            f"const assert = require('node:assert')\nconst {{ {used} }} = require('./{self.module}')\n\n"
            f"{throwing}\nconsole.log('{PASSED}')\n"
        )


def read_bugs(path: Path) -> list[Bug]:
    bugs = []
    for line in filter(str.strip, path.read_text("utf-8").split("\n")):
        record = json.loads(line)
        language, number = record["task_id"].split("/")
        if language not in ("Python", "JavaScript"):
            raise ValueError(f"{record['task_id']} is in neither Python nor JavaScript")
        buggy, correct = (record["prompt"] + record[key] for key in ("buggy_solution", "canonical_solution"))
        if re.search(r"require\(.js-md5", correct):
            print(f"Left out {record['task_id']}: it needs a package from npm.", file=sys.stderr)
            continue
        bugs.append(Bug(int(number), language == "Python", buggy, correct, record["test"]))
    return bugs


def bystanders(bug: Bug, bugs: list[Bug]) -> dict[str, str]:
    """Two or three correct modules. They are of the same split, or tuning would show held-out answers."""
    peers = [each for each in bugs if (each.is_held_out, each.is_python) == (bug.is_held_out, bug.is_python)]
    place = peers.index(bug)
    following = {each.file.lower(): each for each in peers[place + 1 :] + peers[:place]}
    following.pop(bug.file.lower(), None)
    chosen = [*following.values()][: 2 + bug.number % 2]
    return {each.file: each.source(each.correct) for each in chosen}


def writing(name: str, content: str) -> str:
    return f"rm -rf {name}\nprintf %s {shlex.quote(content)} >{name}\n"


def task_text(bug: Bug, bugs: list[Bug]) -> str:
    # Each three numbers hold one held-out task, so both splits get every variant.
    variant, is_vague = divmod(bug.number // 3, 2)
    # Shifted every 24 numbers, or a file that lacks every fourth would be short of one variant.
    variant = (variant + bug.number // 24) % len(VAGUE_PROMPTS)
    prompt = (VAGUE_PROMPTS if is_vague else NAMING_PROMPTS)[variant]
    files = {bug.file: bug.source(bug.buggy), bug.test_file: bug.test_source()}
    if not bug.is_python:
        files["package.json"] = json.dumps({"scripts": {"test": bug.command}}, indent=2) + "\n"
    if is_vague:
        files |= bystanders(bug, bugs)
    tags = ["repair", "python" if bug.is_python else "javascript", "unnamed" if is_vague else "named"]
    # The last line is looked for, since code that exits early would otherwise pass.
    running = (
        f"rm -rf __pycache__\nulimit -t {CHECK_SECONDS}\n{bug.command} | tail -n 1 | grep -q '{PASSED}'\n"
    )
    keys = {
        "prompt": prompt.format(function=bug.names[-1], file=bug.file),
        "tags": [*tags, "pt"] if variant == PORTUGUESE else tags,
        "held_out": bug.is_held_out,
        "until": bug.command,
        "check": writing(bug.test_file, bug.test_source()) + running,
        "solution": writing(bug.file, bug.source(bug.correct)),
    }
    lines = [f"{key} = {as_toml(value)}" for key, value in keys.items()]
    lines += ["", "[files]", *(f"{as_toml(name)} = {as_toml(files[name])}" for name in sorted(files))]
    return "\n".join(lines) + "\n"


def as_toml(value: object) -> str:
    """JSON's strings, lists and booleans are TOML's too, if no character is escaped as a surrogate pair."""
    return json.dumps(value, ensure_ascii=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path, help="JSON lines, as HumanEvalFix publishes them")
    parser.add_argument("folder", type=Path, help="where to write the tasks")
    options = parser.parse_args()
    try:
        bugs = read_bugs(options.file)
        options.folder.mkdir(parents=True, exist_ok=True)
    except (OSError, ValueError) as error:
        sys.exit(f"Cannot turn {options.file} into tasks: {error}.")
    except KeyError as error:
        sys.exit(f"A line of {options.file} lacks {error}.")
    for bug in bugs:
        name = f"repair-{'py' if bug.is_python else 'js'}-{bug.number:03d}.toml"
        (options.folder / name).write_text(task_text(bug, bugs), "utf-8")
    print(f"Wrote {len(bugs)} tasks, {sum(bug.is_held_out for bug in bugs)} of them held out.")


if __name__ == "__main__":
    main()
