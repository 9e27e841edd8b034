import numpy as np

from stilltrue._models.minilm import MiniLM


class Switchable:
    """The default model, cut to `size` dimensions from `start`, with an off switch."""

    def __init__(self, name="switchable", size=384, start=0):
        self.name = name
        self.down = False
        self._columns = np.arange(start, start + size) % 384

    def embed(self, texts):
        if self.down:
            raise ConnectionError("the embedder is switched off")
        return MiniLM().embed(texts)[:, self._columns]
