"""A server on FastMCP that needs a login. It is its own authorization server, and lets everybody in."""

import os

from fastmcp import FastMCP
from fastmcp.server.auth.providers.in_memory import InMemoryOAuthProvider
from fastmcp.server.dependencies import get_access_token
from mcp.server.auth.settings import ClientRegistrationOptions

auth = InMemoryOAuthProvider(base_url=os.environ["ORIGIN"], client_registration_options=ClientRegistrationOptions(enabled=True))
server = FastMCP("account", auth=auth)


@server.tool
def get_token() -> str:
    """Answers the caller's own token."""
    return get_access_token().token
