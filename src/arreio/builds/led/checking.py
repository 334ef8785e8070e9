"""A feature's check from its examples, with no script for a model to write."""

from arreio.api.errands import Workbench
from arreio.builds.contexts import Contexts
from arreio.builds.examples import WorkedExample, check_script
from arreio.builds.features import CHECKS, SPEC, Feature
from arreio.builds.led.exemplifying import exemplified
from arreio.builds.led.planning import own_examples
from arreio.builds.led.reading import program_in
from arreio.builds.new_check import NewCheck
from arreio.builds.requirements import requirements
from arreio.core.events import Notice
from arreio.core.text import counted, shorten
from arreio.safety.checks.listing import as_text


def check_from_examples(contexts: Contexts, base: str, feature: Feature) -> NewCheck | None:
    """None if it has no examples, and is not for a small model to give one."""
    repository = contexts.site.repository
    if feature.examples_problem:
        contexts.watcher.emit(
            Notice(f"The examples of {feature.title} are not used: {feature.examples_problem}")
        )
    examples, is_guessed = list(feature.examples), feature.is_guessed
    if not examples and contexts.is_led("checker"):
        examples, is_guessed = _found_in_its_words(contexts, feature, as_text(repository.read(base, SPEC)))
    if all(each.only_prepares for each in examples):
        return None
    path = f"{CHECKS}/{feature.slug}.sh"
    tree = repository.with_files(base, {path: check_script(examples).encode(errors="replace")})
    last = examples[-1]
    caveat = f"Only the model says that `{last.command}` prints: {shorten(last.output, 100)}"
    return NewCheck(repository.commit(tree, "A check", base), f"bash {path}", caveat if is_guessed else "")


def _found_in_its_words(contexts: Contexts, feature: Feature, spec: str) -> tuple[list[WorkedExample], bool]:
    text = "\n".join([feature.description, *feature.steps])
    program = program_in(text) or program_in(spec)
    if program is None:
        return [], False
    # The steps may say in one what to run, and in the next what to see.
    examples, is_guessed = own_examples(requirements(text), program), False
    if not all(each.only_prepares for each in examples):
        return examples, False

    def ask(bench: Workbench) -> str:
        nonlocal examples, is_guessed
        examples, is_guessed = exemplified(bench, text, program, own_examples(requirements(spec), program))
        return f"Found {counted(len(examples), 'example')}."

    with contexts.open("checker") as context:
        context.lead(f"Give an example of: {shorten(feature.description, 200)}", ask)
    return examples, is_guessed
