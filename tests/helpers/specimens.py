"""Small recordings of every shape. As a program, writes them to a directory as seeds for fuzz/."""

from synthetic import DEFERRED, FIELDS, IN_KERNEL, KERNEL, PID, USUAL, Recording

SAMPLES = 30
TRACEPOINT = """name: knock
ID: 7
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;
\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;

\tfield:int times;\toffset:8;\tsize:4;\tsigned:1;
\tfield:__data_loc char[] who;\toffset:12;\tsize:4;\tsigned:1;

print fmt: %s
"""


def plain(**shape):
    """Two threads, whose samples are stored out of order, as two rings give them."""
    made = Recording(**shape)
    made.event()
    made.add(made.comm("main"), made.comm("worker", tid=PID + 1), made.mmap("/made/up"))
    for start in range(0, SAMPLES, 10):
        for ring in (0, 1):
            for n in range(start + ring, start + 10, 2):
                made.add(made.sample(1000 * (n + 1), 0x1100 + n, [0x1800], tid=PID + ring, period=n + 1))
        made.add(made.round())
    return made


def every_field(**shape):
    made = Recording(**shape)
    made.event("all", " ".join(field for field in FIELDS if field not in ("weight", "stack")), regs=0x10081)
    mispredicted_after_9_cycles = 1 << 63 | 9 << 44 if made.big_endian else 1 | 9 << 4
    values = {
        "cpu": 3,
        "addr": 0xADD,
        "stream_id": 5,
        "read": 42,
        "raw": b"\xca\xfe\xf0\x0d",
        "branches": made.words([1, 0x1110, 0x1120, mispredicted_after_9_cycles]),
        "regs_user": made.words([2, 0xA, 0xB, 0xC]),
        "regs_intr": made.words([2, 1, 2, 3]),
        "weight_struct": 7 << 48 | 60 << 32 | 500,
        "data_src": 0x10268100142,
        "transaction": 6,
        "phys_addr": 0xF00,
        "cgroup": 77,
        "data_page_size": 2 << 20,
        "code_page_size": 4096,
        "aux": made.words([8]) + b"\1\2\3\4\5\6\7\10",
    }
    return made.add(made.comm("main"), made.mmap("/made/up"), made.sample(1000, **values))


def every_record(**shape):
    made = Recording(**shape)
    made.event()
    pack, ids = made.pack, made.pack("ii", PID, PID)
    bodies = {
        1: ids + pack("QQQ", 0x5000, 0x1000, 0) + b"/old\0",
        2: pack("QQ", 1000, 12),
        3: ids + b"main\0",
        7: pack("iiiiQ", 200, PID, 201, PID, 7),
        4: pack("iiiiQ", 200, PID, 201, PID, 8),
        5: pack("QQQ", 1, 1000, 2),
        6: pack("QQQ", 1, 1000, 3),
        8: ids + pack("Q", 99),
        11: pack("QQQ", 16, 32, 1),
        12: ids,
        13: pack("Q", 4),
        14: b"",
        15: pack("ii", 7, 8),
        16: ids + pack("QQQ", 1, 3, 0xF0),
        17: pack("QIHH", 0xFFFF0000, 64, 1, 0) + b"bpf_prog_x\0",
        18: pack("HHI", 1, 0, 9) + b"\xab" * 8,
        19: pack("Q", 77) + b"/slice\0",
        20: pack("QHH", 0xFFFF0000, 1, 2) + b"\x90\xeb\xfe",
        21: pack("Q", 0x10),
    }
    made.add(*(made.kernel_record(kind, body, time=1000 * n) for n, (kind, body) in enumerate(bodies.items())))
    return made.add(made.mmap("/made/up"), made.record(79, pack("QQQ", 31, 5, 6)), made.auxtrace(b"trace..."))


def mixed_layouts(**shape):
    made = Recording(**shape)
    made.event("cpu_core/cycles/", "identifier " + USUAL, kind=0, config=4 << 32)
    made.event("cpu_atom/cycles/", "identifier ip tid time cpu addr", kind=0, config=8 << 32)
    return made.add(made.sample(1000, period=5), made.sample(2000, event=1), made.sample(3000, period=6))


def group(**shape):
    made = Recording(**shape)
    for name in ("leader", "member"):
        made.event(name, "ip tid time id read", read_format=4 | 8)
    made.features[17] = made.pack("I", 1) + made.string("{anon_group}") + made.pack("II", 0, 2)
    for time, leader, member in ((1000, 10, 3), (2000, 25, 3), (3000, 30, 9)):
        made.add(made.sample(time, read=made.words([2, leader, 1000, member, 1001])))
    return made


