"""Writes perf.data files by the format's description, with none of waymark's code."""

import ctypes
import ctypes.util
import struct
from pathlib import Path

# ruff: noqa: SIM905
FIELDS = """ip tid time addr read callchain id cpu period stream_id raw branches regs_user stack weight data_src
    identifier transaction regs_intr phys_addr aux cgroup data_page_size code_page_size weight_struct""".split()
BODY_ORDER = """identifier ip tid time addr id stream_id cpu period read callchain raw branches regs_user stack weight
    weight_struct data_src transaction regs_intr phys_addr cgroup data_page_size code_page_size aux""".split()
TRAILER_ORDER = "tid time id stream_id cpu identifier".split()
USUAL = "ip tid time period callchain"

KERNEL, USER, GUEST_KERNEL, GUEST_USER = 1, 2, 4, 5
IN_KERNEL, IN_USER, DEFERRED = 2**64 - 128, 2**64 - 512, 2**64 - 640
SAMPLE_ID_ALL = 18
PID = 100


def zstd(data):
    library = ctypes.CDLL(ctypes.util.find_library("zstd"))
    size = ctypes.c_size_t
    library.ZSTD_compress.argtypes = [ctypes.c_char_p, size, ctypes.c_char_p, size, ctypes.c_int]
    library.ZSTD_compress.restype = size
    packed = ctypes.create_string_buffer(len(data) + 1024)
    length = library.ZSTD_compress(packed, len(packed), data, len(data), 1)
    return packed.raw[:length]


def padded(data, unit=8):
    return data + bytes(-len(data) % unit)


