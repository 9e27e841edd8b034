"""Talks to a running inspector as its own pages would."""

import html
import re
from contextlib import contextmanager

import httpx

from stilltrue.ui.addresses import folder_of
from stilltrue.ui.server import Inspector


class Site:
    def __init__(self, url, client):
        self.url, self.client = url, client
        self.origin = url.partition("/?")[0]
        self.home = str(client.get(url).url)

    def address(self, page, scope="ana"):
        return f"{self.home}{folder_of(scope)}/{page}"

    def get(self, page, scope="ana", /, **parameters):
        return self.client.get(self.address(page, scope), params=parameters)

    def post(self, page, form, **parameters):
        headers = {"Origin": self.origin}
        return self.client.post(self.address(page), params=parameters, data=form, headers=headers)


@contextmanager
def serving(memory):
    with (
        Inspector(memory).in_background() as url,
        httpx.Client(follow_redirects=True, trust_env=False, timeout=60) as client,
    ):
        yield Site(url, client)


def words(response):
    """What a reader sees in the main part of the page."""
    return _plain(response.text.partition("<main")[2].partition(">")[2])


def listed(response):
    """The stored texts that the page links to, in order."""
    return [
        _plain(text) for text in re.findall(r'<a class="said".*?>(.*?)</a>', response.text, re.S)
    ]


def forms(response):
    """By each button's text, what a browser would post for it."""
    found = {}
    for form in re.findall(r'<form method="post".*?</form>', response.text, re.S):
        hidden = re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', form, re.S)
        for action, label in re.findall(r'<button name="do" value="(\w+)".*?>(.*?)</button>', form):
            found[_plain(label)] = {"do": action} | {k: html.unescape(v) for k, v in hidden}
    return found


def banner(response):
    return _plain(re.search(r'<p class="banner.*?>(.*?)</p>', response.text, re.S)[1])


def belief_with(scope, text):
    return next(belief for belief in scope.beliefs() if text in belief.text)


def _plain(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())
