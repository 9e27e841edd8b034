"""A chat model that answers from a script, and a server that stands in for a provider."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from stilltrue._storage.ledger import jobs

NOTHING = '{"claims": []}'


def claim(quote, attribute, value, *, subject="speaker", modality="asserted", on=None, **relations):
    """Goes with the message that holds `on` or `quote`. A relation names its target's words.

    With `points`, those words are also given as the outdated ones.
    """
    fields = {"points": relations.pop("points", False), "until": relations.pop("until", "")}
    fields |= {"subject": subject, "attribute": attribute, "value": value, "modality": modality}
    return {"on": on or quote, "quote": quote, **fields, "relations": relations}


def shown(prompt):
    return json.loads(prompt.rsplit("\n", 1)[1])


class Model:
    """Gives those of `claims` whose message it is shown. `before` runs first, and may reply."""

    def __init__(self):
        self.claims, self.prompts, self.before = [], [], lambda prompt: None
        self.rejects = []

    def __call__(self, prompt, schema):
        self.prompts.append(prompt)
        reply = self.before(prompt)
        return self.answer(prompt) if reply is None else reply

    def answer(self, prompt):
        data = shown(prompt)
        found = []
        for each in self.claims:
            for message in (m for m in data["messages"] if each["on"] in m["text"]):
                relations = [
                    {"id": other["id"], "relation": relation, "words": words * each["points"]}
                    for relation, words in each["relations"].items()
                    for other in data["beliefs"] + data["messages"]
                    if words in other["text"] and other is not message
                ]
                given = {
                    name: value for name, value in each.items() if name not in ("on", "points")
                }
                found.append({**given, "message": message["id"], "relations": relations})
        noted = (each for message in data["messages"] for each in message.get("noted", ()))
        rejected = [each["id"] for each in noted if any(w in each["text"] for w in self.rejects)]
        return json.dumps({"claims": found, "rejected": rejected})


def counts(memory):
    return memory.stats().counters


def queue(memory):
    with memory._parts.ledger.read() as connection:
        return jobs.queued(connection)


def read_again(memory):
    """As a later version of the LLM's reader would."""
    reader = memory._parts.rereader.llm.reader
    vars(reader)["version"] = reader.version + "+"
    assert memory.reread().queued
    memory.flush(20)


def statuses(scope):
    return {belief.text: belief.status for belief in scope.beliefs()}


def completion(content, finish_reason="stop"):
    choice = {"message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}
    return 200, {"choices": [choice]}


class Server(ThreadingHTTPServer):
    """`respond` takes a request's JSON, and gives a status and a body, or None to hang up."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.respond = [], lambda request: completion(NOTHING)
        self._thread = threading.Thread(target=self.serve_forever, args=(0.01,))
        self._thread.start()

    def stop(self):
        self.shutdown()
        self._thread.join()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append({"path": self.path, "headers": self.headers, **request})
        if response := self.server.respond(request):
            status, body = response
            data = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            self.send_header("Location", f"{self.server.url}/elsewhere")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *args):
        """Keeps the test's output clean."""
