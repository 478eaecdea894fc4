"""The perf maps that recorded programs leave in /tmp, where the next process with the same pid would meet them."""

import re
from pathlib import Path

from support import waymark


def perf_maps():
    return set(Path("/tmp").glob("perf-*.map"))


def remove_perf_maps(directory=Path()):
    """Those of the processes in the directory's recordings. The rest may be another test's, or the user's."""
    for recording in directory.glob("*.data*"):
        tasks = waymark("script", "-i", recording, "-G", "--show-task-events", status=None).stdout
        for pid in set(re.findall(r"PERF_RECORD_(?:FORK\(|COMM.*:)(\d+)[:/]", tasks)):
            Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
