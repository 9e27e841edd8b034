"""Give a person one name throughout a file."""

import unicodedata
from collections import Counter


class Speakers:
    """Learns each name's commonest spelling, so that "ANA" and "Ana." are Ana."""

    def __init__(self) -> None:
        self._spellings: dict[str, Counter[str]] = {}

    def check(self, name: str | None) -> None:
        if name:
            self._spellings.setdefault(name_key(name), Counter())[name] += 1

    def usual(self, name: str | None) -> str | None:
        spellings = self._spellings.get(name_key(name))
        return spellings.most_common(1)[0][0] if name and spellings else name


def name_key(name: str | None) -> str:
    return " ".join(unicodedata.normalize("NFKC", name or "").casefold().split()).rstrip(".:")
