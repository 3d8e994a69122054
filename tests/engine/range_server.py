"""Serves the working folder with byte ranges, as a cloud store does. Run as a script, it prints its port."""

import os
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


class Ranges(SimpleHTTPRequestHandler):
    def do_GET(self):
        if not os.path.isfile(self.translate_path(self.path)):
            self.send_error(404)
            return
        with open(self.translate_path(self.path), "rb") as file:
            whole = file.read()
        start, stop = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        part = whole[start : stop + 1]
        self.send_response(206)
        self.send_header("Content-Range", f"bytes {start}-{start + len(part) - 1}/{len(whole)}")
        self.send_header("Content-Length", len(part))
        self.end_headers()
        self.wfile.write(part)

    def log_message(self, *arguments):
        """Quiet."""


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Ranges)
    print(server.server_port, flush=True)
    server.serve_forever()