class Recording:
    """Methods named after records return their bytes; add() appends them to the data."""

    def __init__(self, big_endian=False, long_size=8, attr_size=128):
        self.big_endian, self.long_size, self.attr_size = big_endian, long_size, attr_size
        self.events, self.records = [], []
        self.features = {3: self.string("made-up-host"), 4: self.string("0.1-made-up"), 6: self.string("x86_64")}

    def pack(self, layout, *values):
        return struct.pack((">" if self.big_endian else "<") + layout, *values)

    def words(self, values):
        return self.pack(f"{len(values)}Q", *values)

    def string(self, text):
        body = padded(text.encode() + b"\0", 64)
        return self.pack("I", len(body)) + body

    def event(self, name="cpu-clock", fields=USUAL, kind=1, config=0, read_format=0, regs=0, branches=0):
        """Returns the event's index. Its id is 1000 more."""
        fields = fields.split()
        sample_type = sum(1 << FIELDS.index(field) for field in fields)
        flags = 1 << (63 - SAMPLE_ID_ALL if self.big_endian else SAMPLE_ID_ALL)
        attr = self.pack("IIQQQQQ", kind, self.attr_size, config, 1000, sample_type, read_format, flags)
        attr = attr.ljust(72, b"\0") + self.pack("QQQQ", branches, regs, 0, regs)
        self.events.append((name, fields, attr.ljust(self.attr_size, b"\0")[: self.attr_size]))
        return len(self.events) - 1

    def add(self, *records):
        self.records += records
        return self

    def record(self, kind, body=b"", misc=0):
        body = padded(body)
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def fields(self, order, event, values):
        tid = values.get("tid", PID)
        values = {"id": 1000 + event, "identifier": 1000 + event, "period": 1000, **values}
        values["tid"] = self.pack("ii", values.get("pid", PID), tid)
        values["cpu"] = self.pack("II", values.get("cpu", 0), 0)
        present = (values.get(field, 0) for field in order if field in self.events[event][1])
        return b"".join(value if isinstance(value, bytes) else self.words([value]) for value in present)

    def kernel_record(self, kind, body=b"", misc=0, **values):
        return self.record(kind, padded(body) + self.fields(TRAILER_ORDER, 0, values), misc)

    def sample(self, time, ip=0x1100, callers=(), event=0, mode=USER, chain=None, **values):
        chain = chain or [IN_USER if mode == USER else IN_KERNEL, ip, *callers]
        values |= {"time": time, "ip": ip, "callchain": self.words([len(chain), *chain])}
        if "raw" in values:
            raw = values["raw"] + bytes(-(len(values["raw"]) + 4) % 8)
            values["raw"] = self.pack("I", len(raw)) + raw
        return self.record(9, self.fields(BODY_ORDER, event, values), mode)

    def comm(self, name, tid=PID, time=0):
        return self.kernel_record(3, self.pack("ii", PID, tid) + name.encode() + b"\0", tid=tid, time=time)

    def mmap(self, path, start=0x1000, length=0x1000, time=0):
        body = self.pack("iiQQQIIQQII", PID, PID, start, length, 0, 8, 1, 77, 0, 5, 2) + path.encode() + b"\0"
        return self.kernel_record(10, body, USER, time=time)

    def round(self):
        return self.record(68)

    def auxtrace(self, payload, offset=0, cpu=0):
        return self.record(71, self.pack("QQQIiiI", len(payload), offset, 0, cpu, PID, cpu, 0)) + payload

    def compressed(self, data, kind=81, step=100):
        """One zstd frame, cut into records that its own records straddle."""
        packed = zstd(data)
        parts = [packed[at : at + step] for at in range(0, len(packed), step)]
        if kind == 83:
            return b"".join(self.record(83, self.words([len(part)]) + part) for part in parts)
        return b"".join(self.pack("IHH", 81, 0, 8 + len(part)) + part for part in parts)

    def compress(self, kind):
        self.features[27] = self.pack("5I", 0, 1, 1, 1, 1 << 20)
        self.records = [self.compressed(b"".join(self.records), kind)]
        return self

    def describe_tracepoints(self, system, *formats):
        def sized(text):
            return self.words([len(text)]) + text.encode()

        self.features[1] = (
            b"\x17\x08Dtracing0.6\0"
            + self.pack("BBI", self.big_endian, self.long_size, 4096)
            + (b"header_page\0" + sized("") + b"header_event\0" + sized(""))
            + (self.pack("II", 0, 1) + system.encode() + b"\0" + self.pack("I", len(formats)))
            + (b"".join(map(sized, formats)) + bytes(16))
        )

    def all_features(self):
        names = self.pack("II", len(self.events), self.attr_size)
        for index, (name, _, attr) in enumerate(self.events):
            names += attr + self.pack("I", 1) + self.string(name) + self.words([1000 + index])
        return dict(sorted({**self.features, 12: names}.items()))

    def magic(self):
        return b"2ELIFREP" if self.big_endian else b"PERFILE2"

    def as_file(self, finished=True):
        ids = self.words([1000 + index for index in range(len(self.events))])
        attrs = b"".join(attr + self.words([104 + 8 * index, 8]) for index, (_, _, attr) in enumerate(self.events))
        data, start = b"".join(self.records), 104 + len(ids) + len(attrs)
        features = self.all_features() if finished else {}
        table, offset = b"", start + len(data) + 16 * len(features)
        for section in features.values():
            table += self.words([offset, len(section)])
            offset += len(section)
        bits = sum(1 << feature for feature in features).to_bytes(32, "little")
        if self.big_endian:
            bits = b"".join(bits[at : at + self.long_size][::-1] for at in range(0, 32, self.long_size))
        layout = [104, self.attr_size + 16, 104 + len(ids), len(attrs), start, len(data) * finished, 0, 0]
        return self.magic() + self.words(layout) + bits + ids + attrs + data + table + b"".join(features.values())

    def as_pipe(self):
        parts = [self.record(64, attr + self.words([1000 + i])) for i, (_, _, attr) in enumerate(self.events)]
        for feature, section in self.all_features().items():
            if feature == 1:
                parts.append(self.record(66, self.pack("I", len(padded(section)))) + padded(section))
            else:
                parts.append(self.record(80, self.words([feature]) + section))
        return self.magic() + self.words([16]) + b"".join(parts + self.records)

    def save(self, path="perf.data"):
        Path(path).write_bytes(self.as_file())
        return path
