# SPDX-License-Identifier: GPL-2.0
"""/dev/tapline checks who calls it and what they hand it. The layouts are those of abi/ioctl.h."""
import contextlib
import ctypes
import errno
import fcntl
import mmap
import os
import random
import struct

from demo import ProbeTest, fire
from harness import smoke

ENGINES = ("module",)

DEVICE = "/dev/tapline"
LIBC = ctypes.CDLL(None, use_errno=True)
LIBC.mmap.restype = ctypes.c_void_p
CAP_SYS_ADMIN = 21


def request(direction, number, size):
    return direction << 30 | size << 16 | 0xba << 8 | number


REQUESTS = INFO, SETUP, RINGS, ADD, ARM, DISARM, CLOCK, RELEASE, NOTICE, STATUS, FETCH_PLAN = [
    request(direction, number, size) for number, (direction, size) in enumerate(
        [(2, 16), (1, 32), (3, 32), (1, 32), (3, 8), (0, 0), (2, 24), (1, 16), (2, 96), (3, 24),
         (3, 24)])]
OP_ARG, OP_RETVAL, OP_PLACE, OP_LOAD = 0, 1, 8, 18
ACCEPT, REJECT = 0xffff, 0xfffe
DATA = b"\0demo_hits\0demo_tick\0test/raw\0"


def op(code, size=0, index=0, operand=0):
    return struct.pack("BBHIQ", code, size, index, 0, operand)


def value(first_op=0, op_count=1, kind=0, length=8):
    return struct.pack("HHBBH", first_op, op_count, kind, 0, length)


def plan_header(source, flags, arg_words, ops=0, tests=0, fields=0, data_size=1, name=0):
    """Of a plan with one place, whose text is its name."""
    return struct.pack("IIHHHHIIIIII48x", source, flags, 1, ops, tests, fields, data_size, name,
                       name, arg_words, 0, 0)


def plan(source=0, flags=0, symbol=11, ops=(op(OP_ARG, index=2),), field=value(), on_true=ACCEPT,
         data=DATA, arg_words=5):
    """By default: t demo_hits:demo_tick sequence if sequence <= 2"""
    header = plan_header(source, flags, arg_words, len(ops), tests=1, fields=1,
                         data_size=len(data), name=21)
    place = struct.pack("IIQII32x", 1, symbol, 0, 0, 0)
    test = value() + bytes(8) + struct.pack("BBHHHQQQ", 0, 0, on_true, REJECT, 0, 0, 2**64 - 1, 2)
    return header + place + b"".join(ops) + test + field + data


MALFORMED = {
    "cut short": plan()[:-1],
    "too long": plan() + bytes(8),
    "empty": b"",
    "unknown source": plan(source=99),
    "unknown flag": plan(flags=1 << 31),
    "string outside the data": plan(symbol=len(DATA)),
    "data with no last NUL": plan(data=DATA[:-1] + b"x"),
    "unknown op": plan(ops=[op(200)]),
    "step with no start": plan(ops=[op(OP_LOAD, size=8)]),
    "load of 3 bytes": plan(ops=[op(OP_ARG), op(OP_LOAD, size=3)], field=value(op_count=2)),
    "argument past the prototype": plan(ops=[op(OP_ARG, index=5)]),
    "too many arguments": plan(arg_words=1000),
    "return value of a tracepoint": plan(ops=[op(OP_RETVAL)]),
    "unknown place": plan(ops=[op(OP_PLACE, index=1)]),
    "field outside the ops": plan(field=value(first_op=1)),
    "unknown kind of field": plan(field=value(kind=99)),
    "word of 3 bytes": plan(field=value(length=3)),
    "field larger than a record": plan(field=value(kind=2, length=65535)),
    "filter that loops": plan(on_true=0),
    "filter that jumps out": plan(on_true=1),
}


@contextlib.contextmanager
def without_sys_admin():
    header, sets = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert LIBC.capget(header, sets) == 0
    sets[0] ^= 1 << CAP_SYS_ADMIN
    assert LIBC.capset(header, sets) == 0
    try:
        yield
    finally:
        sets[0] ^= 1 << CAP_SYS_ADMIN
        assert LIBC.capset(header, sets) == 0


class Session:
    def __init__(self):
        self.fd = os.open(DEVICE, os.O_RDWR)
        self.call(SETUP, "IIQII8x", 2, 0, 0, 0, 0)

    def close(self):
        os.close(self.fd)

    def call(self, number, layout, *values):
        buffer = bytearray(struct.pack(layout, *values))
        fcntl.ioctl(self.fd, number, buffer)
        return struct.unpack(layout, buffer)

    def create_rings(self, size=16384):
        _, self.map_size, self.data_offset, _, _ = self.call(RINGS, "QQQII", size, 0, 0, 0, 0)

    def map(self, cpu=0, protection=mmap.PROT_READ, extra=0):
        return mmap.mmap(self.fd, self.map_size + extra, prot=protection,
                         offset=cpu * self.map_size)

    def add(self, content):
        buffer = ctypes.create_string_buffer(content)
        self.call(ADD, "QIIIIQ", ctypes.addressof(buffer), len(content), 7, 0, 0, 0)

    def arm(self):
        self.call(ARM, "II", 0, 0)

    def counters(self):
        """Filtered and recorded, for its first plan."""
        entry = ctypes.create_string_buffer(512)
        self.call(STATUS, "QQII", 0, ctypes.addressof(entry), 1, 1)
        return struct.unpack_from("QQ", entry, 48)


