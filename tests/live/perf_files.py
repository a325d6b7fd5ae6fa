"""Writes a perf.data with what this machine's perf cannot be made to: the other byte order, cycles, losses."""

import struct

IP, TID, TIME, CALLCHAIN, PERIOD, IDENTIFIER = 1, 2, 4, 32, 256, 1 << 16
USER, CONTEXT_USER = 2, 2 ** 64 - 512
CYCLES, INSTRUCTIONS, CPU_CLOCK = (0, 0), (0, 1), (1, 0)


def padded(text):
    return text.encode() + bytes(8 - len(text.encode()) % 8)


class PerfFile:
    """An event's id is its position, from 1."""

    def __init__(self, order, *events):
        self.order, self.events, self.data = order, events, b""

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def framed(self, kind, body, misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def add(self, kind, body, time, pid=0, misc=USER):
        self.data += self.framed(kind, body + self.pack("IIQQ", pid, pid, time, 1), misc)

    def execute(self, time, pid, name):
        self.add(3, self.pack("II", pid, pid) + padded(name), time, pid, USER | 1 << 13)

    def map(self, time, pid, path, start, size):
        self.add(1, self.pack("IIQQQ", pid, pid, start, size, 0) + padded(str(path)), time, pid)

    def lose(self, time, count):
        self.add(2, self.pack("QQ", 1, count), time)

    def sample(self, time, pid, chain, period, event=1):
        self.data += self.framed(9, self.pack(f"QQIIQQQ{1 + len(chain)}Q", event, chain[0], pid, pid, time, period,
                                              1 + len(chain), CONTEXT_USER, *chain), USER)

    def end_round(self):
        self.data += self.framed(68, b"")

    def compress(self):
        """As perf 6.16 does. The zstd frame has one raw block, and is split in the middle of a record."""
        frame = b"\x28\xb5\x2f\xfd\x00\x58" + struct.pack("<I", len(self.data) << 3 | 1)[:3] + self.data
        parts = frame[:101], frame[101:]
        self.data = b"".join(self.framed(83, self.pack("Q", len(part)) + part + bytes(-len(part) % 8)) for part in parts)

    def attributes(self, event):
        sample_id_all = 1 << (18 if self.order == "<" else 63 - 18)
        fields = IDENTIFIER | IP | TID | TIME | PERIOD | CALLCHAIN
        return self.pack("IIQQQQQ", event[0], 64, event[1], 1000, fields, 0, sample_id_all).ljust(64, b"\0")

    def magic(self):
        return self.pack("Q", int.from_bytes(b"PERFILE2", "little"))

    def as_pipe(self):
        events = (self.framed(64, self.attributes(event) + self.pack("Q", id)) for id, event in enumerate(self.events, 1))
        return self.magic() + self.pack("Q", 16) + b"".join(events) + self.data

    def as_file(self):
        count = len(self.events)
        table = b"".join(self.attributes(event) + self.pack("QQ", 104 + 8 * at, 8) for at, event in enumerate(self.events))
        start = 104 + 8 * count + len(table)
        header = self.pack("12Q", 104, 80, 104 + 8 * count, len(table), start, len(self.data), 0, 0, 1 << 3, 0, 0, 0)
        host = self.pack("QQI", start + len(self.data) + 16, 12, 8) + padded("board")
        return self.magic() + header + self.pack(f"{count}Q", *range(1, count + 1)) + table + self.data + host
