"""The embedder, the local reader's models and the tokenizer. None loads until it is used."""
