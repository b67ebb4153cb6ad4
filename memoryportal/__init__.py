"""Memory Portal: what an assistant remembers about people, with its origin, use and history."""

import memoryportal.moved  # noqa: F401
