"""The local reader: English grammar and small trained models, with no LLM."""
