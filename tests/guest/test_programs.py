# SPDX-License-Identifier: GPL-2.0
"""Probes in programs, their stacks, samples and markers. programs/probed.c has the known values."""
import glob
import json
import os
import re
import shutil
import subprocess
import tempfile

from harness import (ARCH, ENGINE, TestCase, module_only, not_on, run, slow, smoke, tapline,
                     time_limit, trace, wait_until, write)

PROBED, FIXED, STRIPPED = (shutil.which(f"probed{end}") for end in ("", "_fixed", "_stripped"))
LIBC = glob.glob("/usr/lib/*-linux-gnu/libc.so.6")[0]
TRACEFS = "/sys/kernel/tracing"
NEST = ["innermost", "middle", "outermost", "main"]


def functions(frames):
    return [frame.split("+")[0] for frame in frames]


class ProgramCase(TestCase):
    def directory(self):
        path = tempfile.mkdtemp()
        self.addCleanup(shutil.rmtree, path)
        return path

    def copy(self, name="copy"):
        return shutil.copy(PROBED, f"{self.directory()}/{name}")

    def waiting(self, *words, program=PROBED):
        """A process that does the words once it is given a line."""
        process = subprocess.Popen([program, "wait", *words], stdin=subprocess.PIPE,
                                   stdout=subprocess.PIPE, text=True)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        process.stdout.readline()
        return process

    def release(self, process):
        process.stdin.write("\n")
        process.stdin.flush()
        self.assertEqual(process.wait(), 0)
        return process.stdout.read()


