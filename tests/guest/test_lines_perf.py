# SPDX-License-Identifier: GPL-2.0
"""Lines of a real vmlinux, beside what 'perf probe -D' makes of them."""
import collections
import concurrent.futures
import json
import os
import random
import re
import time

from harness import TestCase, run, slow, tapline, time_limit

ROOT = "peers"
GUESTS = ("6.12-bare",)
ENGINES = ("module",)
VMLINUX = True
SLOW = True

DWARF = "/usr/share/kernel/vmlinux"
# perf goes by a file's last name, so each of these is the only one that has its own.
FILES = ("fs/read_write.c", "fs/dcache.c", "mm/filemap.c", "mm/slub.c", "kernel/fork.c",
         "kernel/workqueue.c", "kernel/sched/fair.c", "kernel/time/hrtimer.c", "lib/vsprintf.c",
         "block/blk-mq.c")
LINES_OF_A_FILE = int(os.environ.get("LINES_OF_A_FILE", 40))
# perf drops the arithmetic from any other location, and reads the wrong place.
PLAIN = re.compile(r"%\w+|[+-]\d+\(%[sb]p\)")


def rows_of(*arguments):
    text = tapline(*arguments, "--vmlinux", DWARF, "--format", "json").stdout
    return [json.loads(row) for row in text.splitlines()]


def ask_perf(name):
    """The variables at each address. perf refuses most lines that share an address with another."""
    text = run(["perf", "probe", "-k", DWARF, "-D", f"{name} $vars"], None).stdout
    return {row.split()[1]: dict(re.findall(r" (\w+)=([^\s:]+)", row))
            for row in text.splitlines() if row.startswith("p:")}


def ask_tapline(listed):
    """The same, for many lines at once."""
    found = collections.defaultdict(dict)
    for probe in rows_of("check", *(" ".join([row["probe"], *(v["name"] for v in row["variables"])])
                                    for row in listed)):
        found[probe["probe"].split()[1]][f"{probe['symbol']}+{probe['offset']}"] = {
            field["label"]: field["location"] for field in probe["fields"]}
    return found


def seconds_of(command):
    start = time.monotonic()
    run(command)
    return time.monotonic() - start


@slow
class Perf(TestCase):
    @time_limit(3600)
    def test_hundreds_of_lines_have_perfs_addresses_and_variables(self):
        choose, counts, strays = random.Random(1).sample, collections.Counter(), []
        listed = [row for file in FILES for row in choose(rows_of("list", file), LINES_OF_A_FILE)]
        ours = ask_tapline(listed)
        with concurrent.futures.ThreadPoolExecutor(2) as pool:
            theirs = dict(zip(ours, pool.map(ask_perf, ours)))
        for name, perfs in filter(lambda pair: pair[1], theirs.items()):
            counts["lines"] += 1
            counts["with just perf's addresses"] += set(perfs) == set(ours[name])
            counts["with perf's functions"] += ({place.split("+")[0] for place in perfs} ==
                                                {place.split("+")[0] for place in ours[name]})
            strays += [f"{name} {place}" for place in set(ours[name]) - set(perfs)]
            for place in set(perfs) & set(ours[name]):
                for variable, location in ours[name][place].items():
                    if PLAIN.fullmatch(location) and variable in perfs[place]:
                        counts["variables"] += 1
                        counts["in perf's place"] += perfs[place][variable] == location
        print(f"of {len(ours)} lines: {dict(counts)}")
        self.assertEqual(strays, [])
        self.assertGreaterEqual(counts["lines"], len(listed) // 2)
        self.assertGreater(counts["with perf's functions"], 0.95 * counts["lines"], counts)
        # perf ignores views, and so has a variable as it is after the last statement at an address.
        self.assertGreater(counts["in perf's place"], 0.95 * counts["variables"], counts)

    @time_limit(600)
    def test_one_line_takes_no_longer_than_it_takes_perf(self):
        for function in "vfs_read", "dput", "hrtimer_interrupt":
            name = next(row["name"] for row in rows_of("list", "--lines", function)
                        if ask_perf(row["name"]))
            ours = min(seconds_of(["tapline", "check", "--vmlinux", DWARF, f"p {name}"])
                       for _ in range(3))
            perfs = min(seconds_of(["perf", "probe", "-k", DWARF, "-D", name]) for _ in range(3))
            print(f"{name}: tapline {ours:.2f} s, perf {perfs:.2f} s")
            self.assertLessEqual(ours, perfs, name)
