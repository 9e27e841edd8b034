"""The front page. It lists names only, because counting would load every scope."""

from stilltrue.ui.page_request import PageRequest


def scopes(request: PageRequest) -> dict[str, object]:
    names, search = request.memory.scopes(), request.text("q").strip().casefold()
    found = sorted((name for name in names if search in name.casefold()), key=str.casefold)
    return {"page": request.paged(found), "is_empty": not names}
