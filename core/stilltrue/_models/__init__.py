"""The embedder and the tokenizer. Neither loads until it is used."""
