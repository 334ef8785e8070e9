"""Draws the chart of solved tasks from its table in benchmarks.md, so that the figures stand once.

python docs/chart.py
"""

import re
from pathlib import Path

DOCS = Path(__file__).parent
LABEL_WIDTH, BAR_WIDTH, ROW_HEIGHT, TOP = 170, 380, 32, 44


def drawn():
    section = (DOCS / "benchmarks.md").read_text().partition("## Tasks beside other harnesses")[2]
    rows = re.findall(r"(?m)^\| ([\w. -]+) \| (\d+) of (\d+) \|", section.partition("\n## ")[0])
    width, height = LABEL_WIDTH + BAR_WIDTH + 80, TOP + ROW_HEIGHT * len(rows) + 10
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}"'
        ' font-family="sans-serif" font-size="14" fill="#222">',
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
        '<text x="12" y="26" font-weight="bold">Tasks solved with the same model and time limit</text>',
    ]
    for at, (name, solved, total) in enumerate(rows):
        top, colour = TOP + at * ROW_HEIGHT, "#b5541c" if name == "Arreio" else "#777"
        bar = f'<rect x="{LABEL_WIDTH}" y="{top}" height="22"'
        parts += [
            f'<text x="{LABEL_WIDTH - 10}" y="{top + 16}" text-anchor="end">{name}</text>',
            f'{bar} width="{BAR_WIDTH}" fill="#eee"/>',
            f'{bar} width="{BAR_WIDTH * int(solved) // int(total)}" fill="{colour}"/>',
            f'<text x="{LABEL_WIDTH + BAR_WIDTH + 10}" y="{top + 16}">{solved} of {total}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    (DOCS / "solved.svg").write_text(drawn())
