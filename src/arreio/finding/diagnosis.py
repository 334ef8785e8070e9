"""From a failing check to the code that is likely at fault, and what is wrong with it. No model is asked."""

from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from arreio.finding.evidence import describe
from arreio.finding.passages import Passage
from arreio.finding.sources import ProjectCode
from arreio.finding.spectrum import Spectrum
from arreio.finding.suspects import MAX_WEIGHED_FAILURES, rank
from arreio.finding.symptoms import Symptom, read_symptom
from arreio.finding.traces import Execution, trace


class Diagnosis(Struct, frozen=True):
    """Where to look, and what to tell the model."""

    suspects: list[Passage]
    """The likeliest first, and never a test. Each is a function, or a short run of lines outside any."""
    evidence: str
    """One line of at most 400 characters, without what varies between runs."""


def diagnose(
    project: Path,
    files: Sequence[str],
    output: str,
    run: Callable[[str], str],
    scratch: Path,
    request: str = "",
) -> Diagnosis:
    """Reads only `files`, which are relative to the project. `output` is that of the failing check.

    `run(prefix)` reruns the check after that bash text, and is called at most once. The check must be able
    to read and write `scratch`. A function or file that `request` names ranks higher.
    """
    sources = ProjectCode(project, files)
    printed = read_symptom(output, sources)
    spectrum = Spectrum(trace(sources, run, scratch), printed, sources)
    symptoms = [_symptom(each, printed) for each in spectrum.failing] or [printed]
    suspects = rank(symptoms, spectrum, sources, request)
    return Diagnosis(suspects, describe(_clearest(symptoms, suspects, spectrum), sources))


def _symptom(execution: Execution, printed: Symptom) -> Symptom:
    traced = execution.symptom
    if traced is None:
        return printed
    if execution.outcome == "unfinished":  # Tracing may have made a slow test too slow.
        return printed if printed.frames else replace(traced, hangs=True)
    return traced if traced.error else replace(printed, test=traced.test)


def _clearest(symptoms: list[Symptom], suspects: list[Passage], spectrum: Spectrum) -> Symptom:
    """Of the failures that involve the first suspect, the one that runs the fewest functions."""
    sizes = []
    for index, execution in enumerate(spectrum.failing[:MAX_WEIGHED_FAILURES]):
        executed = spectrum.recency(execution)
        if suspects and suspects[0] in executed:
            sizes.append((len(executed), index))
    return symptoms[min(sizes)[1] if sizes else 0]
