"""The inspector's relative addresses. A scope is a folder, and its pages are the files."""

import base64
from urllib.parse import urlencode

from stilltrue.errors import NotFoundError


def folder_of(scope: str) -> str:
    """Not percent-encoded, because a browser would act on a name such as ".."."""
    return base64.urlsafe_b64encode(scope.encode(errors="surrogatepass")).decode().rstrip("=")


def scope_in(folder: str) -> str:
    try:
        return base64.urlsafe_b64decode(f"{folder}==").decode(errors="surrogatepass")
    except ValueError as error:
        raise NotFoundError("That address names no scope. Pick one from the list.") from error


def link(target: str, /, **parameters: object) -> str:
    given = {name: value for name, value in parameters.items() if value not in (None, "")}
    return f"{target}?{urlencode(given, doseq=True)}" if given else target
