"""Following a skill one numbered step at a time. What the steps find is kept for the one that writes."""

import json
import re
from collections.abc import Callable
from contextlib import suppress

from arreio.agent.skill_bodies import skill_variables
from arreio.context.placeholders import Placeholders
from arreio.context.skill_steps import Procedure, procedure_in
from arreio.context.skills import Skill
from arreio.core.events import Notice
from arreio.core.messages import JsonObject, UserMessage
from arreio.core.question import Question
from arreio.core.stopping import Stopped
from arreio.core.text import shorten
from arreio.core.tools import ToolSpec
from arreio.finding.words import plain, quoted_texts, stems, telling_stems
from arreio.mcp.catalogue import safe_name
from arreio.strategies.led import skill_choice, writing
from arreio.strategies.led.dictation import is_a_command
from arreio.strategies.led.workbench import Workbench

CALLING = "Give the arguments for the tool, to do this step. To search, give key words only."
COMPOSING = "Do the task with the facts shown. Use every fact that bears on it, and invent none."
FINDING_CHARACTERS = 1500
GUIDANCE_CHARACTERS = 1500
_CODE = re.compile(r"```\w*\n(.*?)\n\s*```|`([^`\n]+)`", re.DOTALL)
_COMPOSES = re.compile(
    r"\W*(write|draft|create|save|summari[sz]e|report|answer|explain|tell|reply"
    r"|escrev|redi[jg]|cri[ae]|salv|resum|respond|expli[cq]|dig[ae]|relat)"
)
_NEEDS_JUDGEMENT = re.compile(
    r"\W*(if|unless|when|never|do not|don't|for each|ask|se|caso|quando|nunca|nao|para cada|pergunte)\b"
)
_HEDGED = re.compile(r"\b(if|unless|never|not|don't|or|caso|nunca|nao|ou)\b")
_IN_LOWER_CASE = re.compile(r"(?i)lower[- ]?case|minúscul")
_PATH = re.compile(r"[^\s*<>]+\.\w{1,5}")


def load_skill(bench: Workbench) -> "Follower | None":
    """The one that the user typed, or that the model chooses. `None` if that has no steps."""
    actor, request = bench.actor, bench.request
    if skill := skill_choice.typed_skill(actor, request):
        prompt = actor.conversation.messages[-1]
        assert isinstance(prompt, UserMessage)
        arguments, sections = "".join(request.split(None, 1)[1:]), prompt.kept
    else:
        likely = skill_choice.likely_skills(actor, request)
        name = bench.choose(skill_choice.which_skill(likely, request))
        skill = next((each for each in likely if each.name == name and skill_choice.has_steps(each)), None)
        if skill is None:
            return None
        question = skill_choice.which_arguments(skill, request)
        arguments = skill_choice.arguments_in(bench.choose(question)) if question else request
        sections = bench.call("Skill", {"skill": skill.name, "args": arguments}).kept
    loaded = next((each.text for each in sections if each.source == f"skill {skill.name}"), None)
    procedure = procedure_in(skill.document.body)
    return Follower(bench, skill, procedure, arguments, loaded) if loaded and procedure else None


