"""The JSON API: `POST /v1/METHOD` calls that method of `Scope`, with the body as its arguments.

Bodies, results and the OpenAPI document all follow from the methods' signatures.
"""

import inspect
import json
from collections.abc import Iterator
from importlib.metadata import version
from itertools import islice
from typing import Annotated, Any, get_args, get_origin

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, create_model
from pydantic.json_schema import JsonSchemaMode

from stilltrue._arguments import When
from stilltrue._messages import Messages
from stilltrue.errors import InputError
from stilltrue.records import Status
from stilltrue.scope import Scope
from stilltrue.server.guard import CODES
from stilltrue.server.tokens import faults

_OFFERED = """
    observe remember recall brief timeline related history episodes beliefs correct retract restore
    forget erase export load set get pin unpin
"""
_Record = dict[str, Any]
# What stands in JSON for an argument's type, or for the argument of that name.
_IN_JSON: dict[object, object] = {
    Messages: str | _Record | list[str | _Record],
    When | None: Annotated[str | float | None, Field(description="ISO 8601, or Unix seconds.")],
    Status | str | None: Annotated[Status | None, Field(strict=False)],
    "documents": list[str | _Record],
    "outages": list[str],
    "records": list[_Record] | _Record,
    "where": _Record | None,
}
_PAGING = {
    "offset": (int, Field(0, ge=0, le=2**31)),
    "limit": (int, Field(100, ge=1, le=10_000)),
}


class Operation:
    """One method. One that iterates gives a list, a page at a time."""

    def __init__(self, name: str) -> None:
        self.name, method = name, getattr(Scope, name)
        self.description = inspect.getdoc(method) or ""
        signature = inspect.signature(method, eval_str=True)
        fields: dict[str, Any] = {
            each.name: (
                _IN_JSON.get(each.name) or _IN_JSON.get(each.annotation, each.annotation),
                ... if each.default is each.empty else each.default,
            )
            for each in list(signature.parameters.values())[1:]
        }
        result = signature.return_annotation
        self._is_paged = get_origin(result) is Iterator
        if self._is_paged:
            fields, result = fields | _PAGING, list[get_args(result)[0]]  # type: ignore[misc]
        strict = ConfigDict(extra="forbid", strict=True)
        self.body = TypeAdapter(create_model(f"{name.title()}Body", __config__=strict, **fields))
        self.result: TypeAdapter[Any] = TypeAdapter(result)

    def __call__(self, scope: Scope, body: bytes) -> bytes:
        arguments = self._arguments(body)
        if not self._is_paged:
            return self.result.dump_json(getattr(scope, self.name)(**arguments))
        offset, limit = arguments.pop("offset"), arguments.pop("limit")
        page = islice(getattr(scope, self.name)(**arguments), offset, offset + limit)
        return self.result.dump_json(list(page))

    def _arguments(self, body: bytes) -> dict[str, Any]:
        try:
            given = json.loads(body.strip() or b"{}")
        except (ValueError, RecursionError) as error:
            raise InputError(f"The body is not JSON: {error}.") from error
        if not isinstance(given, dict):
            raise InputError("The body must be a JSON object, with the arguments by name.")
        try:
            return dict(self.body.validate_python(given))
        except ValidationError as error:
            raise InputError(faults(error)) from error


OPERATIONS = {name: Operation(name) for name in _OFFERED.split()}


def openapi() -> dict[str, Any]:
    shapes: list[tuple[str, JsonSchemaMode, TypeAdapter[Any]]] = []
    for name, operation in OPERATIONS.items():
        shapes += [(name, "validation", operation.body), (name, "serialization", operation.result)]
    schemas, named = TypeAdapter.json_schemas(shapes, ref_template="#/components/schemas/{model}")
    text = {"type": "string"}
    cause = _object(code={"enum": list(CODES.values())}, message=text)
    query = [
        _parameter("scope", text, "Needed unless the token is for one scope alone."),
        _parameter("shared", {"type": "array", "items": text}, "Scopes to read beside it."),
    ]
    paths = {
        f"/v1/{name}": {
            "post": {
                "operationId": name,
                "description": operation.description,
                "parameters": query,
                "requestBody": _json(schemas[name, "validation"], "The arguments."),
                "responses": {
                    "200": _json(schemas[name, "serialization"], "The result."),
                    "default": _json({"$ref": "#/components/schemas/Error"}, "The cause."),
                },
            }
        }
        for name, operation in OPERATIONS.items()
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "stilltrue", "version": version("stilltrue")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": {**named["$defs"], "Error": _object(error=cause)},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _object(**properties: object) -> _Record:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _parameter(name: str, schema: object, description: str) -> _Record:
    return {"name": name, "in": "query", "schema": schema, "description": description}


def _json(schema: object, description: str) -> _Record:
    return {"description": description, "content": {"application/json": {"schema": schema}}}
