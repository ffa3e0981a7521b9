# SPDX-License-Identifier: GPL-2.0
"""Every hit is recorded whole, filtered or counted as lost, in any context."""
import os
import signal

from demo import CONTEXTS, ProbeTest, fire, fired, on_cpu, read, traceable
from harness import (counting_misses, module_only, not_on, run, slow, smoke, time_limit, trace,
                     wait_until, write)

FIELDS = "context sequence check name:string"


def stop_reader(tracer):
    tracer.send_signal(signal.SIGSTOP)
    wait_until(lambda: "\nState:\tT" in read(f"/proc/{tracer.pid}/status"), "tapline to stop")


class HitsTest(ProbeTest):
    modules = ("demo_hits",)

    def setUp(self):
        fire("demo_hits", "reset")

    def assert_whole(self, hits):
        torn = [hit for hit in hits if hit["check"] != hit["sequence"] * 1000003 + hit["context"]
                or hit.get("name", CONTEXTS[hit["context"]]) != CONTEXTS[hit["context"]]]
        self.assertEqual(torn[:3], [])

    def assert_in_time_order(self, result):
        times = [event["time"] for event in result.events]
        self.assertEqual([pair for pair in zip(times, times[1:]) if pair[0] > pair[1]][:3], [])


class Contexts(HitsTest):
    @smoke
    def test_every_source_records_every_context(self):
        probes = (f"t:t demo_tick {FIELDS}", f"f:f demo_hit {FIELDS}", f"p:p demo_hit {FIELDS}",
                  f"f:x demo_hit%return {FIELDS}", "demo_hits:demo_tick")
        result = trace(*probes, command="; ".join(f"echo {context} 20 >/proc/demo_hits"
                                                  for context in CONTEXTS))
        expected = [(context, n) for context in range(len(CONTEXTS)) for n in range(20)]
        for name, counts in zip(("t", "f", "p", "x", "demo_tick"), result.summary["probes"]):
            with self.subTest(name):
                hits = [(hit["context"], hit["sequence"]) for hit in result.fields(name)]
                self.assertEqual(counts["hits"], len(expected))
                # A return probe may have to decline an NMI, and then counts it as lost.
                self.assertIn(hits, [expected, expected[:60]] if name == "x" else [expected])
                self.assert_whole(result.fields(name))

    def storm(self, rounds, *probes, size="16K"):
        """Small rings, so that packets open and fill up in the midst of nested hits."""
        result = trace("-b", size, *probes, command=f"echo nested {rounds} >/proc/demo_hits")
        counts = fired()
        self.assertTrue(all(counts[:len(CONTEXTS)]), counts)
        self.assertEqual([probe["hits"] for probe in result.summary["probes"]],
                         [sum(counts)] * len(probes))
        self.assert_whole(result.fields())
        self.assert_in_time_order(result)
        hits = [(e["event"], e["fields"]["context"], e["fields"]["sequence"])
                for e in result.events]
        self.assertEqual(len(set(hits)), len(hits))
        return result

    @smoke
    @counting_misses
    def test_nested_hits_are_never_torn(self):
        result = self.storm(100, f"t demo_tick {FIELDS}", "f demo_hit context sequence check")
        self.assertEqual(set(result.values("context")), set(range(len(CONTEXTS))))
        self.assertEqual(sum(gap["lost"] for gap in result.gaps), result.summary["lost"])

    @counting_misses
    def test_nested_hits_are_counted_by_the_other_sources(self):
        self.storm(50, f"p demo_hit {FIELDS}", f"f demo_hit%return {FIELDS}", "demo_hits:demo_tick")

    @slow
    @time_limit(900)
    @counting_misses
    def test_a_long_storm_is_never_torn(self):
        self.storm(3000, f"t demo_tick {FIELDS}", "f demo_hit context sequence check", size="64K")

    @smoke
    @not_on("5.10")  # It has no stack at an exit.
    def test_what_the_handler_itself_calls_can_be_probed(self):
        helpers = ("copy_from_kernel_nofault", "copy_from_kernel_nofault_allowed",
                   "copy_from_user_nofault", "__task_pid_nr_ns", "sprint_symbol",
                   "stack_trace_save", "__rcu_read_lock", "__rcu_read_unlock")
        probes = [f"f {name} $comm $pid +0($stack):u64 if $caller:symstr == \"\""
                  for name in helpers[:4] if name in traceable()]
        probes += [f"f:stack_{name} {name} if $pid == 0x7fffffff"
                   for name in helpers[4:] if name in traceable()]
        probes += ["p copy_from_kernel_nofault if +0($stack):u64 == 1",
                   "r copy_from_kernel_nofault if +0($stack):u64 == 1"]
        result = trace("-F", "--stack", f"f demo_hit {FIELDS} $pid $caller:symstr", *probes,
                       command="echo task 5 >/proc/demo_hits")
        self.assertEqual(result.values("sequence", "demo_hit__entry"), list(range(5)))
        self.assert_whole(result.fields("demo_hit__entry"))


