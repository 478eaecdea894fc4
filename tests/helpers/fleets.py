"""What the tests of fleets share: a database, the contents of profiles, and a relay that fails as networks do."""

import gzip
import ssl
import struct
import threading
import uuid
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import clickhouse
from support import WAYMARK, ask, run, stack_weights

ODD_FUNCTION = "between'\"\\);--"
FEATURE_CLOCK_DATA = 29


class Fleet:
    """A database of its own."""

    def __init__(self, server):
        self.server, self.database = server, f"test-{uuid.uuid4().hex[:8]}"

    def argv(self, *argv, url=None):
        return [WAYMARK, "fleet", "--url", url or self.server.url, "--database", self.database, *argv]

    def __call__(self, *argv, url=None, **options):
        return run(*self.argv(*argv, url=url), **options)

    def sql(self, statement, server=None):
        return (server or self.server).sql(statement.replace("DB.", f"`{self.database}`."))

    def profile(self, *flags):
        assert "warning" not in self("query", *flags).stderr
        return contents("fleet.data")


def contents(*paths, flags=()):
    """Every stack's weight, and the samples of each function in each file, over all the paths."""
    total = Counter()
    for path in paths:
        total.update(stack_weights(*flags, path))
        for event in ask("report", "--sort", "comm,dso,symbol", *flags, path)["events"]:
            for row in event["rows"]:
                total[event["name"], row["comm"], row["dso"], row["symbol"]] += row["samples"]
    return +total


def clock_offset(path):
    """Where a recording has its pair of wall-clock time and sample time."""
    data = path.read_bytes()
    start, size, features = struct.unpack_from("<2Q16xQ", data, 40)
    index = bin(features & ((1 << FEATURE_CLOCK_DATA) - 1)).count("1")
    return struct.unpack_from("<Q", data, start + size + 16 * index)[0] + 8


def moved(path, to, seconds):
    """A copy of a recording whose recorder started at this time."""
    data = bytearray(path.read_bytes())
    struct.pack_into("<Q", data, clock_offset(path), int(seconds) * 10**9)
    Path(to).write_bytes(data)
    return Path(to)


@contextmanager
def relay(server, meddle, certificate=None):
    """Gives an address whose requests go to meddle(text, forward), which answers (status, body) or None to hang up."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            headers = {name: self.headers[name] for name in ("Content-Encoding", "Authorization") if self.headers[name]}
            text = self.path + (gzip.decompress(body) if "INSERT" in self.path else body).decode(errors="replace")
            answer = meddle(text, lambda: clickhouse.post(server.url + self.path, body, headers))
            self.close_connection = not answer
            if answer:
                self.send_response(answer[0])
                self.send_header("Content-Length", str(len(answer[1])))
                self.end_headers()
                self.wfile.write(answer[1])

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            listener.socket = context.wrap_socket(listener.socket, server_side=True)
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if certificate else 'http'}://127.0.0.1:{listener.server_port}"
        finally:
            listener.shutdown()


def once(trigger, fault):
    """Meddles with the first request that holds the trigger."""

    def meddle(text, forward):
        if meddle.done or trigger not in text:
            return forward()
        meddle.done = True
        return fault(forward)

    meddle.done = False
    return meddle
