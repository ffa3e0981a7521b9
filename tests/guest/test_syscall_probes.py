# SPDX-License-Identifier: GPL-2.0
"""syscall NAME, with arguments by name and type, and the result in the same event."""
import ctypes
import json
import os
import signal
import struct
import threading
import time

import ftrace
from demo import X86, read
from harness import ARCH, TestCase, module_only, not_on, run, smoke, tapline, trace, wait_until
from recordings import RecordingTest
from test_system_calls import DATA, EXECVE, EXIT, MMAP2, OPENAT, program_of_32_bits

libc = ctypes.CDLL(None)
ME = ("-p", os.getpid())
OPENAT2, WRITEV_32, CONNECT_32 = 437, 146, 362 if X86 else 283


def without_duration(fields):
    return [{label: value for label, value in some.items() if label != "$duration"}
            for some in fields]


class Arguments(TestCase):
    @smoke
    def test_they_have_their_names_and_types_at_both_ends(self):
        tracer = self.start(*ME, 'syscall openat if filename ~ "/no/*"',
                            'syscall openat%return if filename ~ "/no/*"',
                            "syscall write if fd == 901", "syscall uname $retval name->machine",
                            "syscall fstat%return fd if fd == 902")
        libc.openat(-100, b"/no/such", os.O_WRONLY | os.O_CREAT, 0o640)
        libc.write(901, ctypes.c_void_p(0x1230), 7)
        os.uname()
        libc.syscall(5 if X86 else 80, 902, None)
        result = tracer.stop()
        opened = {"dfd": -100, "filename": "/no/such", "flags": 0o101, "mode": 0o640}
        self.assertEqual([event["event"] for event in result.events], [
            "syscall/openat", "syscall/openat__exit", "syscall/write", "syscall/uname__exit",
            "syscall/fstat__exit"])
        self.assertEqual(without_duration(result.fields()), [
            opened, {**opened, "$retval": -2}, {"fd": 901, "buf": "0x1230", "count": 7},
            {"$retval": 0, "name->machine": ARCH}, {"fd": 902}])
        entered, returned = result.events[:2]
        self.assertLess(0, returned["fields"]["$duration"])
        self.assertLess(entered["time"], returned["time"])

    def test_a_path_is_a_pointer_in_arithmetic(self):
        tracer = self.start(*ME, 'syscall openat c=+u0(filename+1):char rest=filename+4:ustring '
                            'if filename ~ "/no/*"')
        libc.openat(-100, b"/no/such", os.O_RDONLY)
        self.assertEqual(tracer.stop().fields(), [{"c": "n", "rest": "such"}])

    def test_pointers_are_followed_only_into_user_memory(self):
        kernel, = (int(line.split()[0], 16) for line in read("/proc/kallsyms").splitlines()
                   if line.endswith(" _stext"))
        tracer = self.start(*ME, "syscall openat2 filename at=filename:x64 how->flags $arg4 "
                            "if filename != NULL", "syscall pipe2%return fildes[0] fildes[1]")
        for name, how in ((b"/no/such", struct.pack("3Q", os.O_RDWR, 0, 0)), (None, None),
                          (ctypes.c_void_p(kernel), ctypes.c_void_p(kernel))):
            libc.syscall(OPENAT2, -100, name, how, ctypes.c_long(24))
        ends = os.pipe()
        for end in ends:
            os.close(end)
        good, hostile, piped = tracer.stop().fields()[:3]
        self.assertEqual((good["filename"], good["how->flags"], good["$arg4"]), ("/no/such", 2, 24))
        self.assertEqual(hostile,
                         {"filename": None, "at": hex(kernel), "how->flags": None, "$arg4": 24})
        self.assertEqual(tuple(piped.values()), ends)

    @module_only("the calls of 32-bit programs")
    def test_a_struct_of_a_32_bit_program_is_right_or_unreadable(self):
        data = b"/bin/true\0".ljust(16, b"\0") + struct.pack("<4I", DATA, 9, DATA, 1) + b"\2\0"
        command = program_of_32_bits(
            data, (OPENAT, -100, DATA, 0, 0), (WRITEV_32, 901, DATA + 16, 2),
            (CONNECT_32, 901, DATA + 32, 16), (MMAP2, 0, 4096, 1, 2, 902, 0), (EXECVE, DATA, 0, 0),
            (EXIT, 1))
        narrow = 'if comm == "narrow"'
        result = trace("-F", f"syscall openat%return dfd filename {narrow}",
                       f"syscall writev vlen vec->iov_len {narrow}",
                       f"syscall writev%return vec->iov_len $retval {narrow}",
                       f"syscall connect uservaddr->sa_family {narrow}",
                       "syscall mmap%return if fd == 902", "syscall execve $retval",
                       command=command)
        self.assertEqual(result.fields(), [
            {"$retval": 0}, {"dfd": -100, "filename": "/bin/true"},
            {"vlen": 2, "vec->iov_len": None}, {"vec->iov_len": None, "$retval": -9},
            {"uservaddr->sa_family": 2}, {"$retval": 0}])
        self.assertEqual([probe["losses"]["missed"] for probe in result.summary["probes"]],
                         [0, 0, 0, 0, 1, 0])

    def test_the_same_struct_of_a_64_bit_program_is_read(self):
        tracer = self.start(*ME, "syscall writev vec[1].iov_len",
                            "syscall writev%return vec->iov_len")
        self.assertRaises(OSError, os.writev, 901, [b"abc", b"defgh"])
        self.assertEqual(tracer.stop().fields(), [{"vec[1].iov_len": 5}, {"vec->iov_len": 3}])


