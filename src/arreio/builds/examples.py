"""Checks as data: a command with what it must do, and the script that holds a feature to its examples."""

import shlex
from collections.abc import Sequence
from typing import Literal

import msgspec
from msgspec import Struct

ANY_FAILURE = -1
_HEAD = """#!/usr/bin/env bash
# Made from the feature's examples. They run in a copy of the project, so that none leaves data behind.
"""
_COPY = """\
work=$(mktemp -d) && trap 'rm -rf "$work"' EXIT && mkdir "$work/copy" && cp -R ./* "$work/copy" || exit
cd "$work/copy" && export HOME=$work PATH=$PWD:$PATH
"""
_EXPECT = r"""expect() { # COMMAND EXIT MATCH OUTPUT
  out=$(bash -c "$1" 2>"$work/errors"); code=$?; errors=$(<"$work/errors"); fits=yes
  case $3 in
    is) [[ $(sed 's/ *$//' <<<"$out") == "$4" ]] || fits= ;;
    lines) while IFS= read -r line; do grep -qxF -- "$line" <<<"$out" || fits=; done <<<"$4" ;;
    says) [[ $out$errors == *"$4"* ]] || fits= ;;
    stderr) [[ $errors && $errors == *"$4"* ]] || fits= ;;
  esac
  # A crash is no way to fail, and neither is a missing program.
  [[ $errors =~ Traceback|node:internal|SyntaxError|"can't open file"|"command not found" ]] && fits=
  [[ $fits && ($code == "$2" || ($2 == -1 && $code != 0)) ]] && return
  printf '%s\n' "Ran: $1" "Wanted (exit $2): $4" "Got (exit $code): $out" "$errors"
  exit 1
}
"""


class WorkedExample(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One run of the program. It is stored in the feature list: only add to it."""

    command: str
    output: str = ""
    match: Literal["is", "lines", "says", "stderr", "any"] = "is"
    """`output` is all that it prints, some of its lines, part of either stream, or part of stderr."""
    exit: int = 0
    input: str = ""

    @property
    def only_prepares(self) -> bool:
        """Code that is given as input asserts for itself."""
        return self.match == "any" and not self.input


def examples_in(written: object) -> tuple[tuple[WorkedExample, ...], str]:
    """Or else what is wrong with them. That is no error, since a list may use the field for its own ends."""
    try:
        return msgspec.convert(written or (), tuple[WorkedExample, ...]), ""
    except msgspec.ValidationError as error:
        return (), str(error).replace("$", "examples")


def in_a_copy(script: str) -> str:
    return f"{_COPY}\n{script}"


def check_script(examples: Sequence[WorkedExample]) -> str:
    lines = [_HEAD + in_a_copy(_EXPECT)]
    for each in examples:
        words = shlex.join(["expect", each.command, str(each.exit), each.match, each.output.rstrip()])
        mark = "END"
        while mark in each.input:
            mark += "_"
        lines.append(
            f"{words} <<'{mark}'\n{each.input.removesuffix(chr(10))}\n{mark}" if each.input else words
        )
    return "\n".join(lines) + "\n"
