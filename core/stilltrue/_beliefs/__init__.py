"""From claims to beliefs: which claims bear on each other, and what follows. No I/O."""
