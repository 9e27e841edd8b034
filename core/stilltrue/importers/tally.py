"""Count how often each digest has been seen, in a few dozen bytes per digest."""

from array import array


class Tally:
    """An open-addressed table; a dict would take several times the memory on a long history."""

    def __init__(self) -> None:
        self._keys = array("Q", [0]) * 1024
        self._counts = array("I", [0]) * 1024
        self._used = 0

    def add(self, digest: bytes) -> int:
        """Count `digest`, and return how often it had been seen before."""
        if self._used * 4 > len(self._keys) * 3:
            self._grow()
        slot = self._claim(int.from_bytes(digest[:8]))
        seen = self._counts[slot]
        self._counts[slot] += 1
        self._used += not seen
        return seen

    def _claim(self, key: int) -> int:
        slot = key % len(self._keys)
        while self._counts[slot] and self._keys[slot] != key:
            slot = (slot + 1) % len(self._keys)
        self._keys[slot] = key
        return slot

    def _grow(self) -> None:
        keys, counts = self._keys, self._counts
        self._keys = array("Q", [0]) * (2 * len(keys))
        self._counts = array("I", [0]) * (2 * len(keys))
        for key, count in zip(keys, counts, strict=True):
            if count:
                self._counts[self._claim(key)] = count
