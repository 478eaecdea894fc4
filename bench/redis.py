"""A redis-server of our own, on a Unix socket in the current directory."""

import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench import harness
from bench.harness import Failed, words


@contextmanager
def server(socket: str, recorder: list[str]) -> Iterator[None]:
    # Debian's redis-server is a link to redis-check-rdb, whose package starts no service.
    program = Path("redis-server").absolute()
    if not program.exists():
        program.symlink_to(str(shutil.which("redis-server") or shutil.which("redis-check-rdb")))
    command = words(*recorder, program, "--port", 0, "--unixsocket", socket, "--save", "")
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while not Path(socket).exists():
                if process.poll() is not None:
                    raise Failed("redis-server did not start")
                time.sleep(0.01)
            yield
            harness.run("redis-cli", "-s", socket, "shutdown")
        except BaseException:
            process.terminate()
            raise