class Returns(TestCase):
    def test_the_old_memory_is_unreadable_after_an_exec(self):
        # Without randomness, the new program has memory at the very address of the old name.
        fields = "filename first=argv[0]:string at=filename:x64"
        result = trace("-F", f"syscall execve {fields}", f"syscall execve {fields} $retval",
                       command=["setarch", "-R", "/usr/bin/env", "PATH=/no:/usr/bin", "true"])
        entries, returns = result.fields("execve")[-2:], result.fields("execve__exit")[-2:]
        self.assertEqual([(e["filename"], e["first"]) for e in entries],
                         [("/no/true", "true"), ("/usr/bin/true", "true")])
        self.assertEqual(returns, [
            {**entries[0], "$retval": -2},
            {"filename": None, "first": None, "at": entries[1]["at"], "$retval": 0}])

    def test_an_execveat_returns_as_itself(self):
        program = "import os; os.execve(os.open('/bin/true', os.O_RDONLY), ['true'], {})"
        result = trace("-F", "syscall execveat%return $retval", command=["python3", "-Sc", program])
        self.assertEqual((result.fields(), result.summary["lost"]), ([{"$retval": 0}], 0))

    @not_on("6.12-debug")  # It has no seccomp.
    def test_a_call_that_seccomp_refuses_counts_as_missed(self):
        # Load the number; if it is umask's, return EPERM; else allow the call.
        code = struct.pack("HBBI" * 4, 0x20, 0, 0, 0, 0x15, 0, 1, 95 if X86 else 166,
                           0x06, 0, 0, 0x50001, 0x06, 0, 0, 0x7fff0000)
        program = (f"import ctypes, struct; code = ctypes.create_string_buffer({code!r})\n"
                   "libc = ctypes.CDLL(None)\n"
                   "libc.prctl(22, 2, struct.pack('HP', 4, ctypes.addressof(code)))\n"
                   "libc.umask(0)")
        result = trace("-F", "syscall umask%return", command=["python3", "-Sc", program])
        self.assertEqual((result.events, result.summary["lost"]), ([], 1))
        self.assertIn("seccomp refused", result.stderr)

    @module_only("the return of rt_sigreturn")
    def test_each_return_from_a_signal_handler_is_one_hit(self):
        previous = signal.signal(signal.SIGUSR1, lambda *_: None)
        self.addCleanup(signal.signal, signal.SIGUSR1, previous)
        tracer = self.start(*ME, "syscall rt_sigreturn%return $retval", "syscall kill%return")
        for _ in range(3):
            os.kill(os.getpid(), signal.SIGUSR1)
        result = tracer.stop()
        self.assertEqual(result.values("$retval", "rt_sigreturn__exit"), [0] * 3)
        self.assertEqual(without_duration(result.fields("kill__exit"))[:3],
                         [{"pid": os.getpid(), "sig": signal.SIGUSR1, "$retval": 0}] * 3)
        self.assertEqual(result.summary["lost"], 0)

    def test_calls_that_sleep_at_once_keep_their_own_arguments_and_durations(self):
        lengths = [50_000_000 * n for n in (3, 1, 2)]
        tracer = self.start(*ME, "syscall nanosleep%return ns=rqtp->tv_nsec $duration "
                            "if duration >= 50ms")
        sleepers = [threading.Thread(target=libc.syscall, args=(
            35 if X86 else 101, struct.pack("2q", 0, ns), None)) for ns in lengths]
        began = time.monotonic_ns()
        for sleeper in sleepers:
            sleeper.start()
        for sleeper in sleepers:
            sleeper.join()
        took = time.monotonic_ns() - began
        events = tracer.stop().events
        self.assertEqual({event["tid"]: event["fields"]["ns"] for event in events},
                         {sleeper.native_id: ns for sleeper, ns in zip(sleepers, lengths)})
        for fields in (event["fields"] for event in events):
            self.assertTrue(0.99 * fields["ns"] < fields["$duration"] < 1.01 * took, fields)

    def test_a_call_that_began_before_the_arming_is_no_hit(self):
        source, sink = os.pipe()
        self.addCleanup(os.close, source)
        self.addCleanup(os.close, sink)
        reader = threading.Thread(target=lambda: [os.read(source, size) for size in (1, 2)])
        reader.start()
        wait_until(lambda: "pipe" in read(f"/proc/self/task/{reader.native_id}/wchan"))
        tracer = self.start(*ME, f"syscall read%return count if fd == {source}")
        os.write(sink, b"abc")
        reader.join()
        self.assertEqual(tracer.stop().fields(), [{"count": 2}])

    def test_a_fork_returns_once(self):
        result = trace("-F", "syscall *fork $retval", "syscall clone* $retval",
                       "t sched_process_fork child->pid",
                       command=["busybox", "sh", "-c", "/bin/true; /bin/true; exit"])
        children = result.values("child->pid", "sched_process_fork")
        self.assertEqual(len(children), 2)
        self.assertEqual([f["$retval"] for f in result.fields() if "$retval" in f], children)


