"""One way of calling a tool, as a plain Python function: typed values go in, and a value comes out.

A small model writes such a function well, and gets lost among arguments that are text. So code tells the
cases apart, converts what each is given, and prints what it returns.
"""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec import Struct

from arreio.builds.led.command_line import NUMBER, Route, Use, split_arguments
from arreio.builds.led.entry_point import Layout, literal

_MANY = re.compile(r"(?i)\b(any number of|one or more|two or more|several|all (of )?(the|its)|todos os)\b")
_ABOUT_LINES = re.compile(r"(?i)\b(lines?|linhas?)\b")
_ABOUT_SOME_LINES = re.compile(r"(?i)\b(lines|linhas|rows|filter|filtr[ao])\b")
_ABOUT_ONE_LINE = re.compile(r"(?i)\b(first|last|\w+est|most|primeir[ao]|[uú]ltim[ao]|maior|menor|mais)\b")
_SEPARATORS = "=:/,x-"
_ABOUT_DECIMALS = re.compile(r"(?i)decima|round|arredond|\bplaces?\b")
_HAS_ALTERNATIVES = re.compile(r"(?i)\b(or|otherwise|else|if|ou|se|sen[aã]o)\b")
_LABELLED = re.compile(
    r"(?P<before>[^\W\d][^\d{}\"\\]*[:=] ?R?\$? ?|R?\$ ?)?"
    r"(?P<number>-?(?:0|[1-9]\d*)(?:\.(?P<decimals>\d+))?)"
    r"(?P<after>%| ?°?[^\W\d]+)?"
)


class CallForm(Struct, frozen=True):
    """What tells one case from the others of its subcommand."""

    flags: tuple[str, ...]
    kinds: tuple[str, ...]
    """`number` or `word`, for each plain argument. A list has one for all."""
    is_a_list: bool


class Input(Struct, frozen=True):
    """A parameter of the function."""

    name: str
    source: str
    """The expression that gives its value."""
    values: list[object]
    """One for each example."""

    @property
    def declared(self) -> str:
        return f"{self.name}: {_type_of(self.values)}"


def _kind(word: str) -> str:
    return "number" if NUMBER.fullmatch(word) and not re.match(r"0\d", word) else "word"


def typed(word: str) -> object:
    return word if _kind(word) == "word" else _number(word)


def _number(word: str) -> float:
    return float(word) if "." in word else int(word)


def _spelt(result: object) -> str:
    return str(result) if isinstance(result, bool) else literal(result)


def _parts(source: str, written: Sequence[str]) -> list[tuple[str, list[str]]]:
    """An argument such as `9:30` or `width=4`, as the values that it holds. Nothing for any other."""
    for separator in _SEPARATORS:
        split = [each.split(separator) for each in written]
        is_regular = {len(each) for each in split} in ({2}, {3})
        if not (is_regular and all(all(each) and NUMBER.fullmatch(each[-1]) for each in split)):
            continue
        if separator in "=:" or all(NUMBER.fullmatch(each[0]) for each in split):
            columns = enumerate(zip(*split, strict=True))
            return [(f'{source}.split("{separator}")[{at}]', [*column]) for at, column in columns]
    return []


def _type_of(values: Sequence[object]) -> str:
    kinds = {type(each).__name__ for each in values}
    items = [item for each in values if isinstance(each, list) for item in each]
    if items:
        return f"list[{_type_of(items)}]"
    return "float" if "float" in kinds else min(kinds)


def form_of(use: Use, route: Route, every: Sequence[Use]) -> CallForm:
    """`every` has the whole program's examples that work."""
    plain, values = split_arguments(use.call, route)
    kinds = tuple(map(_kind, plain))
    counts = {len(split_arguments(each.call, route)[0]) for each in every if each.command == route.command}
    # Where one, two and three arguments are all shown, each place has its own meaning.
    is_long = len(kinds) > 2 and not {1, 2} <= counts
    is_a_list = len(set(kinds)) == 1 and (
        is_long
        or (len(kinds) == 2 and max(counts, default=0) > 2 and 1 not in counts)
        or (route.argument == "args" and bool(_MANY.search(use.feature.description)))
    )
    return CallForm(tuple(sorted(values)), kinds[:1] if is_a_list else kinds, is_a_list)