class Device(ProbeTest):
    modules = ("tapline", "demo_hits")

    def session(self):
        session = Session()
        self.addCleanup(session.close)
        return session

    def assert_error(self, expected, function, *arguments, **options):
        with self.assertRaises(OSError) as caught:
            function(*arguments, **options)
        self.assertIn(errno.errorcode[caught.exception.errno], expected.split())

    @smoke
    def test_every_way_in_needs_cap_sys_admin(self):
        session = self.session()
        session.create_rings()
        self.assertEqual(os.stat(DEVICE).st_mode & 0o077, 0)
        with without_sys_admin():
            self.assert_error("EPERM", os.open, DEVICE, os.O_RDONLY)
            self.assert_error("EPERM", session.map)
            for number in REQUESTS:
                self.assert_error("EPERM", fcntl.ioctl, session.fd, number, bytearray(128))
        session.map().close()

    def test_a_user_namespace_grants_nothing(self):
        session = self.session()
        child = os.fork()
        if not child:
            new_user_namespace = 0x10000000
            refused = LIBC.unshare(new_user_namespace) == 0 and \
                LIBC.ioctl(session.fd, ctypes.c_ulong(INFO), ctypes.create_string_buffer(16)) < 0
            os._exit(ctypes.get_errno() if refused else 0)
        self.assertEqual(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), errno.EPERM)

    @smoke
    def test_rings_are_read_only_and_bounded(self):
        session = self.session()
        session.create_rings()
        self.assert_error("EPERM EACCES", session.map, protection=mmap.PROT_READ | mmap.PROT_WRITE)
        self.assert_error("EINVAL", session.map, extra=mmap.PAGESIZE)
        self.assert_error("ENXIO EINVAL", session.map, cpu=4096)
        size = ctypes.c_size_t(session.map_size)
        address = ctypes.c_void_p(LIBC.mmap(None, size, mmap.PROT_READ, mmap.MAP_SHARED,
                                            session.fd, ctypes.c_long(0)))
        self.addCleanup(LIBC.munmap, address, size)
        self.assertEqual(ctypes.string_at(address, session.map_size).count(0), session.map_size)
        self.assertEqual(LIBC.mprotect(address, size, mmap.PROT_READ | mmap.PROT_WRITE), -1)
        self.assertEqual(ctypes.get_errno(), errno.EACCES)

    def test_absurd_rings_are_refused(self):
        session = self.session()
        for size in (0, 1, 8192, 16385, 3 << 14, 1 << 31, 1 << 63, 2**64 - 1):
            self.assert_error("EINVAL", session.create_rings, size)
        self.assert_error("E2BIG", session.create_rings, 1 << 30)
        session.create_rings()
        self.assert_error("EBUSY EINVAL EEXIST", session.create_rings)

    def test_a_release_of_what_was_never_written_is_refused(self):
        session = self.session()
        session.create_rings()
        for cpu, level, sequence in ((4096, 0, 0), (0, 4, 0), (0, 0, 2**63)):
            self.assert_error("EINVAL ENXIO", session.call, RELEASE, "IIQ", cpu, level, sequence)

    @smoke
    def test_malformed_plans_are_refused_and_a_sound_one_runs(self):
        session = self.session()
        session.create_rings()
        for fault, content in MALFORMED.items():
            with self.subTest(fault):
                self.assert_error("EINVAL", session.add, content)
        self.assert_error("EFAULT", session.call, ADD, "QIIIIQ", 8, len(plan()), 0, 0, 0, 0)
        self.assert_error("EINVAL E2BIG", session.call, ADD, "QIIIIQ", 8, 2**32 - 1, 0, 0, 0, 0)
        session.add(plan())
        session.arm()
        fire("demo_hits", "reset")
        fire("demo_hits", "task 10")
        self.assertEqual(session.counters(), (7, 3))

    def test_damaged_plans_are_refused_or_harmless(self):
        session, generator, accepted = self.session(), random.Random(1), 0
        session.create_rings()
        sound = plan(ops=[op(OP_ARG, index=4), op(OP_LOAD, size=8)], field=value(op_count=2))
        for _ in range(2000):
            damaged = bytearray(sound)
            for _ in range(generator.randint(1, 3)):
                damaged[generator.randrange(136, len(sound) - len(DATA))] = \
                    generator.choice([1, 2, 3, 4, 8, 16, 17, 255, generator.randrange(256)])
            with contextlib.suppress(OSError):
                session.add(bytes(damaged))
                accepted += 1
        self.assertIn(accepted, range(50, 1950))
        session.arm()
        fire("demo_hits", "reset")
        fire("demo_hits", "task 2")
        self.assertGreater(sum(session.counters()), 0)

    def test_calls_out_of_order_are_refused(self):
        session = self.session()
        self.assert_error("EBUSY EINVAL EEXIST", session.call, SETUP, "IIQII8x", 0, 0, 0, 0, 0)
        self.assert_error("EINVAL", session.add, plan())
        self.assert_error("ENOTTY", fcntl.ioctl, session.fd, request(0, 200, 0))