class Commands(RecordingTest):
    def test_stat_has_a_row_for_each_call(self):
        command = ["dd", "if=/dev/zero", "of=/dev/null", "bs=3", "count=123", "status=none"]
        result = trace("-F", "syscall *", "syscall *%return", "t sys_enter", command=command,
                       subcommand="stat")
        counts = {row["key"]["event"]: row["count"] for row in result.rows}
        calls = counts.pop("tracepoints/sys_enter")
        self.assertEqual((counts["syscall/write"], counts["syscall/write__exit"]), (123, 123))
        self.assertEqual(sum(n for name, n in counts.items() if "__exit" not in name), calls)
        self.assertEqual(counts["syscall/exit_group"], 1)
        self.assertEqual((result.summary["faults"], result.summary["lost"]), (0, 0))

    def test_stat_takes_durations_and_spans(self):
        text = tapline("stat", "-F", "syscall clock_nanosleep%return", "--min", "duration",
                       "--by", "$retval", "--", "sleep", "0.02").stdout
        self.assertRegex(text, r"\n0 +1 +[\d.]+m?s\n")
        result = trace("-F", 'syscall openat if filename == "/dev/zero"', "--until",
                       "syscall write%return", "--by", "filename,$retval", subcommand="stat",
                       command=["dd", "if=/dev/zero", "of=/dev/null", "bs=3", "count=1"])
        self.assertEqual([(row["key"], row["count"]) for row in result.rows],
                         [({"filename": "/dev/zero", "$retval": 3}, 1)])

    def test_a_recording_shows_a_return_as_a_slice(self):
        self.record("-F", "syscall clock_nanosleep%return which_clock", command="sleep 0.02")
        self.assertEqual(self.report().fields(), [{"which_clock": 0}])
        exported = json.loads(tapline("report", "--format", "trace-event", self.directory).stdout)
        piece, = (item for item in exported["traceEvents"] if item["ph"] == "X")
        self.assertEqual(piece["name"], "clock_nanosleep")
        self.assertGreater(piece["dur"], 19_000)

    def test_list_and_check_show_prototypes(self):
        lines = tapline("list", "syscall *").stdout.splitlines()
        names = {line.split()[1] for line in lines}
        self.assertLessEqual({"fstat", "uname", "sendfile", "umount2", "personality"}, names)
        self.assertFalse({"newfstat", "newuname"} & names)
        self.assertIn("syscall close # long close(unsigned int fd)",
                      [" ".join(line.split()) for line in lines])
        checked = [json.loads(line) for line in
                   tapline("check", "--format", "json", "syscall *").stdout.splitlines()]
        self.assertEqual({probe["symbol"] for probe in checked}, names)
        openat, = (probe for probe in checked if probe["symbol"] == "openat")
        self.assertEqual([field["type"] for field in openat["fields"]],
                         ["int", "char *", "int", "umode_t"])
        self.assertIn("syscall/fstat:", tapline("check", "syscall newfstat").stdout)

    def test_mistakes_are_explained(self):
        for probe, message in (("syscall opnat", '"openat"'), ("syscall zz*", "no system call"),
                               ("syscall exit_group%return", "never returns"),
                               ("syscall openat path", "long openat(int dfd,"),
                               ("syscall close $arg2", "close has 1 argument"),
                               ("syscall close $caller", "not known in a system call"),
                               ("syscall close $duration", "syscall NAME%return")):
            self.assertIn(message, tapline("check", probe, status=2).stderr)

    @module_only("add")
    def test_an_added_event_reaches_ftrace(self):
        tapline("add", 'syscall:mine/gone chdir%return if filename == "/no/such"')
        try:
            line = tapline("events").stdout
            ftrace.clear()
            ftrace.enable("mine/gone")
            libc.chdir(b"/no/such")
            ftrace.disable("mine/gone")
            self.assertRegex(ftrace.lines()[0], r'filename="/no/such" retval=-2 duration=\d+$')
        finally:
            tapline("del", "syscall:mine/gone")
        self.assertIn('syscall:mine/gone chdir%return if filename == "/no/such"', line)

    @not_on("6.12-arm64")
    @module_only("compat")
    def test_compat_refuses_it_as_the_kernel_does(self):
        for line in "syscall openat", "syscall:mine/x openat":
            script = f"echo '{line}' >> /sys/kernel/tracing/dynamic_events"
            for command in ([], ["tapline", "compat", "--"]):
                self.assertIn("Invalid argument", run([*command, "bash", "-c", script], 1).stderr)
