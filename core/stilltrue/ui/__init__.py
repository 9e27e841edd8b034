"""The inspector: a local, server-rendered site for auditing a store. It needs the `ui` extra."""
