# SPDX-License-Identifier: GPL-2.0
"""tapline bench. Emulated times mean little, so only their order is checked, with a wide margin."""
from demo import kernel_hooks
from harness import TestCase, tapline, trace

ENGINES = ("module",)

HITS = "echo task 300 >/proc/demo_hits"


class Bench(TestCase):
    modules = ("demo_hits",)

    def costs(self, *arguments):
        result = trace(*arguments, command=HITS, subcommand="bench")
        self.assertEqual(result.events, [])
        return {line["event"].split("/")[1]: line for line in result.lines if "timed" in line}

    def test_every_hit_is_timed_on_every_route(self):
        costs = self.costs("t:tracepoint demo_tick", "f:ftrace demo_hit", "p:kprobe demo_hit",
                           "f:trampoline demo_hit%return", "r:kretprobe demo_hit %sp",
                           "e:perf demo_hits.demo_tick", "f:never demo_nap")
        self.assertEqual(costs.pop("never"), {"event": "fprobes/never", "route": None, "timed": 0,
                                              "hook": None, "work": None, "total": None})
        self.assertEqual({name: (cost["route"], cost["timed"]) for name, cost in costs.items()},
                         {name: (name, 300) for name in costs})
        self.assertEqual([costs["perf"][part] for part in ("hook", "total")], [None, None])
        del costs["perf"]
        for cost in costs.values():
            hook, work, total = cost["hook"], cost["work"], cost["total"]
            self.assertEqual(total, {key: hook[key] + work[key] for key in hook})
            self.assertTrue(total["p50"] <= total["p99"] <= total["worst"] > 0, cost)
        self.assertEqual(kernel_hooks(), [])

    def test_more_work_costs_more(self):
        costs = self.costs("f:light demo_hit if sequence < 0",
                           "f:heavy demo_hit a=$caller:symstr b=$caller:symstr c=name:string")
        self.assertGreater(costs["heavy"]["work"]["p50"], 3 * costs["light"]["work"]["p50"])

    def test_text_is_a_table(self):
        done = tapline("bench", "f demo_hit%return", "--", "bash", "-c", HITS)
        self.assertRegex(done.stdout, r"^fprobes/demo_hit__exit: 300 hits, by trampoline\n"
                         r"  ns added +p50 +p99 +worst\n(  (hook|work|total)( +\d+){3}\n){3}$")
