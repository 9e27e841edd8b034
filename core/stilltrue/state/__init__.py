"""Framework state, kept faithfully in the ledger. Private to the adapters.

No write policy or redaction applies, and `forget` doesn't rewrite it. `erase` deletes it.
"""

from stilltrue.state.threads import link_thread, thread_scopes
from stilltrue.state.transcripts import Transcript

__all__ = ["Transcript", "link_thread", "thread_scopes"]