class Functions(ProgramCase):
    @smoke
    def test_arguments_results_and_static_probes_have_their_values(self):
        result = trace(
            f"p {PROBED}:serve size request->name:string request->urgency request->parent->id "
            "note:string served=@totals.served",
            f"r {PROBED}:serve size $retval $duration",
            f"p {PROBED}:ten a j",
            f"usdt {PROBED}:demo:step $arg1 $arg2:string $arg3 $arg4",
            f"usdt {PROBED}:done",
            command=[PROBED, "serve", "steps=2"])
        self.assertEqual([list(fields.values()) for fields in result.fields("serve__entry")], [
            [1, "first", "URGENCY_HIGH", 7, "in haste", 0],
            [-5, "first", "URGENCY_HIGH", 7, None, 1],
            [3, "first", "URGENCY_LOW", None, None, 2]])
        exits = result.named("serve__exit")
        self.assertEqual([(e["fields"]["size"], e["fields"]["$retval"]) for e in exits],
                         [(1, 42), (-5, -1), (3, 46)])
        self.assertEqual({name for e in exits for name in e["names"]}, {"$duration"})
        self.assertEqual(result.fields("ten__entry"), [{"a": 1, "j": 10}])
        self.assertEqual([list(fields.values()) for fields in result.fields("demo_step")],
                         [[0, "walk", -301, 200], [-1, "walk", -301, 200]])
        self.assertEqual(result.fields("demo_done"), [{"$arg1": 3}])
        self.assertEqual(result.stdout, "semaphore 1\n")

    def test_returns_are_right_through_recursion_longjmp_fork_and_threads(self):
        self.allow_kernel_log("omit uretprobe")
        result = trace("-F", f"r {PROBED}:descend depth $retval", f"r {PROBED}:leave jumps",
                       f"r {PROBED}:split mark $retval", f"r {PROBED}:outermost value $retval",
                       command=[PROBED, "descend=69", "jump=6", "fork=9", "threads=20"],
                       status=None)
        self.assertEqual(result.fields("descend__exit"),
                         [{"depth": n, "$retval": n + 1} for n in range(6, 70)])
        self.assertEqual(result.summary["lost"], 6)
        self.assertEqual(result.values("jumps", "leave__exit"), [0] * 3)
        # The child returns from a call that it never entered.
        self.assertCountEqual(result.fields("split__exit"),
                              [{"mark": 9, "$retval": 1}, {"mark": None, "$retval": 0}])
        self.assertCountEqual(result.fields("outermost__exit"),
                              [{"value": n, "$retval": 6 * (n + 1)} for n in range(20)] * 4)

    def test_other_processes_get_no_breakpoint_and_none_is_left_after_a_kill(self):
        chosen, other, later = (self.waiting("steps=3") for _ in range(3))
        tracer = self.start("-p", chosen.pid, "-p", later.pid, f"usdt {PROBED}:step $arg1")
        elsewhere = "semaphore 0\n" if ENGINE == "module" else "semaphore 1\n"
        self.assertEqual(self.release(other), elsewhere)
        self.assertEqual(run([PROBED, "steps=3"]).stdout, elsewhere)
        self.assertEqual(self.release(chosen), "semaphore 1\n")
        tracer.wait_for_output('"$arg1":-2')
        tracer.kill()
        wait_until(lambda: "usdt/" not in tapline("status").stdout)
        self.assertEqual(self.release(later), "semaphore 0\n")

    @smoke
    @module_only("on eBPF every process gets the breakpoint")
    def test_a_child_outside_the_scope_sheds_the_breakpoint_and_leaves_its_parents(self):
        parent = self.waiting("vfork=7", "twice", "steps=2", "nest=8")
        tracer = self.start("-p", parent.pid, f"usdt {PROBED}:step $arg1",
                            f"r {PROBED}:middle value")
        self.assertEqual(self.release(parent), "semaphore 0\nsemaphore 1\n")
        self.assertEqual(tracer.wait().fields(), [{"$arg1": 0}, {"$arg1": -1}, {"value": 8}])

    def test_a_span_that_ends_outside_the_scope_takes_no_later_end(self):
        starter = self.waiting("nest=5", "wait", "nest=6", "descend=6")
        tracer = self.start("-p", starter.pid, f"p {PROBED}:outermost value",
                            "--until", f"p {PROBED}:descend", "--match", "value=depth")
        starter.stdin.write("\n")
        starter.stdin.flush()
        starter.stdout.readline()
        run([PROBED, "descend=5"])
        self.release(starter)
        self.assertEqual(tracer.wait().values("value"), [6])

    def test_deep_calls_outside_the_scope_are_no_loss(self):
        self.allow_kernel_log("omit uretprobe")
        tracer = self.start("-C", 1, f"r {PROBED}:descend")
        run(["taskset", "-c", "0", PROBED, "descend=69"])
        summary = tracer.stop().summary
        self.assertEqual((summary["filtered"], summary["lost"]), (70, 0))

    @slow
    def test_a_stripped_program_is_probed_as_in_uprobe_events(self):
        plan = tapline("check", "--plan", f"p {PROBED}:serve").stdout
        offset = re.search(r"serve@(0x\w+)", plan)[1]
        second = "%si" if ARCH == "x86_64" else "%x1"
        self.assertIn("stripped", tapline("check", f"p {STRIPPED}:serve", status=2).stderr)
        result = trace(f"p:app/in {STRIPPED}:{offset} size={second}:s32 magic=@+0:x32",
                       f"p {STRIPPED}:{offset}%return $retval:s64", command=[STRIPPED, "serve"])
        self.assertEqual(result.fields("app/in"),
                         [{"size": size, "magic": "0x464c457f"} for size in (1, -5, 3)])
        self.assertEqual(result.values("$retval", f"r_probed_{offset}"), [42, -1, 46])

    def test_a_span_runs_from_a_program_into_the_kernel(self):
        result = trace("--stack", "--ustack", f"p {PROBED}:outermost value",
                       "--until", "syscall getppid", command=[PROBED, "nest=5"])
        (span,) = result.events
        self.assertEqual(span["fields"]["value"], 5)
        self.assertGreater(span["fields"]["$duration"], 0)
        self.assertEqual((span["stack"], functions(span["ustack"])), ([], NEST[2:]))

    @slow
    def test_explain_calls_and_stat_take_a_programs_functions(self):
        (line,) = (line["explain"] for line in trace(
            f"r {PROBED}:nap", subcommand="explain", command=[PROBED, "nap=300"]).lines
            if "explain" in line)
        blocked = sum(part["ns"] for part in line["parts"] if part["state"] == "blocked")
        self.assertGreater(blocked, 250e6)
        (call,) = (line["call"] for line in trace(
            f"r {PROBED}:outermost", f"{PROBED}:*nnermost", f"{PROBED}:middle", subcommand="calls",
            command=[PROBED, "nest=1", "descend=1"]).lines if "call" in line)
        for function, value in ("outermost", 12), ("middle", 4), ("innermost", 2):
            self.assertEqual((call["function"], call["fields"]["$retval"]), (function, value))
            call = (call["calls"] or [None])[0]
        rows = trace(f"p {PROBED}:serve", "--by", "request->urgency", "--sum", "size",
                     subcommand="stat", command=[PROBED, "serve"]).rows
        self.assertEqual([(row["count"], row["sum"]["size"]) for row in rows], [(2, -4), (1, 3)])

    @slow
    @module_only("add")
    def test_added_events_reach_ftrace_and_go_again(self):
        tapline("add", f"p:app/serve {PROBED}:serve size", f"r:app/served {PROBED}:serve $retval",
                f"usdt:app/step {PROBED}:step n=$arg1")
        self.addCleanup(tapline, "del", "app/")
        self.assertIn(f"usdt:app/step {PROBED}:demo:step", tapline("events").stdout)
        self.assertEqual(run([PROBED, "steps=1"]).stdout, "semaphore 0\n")
        write(f"{TRACEFS}/trace", "\n")
        write(f"{TRACEFS}/events/app/enable", 1)
        run([PROBED, "serve", "steps=2"])
        write(f"{TRACEFS}/events/app/enable", 0)
        found = re.findall(r" (\w+): \(0x.*\) \w+=(-?\d+)", run(f"cat {TRACEFS}/trace").stdout)
        self.assertEqual([(name, int(value)) for name, value in found], [
            ("serve", 1), ("served", 42), ("serve", -5), ("served", -1), ("serve", 3),
            ("served", 46), ("step", 0), ("step", -1)])
        for line in "marker", "profile 9":
            self.assertIn("use trace", tapline("add", line, status=2).stderr)

    def test_an_instruction_that_the_kernel_refuses_is_an_error(self):
        for scope in (), ("--", "true"):
            done = tapline("trace", "-d", "0.1", f"p {PROBED}:atomic", *scope, status=2)
            self.assertIn("cannot put a uprobe", done.stderr)

    @slow
    @module_only("it keeps writers from the file")
    def test_a_probed_file_cannot_be_overwritten(self):
        path = self.copy()
        with open(path, "ab"):
            self.assertIn("open for writing", tapline("trace", f"p {path}:serve", status=2).stderr)
        tracer = self.start(f"p {path}:middle")
        self.assertIn("busy", run(["cp", FIXED, path], status=1).stderr)
        tracer.stop()
        run(["cp", FIXED, path])

    @slow
    def test_a_replacement_of_the_file_is_reported(self):
        path = self.copy()
        old = self.waiting("nest=1", program=path)
        tracer = self.start(f"p {path}:middle value")
        self.release(old)
        old = self.waiting("nest=2", program=path)
        os.rename(shutil.copy(FIXED, f"{path}.new"), path)
        run([path, "nest=3"])
        result = tracer.stop()
        self.assertEqual(result.values("value"), [1])
        self.assertIn("has been replaced", result.stderr)
        tracer = self.start("-p", old.pid, f"p {path}:middle",
                            f"p /proc/{old.pid}/exe:middle value")
        self.assertIn("runs an earlier", tracer.stderr)
        self.release(old)
        self.assertEqual(tracer.wait().fields(), [{"value": 2}])

    @slow
    @time_limit(600)
    def test_probes_come_and_go_under_busy_threads(self):
        busy = subprocess.Popen(["nice", "-n", "15", PROBED, f"threads={2 ** 30}"])
        self.addCleanup(busy.wait)
        self.addCleanup(busy.kill)
        steady = self.start(f"r {PROBED}:middle if $retval != 2 * (value + 1)", subcommand="stat")
        for turn in range(6):
            tracer = self.start("--ustack", "--stack", f"r {PROBED}:*most value $retval",
                                f"p {PROBED}:middle", "profile 199", subcommand="stat",
                                *(("-p", busy.pid) if turn % 3 else ()))
            if turn % 2:
                tracer.kill()
            else:
                self.assertGreater(tracer.stop(status=None).summary["hits"], 0)
        summary = steady.stop().summary
        self.assertIsNone(busy.poll())
        self.assertEqual(summary["recorded"], 0)
        self.assertGreater(summary["filtered"], 0)


