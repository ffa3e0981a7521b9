# SPDX-License-Identifier: GPL-2.0
"""The command line: whom a run traces, when it ends, what it prints and how it exits."""
import fcntl
import json
import os
import re
import signal
import subprocess
import time

from demo import FIRE_ALL, Like, ProbeTest, attached, fire, kernel_hooks, on_cpu, read
from harness import (counting_misses, is_loaded, module_only, run, smoke, tapline, trace,
                     unload_module, wait_until)

TEXT = "f demo_text text:string"


def announced(output):
    """What the program 'family' printed."""
    return [(who, int(pid), int(tid)) for who, pid, tid in map(str.split, output.splitlines())]


def callers(result):
    return [(event["fields"]["text"], event["pid"], event["tid"]) for event in result.events]


class Scope(ProbeTest):
    modules = ("demo_values",)

    def test_follow_takes_the_command_and_its_descendants(self):
        fifo = self.scratch("go")
        os.mkfifo(fifo)
        tracer = self.start("-F", f"{TEXT} $pid $tid", command=["family", fifo], wait=False)
        wait_until(lambda: "demo_text" in kernel_hooks(), "tapline to arm")
        fire("demo_values", "text stranger")
        open(fifo, "w").close()
        result = tracer.wait()
        self.assertEqual(callers(result), announced(result.stdout))
        self.assertEqual([tuple(fields.values()) for fields in result.fields()], callers(result))
        self.assertEqual((result.summary["recorded"], result.summary["filtered"]), (4, 1))

    def test_pid_takes_every_thread_and_no_child(self):
        fifo = self.scratch("go")
        os.mkfifo(fifo)
        with subprocess.Popen(["family", fifo], stdout=subprocess.PIPE, text=True) as family:
            try:
                result = trace("-p", family.pid, TEXT, command=f"""
                    echo text stranger >/proc/demo_values; : >{fifo}
                    while grep -qs '^State:.[^Z]' /proc/{family.pid}/status; do :; done""")
            finally:
                family.kill()
            self.assertEqual(callers(result), announced(family.stdout.read())[:2])

    @smoke
    @counting_misses
    def test_pid_inside_a_namespace_matches_that_task_alone(self):
        """Both namespaces have a process 1, and each calls demo_text()."""
        inner = "unshare -pf sh -c 'printf \"text nested\" >/proc/demo_values'"
        ready, output = self.scratch("ready"), self.scratch("output")
        os.mkfifo(ready)
        run(["unshare", "-pf", "--mount-proc", "bash", "-c", f"""
            tapline trace --format json -o {output} -p 1 '{TEXT} $pid' -- \\
                sh -c 'echo >{ready}; read done <{ready}' &
            read armed <{ready}
            printf 'text one' >/proc/demo_values
            (printf 'text sibling' >/proc/demo_values)
            {inner}
            echo >{ready}; wait $!"""])
        event, summary = map(json.loads, read(output).splitlines())
        self.assertEqual((event["pid"], event["tid"], event["fields"]),
                         (1, 1, {"text": "one", "$pid": 1}))
        self.assertEqual(summary["summary"]["filtered"], 2)

    def test_cpus_limit_the_hits(self):
        tracer = self.start("-C", "1", TEXT)
        for cpu in (0, 1, 0):
            with on_cpu(cpu):
                fire("demo_values", f"text on {cpu}")
        result = tracer.stop()
        self.assertEqual([(event["cpu"], event["fields"]) for event in result.events],
                         [(1, {"text": "on 1"})])

    def test_a_list_of_cpus_may_be_open_at_the_top(self):
        for cpus, wanted in ("all", [0, 1]), ("1-N", [1]), ("all:1/2", [0]):
            tracer = self.start("-C", cpus, TEXT)
            for cpu in (0, 1):
                with on_cpu(cpu):
                    fire("demo_values", "text here")
            self.assertEqual([event["cpu"] for event in tracer.stop().events], wanted, cpus)

    def test_a_record_has_the_name_that_its_task_had_then(self):
        result = trace(TEXT, command="""for name in one two one; do
            printf $name >/proc/$$/comm; printf "text $name" >/proc/demo_values; done""")
        self.assertEqual([event["comm"] for event in result.events], ["one", "two", "one"])

    @smoke
    def test_own_calls_are_filtered_but_not_interrupts_or_the_scheduler(self):
        self.load_module("demo_hits")
        tracer = self.start("f vfs_write", "t sys_enter if $comm == \"tapline\"",
                            "t sched_switch prev->pid", "t hrtimer_expire_entry", "f demo_hit",
                            "sched:sched_switch", prefix=("taskset", "-c", "1"))
        landed = re.compile(rf'"pid":{tracer.pid},[^\n]*/hrtimer_expire_entry"')

        def keep_it_busy():
            with on_cpu(0):
                fire("demo_hits", "task 1000")
            return landed.search(read(tracer.output))

        wait_until(keep_it_busy, "a timer to interrupt tapline")
        result = tracer.stop()
        self.assertEqual({event["event"] for event in result.events if event["pid"] == tracer.pid},
                         {"tracepoints/sched_switch", "sched/sched_switch",
                          "tracepoints/hrtimer_expire_entry"})
        self.assertTrue(all(probe["filtered"] for probe in result.summary["probes"][:2]))


