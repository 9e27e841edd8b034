"""Values: one current value a label, found by the label's exact words."""

import json
import re
from datetime import datetime
from typing import Any

from stilltrue._beliefs.strikes import struck_words
from stilltrue._storage.records import Author, FullClaim, StoredClaim
from stilltrue._storage.view import View
from stilltrue._text.quoting import locate
from stilltrue._text.words import content_stems, stem, words
from stilltrue.records import Status

_ENDING = re.compile(r"(?<=\w) (?:number|no\.?|address|dose|dosage)$")
_SAME = {
    "telephone": "phone",
    "tel": "phone",
    "e-mail": "email",
    "cell": "mobile",
    "shipping": "delivery",
}


def normalised(label: str) -> str:
    """Case, spacing and underscores don't matter; other signs do, as in "C++ version"."""
    return " ".join(label.casefold().replace("_", " ").split())


def value_claim(label: str, value: Any) -> FullClaim:
    shown = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    text = f"{label}: {shown}"
    return FullClaim(
        message="",
        text=text,
        subject="user",
        attribute=label,
        value=shown,
        confidence=1.0,
        single=True,
        salience=1.0,
        label=normalised(label),
        author=Author.USER,
        data=json.dumps(value),
    )


def value_of(stored: StoredClaim) -> Any:
    encoded = stored.claim.data
    return stored.claim.value if encoded is None else json.loads(encoded)


def current(view: View, label: str, *, as_of: datetime | None = None) -> StoredClaim | None:
    """The newest claim with that label that holds, or that held at `as_of`."""
    every = (view.claims[key] for key in (view.labels.get(label, ()) if as_of else ()))
    held = [
        stored
        for stored in (every if as_of else view.held(label))
        if stored.status is not Status.RETRACTED
        and (as_of is None or stored.at <= as_of)
        and not any(
            locate(w, stored.claim.value) or locate(stored.claim.value, w)
            for w in struck_words(view, stored.belief_id, as_of, past=True)
        )
        and (stored.valid_to is None or (as_of is not None and as_of < stored.valid_to))
    ]
    return max(held, key=lambda stored: stored.order, default=None)


def matter(label: str) -> str:
    """Nobody chose the labels of values said in conversation, so "phone" meets "phone number"."""
    return _ENDING.sub(
        "", " ".join(_SAME.get(word, word) for word in label.split() if word != "my")
    )


def namesakes(view: View, label: str, *, spoken: bool) -> list[StoredClaim]:
    """What holds under other labels for the same thing, either said in conversation or `set`."""
    labels = [each for each in view.labels if each != label and matter(each) == matter(label)]
    held = (current(view, each) for each in labels)
    return [stored for stored in held if stored and (stored.claim.data is None) == spoken]


def look_up(view: View, label: str) -> StoredClaim | None:
    if found := current(view, label):
        return found
    # A value that was said may since have been set under the application's label.
    was_said = any(view.claims[key].claim.data is None for key in view.labels.get(label, ()))
    others = namesakes(view, label, spoken=True) + namesakes(view, label, spoken=False) * was_said
    return max(others, key=lambda stored: stored.order, default=None)


def named_in(view: View, query: str) -> list[str]:
    """The labels whose words all occur in the query."""
    if not view.labels:
        return []
    asked = {stem(word) for word in words(query)}
    folded = normalised(query)
    return [
        label
        for label in view.labels
        if ((stems := content_stems(label) or set(words(label))) and stems <= asked)
        or (not label.isascii() and label in folded)
    ]
