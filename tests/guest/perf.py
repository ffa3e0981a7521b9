# SPDX-License-Identifier: GPL-2.0
"""Samples a tracefs event through perf_event_open(), and decodes it by its format file."""
import ctypes
import mmap
import os
import re
import struct

from demo import X86, read
from ftrace import event_file

SYSCALL = 298 if X86 else 241
TYPE_TRACEPOINT = 2
SAMPLE_IP, SAMPLE_CALLCHAIN, SAMPLE_RAW = 1 << 0, 1 << 5, 1 << 10
RECORD_SAMPLE = 9
ATTRIBUTES_SIZE = 64
HEAD_OFFSET = 1024
FIELD = re.compile(r"field:(.*) (\w+);\toffset:(\d+);\tsize:(\d+);\tsigned:(\d);")


class Sampler:
    """Takes this process's hits, as many as fit in its buffer."""

    def __init__(self, event):
        self.fields = FIELD.findall(read(event_file(event, "format")))
        attributes = struct.pack("IIQQQ", TYPE_TRACEPOINT, ATTRIBUTES_SIZE,
                                 int(read(event_file(event, "id"))), 1,
                                 SAMPLE_IP | SAMPLE_CALLCHAIN | SAMPLE_RAW)
        self.fd = ctypes.CDLL(None, use_errno=True).syscall(
            SYSCALL, attributes.ljust(ATTRIBUTES_SIZE, b"\0"), 0, -1, -1, ctypes.c_ulong(0))
        if self.fd < 0:
            raise OSError(ctypes.get_errno(), "perf_event_open")
        self.pages = mmap.mmap(self.fd, (1 + 8) * mmap.PAGESIZE)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.pages.close()
        os.close(self.fd)

    def decode(self, raw):
        for kind, name, offset, size, signed in self.fields:
            value = int.from_bytes(raw[int(offset):][:int(size)], "little", signed=signed == "1")
            if kind == "__data_loc char[]":
                value = raw[value & 0xffff:][:(value >> 16) - 1].decode()
            yield name, value

    def samples(self):
        """The fields of each, with its "ip" and its call "chain"."""
        head, = struct.unpack_from("Q", self.pages, HEAD_OFFSET)
        data, found = self.pages[mmap.PAGESIZE:][:head], []
        while data:
            kind, _, size, ip, depth = struct.unpack_from("IHHQQ", data)
            assert kind == RECORD_SAMPLE, f"a record of type {kind}"
            # The chain opens with a mark for the kernel's part.
            _, *chain, raw_size = struct.unpack_from(f"{depth}QI", data, 24)
            raw = data[28 + 8 * depth:][:raw_size]
            found.append({"ip": ip, "chain": chain, **dict(self.decode(raw))})
            data = data[size:]
        return found
