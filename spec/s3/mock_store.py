"""A mock S3 server on loopback, for behaviour that MinIO does not have. It prints its port.

A bucket named in-REGION rejects requests that are signed for another region. Every bucket holds
OBJECTS. Uploaded parts are discarded, and a GET of /part-sizes returns their distinct sizes.
"""

import re
from http.server import ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, unquote

from handler import HOST, BaseHandler

OBJECTS = {
    "/rooted": b"rooted\n",
    "dots/../up": b"literal\n",
    "dots/./same": b"dot\n",
    "empty": b"",
    "marked/dir": b"",
    "marked/dir/a": b"a\n",
    "marked/dir/b": b"b\n",
    "one": b"1\n",
    "slashes//a": b"double\n",
    "slashes/b": b"single\n",
    "up": b"normalised\n",
}
ETAG = ("ETag", '"0"')

part_sizes = set()


def build_listing(prefix):
    items = {}
    for key, content in OBJECTS.items():
        if not key.startswith(prefix):
            continue
        segment, slash, _ = key[len(prefix) :].partition("/")
        name = quote(prefix + segment + slash)
        items[name] = (
            f"<CommonPrefixes><Prefix>{name}</Prefix></CommonPrefixes>"
            if slash
            else f"<Contents><Key>{name}</Key><Size>{len(content)}</Size><ETag>0</ETag></Contents>"
        )
    fields = "<IsTruncated>false</IsTruncated><EncodingType>url</EncodingType>"
    return f"<ListBucketResult>{fields}{''.join(items.values())}</ListBucketResult>".encode()


class Handler(BaseHandler):
    def handle_request(self, body):
        path, _, query_text = self.path.partition("?")
        bucket, _, key = unquote(path[1:]).partition("/")
        query = dict(parse_qsl(query_text, keep_blank_values=True))
        scope = re.search(r"/\d{8}/([^/]+)/s3/", self.headers.get("Authorization", ""))
        if bucket == "part-sizes":
            self.send(200, " ".join(map(str, sorted(part_sizes))).encode())
        elif bucket.startswith("in-") and scope[1] != bucket[3:]:
            status = 301 if self.command == "HEAD" else 400
            self.send(status, b"<Error/>", [("x-amz-bucket-region", bucket[3:])])
        elif "uploads" in query:
            root = b"InitiateMultipartUploadResult"
            self.send(200, b"<%s><UploadId>1</UploadId></%s>" % (root, root))
        elif "partNumber" in query:
            part_sizes.add(len(body))
            self.send(200, b"", [ETAG])
        elif "list-type" in query and bucket == "unlistable":
            self.send(403, b"<Error><Code>AccessDenied</Code></Error>")
        elif "list-type" in query:
            self.send(200, build_listing(query["prefix"]))
        elif key in OBJECTS:
            self.send(200, OBJECTS[key], [ETAG])
        else:
            self.send(404, b"<Error><Code>NoSuchKey</Code></Error>")


server = ThreadingHTTPServer((HOST, 0), Handler)
print(server.server_address[1], flush=True)
server.serve_forever()
