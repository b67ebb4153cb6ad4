from typing import Annotated

import typer

from memoryportal.cli.memory import token
from memoryportal.cli.serving import free_address
from memoryportal.core.errors import Invalid
from memoryportal.host import home


def mcp(
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Serve streamable HTTP at /mcp, in place of stdio.")
    ] = None,
    host: str = "127.0.0.1",
) -> None:
    """Give an assistant memory through the Model Context Protocol."""
    try:
        from memoryportal.client import mcp_server
    except ModuleNotFoundError:
        raise Invalid(
            "The MCP SDK is not installed; install Memory Portal with its extra, as in `pip install '.[mcp]'`."
        ) from None
    if port is None:
        mcp_server.serve_stdio(home.public_url(), token())
    else:
        mcp_server.serve_http(home.public_url(), host=free_address(host, port), port=port)
