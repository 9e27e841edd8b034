"""The front page. It lists names only, because counting would load every scope."""

from stilltrue.ui.page_request import Visit


def scopes(visit: Visit) -> dict[str, object]:
    names, search = visit.memory.scopes(), visit.text("q").strip().casefold()
    found = sorted((name for name in names if search in name.casefold()), key=str.casefold)
    return {"page": visit.paged(found), "is_empty": not names}
