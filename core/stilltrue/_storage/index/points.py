"""Turns the ledger's rows into points."""

from stilltrue._storage.index import keywords
from stilltrue._storage.index.engine import Point
from stilltrue._storage.ledger import claims, episodes
from stilltrue._storage.ledger.database import Connection
from stilltrue._storage.records import episode_key_of, passage_key


def points_of(connection: Connection, episode_keys: list[int]) -> list[Point]:
    """Values, constants and whatever has faded stay out of the index."""
    points: list[Point] = []
    times: dict[int, float] = {}
    for episode, vectors in episodes.load_with_vectors(connection, episode_keys):
        if not episode.is_message:
            continue
        at = times[episode.key] = episode.at.timestamp()
        for number, (start, end) in enumerate(() if episode.faded else episode.passages):
            dense = None if vectors is None else vectors[number]
            terms = keywords.of_document(episode.text[start:end])
            points.append(Point(passage_key(episode.key, number), "passage", at, dense, terms))
    for key, claim, vector in claims.searchable(connection, list(times)):
        at = times[episode_key_of(key)]
        since = at if claim.valid_from is None else min(at, claim.valid_from.timestamp())
        points.append(Point(key, "claim", since, vector, keywords.of_document(claim.text)))
    return points
