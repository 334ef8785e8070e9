"""The official SDK, which is slow to import, behind plain values. Loaded on the connections' own thread."""

import asyncio
import base64
import json
import logging
import socket
import subprocess
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

import httpx2
import msgspec
from mcp import Client, MCPError, types
from mcp.client import oauth
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from msgspec import Struct

from arreio.core.errors import ToolError
from arreio.core.images import fitted
from arreio.core.messages import JsonObject
from arreio.core.text import shorten
from arreio.core.tools import ToolOutput
from arreio.core.version import __version__
from arreio.mcp.catalogue import Catalogue, RemotePrompt, RemoteTool
from arreio.mcp.channel import channel_client
from arreio.mcp.config import ServerConfig
from arreio.mcp.forms import FillIn, InputForm
from arreio.mcp.listings import WHOLE_SCHEMA, Sieve
from arreio.storage.folders import data_folder, make_private
from arreio.storage.proxies import proxy_fault

MAX_PAGES = 200
MAX_EVENT_BYTES = 20_000_000

_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def _auth(config: ServerConfig, open_url: Callable[[str], Awaitable[object]] | None) -> httpx2.Auth | None:
    """Only `arreio mcp login` may open a browser. Other runs use the tokens that it stored."""
    folder = data_folder() / "mcp-oauth"
    if any(name.lower() == "authorization" for name in config.headers):
        return None
    store = oauth.FileOAuthStore(make_private(folder), encryption_key=None)
    if open_url:
        return oauth.BrowserAuth("Arreio", store=store, open_url=open_url)
    try:
        return oauth.OAuthApp("Arreio", store=store).auth(config.url, user_id="local")
    except (ValueError, oauth.OAuthError):  # Plain HTTP to another machine, which OAuth does not allow.
        return None


class Listeners(Struct, frozen=True):
    """Who hears what a server sends unasked."""

    sieve: Sieve
    lists_changed: Callable[[], None]
    fill_in: FillIn


async def _with_helpers_headers(
    config: ServerConfig, project: Path, environment: Mapping[str, str]
) -> dict[str, str]:
    if not config.headers_helper:
        return config.headers
    helper = await asyncio.create_subprocess_shell(
        config.headers_helper,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd=project,
        env=environment,
    )
    try:
        printed, _ = await helper.communicate()
        return config.headers | msgspec.json.decode(printed, type=dict[str, str])
    except ValueError as error:
        raise ValueError("its headersHelper printed no JSON object of headers") from error
    finally:
        with suppress(ProcessLookupError):
            helper.kill()


@asynccontextmanager
async def connected(
    config: ServerConfig,
    project: Path,
    environment: Mapping[str, str],
    errors: TextIO,
    pid_file: str,
    open_url: Callable[[str], Awaitable[object]] | None,
    channel: socket.socket | None,
    listeners: Listeners,
) -> AsyncIterator[Client]:
    logging.getLogger("mcp").addHandler(logging.NullHandler())  # Its tracebacks would go to stderr.
    logging.getLogger("client").addHandler(logging.NullHandler())

    async def roots(context: Any) -> types.ListRootsResult:
        return types.ListRootsResult.model_validate({"roots": [{"uri": project.as_uri()}]})

    async def elicit(context: Any, params: Any) -> types.ElicitResult:
        form = InputForm(
            "", params.message, getattr(params, "requested_schema", {}), str(getattr(params, "url", ""))
        )
        filled = await asyncio.to_thread(listeners.fill_in, form)
        return types.ElicitResult.model_validate({"action": filled.action, "content": filled.content})

    async def notice(message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification | types.PromptListChangedNotification):
            listeners.lists_changed()

    if config.url and (fault := proxy_fault()):
        raise ValueError(fault)
    environment = {**environment, "CLAUDE_PROJECT_DIR": str(project), **config.env}
    if "CLAUDE_PLUGIN_DATA" in config.env:
        make_private(Path(config.env["CLAUDE_PLUGIN_DATA"]))
    config = msgspec.structs.replace(
        config, headers=await _with_helpers_headers(config, project, environment)
    )
    async with AsyncExitStack() as stack:
        transport: Any
        if channel:
            transport = channel_client(channel, errors)
        elif config.type == "stdio":
            # The SDK does not say which process it started, and a stuck one must be ended at once.
            words = ["-c", 'echo $$ >"$1"; shift; exec "$@"', "sh", pid_file, config.command, *config.args]
            launch = StdioServerParameters(command="/bin/sh", args=words, env=dict(environment), cwd=project)
            transport = stdio_client(launch, errors)
        elif config.type == "sse":
            auth = _auth(config, open_url)
            transport = sse_client(
                config.url, config.headers, 30, 86_400, auth=auth, max_sse_event_size=MAX_EVENT_BYTES
            )
        else:
            http = httpx2.AsyncClient(
                headers=config.headers, auth=_auth(config, open_url), timeout=httpx2.Timeout(30, read=None)
            )
            await stack.enter_async_context(http)
            transport = streamable_http_client(
                config.url, http_client=http, max_sse_event_size=MAX_EVENT_BYTES
            )
        identity = types.Implementation(name="arreio", version=__version__)
        client = Client(
            transport,
            client_info=identity,
            list_roots_callback=roots,
            elicitation_callback=elicit,
            message_handler=notice,
            middleware=[listeners.sieve],
            validate_tool_results=False,  # The call has happened, so the model should see what came of it.
            cache=None,
        )
        yield await stack.enter_async_context(client)