def deferred(**shape):
    made = Recording(**shape)
    made.event()
    made.add(made.comm("main"), made.mmap("/made/up"))
    for time, cookie in ((1000, 1), (3000, 2)):
        made.add(made.sample(time, 0xFFFF0010, mode=KERNEL, chain=[IN_KERNEL, 0xFFFF0010, DEFERRED, cookie]))
    return made.add(made.kernel_record(22, made.words([1, 2, 0x1100, 0x1800]), time=2000))


def stack_copy(**shape):
    made = Recording(**shape)
    made.event(fields="ip tid time regs_user stack", regs=0x1C0)
    copy = made.words([32, 0x7010, 0x1800, 0, 0x1900, 32])
    return made.add(
        made.mmap("//anon"), made.sample(1000, regs_user=made.words([2, 0x7000, 0x7000, 0x1100]), stack=copy)
    )


def open_calls(depth=2, capacity=None, **shape):
    """As perf record --call-graph lbr, with a wrong walk of frame pointers beside the CPU's calls."""
    made = Recording(**shape)
    made.event(fields=USUAL + " branches", branches=1 | 1 << 11)
    if capacity:
        made.features[28] = made.pack("I", 1) + made.string("branches") + made.string(str(capacity))
    calls = [word for n in range(depth) for word in (0x1800 + n, 0x1100, 0)]
    return made.add(made.mmap("/made/up"), made.sample(1000, 0x1110, [0x1666], branches=made.words([depth, *calls])))


def tracepoint(print_format='"%d times by %s", REC->times, __get_str(who)', who=b"me", **shape):
    made = Recording(**shape)
    made.event("door:knock", "ip tid time cpu raw", kind=2, config=7)
    made.describe_tracepoints("door", TRACEPOINT % print_format)
    made.add(made.comm("main"))
    for times in (3, 0):
        made.add(made.sample(1000, raw=made.pack("HHiiI", 7, 0, PID, times, len(who) + 1 << 16 | 16) + who + b"\0"))
    return made


def simpleperf(protobuf=False):
    """Its symbols for /made/up: inner at 0x100 and outer at 0x700."""
    made = plain()
    if protobuf:
        inner, outer = b"\x08\x80\x02\x10\x80\x04\x1a\5inner", b"\x08\x80\x0e\x10\x80\x04\x1a\5outer"
        entry = b"\x0a\x08/made/up\x10\2\x18\0" + b"\x22\x0d" + inner + b"\x22\x0d" + outer + b"\x32\2\x08\0"
    else:
        symbols = made.pack("QI", 0x100, 0x200) + b"inner\0" + made.pack("QI", 0x700, 0x200) + b"outer\0"
        entry = b"/made/up\0" + made.pack("IQI", 2, 0, 2) + symbols + bytes(8)
    made.features[132 if protobuf else 128] = made.pack("I", len(entry)) + entry
    made.features[129] = b"simpleperf_version\0001.0\0event_type_info\0cpu-clock,1,0\0"
    return made


def carrier():
    made = Recording()
    made.event(fields="identifier " + USUAL)
    index = made.event("waymark", "identifier tid time callchain raw", config=10)
    name, fields, attr = made.events[index]
    made.events[index] = name, fields, attr[:56] + b"waymark\0" + attr[64:]
    made.add(made.comm("main"), made.mmap("/made/up"), made.sample(1000))
    return made.add(made.sample(2000, 0x1200, event=index, raw=bytes([3, 1, 3, 101])))


def all_files():
    """Each specimen's bytes, by name."""
    files = {}
    for make in (plain, every_field, every_record, mixed_layouts, group, deferred, stack_copy, open_calls, tracepoint):
        files[make.__name__] = make().as_file()
        files[f"{make.__name__}-big-endian"] = make(big_endian=True).as_file()
        files[f"{make.__name__}-pipe"] = make().as_pipe()
    return files | {
        "zstd": plain().compress(81).as_file(),
        "zstd2": plain().compress(83).as_pipe(),
        "unfinished": plain().as_file(finished=False),
        "simpleperf": simpleperf().as_file(),
        "simpleperf-protobuf": simpleperf(protobuf=True).as_file(),
        "carrier": carrier().as_file(),
    }
