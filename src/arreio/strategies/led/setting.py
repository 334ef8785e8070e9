"""Changing one setting to a value that the request gives. The model only settles which, if several fit."""

from arreio.core.question import Question
from arreio.rewriting.setting_changes import SettingChange
from arreio.rewriting.setting_choice import setting_changes
from arreio.strategies.led.workbench import Workbench

SYSTEM = "Name the setting that the request is about."


def setting_change(bench: Workbench) -> SettingChange | None:
    changes = setting_changes(bench.found(to_change=True), bench.request, bench.read)
    return _chosen(bench, changes) if len(changes) > 1 else next(iter(changes), None)


def question(request: str, changes: list[SettingChange]) -> Question:
    entries = [each.entry for each in changes]
    lines = [f"{each.name} = {each.value.text} {each.remark.strip()}".rstrip() for each in entries]
    names = tuple(dict.fromkeys(each.name for each in entries))
    return Question(SYSTEM, "\n".join([*lines, "", request]), choices=names, max_tokens=40)


def _chosen(bench: Workbench, changes: list[SettingChange]) -> SettingChange:
    name = bench.choose(question(bench.request, changes))
    return next((each for each in changes if each.entry.name == name), changes[0])
