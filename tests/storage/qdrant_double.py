"""Qdrant's REST interface on loopback, answered by the client's local mode.

It parses each request with the client's own models, and enforces what a hosted cluster does: the
API key, the size limit, and an index on every filtered field. It is not a Qdrant server.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from pydantic import TypeAdapter
from pydantic_core import to_json
from qdrant_client import QdrantClient, models

_MOST_BYTES = 32 * 1024 * 1024
_DONE = {"operation_id": 0, "status": "completed"}


class QdrantDouble:
    def __init__(self):
        self.local = QdrantClient(":memory:")
        self.api_key = None
        self.version = "1.19.0"
        self.down = False  # drops each connection
        self.awake = threading.Event()  # answers nothing while clear
        self.awake.set()
        self.before = lambda route: None
        self.requests = []
        self.indexes = {}
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.double = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self._thread = threading.Thread(target=self._server.serve_forever, args=[0.01])
        self._thread.start()

    def close(self):
        self.awake.set()
        self._server.shutdown()
        self._server.server_close()
        self._thread.join()

    def answer(self, method, target, key, raw):
        url = urlsplit(target)
        _, _, name, *rest = url.path.split("/")
        route, body = f"{method} {'/'.join(rest)}".strip(), json.loads(raw or "{}")
        if key != self.api_key:
            return 401, "Invalid API key"
        if len(raw) > _MOST_BYTES:
            return 400, "Payload is larger than allowed"
        self.before(route)
        with self._lock:
            self.requests.append((route, parse_qs(url.query), raw))
            exists = self.local.collection_exists(name)
            if route == "GET exists":
                return 200, {"exists": exists}
            if exists == (route == "PUT"):
                return (409, "Collection exists") if exists else (404, "No such collection")
            if missing := set(_filtered_fields(body)) - set(self.indexes.get(name, ())):
                return 400, f"Index required but not found for {missing}"
            try:
                return 200, self._run(route, name, body)
            except (ValueError, AssertionError) as error:
                return 400, str(error)

    def _run(self, route, name, body):
        local = self.local
        match route:
            case "PUT":
                asked = models.CreateCollection(**body)
                self.indexes[name] = {}
                return local.create_collection(
                    name, asked.vectors, asked.sparse_vectors, metadata=asked.metadata
                )
            case "DELETE":
                return local.delete_collection(name)
            case "GET":
                indexed = models.PayloadIndexInfo(data_type="keyword", points=0)
                schema = dict.fromkeys(self.indexes.get(name, ()), indexed)
                return local.get_collection(name).model_copy(update={"payload_schema": schema})
            case "POST points":
                return local.retrieve(name, models.PointRequest(**body).ids)
            case "POST points/scroll":
                asked = models.ScrollRequest(**body)
                points, offset = local.scroll(name, asked.filter, asked.limit, offset=asked.offset)
                return {"points": points, "next_page_offset": offset}
            case "POST points/query/batch":
                return local.query_batch_points(name, models.QueryRequestBatch(**body).searches)
            case "PUT index":
                asked = models.CreateFieldIndex(**body)
                self.indexes.setdefault(name, {})[asked.field_name] = asked.field_schema
            case "PUT points":
                local.upsert(name, models.PointsList(**body).points)
            case "POST points/delete":
                local.delete(name, TypeAdapter(models.PointsSelector).validate_python(body))
            case "POST points/payload":
                asked = models.SetPayload(**body)
                local.set_payload(name, asked.payload, asked.filter)
            case _:
                raise ValueError(f"unknown route {route}")
        return _DONE


def _filtered_fields(value):
    if isinstance(value, dict):
        if "key" in value:
            yield value["key"]
        value = [part for name, part in value.items() if name not in ("vector", "query")]
    if isinstance(value, list):
        for part in value:
            yield from _filtered_fields(part)


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        double = self.server.double
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        if double.down or not double.awake.is_set():
            double.awake.wait()
            return
        if self.path == "/":
            status, reply = 200, {"title": "qdrant", "version": double.version}
        else:
            key = self.headers.get("api-key")
            status, result = double.answer(self.command, self.path, key, raw)
            reply = {"result": result, "status": "ok"} if status == 200 else {"status": result}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(to_json(reply))

    do_GET = do_PUT = do_POST = do_DELETE = respond

    def log_message(self, *_):
        """Keeps the tests' output quiet."""
