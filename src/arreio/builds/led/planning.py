"""A feature for each requirement, in the specification's own words and with its own examples."""

import re
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from arreio.api.errands import Workbench
from arreio.builds.examples import WorkedExample
from arreio.builds.features import GUESSED
from arreio.builds.led.command_line import data_file, invocation_of, subcommands
from arreio.builds.led.exemplifying import exemplified
from arreio.builds.led.input_files import with_its_file
from arreio.builds.led.reading import Program, called, expectation, program_in, spelled_out
from arreio.builds.requirements import Requirement, is_background, requirements
from arreio.core.messages import JsonObject
from arreio.core.text import counted, shorten
from arreio.finding.words import words
from arreio.verdicts.writing import stable_id

_STARTS_EMPTY = re.compile(r"(?i)\b(empty|no \w+ yet|with no|nothing|fresh|vazi[oa]|nenhum\w*|sem \w+)\b")


class ExamplePlanner:
    """Code does the listing. The model is asked only for an example that the specification lacks."""

    def __init__(self, spec: str, program: Program, whole_spec: str) -> None:
        self.entries: list[JsonObject] = []
        self._program = program
        self._spec = whole_spec
        self._keeps_data = data_file(whole_spec) is not None
        self._requirements = requirements(spec)
        self._subcommands: list[str] = []
        self._first_use: dict[str, str] = {}
        """By subcommand, the id of the first feature in which it works."""

    @classmethod
    def for_spec(cls, spec: str, whole_spec: str) -> "ExamplePlanner | None":
        """Only for a program or a module that it names. `whole_spec` has the earlier goals too."""
        program = program_in(spec) or program_in(whole_spec)
        return cls(spec, program, whole_spec) if program else None

    def run(self, bench: Workbench) -> str:
        groups = [(text, self._own_examples(text)) for text in dict.fromkeys(self._grouped())]
        known = [each for _, examples in groups for each in examples]
        self._subcommands = subcommands(known, self._program)
        earlier: list[WorkedExample] = []
        for text, examples in groups:
            is_guessed = False
            if all(each.only_prepares for each in examples):
                examples, is_guessed = exemplified(bench, text, self._program, known)
            if examples:
                # An example such as "then list shows it" goes on from those before.
                goes_on = self._keeps_data and len(examples) == 1 and not _STARTS_EMPTY.search(text)
                self._add(text, [*earlier, *examples] if goes_on else examples, is_guessed)
                if len(examples) == 1 and not examples[0].exit:
                    earlier.append(replace(examples[0], output="", match="any"))
        return f"Listed {counted(len(self.entries), 'feature')}."

    def _own_examples(self, text: str) -> list[WorkedExample]:
        found = own_examples(requirements(text), self._program)
        return [replace(each, command=with_its_file(each.command, self._spec)) for each in found]

    def _grouped(self) -> list[str]:
        """A sentence that only explains an example stays with it."""
        groups: list[list[Requirement]] = []
        for each in self._requirements:
            stated = expectation("", each.text)
            has_example = bool(self._own_examples(each.text)) or bool(stated and stated.exit)
            last = groups[-1] if groups else []
            is_led_in = bool(last) and last[-1].text.endswith(":")
            is_beside = bool(last) and last[-1].line == each.line
            has_one = any(self._own_examples(other.text) for other in last)
            leads_in = each.text.endswith(":") and each.line != self._requirements[0].line
            if is_led_in or (is_beside and not (has_example and has_one)):
                last.append(each)
            elif has_example or leads_in or not is_background(each, self._requirements):
                groups.append([each])
        return ["\n".join(each.text for each in group) for group in groups]

    def _subcommand(self, example: WorkedExample) -> str:
        call = invocation_of(example, self._program)
        return call.words[0] if call and call.words and self._subcommands else ""

    def _id_for(self, text: str, example: WorkedExample) -> str:
        call = invocation_of(example, self._program)
        named = [
            each
            for each in words(" ".join(call.words) if call else text)
            if each.isalpha() and each.isascii()
        ]
        return "-".join([*named[:2], stable_id(text)[:4]])

    def _add(self, text: str, examples: Sequence[WorkedExample], is_guessed: bool) -> None:
        entry: JsonObject = {
            "id": self._id_for(text, examples[-1]),
            "category": "functional",
            "description": text if "\n$ " in f"\n{text}" else text.replace("\n", " "),
            "steps": [
                f"Run {shorten(each.input.rpartition(chr(10))[2] or each.command, 200)}" for each in examples
            ],
            "passes": False,
            "source": text,
            "examples": msgspec.to_builtins(examples),
        }
        commands = {self._subcommand(each) for each in examples}
        if examples[-1].exit:  # A function that refuses everything would pass it.
            entry["depends_on"] = [self._first_use[each] for each in self._first_use if each in commands]
        else:
            self._first_use.setdefault(self._subcommand(examples[-1]), entry["id"])
        self.entries.append(entry | {GUESSED: True} if is_guessed else entry)


def own_examples(sentences: Sequence[Requirement], program: Program) -> list[WorkedExample]:
    found = [spelled_out(each.text, program) or called(each.text, program.path) for each in sentences]
    return [example for examples in found for example in examples]
