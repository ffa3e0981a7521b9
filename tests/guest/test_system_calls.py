# SPDX-License-Identifier: GPL-2.0
"""The events of system calls, which tapline fills in itself."""
import ctypes
import mmap
import os
import struct

import ftrace
from demo import X86, attached, read
from harness import ENGINE, TestCase, bpf_only, module_only, not_on, only_on, smoke, tapline, trace

DATA = 0x10800  # where the data of a 32-bit program lies
EXIT, EXECVE, LSEEK, MKDIR, MMAP2, OPENAT = 1, 11, 19, 39, 192, 295 if X86 else 322
COMMON = "$common_type $common_pid $common_preempt_count"


def call_of_32_bits(number, *arguments):
    words = [word & 0xffffffff for word in (number, *arguments)]
    if X86:
        moves = (struct.pack("<BI", *move) for move in zip(b"\xb8\xbb\xb9\xba\xbe\xbf\xbd", words))
        return b"".join(moves) + b"\xcd\x80"
    halves = [opcode | half >> 12 << 16 | register << 12 | half & 0xfff
              for register, word in zip((7, 0, 1, 2, 3, 4, 5), words)
              for opcode, half in ((0xe3000000, word & 0xffff), (0xe3400000, word >> 16))]
    return struct.pack(f"<{len(halves) + 1}I", *halves, 0xef000000)


def program_of_32_bits(data, *calls):
    """An i386 or AArch32 executable that makes these calls."""
    header = b"\x7fELF\1\1\1".ljust(16, b"\0") + struct.pack(
        "<2H5I6H8I", 2, 3 if X86 else 40, 1, 0x10054, 52, 0, 0 if X86 else 0x5000000,
        52, 32, 1, 0, 0, 0, 1, 0, 0x10000, 0x10000, 0x1000, 0x1000, 5, 0x1000)
    code = b"".join(call_of_32_bits(*call) for call in calls)
    with open("/tmp/narrow", "wb") as file:
        file.write(((header + code).ljust(0x800, b"\0") + data).ljust(0x1000, b"\0"))
    os.chmod("/tmp/narrow", 0o755)
    return ["/tmp/narrow"]


