"""The HTTP handling that proxy.py and mock_store.py share."""

from http.server import BaseHTTPRequestHandler

HOST = "127.0.0.1"


class BaseHandler(BaseHTTPRequestHandler):
    """A subclass defines handle_request(body)."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def send(self, status, body, headers=()):
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        if not any(name.lower() == "content-length" for name, _ in headers):
            self.send_header("Content-Length", len(body))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def dispatch_request(self):
        self.handle_request(self.rfile.read(int(self.headers.get("Content-Length", 0))))

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = dispatch_request

    def log_message(self, *_):
        pass
