"""A proxy on loopback that injects faults between Sinter and the test's own MinIO.

Usage: proxy.py MINIO_PORT. It prints its own port. The body of a PUT to /faults replaces the rules,
one per line, as "FAULT PERIOD PATTERN": the fault is injected into every PERIOD-th request whose
"METHOD URL" matches PATTERN. A GET of /faults returns the number of faults injected since.

A fault is a key of RESPONSES, or one of:
  drop-request    closes the connection without forwarding the request
  drop-response   forwards the request, and closes the connection without responding
  truncate        sends the response's headers and half of its body
  corrupt         changes the first byte of the request's body
  require-md5     rejects a request without Content-MD5, as an Object Lock bucket on AWS does
"""

import http.client
import re
import sys
import threading
from dataclasses import dataclass
from http.server import ThreadingHTTPServer

from handler import HOST, BaseHandler

# Responses that are sent without forwarding the request.
RESPONSES = {
    "throttle": (503, "<Error><Code>SlowDown</Code></Error>"),
    "late-error": (200, "<Error><Code>InternalError</Code></Error>"),
    "empty-result": (200, ""),
    "keep-alive-only": (200, '<?xml version="1.0" encoding="UTF-8"?>\n    '),
    "partial-error": (200, "<Error><Code>Inter"),
    "partial-result": (200, "<CompleteMultipartUploadResult><ETag>0</ETag>"),
    "deny": (403, "<Error><Code>AccessDenied</Code><Message>Got {headers}</Message></Error>"),
    "web-page": (200, "<html>Welcome</html>"),
    "not-implemented": (501, "<Error><Code>NotImplemented</Code></Error>"),
    "redirect": (301, "<Error><Code>PermanentRedirect</Code></Error>"),
}


@dataclass
class Rule:
    fault: str
    period: int
    pattern: str
    match_count: int = 0


class FaultInjector:
    def __init__(self):
        self.lock = threading.Lock()
        self.set_rules("")

    def set_rules(self, text):
        with self.lock:
            lines = (line.split(" ", 2) for line in text.splitlines())
            self.rules = [Rule(fault, int(period), pattern) for fault, period, pattern in lines]
            self.fault_count = 0

    def select_fault(self, request):
        with self.lock:
            for rule in self.rules:
                if re.search(rule.pattern, request):
                    rule.match_count += 1
                    if rule.match_count % rule.period == 0:
                        self.fault_count += 1
                        return rule.fault
        return None


class Handler(BaseHandler):
    def forward_request(self, body, fault):
        if fault == "corrupt":
            body = bytes([body[0] ^ 1]) + body[1:]
        store = http.client.HTTPConnection(HOST, int(sys.argv[1]))
        store.request(self.command, self.path, body, dict(self.headers))
        response = store.getresponse()
        content = response.read()
        store.close()
        headers = [pair for pair in response.getheaders() if pair[0] != "Transfer-Encoding"]
        if fault == "truncate":
            self.send(response.status, content[: len(content) // 2], headers)
        elif fault != "drop-response":
            self.send(response.status, content, headers)

    def handle_request(self, body):
        if self.path == "/faults":
            if self.command == "PUT":
                injector.set_rules(body.decode())
            self.send(200, str(injector.fault_count).encode())
            return
        fault = injector.select_fault(f"{self.command} {self.path}")
        if fault in RESPONSES:
            status, text = RESPONSES[fault]
            region = [("x-amz-bucket-region", "eu-north-1")] if fault == "redirect" else []
            self.send(status, text.format(headers=self.headers).encode(), region)
        elif fault == "require-md5" and "Content-MD5" not in self.headers:
            self.send(400, b"<Error><Code>InvalidRequest</Code></Error>")
        else:
            if fault != "drop-request":
                self.forward_request(body, fault)
            self.close_connection = fault in ("drop-request", "drop-response", "truncate")


injector = FaultInjector()
server = ThreadingHTTPServer((HOST, 0), Handler)
print(server.server_address[1], flush=True)
server.serve_forever()
