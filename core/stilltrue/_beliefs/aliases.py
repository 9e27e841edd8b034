"""The other words for a person, project or organisation, as the claims give them."""

from stilltrue._storage.view import View
from stilltrue._text.lexicon import ROLES
from stilltrue.records import Status

_MOST_STEPS = 3


def other_names(view: View, name: str) -> set[str]:
    """A role leads to all who hold it, but one holder doesn't lead on to the others."""
    found, frontier = {name}, {name}
    for _ in range(_MOST_STEPS):
        frontier = {other for each in frontier for other in _equated(view, each)} - found
        found |= frontier
        frontier -= ROLES.keys()
    return found - {name}


def _equated(view: View, name: str) -> set[str]:
    others: set[str] = set()
    for stored in view.tagged(f"alias:{name}"):
        for pair in stored.claim.features.aliases:
            # An old name still names the project, but an old dentist is no longer "my dentist".
            has_lapsed = stored.status is Status.SUPERSEDED and pair[0] in ROLES
            if name in pair and stored.status is not Status.RETRACTED and not has_lapsed:
                others.update(pair)
    return others - {name}
