"""The search index. It holds no text, and the ledger can always rebuild it."""
