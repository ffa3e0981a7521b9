# SPDX-License-Identifier: GPL-2.0
"""Paths, network addresses, text, bytes, lists and whole structs, against known answers."""
import ctypes
import os
import socket
import struct
import tempfile

import ftrace
from demo import FIRE_ALL, Like, ProbeTest
from harness import ENGINE, GUEST, module_only, not_on, only_if, run, smoke, tapline, trace
from recordings import RecordingTest

# Nothing else writes this many bytes.
MARK = b"0123456789abcdefg"
WRITES = f"f vfs_write file:path if count == {len(MARK)}"
EXECS = "syscall execve argv=strings(argv)"
CONNECTS = "e syscalls.sys_enter_connect to=uservaddr:sockaddr"
LIBC = ctypes.CDLL(None)


def write_mark(path):
    with open(path, "wb", buffering=0) as file:
        file.write(MARK)


def connect(address, length=None):
    """Whether anything listens there does not matter."""
    with socket.socket(struct.unpack_from("H", address)[0], socket.SOCK_DGRAM) as client:
        LIBC.connect(client.fileno(), address, len(address) if length is None else length)


def inet(port, rest=bytes(8)):
    return struct.pack("=H", socket.AF_INET) + struct.pack("!HI", port, 0x7f000001) + rest


def inet6(port):
    return struct.pack("=H", socket.AF_INET6) + struct.pack("!HI15xB4x", port, 0, 1)


def unix(name):
    return struct.pack("=H", socket.AF_UNIX) + name


class TypesTest(ProbeTest):
    def watch(self, *arguments, **options):
        return self.start("-p", os.getpid(), *arguments, **options)


class Paths(TypesTest):
    def setUp(self):
        self.top = self.enterContext(tempfile.TemporaryDirectory())

    @smoke
    @not_on("6.12-clang")  # There, the arguments of a static function need DWARF.
    def test_a_path_is_whole(self):
        tracer = self.watch(f"f vfs_write file:path if count == {len(MARK)}")
        write_mark(f"{self.top}/file")
        self.assertEqual(tracer.stop().values("file"), [f"{self.top}/file"])

    @smoke
    @not_on("6.12-clang")  # There, the arguments of a static function need DWARF.
    # The verifier of those kernels does not pass three paths in one probe.
    @only_if(ENGINE == "module" or GUEST not in ("5.10", "6.1"))
    def test_a_path_crosses_mounts_and_says_what_has_no_name(self):
        os.mkdir(f"{self.top}/mount")
        run(["mount", "-t", "tmpfs", "none", f"{self.top}/mount"])
        self.addCleanup(run, ["umount", f"{self.top}/mount"])
        os.mkdir(f"{self.top}/mount/in")
        name = f"{self.top}/mount/in/a\nfile"
        tracer = self.watch(
            f"f vfs_write file:path file->f_path:path file->f_path.dentry:path "
            f"if count == {len(MARK)}",
            'f:chosen vfs_write count if file:path ~ "*/mount/in/*file"')
        with open(name, "wb", buffering=0) as file:
            file.write(MARK)
            os.unlink(name)
            file.write(MARK)
        nameless = [*os.pipe(), os.memfd_create("memory")]
        for descriptor in nameless:
            self.addCleanup(os.close, descriptor)
        for descriptor in nameless[1:]:
            os.write(descriptor, MARK)
        result = tracer.stop()
        self.assertEqual([tuple(fields.values()) for fields in result.fields("vfs_write__entry")], [
            (name, name, "/in/a\nfile"),
            (f"{name} (deleted)", f"{name} (deleted)", "/in/a\nfile (deleted)"),
            *((os.readlink(f"/proc/self/fd/{descriptor}"),) * 3 for descriptor in nameless[1:])])
        self.assertEqual(result.fields("chosen"), [{"count": len(MARK)}])

    def test_a_deep_path_is_cut_and_a_long_one_is_a_whole_key(self):
        deep, long = self.top + "/d" * 140, f"{self.top}/{'x' * 200}/{'y' * 200}"
        os.makedirs(deep)
        os.makedirs(long)
        tracer = self.watch(WRITES)
        counter = self.watch(WRITES, "--by", "file", subcommand="stat")
        for path in f"{long}/a", f"{long}/a", f"{deep}/f":
            write_mark(path)
        last = tracer.stop().events[-1]
        self.assertEqual((last["fields"], last["cut"]),
                         ({"file": Like(r"\.\.\.(/d){120,}/f")}, ["file"]))
        rows = counter.stop().rows
        self.assertEqual([(row["key"], row["count"], row.get("cut")) for row in rows],
                         [({"file": f"{long}/a"}, 2, None), (last["fields"], 1, ["file"])])


