"""Memory for Claude Code: a quick command for each event, and a resident process behind it."""