class Follower:
    """One use of one skill. `loaded` is its text as a model would get it, with the files that it mentions."""

    def __init__(
        self, bench: Workbench, skill: Skill, procedure: Procedure, arguments: str, loaded: str
    ) -> None:
        self._bench = bench
        self._procedure = procedure
        self._placeholders = Placeholders(skill, arguments, skill_variables(bench.actor))
        self._guidance = loaded.partition("\n")[2]
        for step in procedure.steps:
            written = re.escape(self._placeholders.filled(step))
            self._guidance = re.sub(rf"(?m)^.{{0,16}}{written}\n?", "", self._guidance, count=1)
        self._findings: list[str] = []

    def follow(self, work: Callable[[Workbench], str | None]) -> str | None:
        """`work` does a step as if it were a request. `None` if the model must take over, as it is told."""
        bench, steps, said = self._bench, self._procedure.steps, None
        for number, step in enumerate(steps, 1):
            filled = self._placeholders.filled(step)
            bench.turn.emit(Notice(f"Step {number} of {len(steps)}: {shorten(filled, 100)}"))
            said = self._take(step, filled, work)
            if said is None:
                bench.tell(f"Go on from step {number} of the skill.")
                return None
        return said

    def _take(self, step: str, filled: str, work: Callable[[Workbench], str | None]) -> str | None:
        bench = self._bench
        prose = plain(_CODE.sub("", step)).lower()
        spans = ["".join(each).strip() for each in _CODE.findall(step)]
        paths = [self._placeholders.filled(each) for each in spans if _PATH.fullmatch(each)]
        commands = [each for each in spans if is_a_command(each, bench.search_path)]
        if _NEEDS_JUDGEMENT.match(prose) or (commands and _HEDGED.search(prose)):
            return None
        if commands:
            script = " && ".join(commands)
            return self._find(filled, "Bash", {"command": self._placeholders.as_command(script)})
        if _COMPOSES.match(prose):
            return self._compose(filled, paths[0] if paths else None)
        if tool := self._tool_for(step):
            return self._find(filled, tool.name, self._arguments_for(tool, step, filled))
        if paths and re.match(r"\W*(read|open|see|check|look|lei?a|abr[ae]|veja|consult)", prose):
            return "\n".join(
                self._find(filled, "Read", {"file_path": self._as_saved(each)}) for each in paths
            )
        said = work(Workbench(bench.actor, bench.turn, filled))
        self._findings += [f"{filled}\n{said}"] if said else []
        return said

    def _find(self, step: str, tool: str, arguments: JsonObject) -> str:
        """A later step may rely on a command, but can do without a file or a search."""
        result = self._bench.call(tool, arguments)
        self._bench.turn.require_no_halt()
        if result.is_error and tool != "Read":
            raise Stopped("failed", f"The step {shorten(step, 100)!r} failed: {shorten(result.output, 300)}")
        output = re.sub(r"(?m)^ *\d+\t", "", result.output) if tool == "Read" else result.output
        self._findings.append(f"{step}\n{output[:FINDING_CHARACTERS]}")
        return output

    def _compose(self, step: str, path: str | None) -> str:
        bench = self._bench
        guidance = self._guidance.strip()[:GUIDANCE_CHARACTERS]
        text = "\n\n".join(filter(None, [*self._findings, guidance, step]))
        if path is None:
            answer = bench.ask(Question(COMPOSING, text, max_tokens=writing.MAX_TOKENS)).text.strip()
            self._findings.append(answer)
            return answer
        name = self._as_saved(path.lower() if _IN_LOWER_CASE.search(step) else path)
        content = writing.composed(bench, name, COMPOSING, text)
        if old := bench.read(name):
            bench.change(name, old, content)
        else:
            bench.create(name, content)
        return f"{content}\nWrote {name}."

    def _as_saved(self, path: str) -> str:
        """An argument is typed in any letter case."""
        return next((each for each in self._bench.files if each.casefold() == path.casefold()), path)

    def _tool_for(self, step: str) -> ToolSpec | None:
        """Of those that the step names, or whose server it names, the one that shares most words with it."""
        equipment, words = self._bench.actor.equipment, stems(step)
        servers = [each for each in equipment.hub.connections if stems(each.name) <= words]
        for server in servers:
            server.wait(self._bench.turn.cancel)
        prefixes = tuple(f"mcp__{safe_name(each.name)}__" for each in servers)
        specs = [each.spec for each in (*equipment.own_tools, *equipment.hub.tools())]
        named = [each for each in specs if each.name.startswith(prefixes) or stems(each.name) <= words]
        wanted = telling_stems(step)

        def fit(spec: ToolSpec) -> tuple[int, int]:
            return len(wanted & stems(spec.name)), len(wanted & stems(spec.description))

        best = max(named, key=fit, default=None)
        is_clear = best is not None and sum(fit(each) == fit(best) for each in named) == 1
        return best if is_clear else None

    def _arguments_for(self, tool: ToolSpec, step: str, filled: str) -> JsonObject:
        """A step that holds one value, for a tool that needs one text, leaves nothing to ask."""
        fields, required = tool.parameters.get("properties", {}), tool.parameters.get("required", [])
        values = re.findall(r"\$\w+", step) or quoted_texts(step)
        if not fields:
            return {}
        if len(required) == len(values) == 1 and fields.get(required[0], {}).get("type") == "string":
            return {required[0]: self._placeholders.filled(values[0])}
        text = f"Tool: {tool.name}: {tool.description}\nStep: {filled}"
        reply = self._bench.choose(Question(CALLING, text, schema=tool.listed_parameters))
        with suppress(ValueError):
            if isinstance(arguments := json.loads(reply), dict):
                return arguments
        return {}
