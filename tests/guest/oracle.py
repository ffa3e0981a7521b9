# SPDX-License-Identifier: GPL-2.0
"""Writes random probes over the kernel's real prototypes, and makes the calls that hit them."""
import ctypes
import mmap
import os
import select
import socket
from dataclasses import dataclass, field

from btf import ENUM, INT, POINTER, STRUCT, UNION, Type

# workload() reaches each of these, and no interrupt does.
FUNCTIONS = """
    vfs_read vfs_write do_sys_openat2 do_filp_open vfs_open do_dentry_open getname_flags
    vfs_getattr_nosec vfs_statx generic_fillattr inode_permission security_file_open vfs_rename
    vfs_unlink vfs_mkdir vfs_rmdir vfs_symlink do_truncate notify_change chmod_common d_alloc
    d_instantiate filp_close ksys_lseek do_fcntl iterate_dir pipe_write pipe_read do_mmap
    mmap_region mprotect_fixup do_vmi_munmap __sys_socket __sock_create __sys_bind __sys_sendto
    udp_sendmsg udp_recvmsg ip_make_skb ip_send_skb ip_route_output_flow sock_alloc_send_pskb
    tcp_connect tcp_sendmsg tcp_close inet_listen sk_setsockopt do_sys_poll __sys_bpf
""".split()
TRACEPOINTS = "sys_enter sys_exit net_dev_queue net_dev_start_xmit inet_sock_set_state".split()
TEXT_MEMBERS = ("name", "comm", "s_id", "d_iname")
ARGUMENT_REGISTERS = ("%di", "%si", "%dx", "%cx", "%r8", "%r9")
CASTS = [sign + bits for sign in "usx" for bits in ("8", "16", "32", "64")]
# The kernel takes no longer fetch argument.
MAX_EXPRESSION = 56


def workload():
    os.mkdir("/tmp/oracle")
    file = os.open("/tmp/oracle/file", os.O_RDWR | os.O_CREAT, 0o640)
    os.write(file, b"x" * 5000)
    os.lseek(file, -17, os.SEEK_END)
    os.read(file, 100)
    os.ftruncate(file, 16384)
    os.fchmod(file, 0o604)
    os.set_blocking(file, False)
    with mmap.mmap(file, 4096, offset=8192) as mapping:
        address = ctypes.addressof(ctypes.c_char.from_buffer(mapping))
        LIBC.mprotect(ctypes.c_void_p(address), 4096, mmap.PROT_READ)
    os.close(file)
    os.rename("/tmp/oracle/file", "/tmp/oracle/renamed")
    os.symlink("renamed", "/tmp/oracle/link")
    os.stat("/tmp/oracle/link")
    LIBC.open(b"/tmp/oracle/missing", os.O_RDONLY)
    for name in os.listdir("/tmp/oracle"):
        os.unlink(f"/tmp/oracle/{name}")
    os.rmdir("/tmp/oracle")
    use_pipes_and_sockets()
    # bpf(BPF_PROG_GET_NEXT_ID, attributes, 12)
    LIBC.syscall(321, 11, ctypes.create_string_buffer(12), 12)


def use_pipes_and_sockets():
    reader, writer = os.pipe()
    os.write(writer, b"pipe")
    poller = select.poll()
    poller.register(reader)
    poller.poll(0)
    os.read(reader, 9)
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 54321)
        udp.bind(("127.0.0.1", 0))
        udp.sendto(b"datagram", udp.getsockname())
        udp.recv(99)
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket() as client:
        client.connect(server.getsockname())
        client.send(b"stream")


LIBC = ctypes.CDLL(None)


@dataclass
class Field:
    expression: str
    type: Type
    bits: int = 0
    cast: str = ""
    # The fields that hold the pointers which it follows.
    through: tuple = ()
    # A register that holds the argument, where the kernel looks for it in another.
    witness: str = ""


@dataclass
class Probe:
    kind: str
    target: str
    fields: list = field(default_factory=list)

    def line(self, name, witnesses=False):
        words = [f"v{i}={f.witness if witnesses and f.witness else f.expression}"
                 f"{':' if f.cast else ''}{f.cast}" for i, f in enumerate(self.fields)]
        return " ".join([f"{self.kind}:{name}", self.target, *words])


class Generator:
    def __init__(self, btf, random):
        self.btf, self.random = btf, random

    def probe(self, name):
        if name in TRACEPOINTS:
            probe, roots = Probe("t", name), self.btf.prototype(f"__traceiter_{name}")[1][1:]
            return self.fill(probe, [(p.name, p.type, "") for p in roots])
        result, parameters = self.btf.prototype(name)
        roots = list(self.arguments(parameters))
        kind, suffix = self.random.choice([("f", ""), ("f", "%return"), ("p", ""), ("r", "")])
        if any(witness for _, _, witness in roots):
            kind, suffix = "p", ""
        if (suffix or kind == "r") and result.kind:
            roots.append(("$retval", result, ""))
        return self.fill(Probe(kind, name + suffix), roots)

    def arguments(self, parameters):
        register = 0
        for index, parameter in enumerate(parameters):
            if parameter.type.kind in (STRUCT, UNION):
                register += (parameter.type.size + 7) // 8
                continue
            spelling = self.random.choice([parameter.name] * 3 + [f"$arg{index + 1}"])
            if parameter.type.kind == POINTER:
                spelling = parameter.name
            witness = ARGUMENT_REGISTERS[register] if register != index else ""
            yield spelling, parameter.type, witness
            register += 1

    def fill(self, probe, roots):
        for expression, kind, witness in roots:
            if witness:
                probe.fields.append(Field(expression, kind, cast=f"u{8 * kind.size}",
                                          witness=witness))
                continue
            for _ in range(3 if kind.kind == POINTER else 1):
                self.walk(probe.fields, expression, kind)
        return probe

    def walk(self, fields, expression, kind, bits=0, through=(), depth=0):
        """Adds a field for this value, then perhaps for one that it leads to."""
        aggregate, separator = kind, "."
        if self.btf.is_text(kind) and expression.replace("->", ".").endswith(
                tuple(f".{name}" for name in TEXT_MEMBERS)):
            fields.append(Field(expression, kind, cast="string", through=through))
        elif kind.kind == POINTER:
            pointer = Field(expression, kind, through=through)
            if pointer not in fields:
                fields.append(pointer)
            aggregate, separator = self.btf.resolve(kind.size), "->"
            through = (*through, fields.index(pointer))
        elif kind.kind in (INT, ENUM) and kind.size <= 8:
            narrower = [cast for cast in CASTS if int(cast[1:]) <= 8 * kind.size]
            cast = self.random.choice(narrower) if not bits and self.random.random() < 0.3 else ""
            fields.append(Field(expression, kind, bits, cast, through))
        if aggregate.kind not in (STRUCT, UNION) or depth == 4:
            return
        members = [member for member in self.btf.members(aggregate)
                   if len(expression) + len(member.name) < MAX_EXPRESSION - len("->:string")]
        if members:
            weights = [4 if member.bits or member.name in TEXT_MEMBERS else 1 for member in members]
            member, = self.random.choices(members, weights)
            self.walk(fields, expression + separator + member.name, member.type, member.bits,
                      through, depth + 1)
