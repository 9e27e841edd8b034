"""Read chat histories from files, as the messages that `Scope.observe` takes."""

from stilltrue.importers.reader import OnProgress, read_messages
from stilltrue.importers.times import DateOrder

__all__ = ["DateOrder", "OnProgress", "read_messages"]
