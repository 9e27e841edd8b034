"""Writing. `observe` screens a message, reads it, links its claims and stores it all at once.

`correct`, `restore` and `forget` are what people do to a memory afterwards.
"""