class Stacks(ProgramCase):
    @smoke
    def test_frames_have_names_past_return_probes_and_an_exec(self):
        result = trace("--ustack", f"p {LIBC}:getppid", f"r {PROBED}:middle",
                       f"r {PROBED}:outermost",
                       command=[FIXED, "nest", "exec", PROBED, "nest", "break", "give-up"])
        stacks = result.named("getppid__entry")
        self.assertEqual([functions(e["ustack"])[1:] for e in stacks], [
            NEST, NEST, ["innermost", "middle", "break_chain"],
            ["innermost", "finish", "give_up", "main"]])
        self.assertEqual([e.get("cut") for e in stacks], [None, None, ["ustack"], None])
        self.assertEqual(stacks[0]["ustack"][0], "getppid+0x0 [libc.so.6]")
        self.assertRegex(stacks[0]["ustack"][1], r"^innermost\+0x\w+ \[probed_fixed\]$")
        self.assertRegex(stacks[1]["ustack"][1], r"^innermost\+0x\w+ \[probed\]$")
        self.assertEqual(functions(result.named("middle__exit")[0]["ustack"]), NEST[2:])

    @not_on("6.12-arm64")
    def test_a_return_to_the_start_of_a_page_is_not_taken_for_a_diverted_one(self):
        result = trace("--ustack", f"p {PROBED}:innermost", f"r {PROBED}:above_page_caller",
                       command=[PROBED, "page"])
        self.assertEqual(functions(result.named("innermost__entry")[0]["ustack"]),
                         ["innermost", "page_caller", "main"])

    def test_names_travel_in_a_recording_after_process_and_file_have_gone(self):
        path, recording = self.copy("a;b \x1b[1m"), f"{self.directory()}/recording"
        tapline("record", "-o", recording, "-F", "--stack", "--ustack", "syscall getppid if "
                'comm != "sh"', "--", "sh", "-c", f'"$0" nest descend=80 nap=200; {STRIPPED} nest',
                path)
        os.unlink(path)
        events = [json.loads(line) for line in
                  tapline("report", "--format", "json", recording).stdout.splitlines()][:-1]
        self.assertEqual(len(events), 3)
        self.assertEqual(functions(events[0]["ustack"])[-3:], NEST[1:])
        self.assertTrue(events[0]["ustack"][-1].endswith("[a;b \x1b[1m]"))
        self.assertTrue(any("syscall" in frame or "svc" in frame for frame in events[0]["stack"]))
        self.assertEqual((len(events[1]["ustack"]), events[1]["cut"]), (63, ["ustack"]))
        self.assertEqual(set(functions(events[2]["ustack"])[1:4]), {"probed_stripped"})
        self.assertNotIn("\x1b", tapline("report", recording).stdout)

    @slow
    def test_a_program_in_a_container_has_its_own_names(self):
        # Outside, that path is another program.
        path = shutil.copy(STRIPPED, f"{self.directory()}/app")
        script = (f"mount -t tmpfs none {os.path.dirname(path)}; cp {PROBED} {path}; "
                  f"{path} nest; sleep 1")
        rows = trace("-F", "--ustack", 'syscall getppid if comm == "app"', subcommand="stat",
                     command=["unshare", "--mount", "--pid", "--fork", "sh", "-c", script]).rows
        self.assertEqual([functions(row["key"]["ustack"])[-3:] for row in rows], [NEST[1:]])

    @slow
    def test_rows_of_several_processes_become_one(self):
        early = self.waiting("nest")
        tracer = self.start(f"p {PROBED}:innermost", "--by", "ustack", subcommand="stat")
        self.release(early)
        for _ in range(3):
            run([PROBED, "nest"])
        self.assertEqual([(functions(row["key"]["ustack"]), row["count"])
                          for row in tracer.stop().rows], [(NEST, 4)])


