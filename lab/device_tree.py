# SPDX-License-Identifier: GPL-2.0
"""An arm64 guest whose device tree overrides the counter's rate, as boards with bad firmware do."""
from __future__ import annotations

import re
import struct
import subprocess
from pathlib import Path

BEGIN_NODE, PROPERTY = 1, 3
HEADER = struct.Struct(">10I")


def with_timer_rate(tree: bytes, hertz: int) -> bytes:
    """Adds a property to the timer's node. QEMU puts the names of properties last."""
    magic, _, nodes_at, names_at, *others, names_size, nodes_size = HEADER.unpack_from(tree)
    timer = struct.pack(">I8s", BEGIN_NODE, b"timer")
    place = tree.index(timer, nodes_at) + len(timer)
    added, name = struct.pack(">4I", PROPERTY, 4, names_size, hertz), b"clock-frequency\0"
    body = tree[HEADER.size:place] + added + tree[place:names_at + names_size] + name
    return HEADER.pack(magic, HEADER.size + len(body), nodes_at, names_at + len(added), *others,
                       names_size + len(name), nodes_size + len(added)) + body


def options(command: list[str], arguments: str, path: Path) -> list[str]:
    """What QEMU's command needs if the kernel's arguments have COUNTER_HZ=."""
    wanted = re.search(r"\bCOUNTER_HZ=(\d+)", arguments)
    if not wanted:
        return []
    subprocess.run([*command, "-machine", f"dumpdtb={path}"], check=True, timeout=60,
                   stdin=subprocess.DEVNULL, capture_output=True)
    path.write_bytes(with_timer_rate(path.read_bytes(), int(wanted[1])))
    return ["-dtb", str(path)]
