"""From claims to beliefs: what follows from the links and the user's decisions. No I/O."""