class Exits(HitsTest):
    @counting_misses
    def test_500_sleepers_return_or_are_counted(self):
        result = trace("f:default demo_sleep%return id $retval",
                       command="echo park 500 >/proc/demo_hits; echo wake >/proc/demo_hits")
        self.assertEqual(result.summary["hits"], 500)
        self.assertEqual(result.summary["filtered"], 0)
        ids = result.values("id")
        self.assertEqual(result.values("$retval"), [2 * n + 1 for n in ids])
        self.assertEqual(len(set(ids)), 500 - result.summary["lost"])

    @module_only("MAXACTIVE")
    def test_maxactive_makes_room_for_that_many(self):
        result = trace("r100 demo_sleep id", "r3 demo_recurse depth $retval", command="""
            echo park 100 >/proc/demo_hits; echo wake >/proc/demo_hits
            echo recurse 40 >/proc/demo_hits""")
        self.assertEqual(result.values("id", "r_demo_sleep_0"), list(range(99, -1, -1)))
        self.assertEqual(result.summary["hits"], 141)
        for fields in result.fields("r_demo_recurse_0"):
            self.assertEqual(fields["$retval"], sum(range(fields["depth"] + 1)))

    def test_detaching_leaves_sleepers_unharmed(self):
        self.addCleanup(fire, "demo_hits", "wake")
        result = trace("f demo_sleep%return id", command="echo park 5 >/proc/demo_hits")
        self.assertEqual(result.events, [])
        later = trace("f demo_sleep%return id", command="echo wake >/proc/demo_hits")
        self.assertEqual(later.events, [], "their entries were not seen")
        self.assert_nothing_attached()


class Losses(HitsTest):
    def test_a_gap_is_exact_and_marked_where_it_fell(self):
        tracer = self.start("-b", "16K", "--strict", "t demo_tick sequence if context == 0")
        stop_reader(tracer)
        with on_cpu(1):
            fire("demo_hits", "task 1000000")
            fire("demo_hits", "irq 1000")
            tracer.send_signal(signal.SIGCONT)
            tracer.wait_for_output('"lost"')
            fire("demo_hits", "task 10")
        result = tracer.stop(status=3)
        kept = result.summary["recorded"] - 10
        self.assertGreater(kept, 100)
        self.assertEqual([line["fields"]["sequence"] if "fields" in line else ("lost", line["lost"])
                          for line in result.lines[:-1]],
                         [*range(kept), ("lost", 1000000 - kept), *range(1000000, 1000010)])
        self.assertEqual((result.summary["hits"], result.summary["filtered"]), (1001010, 1000))
        gap, = result.gaps
        self.assertEqual((gap["cpu"], gap["cause"]), (1, "ring_full"))
        self.assertLessEqual(result.events[kept - 1]["time"], gap["time"])
        self.assertLessEqual(gap["time"], result.events[kept]["time"])

    def test_a_burst_from_any_context_can_use_the_whole_ring(self):
        # 24 bytes a record: these fill over four fifths of it.
        tracer = self.start("-b", "64K", "--strict", "t demo_tick sequence")
        for context in CONTEXTS:
            stop_reader(tracer)
            fire("demo_hits", f"{context} 2200")
            tracer.send_signal(signal.SIGCONT)
            wait_until(lambda: read(tracer.output).count("\n") == sum(fired()), "the burst")
        self.assertEqual(tracer.stop().summary["recorded"], 2200 * len(CONTEXTS))

    def test_losses_fail_a_run_only_under_strict(self):
        flood = "kill -STOP $PPID; echo task 5000 >/proc/demo_hits; kill -CONT $PPID"
        result = trace("-b", "16K", "t demo_tick sequence", command=flood)
        self.assertEqual(sum(gap["lost"] for gap in result.gaps), 5000 - len(result.events))
        self.assertIn("-b", result.stderr)
        trace("-b", "16K", "--strict", "t demo_tick", command=f"{flood}; exit 7", status=7)

    def test_memory_does_not_grow(self):
        def resident():
            return int(read(f"/proc/{process}/statm").split()[1]) * os.sysconf("SC_PAGESIZE")

        def churn(rounds):
            for _ in range(rounds):
                before = int(read(f"/proc/{process}/io").split()[3])
                fire("demo_hits", "task 4000")
                wait_until(lambda: int(read(f"/proc/{process}/io").split()[3]) > before + 400000)

        tracer = self.start("-b", "256K", f"t demo_tick {FIELDS}")
        process = tracer.pid
        with on_cpu(1):
            churn(3)
            warm = resident()
            churn(12)
        self.assertLess(resident() - warm, 256 << 10)
        self.assertLess(warm, (30 << 20) + 2 * 4 * (256 << 10))


class Cpus(HitsTest):
    def test_a_thread_that_hops_stays_in_order(self):
        tracer = self.start("t demo_tick sequence")
        for hop in range(200):
            with on_cpu(hop % 2):
                fire("demo_hits", "task 3")
        # The other CPU is idle now, and must not hold this back.
        tracer.wait_for_output('"sequence":599')
        result = tracer.stop()
        self.assertEqual([(event["fields"]["sequence"], event["cpu"]) for event in result.events],
                         [(n, n // 3 % 2) for n in range(600)])
        self.assert_in_time_order(result)

    def test_two_cpus_at_once_are_merged_in_order(self):
        result = trace("f demo_hit sequence", command="""
            for cpu in 0 1; do taskset -c $cpu sh -c 'echo task 2000 >/proc/demo_hits' & done
            wait""")
        self.assertCountEqual(result.values("sequence"), range(4000))
        self.assert_in_time_order(result)

    @smoke
    def test_a_cpu_comes_fires_and_goes(self):
        online = "/sys/devices/system/cpu/cpu1/online"
        self.addCleanup(os.sched_setaffinity, 0, os.sched_getaffinity(0))
        self.addCleanup(write, online, 1)
        write(online, 0)
        tracer = self.start("t demo_tick sequence", "f demo_hit%return sequence if sequence < 3",
                            "demo_hits:demo_tick")
        for _ in range(2):
            write(online, 1)
            run(["taskset", "-c", "1", "dash", "-c", "echo task 5 >/proc/demo_hits"])
            write(online, 0)
        result = tracer.stop()
        self.assertEqual([(probe["hits"], probe["recorded"]) for probe in result.summary["probes"]],
                         [(10, 10), (10, 3), (10, 10)])
        self.assertEqual({event["cpu"] for event in result.events}, {1})
