"""What stands around a public catalogue: a rate limit, a token service, and stores that check signatures.

Run in a folder that holds items.json, it starts `rustac serve` behind itself, prints its own address, and ends with
its input. Files are under /open/ and, for a token, under /signed/. /set?name=number changes `SETTINGS`, and /log gives
the requests since it was last asked.
"""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection
from http.server import ThreadingHTTPServer
from importlib.metadata import files
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from range_server import Ranges

API = "/api/stac/v1"
SETTINGS = {"refusals": 0, "token_uses": 10**6, "token_seconds": 3600, "offline": 0, "pages": 10**6}
TOKENS, LOG = {}, []


def new_token():
    TOKENS[secret := f"SECRET{len(TOKENS)}"] = SETTINGS["token_uses"]
    return secret


class Gateway(Ranges):
    def do_GET(self):  # noqa: N802
        address = urlsplit(self.path)  # as a proxy, it is asked for whole addresses
        query, proxied = dict(parse_qsl(address.query)), bool(address.netloc)
        self.path = address._replace(scheme="", netloc="").geturl()
        if address.path == "/set":
            SETTINGS.update({name: int(value) for name, value in query.items()})
            return self.answer(200, {})
        if address.path == "/log":
            return self.answer(200, [LOG.pop(0) for _ in range(len(LOG))])
        LOG.append({"path": self.path, "range": self.headers["Range"], "proxied": proxied})
        if SETTINGS["offline"]:
            return self.answer(404, {})
        if address.path.startswith("/api/") and SETTINGS["refusals"]:
            SETTINGS["refusals"] -= 1
            return self.answer(429, {"message": "Rate limit is exceeded."})
        if address.path.startswith("/api/sas/v1/token/"):
            expiry = f"{datetime.now(UTC) + timedelta(seconds=SETTINGS['token_seconds']):%Y-%m-%dT%H:%M:%SZ}"
            return self.answer(200, {"msft:expiry": expiry, "token": f"sp=rl&sv=2024-05-04&sig={new_token()}"})
        if address.path == f"{API}/search":
            SETTINGS["pages"] -= 1
            if SETTINGS["pages"] < 0:
                return self.answer(200, {"message": "Endpoint request timed out"})
        if address.path.startswith(API):
            return self.forward()
        if address.path.startswith("/signed/"):
            if TOKENS.get(query.get("sig"), 0) <= 0:
                return self.answer(403, {})
            TOKENS[query["sig"]] -= 1
        self.path = "/" + address.path.rpartition("/")[2]
        if self.command == "HEAD":
            return super().do_HEAD()
        return super().do_GET() if self.headers["Range"] else super(Ranges, self).do_GET()

    do_HEAD = do_POST = do_GET  # noqa: N815

    def forward(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        with closing(HTTPConnection("127.0.0.1", self.server.rustac)) as rustac:
            path = "/" + self.path.removeprefix(API).lstrip("/")
            rustac.request(self.command, path, body, {"Content-Type": "application/json"})
            reply = rustac.getresponse()
            inner, outer = f"127.0.0.1:{self.server.rustac}", f"127.0.0.1:{self.server.server_port}{API}"
            content = reply.read().decode().replace(inner, outer).replace("{token}", new_token())
            self.answer(reply.status, content.encode())

    def answer(self, status, content):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Length", len(content))
        self.send_header("Retry-After", 0)
        self.end_headers()
        self.wfile.write(content * (self.command != "HEAD"))


def serve():
    ThreadingHTTPServer.request_queue_size = 64
    server = ThreadingHTTPServer(("127.0.0.1", 0), Gateway)
    root = f"http://127.0.0.1:{server.server_port}"
    Path("served.json").write_text(Path("items.json").read_text().replace("{root}", root))
    with socket.create_server(("127.0.0.1", 0)) as spare:
        server.rustac = spare.getsockname()[1]
    program = next(file for file in files("rustac") if file.stem == "rustac" and file.parts[0] == "..")
    places = ["--addr", f"127.0.0.1:{server.rustac}"]
    command = [program.locate(), "serve", "served.json", "--create-collections"]
    with subprocess.Popen([*command, *places], stdout=subprocess.DEVNULL) as rustac:
        while rustac.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", server.rustac)):
                break
            time.sleep(0.05)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        print(root, flush=True)
        sys.stdin.read()
        rustac.kill()
    os._exit(0)


if __name__ == "__main__":
    serve()
