"""A real MCP server on the official SDK. It takes TOOLS or `growing` for stdio, or `oauth PORT` over HTTP."""

import os
import sys
import time

import anyio
from mcp.server.auth.provider import AccessToken, AuthorizationCode, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.server.mcpserver import Context, MCPServer
from mcp.shared.auth import OAuthToken


class ApprovesEveryone:
    def __init__(self):
        self.clients, self.codes = {}, {}

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        fields = params.model_dump(
            include={"code_challenge", "redirect_uri", "redirect_uri_provided_explicitly"}
        )
        self.codes["code"] = AuthorizationCode(
            code="code", scopes=[], expires_at=time.time() + 60, client_id=client.client_id, **fields
        )
        return construct_redirect_uri(str(params.redirect_uri), code="code", state=params.state)

    async def load_authorization_code(self, client, code):
        return self.codes.get(code)

    async def exchange_authorization_code(self, client, code):
        return OAuthToken(access_token="granted", expires_in=3600)

    async def load_access_token(self, token):
        return AccessToken(token=token, client_id="any", scopes=[]) if token == "granted" else None


async def wait(seconds: float) -> str:
    await anyio.sleep(seconds)
    return "waited"


def crash() -> str:
    print("last words", file=sys.stderr, flush=True)
    os._exit(1)


def lookup(key: str) -> str:
    return f"value of {key}"


async def grow(context: Context) -> str:
    server.add_tool(lookup, "sprout")
    await context.notify_tools_changed()
    return "grown"


if sys.argv[1] == "oauth":
    url = f"http://127.0.0.1:{sys.argv[2]}"
    options = ClientRegistrationOptions(enabled=True)
    auth = AuthSettings(issuer_url=url, resource_server_url=f"{url}/mcp", client_registration_options=options)
    server = MCPServer("guarded", auth_server_provider=ApprovesEveryone(), auth=auth)
    server.add_tool(lookup)
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[2]))
elif sys.argv[1] == "growing":
    server = MCPServer("growing")
    server.add_tool(grow)
    server.run()
else:
    server = MCPServer("local")
    for function in (lookup, wait, crash):
        server.add_tool(function)
    for number in range(int(sys.argv[1]) - 3):
        server.add_tool(lookup, f"report_{number}", description=f"Fetch the figures of region{number}.")
    server.run()