class SystemCalls(TestCase):
    @smoke
    def test_the_fields_are_those_that_the_kernel_gives(self):
        tracer = self.start("-p", str(os.getpid()), "syscalls:sys_*_splice",
                            f"e:whole syscalls.sys_enter_splice {COMMON} $flags",
                            f"e:raw raw_syscalls.sys_enter {COMMON} $id if args[0] == 901")
        route = "tracepoint" if ENGINE == "module" else "perf"
        self.assertEqual({row["event"].split("/")[1]: row["route"] for row in attached()},
                         {"sys_enter_splice": route, "sys_exit_splice": route, "whole": route,
                          "raw": "perf"})
        ctypes.CDLL(None).splice(901, 2, 903, 4, 5, 6)
        result = tracer.stop()
        raw, = result.fields("raw")
        self.assertEqual(result.fields("sys_enter_splice"), [
            {"__syscall_nr": raw["$id"], "fd_in": 901, "off_in": "0x2", "fd_out": 903,
             "off_out": "0x4", "len": 5, "flags": 6}])
        self.assertEqual(result.fields("sys_exit_splice"),
                         [{"__syscall_nr": raw["$id"], "ret": -9}])
        self.assertEqual(result.fields("whole"), [{
            "$common_type": int(read(ftrace.event_file("syscalls/sys_enter_splice", "id"))),
            "$common_pid": os.getpid(), "$common_preempt_count": raw["$common_preempt_count"],
            "$flags": 6}])

    @smoke
    def test_a_stack_is_that_of_the_raw_event(self):
        # The probe of exits is alone on its tracepoint, and so is called directly.
        result = trace("-F", "--stack", f"t sys_enter if id == {80 if X86 else 49}",
                       "syscalls:sys_enter_chdir", "syscalls:sys_exit_chdir",
                       command=["busybox", "sh", "-c", "cd /"])
        *entered, returned = (event["stack"] for event in result.events)
        self.assertEqual(*entered)
        # On 5.10, do_syscall_64() ends in a tail call and so has no frame by then.
        self.assertRegex(str(returned), "entry_SYSCALL_64|el0_svc")
        self.assertNotRegex(str(returned), "tapline|traceiter")

    def test_all_of_them_together_see_each_call_that_the_raw_event_does(self):
        result = trace("-F", "syscalls:sys_enter_*", "t sys_enter id", command=["ls", "/"])
        named = [fields["__syscall_nr"] for fields in result.fields() if "__syscall_nr" in fields]
        self.assertGreater(len(named), 20)
        self.assertEqual(named, result.values("id", "sys_enter"))

    @smoke
    @bpf_only("the module sees those calls")
    def test_a_32_bit_program_gets_a_notice_and_no_wrong_call(self):
        command = program_of_32_bits(b"", (LSEEK, 901, -5, 1), (EXIT, 0))
        # On its own, and in a table. Either way, the same number is that of a 64-bit call.
        for probes in ["syscall lseek"], ["syscall [l-m]*", "syscall readv", "syscall eventfd2"]:
            result = trace("-F", *(f'{probe} if comm == "narrow"' for probe in probes),
                           command=command)
            self.assertEqual(result.events, [])
            self.assertIn("a 32-bit program is running", str(result.notices))
        self.assertEqual(trace("-F", "syscall lseek", command=["true"]).notices, [])

    @smoke
    @module_only("the calls of 32-bit programs")
    def test_a_32_bit_program_is_seen_or_counted(self):
        command = program_of_32_bits(
            b"/bin/true\0", (LSEEK, 901, -5, 1), (OPENAT, -100, DATA, 0, 0),
            (MMAP2, 0, 4096, 1, 2, 902, 0), (EXECVE, DATA, 0, 0), (EXIT, 1))
        result = trace("-F", "e:seek syscalls.sys_enter_lseek $fd $offset",
                       "e:sought syscalls.sys_exit_lseek $ret",
                       "e:open syscalls.sys_enter_openat $dfd name=$filename:ustring "
                       'if comm == "narrow"', "e:map syscalls.sys_enter_mmap if fd == 902",
                       "e:ran syscalls.sys_exit_execve $ret", "syscalls:sys_exit_fcntl",
                       "syscalls:sys_exit_listxattr", command=command)
        self.assertEqual(result.fields(), [
            {"$ret": 0}, {"$fd": 901, "$offset": -5}, {"$ret": -9},
            {"$dfd": -100, "name": "/bin/true"}, {"$ret": 0}])
        self.assertEqual([probe["losses"]["missed"] for probe in result.summary["probes"]],
                         [0, 0, 0, 1, 0, 0, 0])

    @not_on("6.12-arm64", "6.12-debug")  # Neither has x32.
    @module_only("the calls of 32-bit programs")
    def test_a_64_bit_program_may_call_through_int_0x80_or_as_x32(self):
        code = mmap.mmap(-1, 4096, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
        code.write(b"\x53" + call_of_32_bits(MKDIR, 0, 0o711) + b"\x5b\xc3")
        tracer = self.start("-p", str(os.getpid()), "e syscalls.sys_enter_mkdir $mode")
        ctypes.CFUNCTYPE(None)(ctypes.addressof(ctypes.c_char.from_buffer(code)))()
        ctypes.CDLL(None).syscall(0x40000000 + 83, 0, 0o712)
        self.assertEqual(tracer.stop().fields(), [{"$mode": 0o711}, {"$mode": 0o712}])

    @smoke
    @only_on("7.3")
    @module_only("the copies of user memory")
    def test_copies_of_user_memory_are_those_that_the_kernel_gives(self):
        tracer = self.start("-p", str(os.getpid()), "e syscalls.sys_enter_pwrite64 $__buf_val",
                            "e syscalls.sys_enter_rename old=$__oldname_val new=$__newname_val")
        libc = ctypes.CDLL(None)
        with open("/tmp/name", "wb+") as file:
            file.write(b"not paged in")
            file.flush()
            untouched = mmap.mmap(file.fileno(), 0)
        libc.rename(b"/a\tb", b"x" * 64)
        libc.rename(None, ctypes.byref(ctypes.c_char.from_buffer(untouched)))
        libc.pwrite(901, b"abcdef", 3, 0)
        self.assertEqual(tracer.stop().fields(), [
            {"old": "/a.b", "new": "x" * 63 + "..."}, {"old": "", "new": "not paged in"},
            {"$__buf_val": "abc"}])

    @module_only("add")
    def test_an_added_event_reaches_ftrace(self):
        tapline("add", "e:mine/seek syscalls.sys_enter_lseek fd=$fd:u32 if fd == 901")
        self.addCleanup(tapline, "del", "mine/seek")
        ftrace.clear()
        ftrace.enable("mine/seek")
        ctypes.CDLL(None).lseek(901, 0, 0)
        ftrace.disable("mine/seek")
        line, = ftrace.lines()
        self.assertRegex(line, r"seek: \(syscalls.sys_enter_lseek\) fd=901$")
