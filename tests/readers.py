"""Readers as an application would write them."""

import re

from stilltrue import Claim, Link, Reading


class Splitter:
    """Believes every piece that `pattern` finds. One with "now" replaces any that opens alike."""

    name = "splitter"

    def __init__(self, pattern=r"[^.!?\s][^.!?]*[.!?]?", version="1"):
        self.pattern, self.version = re.compile(pattern), version
        self.read_ids, self.before = [], lambda messages: None

    def read(self, messages, known):
        self.before(messages)
        claims, links = [], []
        for message in messages:
            self.read_ids.append(message.id)
            for piece in self.pattern.finditer(message.text):
                claim = Claim(message=message.id, text=piece[0], start=piece.start())
                claims.append(claim)
                for other in known.nearby(claim, 50):
                    if "now" in claim.text + other.text and claim.text[:6] == other.text[:6]:
                        links.append(Link(other, claim, "supersedes", "it says now"))
        return Reading(claims, links)


def whole_messages():
    return Splitter(r"(?s).+", "whole")


def clauses():
    return Splitter(r"(?!and )\w(?:(?! and )[^.,!?])*", "clauses")


def word_pairs():
    return Splitter(r"\w\S*(?: \S+)?", "pairs")


def nothing():
    return Splitter(r"(?!)", "nothing")


def said(id, text, **fields):
    return {"id": id, "role": "user", "content": text, **fields}


def statuses(scope):
    return {belief.text: belief.status for belief in scope.beliefs()}


def belief_id(scope, words):
    return next(belief.id for belief in scope.beliefs() if words in belief.text)