async def follow_changes(
    client: Client, lists_changed: Callable[[], None], is_listening: asyncio.Event
) -> None:
    """Since the 2026 protocol, a server tells of changes only those who ask. An older one refuses this."""
    offers = client.server_capabilities
    with suppress(Exception):
        if any(each and each.list_changed for each in (offers.tools, offers.prompts)):
            async with client.listen(tools_list_changed=True, prompts_list_changed=True) as changes:
                is_listening.set()
                async for _ in changes:
                    lists_changed()
    is_listening.set()


def explain(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if (
        isinstance(error, oauth.AuthorizationRequiredError)
        or "401" in str(error)
        or "nauthorized" in str(error)
    ):
        return "it needs a login. Run: arreio mcp login NAME"
    return shorten(str(error) or type(error).__name__, 300)


async def _all_pages(list_page: Callable[..., Awaitable[Any]], field: str) -> list[Any]:
    found, cursor = [], None
    for _ in range(MAX_PAGES):
        page = await list_page(cursor=cursor)
        found += getattr(page, field)
        if not (cursor := page.next_cursor):
            return found
    raise ValueError(f"its list of {field} runs past {MAX_PAGES} pages")


async def read_catalogue(client: Client, sieve: Sieve) -> Catalogue:
    offers = client.server_capabilities
    sieve.left_out = {}
    tools = await _all_pages(client.list_tools, "tools") if offers.tools else []
    try:
        prompts = await _all_pages(client.list_prompts, "prompts") if offers.prompts else []
    except (MCPError, ValueError) as error:
        prompts, sieve.left_out["prompts"] = [], explain(error)
    return Catalogue(
        [
            RemoteTool(
                each.name,
                each.description,
                each.meta[WHOLE_SCHEMA],
                each.annotations.read_only_hint,
                each.meta.get("anthropic/requiresUserInteraction") is True,
            )
            for each in tools
        ],
        [
            RemotePrompt(
                each.name,
                each.description or "",
                [one.name for one in each.arguments or ()],
                [one.name for one in each.arguments or () if one.required],
            )
            for each in prompts
        ],
        offers.resources is not None,
        client.instructions or "",
        sieve.left_out,
    )


def _output(blocks: list[Any], is_error: bool = False) -> ToolOutput:
    texts, images = [], []
    for block in (getattr(each, "resource", each) for each in blocks):
        data, kind = (
            getattr(block, "data", None) or getattr(block, "blob", ""),
            getattr(block, "mime_type", ""),
        )
        if hasattr(block, "text"):
            texts.append(block.text)
        elif data and kind in _IMAGE_TYPES:
            try:
                image, note = fitted("It", kind, base64.b64decode(data))
            except (ToolError, ValueError):
                texts.append(f"[{kind} content, not shown]")
            else:
                images.append(image)
                texts += [f"Image{note}."] if note else []
        else:
            texts.append(f"[{kind or 'Binary'} content, not shown]" if data else f"[Resource {block.uri}]")
    text = "\n".join(texts)
    if images and not text:
        text = "Image."
    return ToolOutput(text, is_error, tuple(images))


async def call_tool(client: Client, name: str, arguments: JsonObject) -> ToolOutput:
    result = await client.call_tool(name, arguments)
    output = _output(result.content, result.is_error)
    if result.structured_content is None or _repeats(result.structured_content, result.content):
        return output
    structured = json.dumps(result.structured_content, ensure_ascii=False)
    return msgspec.structs.replace(output, text="\n".join(filter(None, [output.text, structured])))


def _repeats(structured: object, blocks: list[Any]) -> bool:
    """Whether the text says the same already, as it should. Some servers wrap it in one field."""
    texts = [each.text for each in blocks if hasattr(each, "text")]
    values = []
    for text in texts:
        try:
            values.append(json.loads(text))
        except (ValueError, RecursionError):
            values.append(text)
    inner = (
        next(iter(structured.values()))
        if isinstance(structured, dict) and len(structured) == 1
        else structured
    )
    dumped = [each.model_dump(by_alias=True, exclude_none=True, mode="json") for each in blocks]
    return bool(blocks) and (structured in values or inner in (*values, *texts, values, texts, dumped))


async def list_resources(client: Client) -> ToolOutput:
    lines = [f"{each.uri} {each.name}" for each in await _all_pages(client.list_resources, "resources")]
    try:
        templates = await _all_pages(client.list_resource_templates, "resource_templates")
    except Exception:  # Templates are optional, and servers refuse the request in many ways.
        templates = []
    return ToolOutput("\n".join([*lines, *(f"{each.uri_template} {each.name}" for each in templates)]))


async def read_resource(client: Client, uri: str) -> ToolOutput:
    return _output((await client.read_resource(uri)).contents)


async def get_prompt(client: Client, name: str, arguments: dict[str, str]) -> ToolOutput:
    return _output([message.content for message in (await client.get_prompt(name, arguments)).messages])
