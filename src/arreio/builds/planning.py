"""From a specification to a feature list and init.sh. A long one is read in parts, each twice."""

import re
from collections.abc import Callable
from typing import Literal

import msgspec
from msgspec import Struct

from arreio.builds import prompts
from arreio.builds.contexts import Contexts
from arreio.builds.features import LIST, SETUP, SPEC, FeatureList
from arreio.builds.led.planning import ExamplePlanner
from arreio.builds.requirements import Citations
from arreio.builds.review import in_parts
from arreio.builds.state import Planning
from arreio.builds.work import Work
from arreio.core.errors import ArreioError, ToolError
from arreio.core.messages import JsonObject
from arreio.core.text import shorten
from arreio.core.tools import ToolContext, ToolOutput
from arreio.safety.checks.listing import as_text
from arreio.tools.typed import typed_tool

MAX_TEXT_CHARACTERS = 500
MAX_STEPS = 30
LISTED_CHARACTERS = 90
EMPTY_SETUP = (
    b"#!/usr/bin/env bash\n# Install what the project needs, and start its servers in the background.\n"
)


class _New(Struct, omit_defaults=True):
    """A feature as the planning model proposes it, before it joins the list."""

    category: Literal["functional", "style"]
    description: str
    steps: list[str]
    source: str = ""
    id: str = ""
    depends_on: list[str] = []


class _Batch(Struct):
    """The arguments of one AddFeatures call."""

    features: list[_New]


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", text.casefold()))


class Planner:
    """Leads a model through the specification in saved steps, so that a stopped plan can go on."""

    def __init__(self, contexts: Contexts, base: str, plan: Planning, save: Callable[[], None]) -> None:
        """`plan` grows as the work goes on, and `save` is called at each step."""
        self._contexts = contexts
        self._site, self._repository = contexts.site, contexts.site.repository
        self._base = base
        self._plan = plan
        self._save = save
        self._spec = as_text(self._repository.read(base, SPEC))
        self._citations = Citations(self._spec)
        self._existing = FeatureList.parse(self._repository.read(base, LIST) or b"[]").entries
        about = (
            "Add features to the list. source quotes the specification. depends_on holds ids of earlier ones."
        )
        self._tool = typed_tool("AddFeatures", about, _Batch, self._add, is_internal=True)

    def run(self) -> str:
        """A tree with the list and init.sh, and nothing else that a model wrote."""
        plan = self._plan
        if not plan.part_characters and self._plan_from_examples():
            files = {LIST: self._features().encode()}
            has_setup = self._repository.read(self._base, SETUP) is not None
            return self._repository.with_files(
                self._base, files if has_setup else files | {SETUP: EMPTY_SETUP}
            )
        if not plan.part_characters:
            with self._contexts.open("planner") as context:
                plan.part_characters = min(context.model().window // 2, 16_000)
        parts = in_parts(plan.spec, plan.part_characters)
        for step in range(plan.steps_done, 2 * len(parts)):
            self._read(*parts[step % len(parts)], is_first=step < len(parts))
            plan.steps_done = step + 1
            self._save()
        if not self._features().features:
            plan.steps_done = 0
            raise ArreioError(f"The model listed no features. Try another --planner-model, or write {LIST}.")
        return self._repository.with_files(self._with_setup(), {LIST: self._features().encode()})

    def uncited(self) -> list[str]:
        return Citations(self._plan.spec).uncited(each.source for each in self._features().features)

    def _plan_from_examples(self) -> bool:
        planner = ExamplePlanner.for_spec(self._plan.spec, self._spec)
        if planner is None:
            return False
        with self._contexts.open("planner") as context:
            if not context.is_led():
                return False
            self._contexts.watcher.stage("listing features")
            context.lead(f"List the features of: {shorten(self._plan.spec, 200)}", planner.run)
        known = {each.get("id") for each in self._existing}
        self._plan.entries = [each for each in planner.entries if each["id"] not in known]
        return bool(planner.entries)

    def _features(self, *more: JsonObject) -> FeatureList:
        return FeatureList([*self._existing, *self._plan.entries, *more])

    def _read(self, spec: str, part: str, is_first: bool) -> None:
        repository, features = self._repository, self._features()
        self._site.stop()
        draft = repository.with_files(self._base, {LIST: features.encode()})
        repository.restore(repository.commit(draft, "A draft list", self._base))
        self._contexts.watcher.stage(
            f"{'listing features' if is_first else 'looking for missing features'}{part}"
        )
        with self._contexts.open("planner", [self._tool]) as context:
            if is_first:
                context.say(prompts.list_features(spec, part, bool(features.features)))
                return
            wanted = set(_words(spec))
            descriptions = [each.description for each in features.features]
            nearest = sorted(
                descriptions, key=lambda each: -len(wanted & set(_words(each))) / (len(_words(each)) + 1)
            )
            room, listed = self._plan.part_characters, []
            for each in (shorten(description, LISTED_CHARACTERS) for description in nearest):
                if (room := room - len(each) - 3) > 0:
                    listed.append(each)
            uncited = [each for each in self.uncited() if each in spec]
            context.say(prompts.find_missing(spec, part, listed, len(descriptions) - len(listed), uncited))

    def _with_setup(self) -> str:
        repository, base = self._repository, self._base
        if repository.read(base, SETUP) is not None:
            return base
        self._site.refresh(base)
        work = Work(self._site, base)
        self._contexts.watcher.stage(f"writing {SETUP}")
        with self._contexts.open("planner") as context:
            context.say(prompts.write_setup(self._plan.spec))
        taken = work.take(lambda changes: [path for path in changes if path != SETUP])
        return repository.with_files(base, {SETUP: repository.read(taken.commit, SETUP) or EMPTY_SETUP})

    def _add(self, batch: _Batch, _: ToolContext) -> ToolOutput:
        known = {_words(each.description) for each in self._features().features}
        added: list[JsonObject] = []
        dropped = []
        for new in batch.features:
            new.steps = [step for step in new.steps if step.strip()]
            if (
                not 0 < len(new.steps) <= MAX_STEPS
                or max(map(len, [new.description, *new.steps])) > MAX_TEXT_CHARACTERS
            ):
                limits = f"1 to {MAX_STEPS} steps, and texts under {MAX_TEXT_CHARACTERS} characters"
                raise ToolError(f'Nothing was added. "{shorten(new.description, 60)}" needs {limits}.')
            new.source = self._citations.source(new.source, new.description) or ""
            if not new.source:
                dropped.append(new.description)
            elif _words(new.description) not in known:
                known.add(_words(new.description))
                added.append(msgspec.to_builtins(new) | {"passes": False})
        try:
            total = len(self._features(*added).features)
        except ArreioError as error:
            raise ToolError(f"Nothing was added. {error} Mend it and call again.") from error
        self._plan.entries += added
        self._save()
        repeated = len(batch.features) - len(added) - len(dropped)
        repeats = f" {repeated} were already listed." if repeated else ""
        if dropped:
            repeats += (
                f" Dropped, as source must be words of the specification: {shorten('; '.join(dropped), 200)}."
            )
        return ToolOutput(
            f"Added {len(added)}; the list has {total}.{repeats} Add more, or answer that you are done."
        )
