"""A mock of OpenAI's API on loopback, whose replies a test scripts."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.project import scripted_reply


def prompt_of(body):
    return body["prompt"] if "prompt" in body else body["messages"][-1]["content"]


def completion(text, finish_reason="stop", **message):
    choice = {"index": 0, "text": text, "message": {"content": text, **message}, "finish_reason": finish_reason}
    return {"model": "served-2026", "choices": [choice], "usage": {"prompt_tokens": 7, "completion_tokens": 3}}


def answer_sums(body):
    return completion(scripted_reply(prompt_of(body)))


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.calls.append({"path": self.path, "key": self.headers["Authorization"], **body})
        self.server.current.client_address = self.client_address
        answer = self.server.script(body)
        status, content, headers = answer if isinstance(answer, tuple) else (200, answer, {})
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        with suppress(OSError):  # the client may have timed out
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *args):
        pass


@contextmanager
def mock_api(script=answer_sums):
    """`script(body)` gives the JSON to reply with, or (status, content, headers)."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.script, server.calls, server.current = script, [], threading.local()
    server.url = f"http://127.0.0.1:{server.server_port}/v1"
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


def served_model(url, model="mock", **settings):
    lines = {"backend": "openai", "model": model, "base_url": url, "max_retries": 0, **settings}
    return "".join(f"{key}: {json.dumps(value)}\n" for key, value in lines.items())
