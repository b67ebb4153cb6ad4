"""One person's own copy of their data. The API and the pages send the same downloads."""

from memoryportal.transfer.export.contents import Export

__all__ = ["Export"]
