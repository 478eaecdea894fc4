"""Writes a recording from a description of what threads did, so that every figure in it is known.

Times are microseconds. Stacks are names with spaces between, root first; "..." as the root cuts one.
"""

import struct
from pathlib import Path

PID = 4000
START = 1_000_000
CODE = 0x10000
PERIOD = 100
CLOCK, CARRIER, SWITCHES, OFF_CPU, SMALL_CORES = 1, 2, 3, 4, 5
SWITCHES_BIT, STACKS_BIT, WAKERS_BIT = 1, 2, 4
USER_MODE, KERNEL_MODE = 1 << 4, 1 << 5
USER = 2**64 - 512


def varints(*numbers):
    encoded = bytearray()
    for number in numbers:
        while number >= 128:
            encoded.append(number & 127 | 128)
            number >>= 7
        encoded.append(number)
    return bytes(encoded)


def padded(data, already=0):
    return data + bytes(-(len(data) + already) % 8)


def record(kind, misc, body):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def attr(event, config, raw=False, switches=False, hertz=0, period=1, excluded=0):
    """A software event; or with a frequency, a hardware one."""
    sample_type = 1 | 2 | 4 | 32 | 256 | 1 << 16 | raw << 10  # ip, tid, time, chain, period, identifier
    flags = 1 << 18 | switches << 26 | bool(hertz) << 10 | excluded
    magic = (event == CARRIER) * 0x6B72616D796177
    head = struct.pack("<IIQQQQQ8xQ", not hertz, 128, config, hertz or period, sample_type, 0, flags, magic)
    return record(64, 0, head + struct.pack("<44xH18xQ", 0xFFFF, event))


