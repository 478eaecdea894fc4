#!/usr/bin/env python3
"""What a span costs, and how many a second a recording takes. Run it after `make`."""

import json
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WAYMARK = ROOT / "build" / "waymark"
LIBRARY = ROOT / "build" / "libwaymark-signpost.a"
RATES = (1_000_000, 5_000_000)


def output(*argv: object) -> str:
    return subprocess.run([str(word) for word in argv], check=True, capture_output=True, text=True).stdout


def costs(printed: str) -> str:
    median, mean, by_hand = map(float, printed.split())
    return f"median {median:.1f} ns ({median / by_hand:.2f} of {by_hand:.1f} ns by hand), mean {mean:.1f} ns"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        program, recording = Path(scratch, "signposts"), Path(scratch, "perf.data")
        output("cc", "-O2", f"-I{ROOT}/include", ROOT / "bench" / "signposts.c", LIBRARY, "-pthread", "-o", program)
        print(f"not recorded: {costs(output(program))}")
        for rate in RATES:
            printed = output(WAYMARK, "record", "-o", recording, "--", program, rate)
            found = json.loads(output(WAYMARK, "spans", recording, "--format", "json"))
            size = recording.stat().st_size / found["spans"][0]["count"]
            print(f"{rate:,} a second: {costs(printed)}; {found['dropped']} dropped; {size:.1f} bytes a span")


if __name__ == "__main__":
    main()