class Endings(ProbeTest):
    modules = ("demo_values",)

    def test_the_commands_status_is_passed_on(self):
        result = trace(TEXT, command="echo out; echo err >&2; exit 42", status=42)
        self.assertEqual(result.stdout, "out\n")
        self.assertIn("err\n", result.stderr)
        trace(TEXT, command="kill -TERM $$", status=128 + signal.SIGTERM)

    def test_failures_of_ours_are_told_from_bad_usage(self):
        for arguments, status, message in (
                (["-o", "/no/such/file", "-d", "0.1"], 1, "/no/such/file"),
                (["-o", "/dev/full", "--", "sh", "-c", "echo text x >/proc/demo_values"], 1,
                 "No space"),
                (["-p", "4000000", "-d", "0.1"], (1, 2), "4000000"),
                (["-C", "9", "-d", "0.1"], (1, 2), "CPU"),
                (["-b", "1G", "-d", "0.1"], (1, 2), "memory"),
                (["-b", "1000000G", "-d", "0.1"], 2, "-b|size"),
                (["-F", "-d", "0.1"], 2, "-F"),
                (["--", "/no/such/program"], (1, 127), "/no/such/program")):
            with self.subTest(arguments):
                done = tapline("trace", TEXT, *arguments, status=None)
                self.assertIn(done.returncode, status if isinstance(status, tuple) else [status])
                self.assertRegex(done.stderr, message)
        self.assert_nothing_attached()

    @module_only("loading it")
    def test_a_duration_ends_the_run_and_the_module_loads_itself(self):
        unload_module("tapline")
        start = time.monotonic()
        self.assertEqual(trace("-d", "0.5", "--strict", TEXT).summary["hits"], 0)
        self.assertGreaterEqual(time.monotonic() - start, 0.5)
        self.assertTrue(is_loaded("tapline"))

    def test_sigterm_still_gives_the_events_and_the_summary(self):
        tracer = self.start(TEXT)
        fire("demo_values", "text last")
        tracer.send_signal(signal.SIGTERM)
        self.assertEqual(tracer.wait(status=None).values("text"), ["last"])

    def test_a_run_that_never_traced_leaves_earlier_output_whole(self):
        """Only arming finds the fault in the first probe."""
        earlier, new = self.scratch("earlier", "precious\n"), self.scratch("new")
        for arguments, status in ((["trace", "p vfs_read+1"], 2), (["stat", "p vfs_read+1"], 2),
                                  (["bench", TEXT, "--", "mistyped"], 127)):
            with self.subTest(arguments):
                tapline(arguments[0], "-o", earlier, *arguments[1:], status=status)
                self.assertEqual(read(earlier), "precious\n")
        tapline("trace", "-o", new, "p vfs_read+1", status=2)
        self.assertFalse(os.path.exists(new))

    def test_a_run_that_is_stopped_before_it_arms_leaves_earlier_output_whole(self):
        earlier, fifo = self.scratch("earlier", "precious\n"), self.scratch("probes")
        os.mkfifo(fifo)
        with subprocess.Popen(["tapline", "stat", "--format", "json", "-o", earlier, "-f", fifo],
                              stderr=subprocess.DEVNULL) as process:
            with open(fifo, "w") as probes:
                probes.write(TEXT)
                probes.flush()
                process.terminate()
        self.assertEqual(read(earlier), "precious\n")

    def test_the_command_is_stopped_while_nobody_reads_the_output(self):
        log = self.scratch("log", "")
        command = f"""trap 'echo TERM >>{log}' TERM; trap 'echo HUP >>{log}; exit 7' HUP
            echo ready >{log}; while :; do echo text x >/proc/demo_values; sleep 0.1; done"""
        ours, theirs = os.pipe()
        os.write(theirs, bytes(fcntl.fcntl(theirs, fcntl.F_GETPIPE_SZ)))
        with subprocess.Popen(["tapline", "trace", "-d", "600", TEXT, "--", "dash", "-c", command],
                              stdout=theirs, stderr=subprocess.DEVNULL) as process, \
                open(ours, "rb") as output:
            os.close(theirs)
            wait_until(lambda: "pipe_write" in read(f"/proc/{process.pid}/stack"), "it to block")
            # What the timer of -d sends, without a guess at how long all of this takes.
            process.send_signal(signal.SIGALRM)
            wait_until(lambda: read(log) == "ready\nTERM\n", "the command to get SIGTERM")
            process.send_signal(signal.SIGHUP)
            wait_until(lambda: read(log) == "ready\nTERM\nHUP\n", "the command to get SIGHUP")
            self.assertIn(b"demo_text__entry", output.read())
        self.assertEqual(process.returncode, 7)

    def test_a_closed_pipe_ends_the_run(self):
        done = run("tapline trace 't sched_switch' | head -1")
        self.assertRegex(done.stdout, r"\A[^\n]* sched_switch:?\n\Z")
        self.assert_nothing_attached()


