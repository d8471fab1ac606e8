"""A webhook on the head's loopback, which keeps the changes of alerts that it is told of."""
import json
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

from harness.hosts import Machine


class Webhook:
    def __init__(self, head: Machine) -> None:
        states: dict[str, list[str]] = defaultdict(list)

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                states[message["alert"]] += [change["state"] for change in message["changes"]]
                self.send_response(200)
                self.end_headers()

            def log_message(self, *_: object) -> None:
                pass

        with head.inside():
            server = HTTPServer(("127.0.0.1", 0), Handler)
        Thread(target=server.serve_forever, daemon=True).start()
        self.states = states  # by alert, in the order of their arrival
        self.url = f"http://127.0.0.1:{server.server_port}/"
