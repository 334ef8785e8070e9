"""How often the accent auditor fixes and raises words in folders of real text.

python benchmarks/accent_rates.py [--show] FOLDER…

In another language, in code or in data, every FIX is wrong. In Portuguese, --show prints each to be read.
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

WORD = re.compile(r"[^\W\d_]+")
AROUND = 35


def measure(folder, shows):
    command = [sys.executable, "-m", "arreio", "accents", "--check", "--json", "--skip-unreadable", folder]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
    texts = {path: Path(path).read_text("utf-8-sig") for path in report["paths"]}
    words = sum(len(WORD.findall(text)) for text in texts.values())
    lines = {path: text.split("\n") for path, text in texts.items()}
    for entry in report["entries"]:
        if shows and entry["verdict"] == "FIX":
            line, at = lines[entry["path"]][entry["line"] - 1], entry["column"] - 1
            after = line[at + len(entry["original"]) :]
            print(f"{line[max(0, at - AROUND) : at].lstrip()}«{entry['replacement']}»{after[:AROUND]}")
    fixes, reviews = report["counts"]["fix"], report["counts"]["review"]
    print(
        f"{folder}: {words:,} words; {fixes} FIX, {fixes * 10_000 / words:.2f} per 10,000; "
        f"{reviews} REVIEW, {reviews * 1000 / words:.2f} per 1,000"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", metavar="FOLDER")
    parser.add_argument("--show", action="store_true")
    options = parser.parse_args()
    for each in options.folders:
        measure(each, options.show)
