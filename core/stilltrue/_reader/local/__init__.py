"""The local extractor: English grammar and small trained models, with no LLM."""
