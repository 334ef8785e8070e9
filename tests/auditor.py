"""A verdict tool for tests: `nao` is a FIX, `esta` a REVIEW, `web` a SKIP. It needs no library."""

import json
import os
import re
import sys

flags = [each for each in sys.argv[1:] if each.startswith("--")]
paths = [each for each in sys.argv[1:] if each not in flags]
if "--hook" in flags:
    paths = [json.load(sys.stdin)["tool_input"]["file_path"]]
assert os.environ["ARREIO_VERDICTS"] == "json"

entries = []
for path in paths:
    with open(path) as file:
        text = file.read()
    for number, line in enumerate(text.splitlines(), 1):
        for found in re.finditer(r"\b(nao|esta|web)\b", line):
            entry = {"id": f"e{number}", "path": path, "line": number, "column": found.start() + 1}
            entry |= {
                "nao": {"verdict": "FIX", "replacement": "não", "applied": "--check" not in flags},
                "esta": {"verdict": "REVIEW", "candidates": ["está", "esta"], "context": line},
                "web": {"verdict": "SKIP", "reason": "English"},
            }[found[0]]
            if "--keep" in flags and found[0] == "esta":
                entry |= {"verdict": "SKIP", "reason": "kept"}
            entries.append(entry | {"original": found[0]})
    if "nao" in text and "--check" not in flags:
        with open(path, "w") as file:
            file.write(text.replace("nao", "não"))

counts = {
    kind: sum(each["verdict"] == kind.upper() for each in entries) for kind in ("fix", "review", "skip")
}
report = {"schema": "verdict/1", "tool": "other" if "--other" in flags else "audit"}
report |= {"counts": counts, "entries": entries} | ({} if "--bare" in flags else {"paths": paths})
print(json.dumps(report, indent=2, sort_keys=True) if "--pretty" in flags else json.dumps(report))
sys.exit(10 if counts["review"] or (counts["fix"] and "--check" in flags) else 0)