class Addresses(TypesTest):
    @not_on("6.12-debug")  # It has no security hooks for sockets.
    def test_socket_addresses_end_where_their_length_says(self):
        # Only the module compares one as text.
        as_text = ["e:text syscalls.sys_enter_connect fd if uservaddr:sockaddr ~ '*]:7'"]
        tracer = self.watch(CONNECTS, "f security_socket_connect to=address:sockaddr",
                            "syscall connect%return to=uservaddr:sockaddr",
                            "syscall:port connect fd if uservaddr == 127.0.0.1:9",
                            *as_text * (ENGINE == "module"))
        connect(inet(9))
        connect(inet6(7))
        connect(unix(b"/tmp/nobody\0junk"))
        connect(unix(b"\0abstract junk"), 11)
        connect(inet(9), 6)
        result = tracer.stop()
        for event in "sys_enter_connect", "security_socket_connect__entry", "connect__exit":
            self.assertEqual(result.values("to", event),
                             ["127.0.0.1:9", "[::1]:7", "/tmp/nobody", "@abstract", None])
        self.assertEqual((len(result.named("port")), len(result.named("text"))),
                         (1, ENGINE == "module"))

    def test_spare_bytes_split_no_row(self):
        counter = self.watch(CONNECTS, "--by", "to", "--keys", 2, subcommand="stat")
        for n in range(40):
            connect(inet(9, bytes([n] * 8)))
            connect(unix(b"/tmp/nobody\0" + bytes([n] * 20)))
        self.assertCountEqual([(row["key"]["to"], row["count"]) for row in counter.stop().rows],
                              [("127.0.0.1:9", 40), ("/tmp/nobody", 40)])

    def test_loopback_addresses_in_structs_and_in_events(self):
        server = self.enterContext(socket.create_server(("127.0.0.2", 0)))
        port = server.getsockname()[1]
        tracer = self.watch(
            "f tcp_connect to=sk->__sk_common.skc_daddr:ip4 if to == 127.0.0.0/8",
            "f:other tcp_connect if sk->__sk_common.skc_daddr != 127.0.0.2",
            "e sock.inet_sock_set_state daddr:ip4 daddr_v6:ip6 if newstate == TCP_SYN_SENT",
            "t net_dev_queue mac=skb->dev->dev_addr:mac "
            "ip=*(iphdr)(skb->head+skb->network_header) "
            "if (tcphdr)(skb->head+skb->transport_header)->dest:be16 == " + str(port))
        socket.create_connection(("127.0.0.2", port)).close()
        result = tracer.stop()
        self.assertEqual(result.fields("tcp_connect__entry"), [{"to": "127.0.0.2"}])
        self.assertEqual(result.fields("other"), [])
        self.assertEqual(result.fields("inet_sock_set_state"),
                         [{"daddr": "127.0.0.2", "daddr_v6": "::ffff:127.0.0.2"}])
        packet = result.fields("net_dev_queue")[0]
        self.assertEqual((packet["mac"], packet["ip"]["version"], packet["ip"]["daddr"]),
                         ("00:00:00:00:00:00", 4, 0x0200007f))


