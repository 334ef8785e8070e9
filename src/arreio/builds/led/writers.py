"""Choosing how a small model is to write a feature."""

import re

from arreio.builds.features import CHECKS
from arreio.builds.led.commission import Commission, Writer
from arreio.builds.led.library import FunctionWriter
from arreio.builds.led.reading import program_in
from arreio.builds.led.tool import ToolWriter
from arreio.builds.led.whole_file import MAX_FILE_CHARACTERS, FileWriter
from arreio.safety.checks.patterns import is_test


def writer_for(job: Commission) -> Writer | None:
    """None where neither the feature nor its check tells which file is meant. The model then drives."""
    feature = job.feature
    program = program_in("\n".join(each.command for each in feature.examples))
    if program is None and feature.examples and not feature.examples[0].input:
        program = program_in(job.spec)
    if writer := ToolWriter.for_job(job, program) if program else FunctionWriter.for_job(job):
        return writer
    text = re.sub(
        rf"\S*{CHECKS}/\S*", "", "\n".join([job.check_text, feature.description, *feature.steps, job.spec])
    )
    program = program or program_in(text)
    if program is None or is_test(program.path) or ".." in program.path or program.path.startswith("/"):
        return None
    return FileWriter(job, program.path) if len(job.read(program.path)) <= MAX_FILE_CHARACTERS else None
