"""Memory for any client: MCP over stdio or HTTP, and a JSON API. It needs the `mcp` extra."""
