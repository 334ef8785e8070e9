"""A conversation in one line."""

import time

from arreio.conversations.index import Summary
from arreio.core.text import counted, shorten


def describe_conversation(summary: Summary) -> str:
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(summary.updated))
    return f"{summary.id}  {when}  {counted(summary.steps, 'step'):>9}  {shorten(summary.title, 60)}"
