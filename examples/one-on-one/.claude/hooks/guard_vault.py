"""Keeps whole notes out of the context, and tells the model what to do instead."""

import json
import os
import sys
from pathlib import Path

event = json.load(sys.stdin)
given = event["tool_input"]
vault = Path(os.environ["CLAUDE_PROJECT_DIR"], "vault").resolve()
target = Path(event["cwd"], given.get("file_path") or given.get("path") or ".")
if event["tool_name"] == "Glob":
    target /= given["pattern"].partition("*")[0]
target = target.resolve()
searches_it = event["tool_name"] == "Grep" and vault.is_relative_to(target)
if target.is_relative_to(vault) or searches_it:
    sys.stderr.write("The vault is too large to read. Search it with: python3 bin/search_notes.py WORD")
    sys.exit(2)
