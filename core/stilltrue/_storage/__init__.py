"""Where memory is kept: the ledger, each process's view of it, and the index."""
