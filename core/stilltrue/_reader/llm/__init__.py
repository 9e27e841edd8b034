"""The second reader, which asks an LLM in the background."""