class Scene:
    def __init__(self, switches=True, user_only=False, gaps=True):
        """Without gaps the clock is one that readers do not set against switches: it excludes user mode."""
        excluded = USER_MODE * (not gaps) | KERNEL_MODE * user_only
        self.switches = switches
        self.records = []
        self.functions = {}
        self.sites = {}
        self.spans = 0
        self.first_attr = attr(CLOCK, 0, switches=switches, period=PERIOD * 1000, excluded=excluded)
        self.more_attrs = b""
        self.other(0, PID, 1, 2, struct.pack("<IIQQQ", PID, PID, CODE, 1 << 20, CODE) + padded(b"//anon\0"))

    def other(self, time, tid, kind, misc, body=b""):
        self.records.append((time, record(kind, misc, body + struct.pack("<IIQQ", PID, tid, self.ns(time), CLOCK))))

    @staticmethod
    def ns(time):
        return (START + time) * 1000

    def chain(self, stack):
        chain = [
            0 if name == "..." else CODE + 16 * self.functions.setdefault(name, len(self.functions)) + 8
            for name in reversed(stack.split())
        ]
        return [USER, *chain] if chain else []

    def sample(self, time, tid, stack, period=0, event=CLOCK, payload=None):
        chain = self.chain(stack)
        ip = chain[1] if chain else 0
        body = struct.pack(
            f"<QQIIQQQ{len(chain)}Q", event, ip, PID, tid, self.ns(time), period * 1000, len(chain), *chain
        )
        if payload:
            payload = padded(payload, 4)
            body += struct.pack("<I", len(payload)) + payload
        self.records.append((time, record(9, 2, body)))

    def note(self, time, tid, kind, value=0, stack=""):
        self.sample(time, tid, stack, event=CARRIER, payload=bytes([3, 1]) + varints(kind, value))

    def summed_wait(self, tid, stack, duration, packed):
        """As perf record --off-cpu writes it, after all else; newer versions pack it into raw data."""
        name = record(78, 0, struct.pack("<QQ", 2, OFF_CPU) + padded(b"offcpu-time\0"))
        self.more_attrs = attr(OFF_CPU, 10, raw=packed) + name
        if packed:
            chain = self.chain(stack)
            payload = struct.pack(f"<IIQQ{len(chain)}QQ", PID, tid, duration * 1000, len(chain), *chain, 0)
            self.sample(2**53, 0, "", event=OFF_CPU, payload=payload)
        else:
            self.sample(2**53, tid, stack, duration, OFF_CPU)

    def on_hybrid_cpu(self):
        """Cycles take the clock's place, at 10 kHz, with an event for each kind of core."""
        self.first_attr = attr(CLOCK, 4 << 32, switches=self.switches, hertz=10_000)
        self.more_attrs = attr(SMALL_CORES, 8 << 32, hertz=10_000)

    def thread(self, tid, name, time=0):
        """It is running from then on."""
        self.other(time, tid, 3, 0, struct.pack("<II", PID, tid) + padded(name.encode() + b"\0"))
        self.switch_in(time, tid)

    def switch_in(self, time, tid):
        if self.switches:
            self.other(time, tid, 14, 0)

    def switch_out(self, time, tid, preempted=False):
        if self.switches:
            self.other(time, tid, 14, 1 << 13 | preempted << 14)

    def exit(self, time, tid):
        self.other(time, tid, 4, 0, struct.pack("<IIIIQ", PID, PID, tid, tid, self.ns(time)))

    def lose(self, time):
        self.other(time, PID, 2, 0, struct.pack("<QQ", CLOCK, 5))

    def detail(self, time, bits):
        self.note(time, PID, 5, bits)

    def run(self, time, tid, stack, duration, period=PERIOD, event=CLOCK):
        for at in range(time + period // 2, time + duration, period):
            self.sample(at, tid, stack, period, event)
        return time + duration

    def wait(self, time, tid, stack, duration, waker=None, delay=0, preempted=False):
        """waker is a tid and a stack, or "interrupt"; delay is how long before the end it acts."""
        end = time + duration
        if stack:
            self.note(time, tid, 1, stack=stack)
        self.switch_out(time, tid, preempted)
        if waker == "interrupt":
            self.note(end - delay, tid, 4, tid)
        elif waker:
            self.note(end - delay, waker[0], 3, tid, waker[1])
        self.switch_in(end, tid)
        return end

    def span(self, name, begin, end, tid, arg=0, end_tid=None, function=""):
        if name not in self.sites:
            self.sites[name] = len(self.sites) + 1
            site = varints(self.sites[name], 1) + f"{name}\0a.c\0{function}\0".encode()
            self.sample(0, PID, "", event=CARRIER, payload=bytes([1, 1]) + site)
        self.spans += 1
        for time, thread, kind, rest in (begin, tid, 2, [arg]), (end, end_tid or tid, 3, []):
            item = varints(self.sites[name] * 8 + kind, 2 * self.ns(time), 2 * self.spans, *rest)
            self.sample(time, thread, "", event=CARRIER, payload=bytes([2, 1]) + item)

    def heap(self, time, tid, address, size=None, stack="", interval=1, late=0):
        """An allocation, or without a size a free. It stands in the file as if it came `late` later."""
        item = varints(
            2 if size is None else 1, 2 * self.ns(time), 2 * address, *([] if size is None else [size, interval])
        )
        self.sample(time + late, tid, stack, event=CARRIER, payload=bytes([4, 1]) + item)

    def save(self):
        """Writes perf.data, and gives the flags with which its functions have names."""
        Path("root/tmp").mkdir(parents=True, exist_ok=True)
        Path(f"root/tmp/perf-{PID}.map").write_text(
            "".join(f"{CODE + 16 * index:x} 10 {name}\n" for name, index in self.functions.items())
        )
        attrs = self.first_attr + attr(CARRIER, 10, raw=True) + attr(SWITCHES, 3)
        records = b"".join(data for _, data in sorted(self.records, key=lambda timed: timed[0]))
        Path("perf.data").write_bytes(b"PERFILE2" + struct.pack("<Q", 16) + attrs + self.more_attrs + records)
        return "--symfs", "root"
