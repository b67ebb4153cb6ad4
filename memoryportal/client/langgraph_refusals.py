"""What an agent is told when the person's own decision stops a put."""

import sys
from importlib.util import find_spec
from traceback import walk_stack

from langchain_core.tools import ToolException

_Handled: type[ToolException] = ToolException
if find_spec("langgraph.prebuilt"):  # Its ToolNode answers the agent with this error, and lets any other end the run.
    from langgraph.prebuilt import tool_node

    _Handled = getattr(tool_node, "ToolInvocationError", ToolException)


class NotRemembered(_Handled):  # type: ignore[valid-type,misc]
    def __init__(self, message: str) -> None:
        ToolException.__init__(self, message)
        self.message = message


def is_in_a_tool() -> bool:
    """A store cannot answer a put, so a tool would report success. LangChain gives no other sign of being in one."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(sys._getframe()))
    return any(name.startswith(("langchain_core.tools", "langmem.knowledge.tools")) for name in modules)
