"""Compares two descriptions of the public surface."""

_POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


def losses(released, now):
    """What would break code that was written for `released`."""
    found = []
    for name, old in released.items():
        if (new := now.get(name)) is None:
            found.append(f"{name} is gone")
            continue
        for aspect, was in old.items():
            problems = _COMPARISONS.get(aspect, _changed)(was, new.get(aspect, []))
            found += [f"{name}, {aspect}: {problem}" for problem in problems]
    return found


def _changed(old, new):
    return [] if old == new else [f"was {old}, is {new}"]


def _dropped(old, new):
    return [f"{each} is gone" for each in old if each not in new]


def _newly_required(old, new):
    return [f"{each} is now required" for each in new if each not in old]


def _parameter_losses(old, new):
    places = {name: place for place, (name, _, _) in enumerate(new)}
    for place, (name, kind, has_default) in enumerate(old):
        if kind.startswith("VAR_"):
            if kind not in (each[1] for each in new):
                yield f"{name} is gone"
        elif name not in places:
            yield f"{name} is gone"
        else:
            _, new_kind, still_has_default = new[places[name]]
            if new_kind not in (kind, "POSITIONAL_OR_KEYWORD"):
                yield f"{name} is now {new_kind}"
            elif kind in _POSITIONAL and places[name] != place:
                yield f"{name} has moved"
            if has_default and not still_has_default:
                yield f"{name} has lost its default"
    known = {name for name, _, _ in old}
    for name, kind, has_default in new:
        if name not in known and not has_default and not kind.startswith("VAR_"):
            yield f"{name} is new and required"


def _argument_losses(old, new):
    """A command's arguments are known by position: each has a count, and may be required."""
    for place, (count, required) in enumerate(new):
        old_count, was_required = old[place] if place < len(old) else (count, False)
        if count not in (old_count, -1) or (required and not was_required):
            yield f"argument {place + 1} is stricter"
    if len(new) < len(old):
        yield f"argument {len(new) + 1} is gone"


_COMPARISONS = {
    "parameters": _parameter_losses,
    "arguments": _argument_losses,
    "required": _newly_required,
    **dict.fromkeys(("members", "bases", "fields"), _dropped),
}