class Contents(RecordingTest):
    modules = ("demo_values",)

    def test_argv_is_an_array_and_a_key_and_is_marked_when_cut(self):
        command = ["sh", "-c", "/bin/true a '' 'b c'; /bin/true a '' 'b c'; /bin/true $(seq 300)"]
        probe = f"{EXECS} if argv ~ '/bin/true a*' || +0(+8($arg2)):string == '1'"
        short = ["/bin/true", "a", "", "b c"]
        events = trace("-F", probe, command=command).events
        self.assertEqual([(event["fields"]["argv"], event.get("cut")) for event in events],
                         [(short, None), (short, None),
                          (["/bin/true", *map(str, range(1, 256))], ["argv"])])
        rows = trace("-F", probe, "--by", "argv", command=command, subcommand="stat").rows
        self.assertEqual([(row["key"]["argv"][:4], row["count"], row.get("cut")) for row in rows],
                         [(short, 2, None), (["/bin/true", "1", "2", "3"], 1, ["argv"])])

    def test_text_and_bytes_of_what_a_read_returned(self):
        source = self.scratch("source", b"one\0two")
        result = trace("-F", 'f vfs_read%return text(buf,$retval) bytes(buf,$retval) '
                       f'if file:path == "{source}"',
                       command=["dd", f"if={source}", "of=/dev/null"])
        self.assertEqual([tuple(fields.values()) for fields in result.fields()],
                         [("one", b"one\0two".hex()), ("", "")])

    def test_a_struct_is_an_object_and_one_that_is_too_big_is_refused(self):
        item = trace("t demo_item_tp *item", command=FIRE_ALL).values("*item")[0]
        expected = {"id": -1, "name": "first", "point": {"x": 3, "y": -4}, "word": 0xa1b2c3d4,
                    "high": 0xa1b2, "negative": -2, "wide": 0xabcde, "big": -5000000000,
                    "colour": "DEMO_GREEN", "samples": [1, -2, 3, -4], "full": "full"}
        self.assertEqual({name: item[name] for name in expected}, expected)
        rows = trace("t demo_item_tp", "--by", "*item->point", "--last", "*item",
                     command=FIRE_ALL, subcommand="stat").rows
        self.assertEqual([(row["key"], row["last"]) for row in rows],
                         [({"*item->point": item["point"]}, {"*item": item})])
        self.assert_refused("f vfs_read *(task_struct)(file)", "record")

    def test_a_recording_shows_what_a_trace_does(self):
        probes = (EXECS, "t demo_item_tp *item *item->next->next item->word:ip4 item->name:ip6 "
                  "+4(item):mac +0(item):sockaddr bytes(item->name,item->flag+2) "
                  "strings(&item->tags[0])")
        command = "/bin/true '<b>' $(seq 300); /bin/true; echo all >/proc/demo_values"
        live = trace("-F", *probes, command=["sh", "-c", command])
        self.record("-F", *probes, command=command)
        self.assertEqual([(event["fields"], event.get("cut")) for event in self.report().events],
                         [(event["fields"], event.get("cut")) for event in live.events])
        self.assertEqual(len(live.named("demo_item_tp")), 1)
        self.assertIn("point={x=3,y=-4}", tapline("report", self.directory).stdout)

    def test_labels_have_no_quotes_of_their_own(self):
        done = tapline("stat", "--format", "openmetrics", "t demo_item_tp", "--by",
                       "ip=item->word:ip4,data=bytes(item->name,2)", "--last", "at=item->word:ip4",
                       "--", "sh", "-c", FIRE_ALL)
        self.assertIn('ip="212.195.178.161",data="6669"', done.stdout)
        self.assertIn('"212.195.178.161"} 1', done.stdout)


@module_only("add")
class Added(ftrace.EventTest):
    def test_an_added_event_has_text_and_arrays(self):
        mine = f"if pid == {os.getpid()}"
        tapline("add", f"f:types/write vfs_write file:path data=bytes(buf,count-15) "
                f"words=text(buf,3) {mine} && count == {len(MARK)}",
                f"f:types/connect inet_dgram_connect to=$arg2:sockaddr "
                f"ip=+4($arg2):ip4 {mine}",
                "e:types/exec syscalls.sys_enter_execve argv=strings(argv) if argv ~ '* types'")
        ftrace.enable("types")
        write_mark("/dev/null")
        connect(inet(9))
        connect(inet6(7))
        run(["/bin/true", "all", "types"])
        ftrace.disable("types")
        self.assertEqual(ftrace.values(), [
            'write file="/dev/null" data={0x30,0x31} words="012"',
            'connect to="127.0.0.1:9" ip=0x100007f', 'connect to="[::1]:7" ip=0x0',
            'exec argv="/bin/true all types"'])
        self.assertIn("cannot be a struct", tapline("add", "f vfs_read *file", status=2).stderr)
