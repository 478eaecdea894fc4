"""Throwaway ClickHouse servers on loopback, for the tests and the benchmark of fleets."""

import os
import shutil
import socket
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

PROGRAM = shutil.which("clickhouse-server", path=f"{os.environ.get('PATH', '')}:/usr/sbin")
CLUSTER = "shards"
PASSWORD = "s3cret: 'pass\" @word"  # of the users "pusher" and "reader"

CONFIG = """<yandex>
  <logger><level>warning</level><log>{home}/log</log></logger>
  <listen_host>127.0.0.1</listen_host>
  <http_port>{http_port}</http_port>
  <tcp_port>{tcp_port}</tcp_port>
  <path>{home}/</path>
  <tmp_path>{home}/tmp/</tmp_path>
  <users_config>users.xml</users_config>
  <mark_cache_size>67108864</mark_cache_size>
  <remote_servers><{cluster}>{shards}</{cluster}></remote_servers>
</yandex>"""
SHARD = "<shard><replica><host>127.0.0.1</host><port>{}</port></replica></shard>"
USER = """<{0}><password>{1}</password><profile>{2}</profile><quota>default</quota>
  <networks><ip>127.0.0.1</ip></networks></{0}>"""
USERS = f"""<yandex>
  <profiles><default/><reading><readonly>1</readonly></reading></profiles>
  <quotas><default/></quotas>
  <users>{USER.format("default", "", "default")}{USER.format("pusher", PASSWORD, "default")}
    {USER.format("reader", PASSWORD, "reading")}</users>
</yandex>"""


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        ports = [one.getsockname()[1] for one in sockets]
    return ports


def post(url: str, body: bytes, headers: dict[str, str]) -> tuple[int, bytes]:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(urllib.request.Request(url, body, headers), timeout=300) as answer:
            return answer.status, answer.read()
    except urllib.error.HTTPError as refusal:
        return refusal.code, refusal.read()


class Server:
    def __init__(self, home: Path, http_port: int, tcp_port: int, cluster_ports: list[int]) -> None:
        self.home, self.url = home, f"http://127.0.0.1:{http_port}"
        shards = "".join(SHARD.format(port) for port in cluster_ports)
        config = CONFIG.format(home=home, http_port=http_port, tcp_port=tcp_port, cluster=CLUSTER, shards=shards)
        home.mkdir()
        (home / "config.xml").write_text(config)
        (home / "users.xml").write_text(USERS)
        self.start()

    def start(self) -> None:
        command = [str(PROGRAM), f"--config-file={self.home}/config.xml"]
        environment = {**os.environ, "CLICKHOUSE_WATCHDOG_ENABLE": "0"}
        with (self.home / "output").open("ab") as output:
            self.process = subprocess.Popen(command, cwd=self.home, env=environment, stdout=output, stderr=output)

    def wait(self) -> None:
        deadline = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                self.sql("SELECT 1")
                return
            except OSError:
                time.sleep(0.05)
        raise RuntimeError(f"ClickHouse did not start: {(self.home / 'output').read_text()}")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def sql(self, statement: str) -> str:
        status, answer = post(self.url, statement.encode(), {})
        if status != 200:
            raise RuntimeError(answer.decode(errors="replace"))
        return answer.decode(errors="replace").strip()


@contextmanager
def servers(directory: Path, count: int) -> Iterator[list[Server]]:
    """Running servers, which know each other as the shards of CLUSTER."""
    ports = free_ports(2 * count)
    with ExitStack() as stack:
        started = []
        for i in range(count):
            started.append(Server(directory / f"clickhouse-{i}", ports[i], ports[count + i], ports[count:]))
            stack.callback(started[-1].kill)
        for server in started:
            server.wait()
        yield started