class Samples(ProgramCase):
    @smoke
    def test_a_profile_folds_both_stacks(self):
        done = tapline("stat", "profile 199", "-F", "--by", "comm,ustack,stack", "--format",
                       "folded", "--", "sh", "-c", f"{PROBED} burn=400; "
                       "dd if=/dev/urandom of=/dev/null bs=1M count=20 status=none")
        counts = dict(line.rsplit(" ", 1) for line in done.stdout.splitlines())
        self.assertGreater(int(counts["probed;main [probed];burn [probed];spin [probed]"]), 10)
        in_kernel = [stack for stack in counts if re.match(r"dd;.*read \[libc.*;vfs_read;", stack)]
        self.assertTrue(in_kernel, counts)
        self.assertFalse([stack for stack in in_kernel if "[tapline]" in stack or ";;" in stack])

    @slow
    def test_the_rate_holds_on_the_chosen_cpu_and_after_it_comes_back(self):
        online = "/sys/devices/system/cpu/cpu1/online"
        self.addCleanup(write, online, 1)
        tracer = self.start("-C", 1, "profile 50 user")
        if ENGINE == "module":
            write(online, 0)
            write(online, 1)
        run(["taskset", "-c", "1", PROBED, "burn=1000"])
        events = tracer.stop().events
        self.assertEqual({event["cpu"] for event in events}, {1})
        times = [e["time"] for e in events if e["comm"] == "probed" and e["fields"]["user"] == 1]
        gaps = sorted(later - earlier for earlier, later in zip(times, times[1:]))
        self.assertGreater(len(gaps), 15)
        self.assertAlmostEqual(gaps[len(gaps) // 2], 20e6, delta=3e6)


class Markers(TestCase):
    @smoke
    def test_what_is_written_becomes_text(self):
        tracer = self.start('marker if text != "unwanted"')
        for text in "hit latency threshold (91 > 80)\n", "unwanted", "x", "two\nlines", "y" * 900:
            write(f"{TRACEFS}/trace_marker", text)
        result = tracer.stop()
        self.assertEqual(result.values("text"),
                         ["hit latency threshold (91 > 80)", "x", "two\nlines", "y" * 900])
        self.assertEqual({event["pid"] for event in result.events}, {os.getpid()})
        self.assertEqual(result.summary["hits"], 5)
