"""Writing one small file whole, where no single function stands for the feature."""

from collections.abc import Iterator

from arreio.api.errands import Workbench
from arreio.builds.led.commission import Writer
from arreio.builds.led.source import language_name
from arreio.builds.prompts import ends
from arreio.rewriting.blocks import fenced, opening

MAX_FILE_CHARACTERS = 2500


class FileWriter(Writer):
    """Shows the file as it is, with what is to be added."""

    def related_checks(self) -> list[str]:
        return [each.check or "" for each in self.job.features.guarded[-10:]]

    def candidates(self, bench: Workbench) -> Iterator[str]:
        job, old = self.job, self.job.read(self.path)
        lines = [
            f"Write the {language_name(self.kind)} file {self.path}. {ends(job.spec, 400)}",
            job.feature.description,
        ]
        lines += [f"`{each.command}` prints: {each.output}" for each in job.feature.examples if each.output]
        if not job.feature.examples:
            lines.append(f"It must pass this check:\n{ends(job.check_text, 800)}")
        if old.strip():
            lines.append(f"Keep all that it does now:\n{fenced(self.kind, old.strip())}")
        if code := self.ask(bench, "\n".join(lines), opening(self.kind), (), 400 + len(old) // 3):
            is_program = self.path != self.kind and not code.startswith("#!")
            yield f"#!/usr/bin/env python3\n{code}\n" if is_program else f"{code}\n"
