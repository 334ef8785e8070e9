"""From a tool's examples to the layout of its file, and from the model's functions to the whole file."""

import os
import re

from msgspec.structs import replace

from arreio.builds.examples import WorkedExample
from arreio.builds.led.command_line import ShellCall, Use, data_file, invocation_of, route_for, subcommands
from arreio.builds.led.commission import Commission
from arreio.builds.led.entry_point import Layout, entry_point
from arreio.builds.led.reading import Program


def uses_of(job: Commission, program: Program) -> list[Use] | None:
    """Every feature's examples. None if one that must work now cannot be taken apart."""
    listed = [(feature, each) for feature in job.features.features for each in feature.examples]
    names, uses = subcommands([each for _, each in listed], program), []
    reads_a_file = any((call := invocation_of(each, program)) and call.file for _, each in listed)
    if reads_a_file and not program.path.endswith(".py"):
        return None
    for feature, example in listed:
        if call := invocation_of(example, program):
            command = next((each for each in call.words[:1] if each in names), None) if names else ""
            command = None if reads_a_file and _lacks_its_file(example, call) else command
            uses.append(
                Use(feature, example, command, replace(call, words=call.words[1:]) if command else call)
            )
        elif feature.passes or feature.key == job.feature.key:
            return None
    return uses


def _lacks_its_file(example: WorkedExample, call: ShellCall) -> bool:
    """For a program that reads one."""
    return bool(example.exit and call.words) and (
        call.file is None or (call.file.place is None and "nosuch" in call.words)
    )


def layout_of(path: str, is_python: bool, spec: str, due: list[Use], every: list[Use]) -> Layout:
    """`due` are the examples that must work now."""
    routes = []
    for command in dict.fromkeys(each.command for each in due):
        if command is not None:
            route = route_for(command, [each.call for each in every if each.command == command], spec)
            seen = {word for each in due if each.command == command for word in each.call.words}
            routes.append(replace(route, flags=[each for each in route.flags if each.spelling in seen]))
    refused = sorted((each for each in due if each.command is None), key=lambda each: bool(each.call.words))
    files = [each.call.file for each in every if each.call.file and not each.example.exit]
    missing = [each for each in refused if files and _lacks_its_file(each.example, each.call)]
    refused = [each for each in refused if each not in missing]
    store, first = None if files else data_file(spec), every[0].call.words
    is_a_map = len(first) == 2 and any(each.call.words == first[:1] for each in every)
    stem = os.path.splitext(os.path.basename(path))[0]
    is_json = (store or "").endswith(".json")
    return Layout(
        stem,
        is_python,
        routes,
        store,
        is_a_map and is_json,
        [each.example for each in refused],
        files,
        missing[0].example if missing else None,
    )


def assembled(layout: Layout, functions: str, launch: str) -> str:
    functions = re.sub(r"\A#!.*\n", "", functions).strip("\n")
    entry = entry_point(layout, functions)
    if layout.is_python:
        needed = [
            f"import {each}" for each in ("csv", "json", "pathlib", "sys") if f"{each}." in entry + functions
        ]
    else:
        needed = ['const fs = require("fs");'] if "fs." in entry + functions else []
    present = re.match(r"((import |from |const \w+ = require).*\n)*", functions)
    assert present
    header = "\n".join(sorted({*needed, *present[0].splitlines()}))
    has_interpreter = re.search(r"\b(python3?|node) ", launch)
    shebang = "" if has_interpreter else f"#!/usr/bin/env {'python3' if layout.is_python else 'node'}\n"
    gap = "\n\n\n" if layout.is_python else "\n\n"
    return shebang + gap.join(filter(None, [header, functions[present.end() :].strip("\n"), entry]))
