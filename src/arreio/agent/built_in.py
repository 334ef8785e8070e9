"""The built-in tools, in the order in which a request lists them."""

from arreio.agent.actor import Actor
from arreio.agent.asking import ask_tool
from arreio.agent.playbook import Playbook
from arreio.agent.skills import skill_tool
from arreio.agent.subagents import agent_tool
from arreio.agent.symbols import symbols_tool
from arreio.core.tools import Tool
from arreio.tools.edit import edit_tool
from arreio.tools.glob import glob_tool
from arreio.tools.grep import grep_tool
from arreio.tools.read import read_tool
from arreio.tools.todo import todo_tool
from arreio.tools.web import web_tool
from arreio.tools.write import write_tool


def built_in_tools(playbook: Playbook, actor: Actor) -> list[Tool]:
    tools = [
        actor.shell.tool,
        read_tool(actor.workspace),
        write_tool(actor.workspace),
        edit_tool(actor.workspace),
        glob_tool(actor.workspace),
        grep_tool(actor.workspace),
        symbols_tool(actor),
        skill_tool(playbook, actor),
        agent_tool(playbook, actor),
        todo_tool(),
        web_tool(actor.equipment.sandbox.servers),
        None if actor.roles else ask_tool(),
    ]
    return [each for each in tools if each]
