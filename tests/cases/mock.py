"""An API on loopback, whose replies the case's answer.py gives."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from answer import answer


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = request.get("prompt") or "\n".join(turn["content"] for turn in request["messages"])
        said = answer(request, prompt, self.headers)
        text = said["text"]
        for stop in request.get("stop") or ():
            text = text.split(stop)[0]
        choice = {"text": text} if "prompt" in request else {"message": {"role": "assistant", "content": text}}
        choice["finish_reason"] = said.get("finish", "stop")
        body = json.dumps({"model": said.get("model", request["model"]), "choices": [choice]}).encode()
        self.send_response(said.get("status", 200))
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(HTTPServer):
    request_queue_size = 64


server = Server(("127.0.0.1", 0), Handler)
Path("port").write_text(str(server.server_port))
server.serve_forever()