class Case:
    """The examples of one form, with what code writes around their function."""

    def __init__(
        self,
        layout: Layout,
        route: Route,
        use: Use,
        known: Sequence[Use],
        every: Sequence[Use],
        background: str = "",
    ) -> None:
        """`known` are the examples that must work, of the features so far."""
        self._layout, self._route = layout, route
        formed = [(each, form_of(each, route, every)) for each in known if each.command == route.command]
        self._form = form_of(use, route, every)
        self.uses = [each for each, form in formed if form == self._form]
        self._forms = list(dict.fromkeys(form for _, form in formed))
        self._prose = " ".join(each.feature.description for each in self.uses)
        self._all_prose = " ".join([background, *(each.feature.description for each, _ in formed)])
        self.name = self._name_for(self._form)
        self._labelled = self._labels()

    @property
    def simpler_name(self) -> str | None:
        """The function for the same call without its latest flag, or else for the first form."""
        simpler = [each for each in self._forms if set(each.flags) < set(self._form.flags)]
        simpler += self._forms[: self._forms.index(self._form)]
        return self._name_for(simpler[0]) if simpler else None

    def about(self) -> list[str]:
        """What the specification says of it in words."""
        said = (each.feature.description.replace(each.call.before, "") for each in self.uses)
        return [each for each in dict.fromkeys(said) if not each.startswith("$")]

    def inputs(self, variant: int, saved: Sequence[object]) -> list[Input]:
        """`variant` picks among the shapes that the standard input and the arguments could be given in."""
        shapes = list(self._standard_input())
        found = [shapes[variant % len(shapes)]] if shapes else []
        found += [Input("saved", "saved", list(saved))] if self._layout.data_file else []
        found += self._arguments(in_parts=variant % 2 == 0)
        for flag in self._route.flags:
            if flag.spelling in self._form.flags and flag.kind != "switch":
                written = [
                    split_arguments(each.call, self._route)[1][flag.spelling] or "" for each in self.uses
                ]
                name = self._layout.parameter(flag)
                found.append(Input(name, name, [typed(w) if flag.kind == "number" else w for w in written]))
        return found

    def head(self, inputs: Sequence[Input]) -> str:
        results = self._results()
        about = f"For example, {self._call(inputs, 0)} returns {_spelt(results[0])}."
        if self._picks_lines():
            about = f"Returns a list of all such lines. {about}"
        elif self.uses[0].example.match == "lines":
            about = "Returns every line."
        declared = ", ".join(each.declared for each in inputs)
        return f'def {self.name}({declared}) -> {_type_of(results)}:\n    r"""{about}"""'

    def tests(self, inputs: Sequence[Input]) -> Iterator[str]:
        for at, (use, result) in enumerate(zip(self.uses, self._results(), strict=True)):
            call = self._call(inputs, at)
            if use.example.match == "lines" and not isinstance(result, bool):
                yield from (f"assert {literal(line)} in {call}" for line in use.example.output.split("\n"))
            else:
                yield f"assert {call} == {_spelt(result)}"

    def bodies(self, inputs: Sequence[Input], old: str) -> Iterator[str]:
        """For the subcommand's function, one for each way of printing. `old` is its body so far."""
        call = self._invocation(inputs)
        present = re.search(rf"(?m)^ +(return .*\b{self.name}\(.*)", old)
        for printed in self._printed(call):
            if present:
                yield f"{old[: present.start(1)]}return {printed}{old[present.end() :]}"
            elif old and (condition := self._condition()):
                yield f"    if {condition}:\n        return {printed}\n{old}"
            else:
                yield f"    return {printed}"

    def _name_for(self, form: CallForm) -> str:
        shared = set(self._forms[0].flags)
        parts = [self._layout.stem, self._route.command, *(each for each in form.flags if each not in shared)]
        earlier = self._forms[: self._forms.index(form)]
        if any(set(each.flags) - shared == set(form.flags) - shared for each in earlier) or not any(
            parts[1:]
        ):
            kinds = [f"{form.kinds[0]}s"] if form.is_a_list else form.kinds
            parts += ["of", *(kinds or ["input"]), *(f"no_{each}" for each in sorted(shared - {*form.flags}))]
        return re.sub(r"^(?=\d)", "_", re.sub(r"[\W_]+", "_", "_".join(filter(None, parts))))

    def _invocation(self, inputs: Sequence[Input]) -> str:
        return f"{self.name}({', '.join(each.source for each in inputs)})"

    def _call(self, inputs: Sequence[Input], at: int) -> str:
        return f"{self.name}({', '.join(literal(each.values[at]) for each in inputs)})"

    def _arguments(self, in_parts: bool) -> list[Input]:
        form, is_one = self._form, self._route.argument == "value"
        given = [split_arguments(each.call, self._route)[0] for each in self.uses]
        if form.is_a_list:
            source = "[to_number(each) for each in args]" if form.kinds == ("number",) else "args"
            return [Input(f"{form.kinds[0]}s", source, [list(map(typed, each)) for each in given])]
        columns: list[tuple[str, list[str]]] = []
        for at in range(len(form.kinds)):
            word, written = "value" if is_one else f"args[{at}]", [each[at] for each in given]
            columns += (in_parts and _parts(word, written)) or [(word, written)]
        is_split = len(columns) > len(form.kinds)
        as_split = ["number" if all(map(NUMBER.fullmatch, written)) else "word" for _, written in columns]
        kinds = as_split if is_split else [*form.kinds]
        found = []
        for at, ((word, written), kind) in enumerate(zip(columns, kinds, strict=True)):
            name = kind if kinds.count(kind) == 1 else f"{kind}{at + 1}"
            if kind == "number":
                found.append(Input(name, f"to_number({word})", [*map(_number, written)]))
            else:
                found.append(Input(name, word, [*written]))
        return found

    def _standard_input(self) -> Iterator[Input]:
        """The likeliest shape first."""
        if any(each.call.input is None for each in self.uses):
            return
        texts = [(each.call.input or "").removesuffix("\n") for each in self.uses]
        if all(each.startswith(("{", "[")) for each in texts):
            with suppress(ValueError, RecursionError):
                yield Input("data", "json.loads(text)", [json.loads(each) for each in texts])
        if all(re.match(r"[^\W\d][\w ]*(,[^\W\d][\w ]*)+\n", each) for each in texts):
            tables = [list(csv.DictReader(each.split("\n"))) for each in texts]
            if self._labelled:
                numbers = [[{key: typed(str(row[key])) for key in row} for row in each] for each in tables]
                yield Input("rows", "to_rows(text, with_numbers=True)", list(numbers))
            yield Input("rows", "to_rows(text)", list(tables))
        if all(each.split() and {*map(_kind, each.split())} == {"number"} for each in texts):
            source = "[to_number(each) for each in text.split()]"
            yield Input("values", source, [list(map(typed, each.split())) for each in texts])
        whole = Input("text", 'text.removesuffix("\\n")', list(texts))
        lines = Input("lines", "text.splitlines()", [each.split("\n") for each in texts])
        if any("\n" in each for each in texts):
            is_by_line = _ABOUT_LINES.search(self._prose) or self._prints_lines()
            yield from [lines, whole] if is_by_line else [whole, lines]
        else:
            yield whole

    def _prints_lines(self) -> bool:
        has_several = any("\n" in each.example.output or each.example.match == "lines" for each in self.uses)
        return has_several or self._picks_lines()

    def _picks_lines(self) -> bool:
        """A filter, though its example may let only one line through."""
        if not _ABOUT_SOME_LINES.search(self._all_prose) or _ABOUT_ONE_LINE.search(self._prose):
            return False
        pairs = [((each.call.input or "").strip(), each.example.output) for each in self.uses]
        return all("\n" in given and shown in given and not NUMBER.fullmatch(shown) for given, shown in pairs)

    def _labels(self) -> list[re.Match[str]]:
        """Where each output is a number, perhaps with a label or a unit that never changes."""
        found = [each for use in self.uses if (each := _LABELLED.fullmatch(use.example.output))]
        labels = {f"{each['before'] or ''}\0{each['after'] or ''}" for each in found}
        if len(found) < len(self.uses) or len(labels) > 1 or self._prints_lines():
            return []
        label_words = set(re.findall(r"\w+", labels.pop().lower()))
        given = " ".join(f"{' '.join(each.call.words)} {each.call.input or ''}" for each in self.uses)
        may_vary = label_words & set(given.lower().split()) or (
            found[0]["after"] and _HAS_ALTERNATIVES.search(self._prose)
        )
        return [] if may_vary else found

    def _results(self) -> list[object]:
        if self._labelled:
            return [typed(each["number"]) for each in self._labelled]
        outputs = [each.example.output for each in self.uses]
        return [each.split("\n") if self._prints_lines() else each for each in outputs]

    def _printed(self, call: str) -> list[str]:
        if not self._labelled:
            return [f"as_text({call})"]
        first = self._labelled[0]
        decimals = first["decimals"] or ""
        free, fixed = f"as_number({call})", f'format({call}, ".{len(decimals)}f")'
        if not decimals:
            ways = [free]
        else:
            ways = [fixed] if _ABOUT_DECIMALS.search(self._prose) or decimals.endswith("0") else [free, fixed]
        before, after = ([literal(first[part])] if first[part] else [] for part in ("before", "after"))
        return [" + ".join([*before, way, *after]) for way in ways]

    def _condition(self) -> str:
        """True of this form, and of none of the others."""
        others = (each for each in self._forms if each != self._form)
        return " and ".join(dict.fromkeys(filter(None, map(self._difference, others))))

    def _difference(self, other: CallForm) -> str:
        form, flags = self._form, {each.spelling: each for each in self._route.flags}
        for spelling in (*form.flags, *other.flags):
            is_given, name = spelling in form.flags, self._layout.parameter(flags[spelling])
            if is_given == (spelling in other.flags):
                continue
            if flags[spelling].kind == "switch":
                return name if is_given else f"not {name}"
            absent = flags[spelling].default
            if absent:
                return f"{name} {'!=' if is_given else '=='} {absent}"
            return f"{name} is not None" if is_given else f"{name} is None"
        if form.is_a_list != other.is_a_list and form.is_a_list:
            return f"len(args) > {len(other.kinds)}"
        if form.is_a_list != other.is_a_list or len(form.kinds) != len(other.kinds):
            return f"len(args) == {len(form.kinds)}"
        at = next(at for at, kind in enumerate(form.kinds) if kind != other.kinds[at])
        word = "value" if self._route.argument == "value" else f"args[{at}]"
        return f"is_number({word})" if form.kinds[at] == "number" else f"not is_number({word})"
