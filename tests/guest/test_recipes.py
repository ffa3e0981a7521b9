# SPDX-License-Identifier: GPL-2.0
"""The commands of docs/guides/recipes.md, as they stand, over workloads with known answers."""
import collections
import ctypes
import errno
import mmap
import os
import re
import shlex
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time

from cgroups import TOP, make_cgroups, move_to
from demo import fire, on_cpu, read
from harness import TestCase, load_module, only_on, run, slow, time_limit, wait_until, write

libc = ctypes.CDLL(None)
NAME = "workload"
# Both ends of a TLS connection with no certificate, a lookup, a thread and a collection.
PYTHON_WORKLOAD = """
import gc, socket, ssl, threading
there, back = ssl.MemoryBIO(), ssl.MemoryBIO()
ends = []
for protocol, pipes in ((ssl.PROTOCOL_TLS_CLIENT, (back, there)),
                        (ssl.PROTOCOL_TLS_SERVER, (there, back))):
    context = ssl.SSLContext(protocol)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    context.set_ciphers("AECDH:@SECLEVEL=0")
    ends.append(context.wrap_bio(*pipes, server_side=bool(ends)))
for end in (ends * 3)[:5]:
    try:
        end.do_handshake()
    except ssl.SSLWantReadError:
        pass
ends[0].write(b"hello")
assert ends[1].read() == b"hello"
socket.getaddrinfo("127.0.0.3", 80)
threading.Thread(target=int).start()
for _ in range(7):
    gc.collect(2)
"""
MADV_PAGEOUT, SYS_NANOSLEEP, CAP_SYS_CHROOT = 21, 35, 18


def recipes_of(section):
    """The words after "sudo tapline", for each question under that heading."""
    text = read("/src/docs/guides/recipes.md").split(f"\n## {section}\n")[1].split("\n## ")[0]
    return {question: shlex.split(command.replace("\\\n", "")) for question, command in
            re.findall(r"(?s)### (.*?)\n\n```sh\nsudo tapline (.*?)```", text)}


def mine(result, event=None):
    """The fields of this process's events, but for $duration."""
    return [{label: value for label, value in e["fields"].items() if label != "$duration"}
            for e in (result.named(event) if event else result.events) if e["pid"] == os.getpid()]


def rows(result, **key):
    return [row for row in result.rows if key.items() <= row["key"].items()]


def count(result, **key):
    return sum(row["count"] for row in rows(result, **key))


def in_child(action):
    """Returns the child's id once it has ended."""
    child = os.fork()
    if not child:
        try:
            action()
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    return child