class Output(ProbeTest):
    modules = ("demo_values",)
    HOSTILE = b'\x1b[2J"quoted"\\ \n\t\x7f <b> \xff\xc3 \xc2\x9b caf\xc3\xa9'

    def hostile_command(self):
        text = self.scratch("text", b"text " + self.HOSTILE)
        name = self.scratch("name", b'a\x1b"\nb')
        # bash would write each line on its own.
        return ["dash", "-c", f'printf %s "$(cat {name})" >/proc/$$/comm; '
                              f'printf %s "$(cat {text})" >/proc/demo_values']

    def test_json_carries_any_text(self):
        event, = trace(TEXT, command=self.hostile_command()).events
        self.assertEqual(event["fields"]["text"], self.HOSTILE.decode(errors="backslashreplace"))
        self.assertEqual(event["comm"], 'a\x1b"\nb')

    def test_text_never_carries_a_control_character(self):
        path = self.scratch("output", "what was there before\n" * 100)
        done = tapline("trace", "-o", path, TEXT, "--", *self.hostile_command())
        self.assertEqual(done.stdout, "")
        self.assertRegex(read(path), r'\A[^\x00-\x1f\x7f-\x9f]* text="([^"\\]|\\.)*café"\n\Z')
        self.assertNotRegex(read(path)[:-1], r"[\x00-\x1f\x7f-\x9f]")

    def test_text_shows_each_kind_of_value(self):
        done = tapline("trace", "f demo_inspect item->id item->colour item->word:x32 null "
                       "null->id item->name:string", "f demo_fail%return $retval",
                       "--", "bash", "-c", FIRE_ALL)
        prefix = r" *\d+\.\d{9} \[00[01]\] bash-\d+ "
        self.assertEqual(done.stdout.splitlines(), [
            Like(prefix + re.escape("demo_fail__exit: $retval=-2 (ENOENT)")),
            Like(prefix + re.escape("demo_inspect__entry: item->id=-1 item->colour=DEMO_GREEN "
                                    "item->word=0xa1b2c3d4 null=0x0 null->id=(fault) "
                                    'item->name="first"'))])
        self.assertIn("2 hits: 2 recorded, 0 filtered, 0 lost", done.stderr)

    def test_probe_files_as_people_save_them(self):
        saved = self.scratch("probes", "\ufeff# a comment\r\n\r\n\tf:one\tdemo_fail  error \r\n"
                                       "f:fprobes/two demo_fail%return arg1=$retval\r\n"
                                       "p:kprobes/three demo_values:demo_fail error=error # why")
        result = trace("-f", saved, "f:four demo_nothing", command=FIRE_ALL)
        self.assertEqual({event["event"]: event["fields"] for event in result.events}, {
            "fprobes/one": {"error": 2}, "fprobes/two": {"arg1": -2},
            "kprobes/three": {"error": 2}, "fprobes/four": {}})

    def test_an_error_in_a_file_has_its_line_and_column(self):
        path = self.scratch("probes", "f demo_fail error\n\nf demo_text if $comm == “sh”\n")
        self.assertRegex(tapline("trace", "-f", path, status=2).stderr, rf"{path}:3:25\b.*quot")


