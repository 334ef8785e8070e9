"""When a tool refuses a call, as a plain Python function of typed values."""

from collections.abc import Iterator, Sequence

from arreio.builds.led.cases import Case, Input
from arreio.builds.led.command_line import Route, Use, sources_of
from arreio.builds.led.entry_point import Layout, refusal_lines


class Refusal(Case):
    """The refused example, beside those of the same form that work."""

    def __init__(
        self, layout: Layout, route: Route, use: Use, known: Sequence[Use], every: Sequence[Use]
    ) -> None:
        super().__init__(layout, route, use, [*known, use], every)
        self._refused = use
        self.name = f"is_{self.name}_refused"
        self.uses.sort(key=lambda each: each is not use)

    @property
    def simpler_name(self) -> None:
        return None

    def about(self) -> list[str]:
        said = self._refused.feature.description
        wanted = (
            f"It returns True where the program must print `{self._refused.example.output or 'an error'}`."
        )
        return [wanted] if said.startswith("$") else [said.replace(self._refused.call.before, ""), wanted]

    def bodies(self, inputs: Sequence[Input], old: str) -> Iterator[str]:
        condition = " and ".join(filter(None, [self._condition(), self._invocation(inputs)]))
        refusal = [
            f"        {each}"
            for each in refusal_lines(
                self._refused.example, True, sources_of(self._refused.call, self._route)
            )
        ]
        yield "\n".join([f"    if {condition}:", *refusal, old])

    def _results(self) -> list[object]:
        return [bool(each.example.exit) for each in self.uses]