@only_on("6.12")
@time_limit(900)
class Recipes(TestCase):
    def setUp(self):
        self.addCleanup(write, "/proc/self/comm", read("/proc/self/comm").strip())
        self.directory = self.enterContext(tempfile.TemporaryDirectory())

    def run_recipes(self, section, workload):
        """Runs all of a section's at once. Each must then be asked for with answer()."""
        tracers = {question: self.start(*words[1:], subcommand=words[0], wait=False)
                   for question, words in recipes_of(section).items()}
        for tracer in tracers.values():
            tracer.wait_until_armed()
        write("/proc/self/comm", NAME)
        workload()
        write("/proc/self/comm", "python3")
        for tracer in tracers.values():
            tracer.send_signal(signal.SIGINT)
        self.results = {question: tracer.wait() for question, tracer in tracers.items()}
        self.addCleanup(lambda: self.assertEqual(list(self.results), [], "recipes with no test"))

    def answer(self, words):
        question, = (question for question in self.results if words in question)
        return self.results.pop(question)

    def make_disk(self):
        load_module("loop")
        image = tempfile.mktemp(dir=self.directory)
        run(["truncate", "-s", "16M", image])
        disk = run(["losetup", "--find", "--show", image]).stdout.strip()
        self.addCleanup(run, ["losetup", "-d", disk])
        return disk

    def make_array(self):
        """Returns a descriptor of md7, which has one disk and no metadata."""
        member, md = os.path.basename(self.make_disk()), "/sys/block/md7/md"
        load_module("raid0")
        write("/sys/module/md_mod/parameters/new_array", "md7")
        self.addCleanup(write, f"{md}/array_state", "clear")
        for name, value in (("metadata_version", "none"), ("level", "raid0"), ("raid_disks", 1),
                            ("chunk_size", 65536), ("new_dev", read(f"/sys/block/{member}/dev")),
                            (f"dev-{member}/slot", 0), (f"dev-{member}/size", 8192),
                            ("array_state", "active")):
            write(f"{md}/{name}", value)
        fd = os.open("/dev/md7", os.O_RDWR)
        self.addCleanup(os.close, fd)
        return fd

    def test_files(self):
        disk, top = self.make_disk(), f"{self.directory}/top"
        load_module("ext4")
        run(f"busybox mke2fs {disk} && mkdir {top} && mount -t ext4 {disk} {top}")
        self.addCleanup(run, ["umount", top])
        make_cgroups(self, "/system.slice", "/system.slice/box.scope")
        os.symlink(f"{top}/data", f"{self.directory}/link")

        def workload():
            libc.access(f"{top}/never-seen/x".encode(), 0)
            libc.stat(b"/no/such", ctypes.create_string_buffer(256))
            self.fd = os.open(f"{top}/data", os.O_RDWR | os.O_CREAT, 0o600)
            for _ in range(5):
                os.write(self.fd, bytes(1 << 20))
            for _ in range(7):
                os.pread(self.fd, 5 << 20, 0)
            libc.syncfs(self.fd)
            os.fsync(self.fd)
            os.close(self.fd)
            for name in "abc":
                os.mkfifo(f"{top}/{name}")
            move_to("/system.slice/box.scope")
            os.close(os.open(f"{self.directory}/link", os.O_RDONLY))
            move_to("/")

        self.run_recipes("Files", workload)
        self.assertIn({"dfd": -100, "filename": f"{top}/data", "mode": 0o600, "$retval": self.fd,
                       "flags": os.O_RDWR | os.O_CREAT | os.O_CLOEXEC},
                      mine(self.answer("are opened")))
        self.assertEqual(self.answer("container").values("file"),
                         [f"{top}/data", f"{TOP}/cgroup.procs"])
        self.assertIn({"filename": "/no/such", "$retval": -2}, mine(self.answer("with stat")))
        most = self.answer("read the most").rows[0]
        self.assertEqual((most["key"], most["count"], most["sum"]),
                         ({"file": f"{top}/data"}, 7, {"$retval": 35 << 20}))
        missed = mine(self.answer("directory cache"))
        self.assertIn({"name": "never-seen"}, missed)
        self.assertNotIn({"name": "top"}, missed)
        self.assertEqual(count(self.answer("busiest"), event="fprobes/vfs_mknod__entry"), 3)
        self.assertEqual({row["key"]["event"].split("ext4_")[-1]: row["count"]
                          for row in self.answer("a file system").rows},
                         {"file_write_iter__exit": 5, "file_read_iter__exit": 7,
                          "sync_file__exit": 1})
        self.assertEqual(mine(self.answer("syncs")), [{"fd": self.fd, "$retval": 0}] * 2)
        self.assertGreater(count(self.answer("writeback"), **{"work->reason": "WB_REASON_SYNC"}), 0)

    def test_processes(self):
        def be_refused():
            os.setresuid(77, 77, 77)
            libc.chroot(b"/")

        def workload():
            in_child(lambda: os.execv("/bin/true", ["true", "two words", ""]))
            self.refused = in_child(be_refused)
            os.kill(os.getpid(), signal.SIGWINCH)
            for _ in range(5):
                libc.syscall(SYS_NANOSLEEP, struct.pack("2q", 0, 100_000_000), None)

        self.run_recipes("Processes", workload)
        self.assertEqual(self.answer("started").fields(), [
            {"$ppid": os.getpid(), "$uid": 0, "filename": "/bin/true",
             "argv": ["true", "two words", ""]}])
        self.assertEqual(count(self.answer("creates tasks"), comm=NAME), 2)
        signals = self.answer("signals")
        self.assertIn({"pid": os.getpid(), "sig": signal.SIGWINCH, "$retval": 0}, mine(signals))
        self.assertEqual([fields["comm"] for fields in signals.fields("signal_generate")
                          if fields["sig"] == signal.SIGWINCH], [NAME])
        changed, = self.answer("changes user").events
        self.assertEqual((changed["pid"], changed["event"], changed["fields"]["euid"]),
                         (self.refused, "syscall/setresuid__exit", 77))
        self.assertIn({"cap": CAP_SYS_CHROOT, "$uid": 77, "$retval": -errno.EPERM},
                      self.answer("capability").fields())
        self.assertEqual(mine(self.answer("sleeps"), "nanosleep__exit"),
                         [{"rqtp->tv_sec": 0, "rqtp->tv_nsec": 100_000_000}] * 5)

    def test_scheduling(self):
        self.load_module("demo_late")

        def workload():
            with on_cpu(0):
                fire("demo_late", "preempt 200")
                # The hog takes the CPU while this task sleeps.
                fire("demo_late", "late_nap 100")
                for _ in range(20):
                    fire("demo_late", "nap 100")

        self.run_recipes("Scheduling", workload)
        self.assertGreaterEqual(count(self.answer("after waking"), comm=NAME), 21)
        preempted, = rows(self.answer("preempted"), comm=NAME)
        self.assertGreater(preempted["hist"]["duration"]["max"], 190e6)
        self.assertIn((NAME, "waiting", "demo_hog"),
                      [(line["explain"]["comm"], part["state"], part.get("by"))
                       for line in self.answer("slow").lines if "explain" in line
                       for part in line["explain"]["parts"]])
        naps = [row for row in rows(self.answer("off the CPU"), comm=NAME)
                if "demo_late_call" in str(row["key"])]
        self.assertEqual(naps[0]["count"], 20)
        self.assertGreater(naps[0]["sum"]["duration"], 1.9e9)

    def test_system_calls(self):
        def workload():
            for _ in range(3000):
                os.getpgid(0)
            for _ in range(4):
                libc.fchdir(901)
            libc.syscall(SYS_NANOSLEEP, struct.pack("2q", 1, 0), None)

        self.run_recipes("System calls", workload)
        self.assertEqual(count(self.answer("made the most"), event="syscall/getpgid"), 3000)
        slept, = rows(self.answer("most time"), event="syscall/nanosleep__exit")
        self.assertEqual((slept["count"], slept["mean"]), (1, slept["sum"]))
        self.assertGreater(slept["sum"]["duration"], 0.99e9)
        self.assertEqual(count(self.answer("fail"), event="syscall/fchdir__exit", comm=NAME,
                               **{"$retval": -errno.EBADF}), 4)

    def test_disks(self):
        disk = self.make_disk()
        name, sizes = os.path.basename(disk), (4096, 4096, 32768)
        fd = os.open(disk, os.O_RDONLY | os.O_DIRECT)
        self.addCleanup(os.close, fd)
        array = self.make_array()

        def workload():
            os.fsync(array)
            self.took = -time.monotonic()
            for number, size in enumerate(sizes):
                os.preadv(fd, [mmap.mmap(-1, size)], number << 20)
            self.took += time.monotonic()

        self.run_recipes("Disks", workload)
        self.assertEqual(mine(self.answer("RAID")), [{"array": "md7"}])
        self.assertEqual(count(self.answer("each disk"), disk=name), 3)
        sized, = rows(self.answer("large"), dev=os.minor(os.stat(disk).st_rdev) | 7 << 20)
        self.assertEqual([(low, n) for low, _, n in sized["hist"]["bytes"]["buckets"]],
                         list(collections.Counter(sizes).items()))
        requests = [f for f in self.answer("each request").fields() if f["disk"] == name]
        self.assertEqual([(f["sector"], f["bytes"], f["error"]) for f in requests],
                         [(number << 11, size, 0) for number, size in enumerate(sizes)])
        self.assertTrue(0 < sum(f["$duration"] for f in requests) < self.took * 1e9, requests)
        self.assertEqual(sum(row["count"] for row in self.answer("Which code").rows
                             if "blkdev_read_iter" in str(row["key"])), 3)

    def test_network(self):
        server = self.enterContext(socket.create_server(("127.0.0.7", 8080), backlog=1))

        def connect(port, waits=True):
            client = self.enterContext(socket.socket())
            client.bind(("127.0.0.5", port))
            client.setblocking(waits)
            client.connect_ex(("127.0.0.7", 8080))
            return client

        def retransmissions():
            names, values = re.findall(r"(?m)^Tcp: (.*)", read("/proc/net/snmp"))
            return dict(zip(names.split(), values.split()))["RetransSegs"]

        def workload():
            with connect(4001) as client, server.accept()[0] as accepted:
                client.sendall(bytes(1000))
                accepted.recv(1000, socket.MSG_WAITALL)
                client.close()
                accepted.recv(1)
            # Two fill the queue, so the SYN of the third gets no answer.
            before = retransmissions()
            for port in 4002, 4003, 4004:
                connect(port, waits=port != 4004)
            wait_until(lambda: retransmissions() != before, "a retransmission")
            with socket.socket(type=socket.SOCK_DGRAM) as stray:
                stray.bind(("127.0.0.5", 0))
                stray.sendto(b"x", ("127.0.0.9", 8080))
            here, there = map(self.enterContext, socket.socketpair())
            here.send(b"\x01\x02\xff")
            there.recv(1)
            there.recv(9)

        self.run_recipes("Network", workload)
        self.assertEqual(self.answer("connects").fields(), [{"to": "127.0.0.7", "port": 8080}] * 4)
        self.assertEqual(self.answer("accepts").fields(), [{"from": "127.0.0.5", "port": 8080}])
        lived, = (f for f in self.answer("last").fields() if f["port"] == 4001)
        self.assertEqual((lived["peer"], lived["received"]), ("127.0.0.5", 1001))
        queue, = self.answer("queues").rows
        self.assertEqual((queue["key"], queue["hist"]["waiting"]["buckets"]),
                         ({"port": 8080, "limit": 1}, [[0, 0, 2], [1, 1, 1]]))
        self.assertIn({"from": "127.0.0.5", "sport": 4004, "to": "127.0.0.7", "dport": 8080,
                       "state": 2}, self.answer("retransmitted").fields())
        dropped, = (f for f in self.answer("dropped").fields() if f["to"] == "127.0.0.9")
        self.assertEqual((dropped["from"], dropped["reason"]),
                         ("127.0.0.5", "SKB_DROP_REASON_NO_SOCKET"))
        self.assertIn("udp", dropped["location"])
        self.assertEqual(mine(self.answer("UNIX")),
                         [{"size": 1, "data": "01"}, {"size": 2, "data": "02ff"}])

    def test_memory(self):
        # A page leaves memory at once only if it is written without waiting, as to a RAM disk.
        self.load_module("brd", "rd_nr=1", "rd_size=4096")
        disk = "/dev/ram0"
        run(f"mkswap {disk} && swapon {disk}")
        self.addCleanup(run, ["swapoff", disk])
        make_cgroups(self, "/small")
        write(f"{TOP}/cgroup.subtree_control", "+memory")
        write(f"{TOP}/small/memory.max", 8 << 20)
        write(f"{TOP}/small/memory.swap.max", 0)
        self.allow_kernel_log("Memory cgroup out of memory|Call Trace")

        def swap_ins():
            return int(re.search(r"pswpin (\d+)", read("/proc/vmstat"))[1])

        def swap_a_page():
            with mmap.mmap(-1, 4096, mmap.MAP_PRIVATE) as page:
                page[0], before = 1, swap_ins()
                page.madvise(MADV_PAGEOUT)
                return page[0] and swap_ins() > before

        def use_too_much():
            move_to("/small")
            return b"x" * (64 << 20)

        def workload():
            for _ in range(50):
                for end in os.pipe():
                    os.close(end)
            for end in (end for _ in range(300) for end in os.pipe()):
                self.addCleanup(os.close, end)
            wait_until(swap_a_page, "a page to come back from swap")
            self.victim = in_child(use_too_much)

        self.run_recipes("Memory", workload)
        # Each pipe takes two allocations that are zeroed and charged to the cgroup.
        charged, = (row for row in self.answer("flags").rows
                    if row["names"]["gfp_flags"] == "GFP_KERNEL_ACCOUNT|__GFP_ZERO")
        self.assertGreaterEqual(charged["count"], 100)
        # The other rows are what the slab allocator took for itself on the way.
        pipes = [row["count"] for row in self.answer("never freed").rows
                 if "alloc_pipe_info" in str(row["key"])]
        self.assertEqual(pipes.count(300), 2, pipes)
        self.assertGreater(count(self.answer("swap"), comm=NAME), 0)
        self.assertEqual(self.answer("kill").fields(),
                         [{"victim": NAME, "pid": self.victim, "limit_in_pages": 2048}])

    @slow
    def test_programs(self):
        def workload():
            run(["bash", "--norc", "-i"], input="true one two\n")
            with subprocess.Popen([sys.executable, "-c", PYTHON_WORKLOAD]) as python:
                self.python = python.pid
            self.assertEqual(python.returncode, 0)

        self.run_recipes("Programs", workload)
        self.assertEqual(self.answer("bash").values("line"), ["true one two"])
        self.assertEqual(self.answer("host names").values("name"), ["127.0.0.3"])
        started, = (e for e in self.answer("threads").events if e["pid"] == self.python)
        self.assertEqual(started["ustack"][0], "pthread_create+0x0 [libc.so.6]")
        self.assertIn("PyThread_start_new_thread", started["ustack"][1])
        calls = self.answer("each TLS")
        self.assertEqual(calls.values("$retval", "SSL_do_handshake__exit"), [-1, -1, -1, 1, 1])
        for name in "SSL_write_ex__exit", "SSL_read_ex__exit":
            self.assertEqual(calls.values("$retval", name), [1])
        self.assertEqual([row["count"] for row in self.answer("handshakes take").rows], [3, 2])
        self.assertGreaterEqual(count(self.answer("garbage"), pid=self.python, generation=2), 7)

    @slow
    def test_samples(self):
        def workload():
            self.loads = [read("/proc/loadavg")]
            run("taskset -c 1 sh -c 'probed burn=1500 & probed burn=1500 & wait'")
            self.loads.append(read("/proc/loadavg"))

        self.run_recipes("Samples", workload)
        spinning = [row for row in rows(self.answer("CPU time"), comm="probed")
                    if re.search("spin.*burn.*main", str(row["key"]["ustack"]))]
        self.assertGreater(sum(row["count"] for row in spinning), 50)
        self.assertGreater(count(self.answer("busy"), cpu=1), 50)
        queue, = rows(self.answer("run queues"), cpu=1)
        self.assertGreater(sum(hits for low, _, hits in queue["hist"]["tasks"]["buckets"]
                               if low >= 2), 50)
        shown = [100 * float(line.split()[2]) for line in self.loads]
        self.assertTrue(min(shown) - 3 <= self.answer("load").values("fifteen")[-1]
                        <= max(shown) + 3, shown)


class Page(TestCase):
    def test_every_command_is_in_a_section_that_is_run(self):
        sections = ("Files", "Processes", "Scheduling", "System calls", "Disks", "Network",
                    "Memory", "Programs", "Samples")
        self.assertEqual(sum(len(recipes_of(section)) for section in sections),
                         read("/src/docs/guides/recipes.md").count("```sh"))
