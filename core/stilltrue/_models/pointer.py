"""The larger judge: whether a later passage outdates an earlier one, and which of its words.

It is an inference model from the hub with an adapter that `training/` fits.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from stilltrue._models.deberta import MOST_TOKENS, Encoder

if TYPE_CHECKING:
    from tokenizers import Tokenizer

_CLS, _SEP = 1, 2


class Pointing(NamedTuple):
    """`tokens` has the earlier passage's, each with its odds of being outdated if any is."""

    change: float
    tokens: list[tuple[int, int, float]]


class Encoded(NamedTuple):
    """A kind is 0 for the later side or 1 for the earlier, plus 2 if the other has the token too.

    The earlier side comes last, as a hypothesis does. `offsets` are those of its text.
    """

    ids: list[int]
    kinds: list[int]
    offsets: list[tuple[int, int]]


def load_tokenizer(folder: Path) -> "Tokenizer":
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation((MOST_TOKENS - 3) // 2)
    return tokenizer


def encode(tokenizer: "Tokenizer", earlier: str, later: str) -> Encoded:
    one, two = (tokenizer.encode(text, add_special_tokens=False) for text in (earlier, later))
    old, new = ([token.casefold() for token in side.tokens] for side in (one, two))
    kinds = [
        0,
        *(2 * (each in old) for each in new),
        0,
        *(1 + 2 * (each in new) for each in old),
        1,
    ]
    return Encoded([_CLS, *two.ids, _SEP, *one.ids, _SEP], kinds, one.offsets)


class Pointer:
    def __init__(self, folder: Path, adapter: Mapping[str, np.ndarray]) -> None:
        self._encoder = Encoder(folder, adapter)
        self._tokenizer = load_tokenizer(folder)
        self._kinds, self._whether, self._which = (
            adapter[name].astype(np.float32) for name in ("kinds", "whether", "which")
        )

    def pointing(self, pair: tuple[str, str]) -> Pointing:
        ids, kinds, offsets = encode(self._tokenizer, *pair)
        states = self._encoder.states(ids, self._kinds[kinds])
        later, earlier = np.split(states, [len(ids) - len(offsets) - 1])
        summary = np.concatenate([states[0], later.mean(axis=0), earlier.mean(axis=0)])
        shares = _probability(earlier[:-1], self._which).tolist()
        tokens = [(*span, share) for span, share in zip(offsets, shares, strict=True)]
        return Pointing(float(_probability(summary, self._whether)), tokens)


def _probability(states: np.ndarray, head: np.ndarray) -> np.ndarray:
    """A head's last weight is its bias."""
    found: np.ndarray = 1 / (1 + np.exp(-(states * head[:-1]).sum(axis=-1) - head[-1]))
    return found
