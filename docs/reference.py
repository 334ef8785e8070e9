"""Writes the parts of the manual that come from the code: flags, settings, their schema and the Python API.

python docs/reference.py
"""

import ast
import inspect
import json
import os
import re
import textwrap
from importlib import import_module
from itertools import pairwise
from pathlib import Path

import msgspec

import arreio
from arreio.config.settings import Settings

DOCS = Path(__file__).parent
FIRST_PERMISSION = "defaultMode"
CHAT = "chat"
BLOCK = re.compile(r"<!-- (help|reference): ?(\w*) ?-->.*?<!-- end -->", re.DOTALL)


def tree_of(thing):
    return ast.parse(textwrap.dedent(inspect.getsource(thing))).body[0]


def settings():
    """From each key to its field and its meaning, which is the string under it."""
    meanings = {
        field.target.id: " ".join(below.value.value.split())
        for field, below in pairwise(tree_of(Settings).body)
        if isinstance(field, ast.AnnAssign)
    }
    return {each.encode_name: (each, meanings[each.name]) for each in msgspec.structs.fields(Settings)}


def keys(are_permissions):
    names = list(settings())
    first = names.index(FIRST_PERMISSION)
    return names[first:] if are_permissions else names[:first]


def own_schema():
    (_,), definitions = msgspec.json.schema_components([Settings])
    return definitions.pop("Settings")["properties"], definitions


def kind_of(schema):
    if "anyOf" in schema:
        return " or ".join(dict.fromkeys(filter(None, map(kind_of, schema["anyOf"]))))
    if "enum" in schema:
        return ", ".join(f"`{each}`" for each in schema["enum"])
    return {"null": "", "array": "list"}.get(name := schema.get("type", "object"), name)


def settings_table(are_permissions):
    properties, described = own_schema()[0], settings()
    rows = ["| Key | Type | Default | Meaning |", "|---|---|---|---|"]
    for key in keys(are_permissions):
        field, meaning = described[key]
        default = "" if field.default in (None, (), msgspec.NODEFAULT) else f"`{json.dumps(field.default)}`"
        rows.append(f"| `{key}` | {kind_of(properties[key])} | {default} | {meaning.removesuffix('.')} |")
    return "\n".join(rows) + "\n"


def settings_schema():
    """Unknown keys are allowed, since Claude Code's files have more."""
    properties, definitions = own_schema()
    for key, (_, meaning) in settings().items():
        properties[key]["description"] = re.sub(r"\[([^]]*)\]\([^)]*\)", r"\1", meaning)
    sandbox = properties["sandbox"]
    sandbox["anyOf"] = [{"type": sandbox.pop("type"), "pattern": sandbox.pop("pattern")}, {"type": "object"}]
    properties["permissions"] = {
        "type": "object",
        "properties": {key: properties.pop(key) for key in keys(True)},
    }
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Arreio's settings",
        "type": "object",
        "properties": properties,
        "$defs": definitions,
    }
    # Python's end of text is `$` in the patterns of JSON Schema.
    return json.dumps(schema, indent=2, ensure_ascii=False).replace(r"\\Z", "$") + "\n"


def stub(node, indent=""):
    """Its signature and docstring. A class also gets its fields and public methods."""
    if isinstance(node, ast.ClassDef):
        lines = [f"class {node.name}{'(Exception)' * node.name.endswith('Error')}:"]
    else:
        listed = re.split(r", (?![^\[]*\])", ast.unparse(node.args))
        arguments = [each.replace("=", " = ") for each in listed if each]
        opening = f"{'async ' * isinstance(node, ast.AsyncFunctionDef)}def {node.name}("
        closing = f") -> {ast.unparse(node.returns)}:"
        lines = [f"@{ast.unparse(each)}" for each in node.decorator_list]
        whole = opening + ", ".join(arguments) + closing
        lines += [whole] if len(whole) < 100 else [opening, *(f"    {each}," for each in arguments), closing]
    if docstring := ast.get_docstring(node):
        lines += textwrap.indent(f'"""{docstring}"""', "    ").split("\n")
    elif not isinstance(node, ast.ClassDef):
        lines[-1] += " ..."
    for member in node.body[bool(docstring) :] if isinstance(node, ast.ClassDef) else ():
        if isinstance(member, ast.AnnAssign):
            lines.append(f"    {member.target.id}: {ast.unparse(member.annotation)}")
        elif isinstance(member, ast.Expr):
            lines.append(f'    """{member.value.value}"""')
        elif re.fullmatch(r"[a-z]\w*|__init__", getattr(member, "name", "")):
            lines += ["", stub(member, "    ")]
    return textwrap.indent("\n".join(lines), indent)


def api():
    events = [each for each in arreio.events.Event.__args__ if each is not arreio.Result]
    sections = {
        "arreio": [getattr(arreio, name) for name in arreio.__all__],
        "arreio.events": events,
        "arreio.verdicts": [getattr(arreio.verdicts, name) for name in arreio.verdicts.__all__],
    }
    parts = []
    for module, members in sections.items():
        stubs = [stub(tree_of(each)) for each in members if inspect.isclass(each) or inspect.isfunction(each)]
        parts.append(f"## {module}\n\n```python\n" + "\n\n\n".join(stubs) + "\n```\n")
    return "\n".join(parts)


def block(found):
    kind, name = found.groups()
    if kind == "help":
        text = (
            f"```text\n{import_module(f'arreio.commands.{name or CHAT}').build_parser().format_help()}```\n"
        )
    else:
        text = api() if name == "api" else settings_table(name == "permissions")
    return f"{found[0].splitlines()[0]}\n{text}<!-- end -->"


def pages():
    """From each generated file to what it should hold."""
    paths = [DOCS / name for name in ("command-line.md", "settings.md", "api-reference.md")]
    current = {path: BLOCK.sub(block, path.read_text()) for path in paths}
    return current | {DOCS / "settings.schema.json": settings_schema()}


if __name__ == "__main__":
    os.environ["COLUMNS"] = "100"
    for path, text in pages().items():
        path.write_text(text)
