# SPDX-License-Identifier: GPL-2.0
"""Usage: python3 dynamic_events.py <SCRIPTS

Writes to dynamic_events as a program that knows nothing of tapline would. SCRIPTS is a JSON list of
lists of writes. Prints what became of each list's last write, having started it with no events.
"""
import errno
import json
import os
import sys

TRACING = "/sys/kernel/tracing"


def read(name):
    with open(f"{TRACING}/{name}") as file:
        return file.read()


def truncate(name):
    os.close(os.open(f"{TRACING}/{name}", os.O_WRONLY | os.O_TRUNC))


def append(text):
    fd = os.open(f"{TRACING}/dynamic_events", os.O_WRONLY | os.O_APPEND)
    try:
        os.write(fd, text.encode())
        return "ok"
    except OSError as error:
        return errno.errorcode[error.errno]
    finally:
        os.close(fd)


def outcome(writes):
    truncate("error_log")
    results = [append(text) for text in writes]
    log, listing = read("error_log").splitlines(), read("dynamic_events")
    if listing:
        truncate("dynamic_events")
    marked = None
    if log:
        command, column = log[-2].removeprefix("  Command: "), len(log[-1]) - len("  Command: ^")
        marked = f"{command[:column].ljust(min(column, len(command) + 1))}^{command[column:]}"
    return {"results": results, "listing": listing, "marked": marked, "log": log}


if __name__ == "__main__":
    json.dump([outcome(writes) for writes in json.load(sys.stdin)], sys.stdout)