class Inspection(ProbeTest):
    modules = ("demo_values",)

    def test_list_shows_prototypes(self):
        listing = tapline("list", "demo_*").stdout
        self.assertIn("int demo_fail(int error)", listing)
        self.assertIn("demo_item_tp(struct demo_item *item)", listing)
        self.assertIn("demo_integers", listing)
        for absent in ("demo_untraceable", "demo_global", ".cold", "vfs_read"):
            self.assertNotIn(absent, listing)

    def test_check_attaches_nothing_and_needs_no_root_with_a_btf_file(self):
        unload_module("tapline")
        done = run(["setpriv", "--reuid=65534", "--clear-groups", "--regid=65534", "tapline",
                    "check", "--btf", "/sys/kernel/btf/vmlinux", "f vfs_read count file->f_flags"])
        self.assertRegex(done.stdout, r"count\b.*(size_t|u64)")
        self.assertRegex(done.stdout, r"file->f_flags\b.*(unsigned int|u32)")
        self.assertFalse(is_loaded("tapline"))

    @module_only("loading it")
    def test_check_never_loads_the_module(self):
        unload_module("tapline")
        self.assertIn("not loaded", tapline("check", "p vfs_read").stderr)
        self.assertFalse(is_loaded("tapline"))

    def test_check_refuses_what_only_arming_would_find(self):
        self.assert_refused("p vfs_read+1", "instruction")
        self.assert_refused("p notify_die", "nokprobe")
        self.assertEqual(tapline("check", "p vfs_read", "r5 vfs_write", "f vfs_open").stderr, "")
        self.assert_nothing_attached()

    @module_only("its device")
    def test_tracing_without_root_says_what_is_needed(self):
        self.load_module("tapline")
        done = run(["setpriv", "--reuid=65534", "--clear-groups", "--regid=65534", "tapline",
                    "trace", "t kfree", "--", "echo", "ran"], status=1)
        self.assertEqual(done.stdout, "")
        self.assertRegex(done.stderr, "root|sudo|CAP_SYS_ADMIN")

    def test_status_shows_owners_and_live_counters(self):
        tracer = self.start("f:mine demo_number n if n > 0")
        fire("demo_values", "numbers 3")
        row, = attached()
        self.assertEqual([row[key] for key in ("event", "state", "hits", "recorded", "filtered")],
                         ["fprobes/mine", "armed", 7, 3, 4])
        self.assertRegex(tapline("status").stdout, rf"(?s)(?=.*\b{tracer.pid}\b).*mine")
        tracer.stop()
        self.assert_nothing_attached()
