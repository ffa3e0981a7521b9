# SPDX-License-Identifier: GPL-2.0
"""A filter keeps exactly the hits that Python's own reading of it keeps."""
import operator
import random

from demo import ProbeTest
from harness import trace

NUMBERS = range(-12, 13)
COMPARISONS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le,
               ">": operator.gt, ">=": operator.ge}
OPERANDS = {"n": lambda n: n, "u": lambda n: n % 2**32, "square": lambda n: n * n}

FILTERS = {
    **{f"n {sign} -3": lambda n, test=test: test(n, -3) for sign, test in COMPARISONS.items()},
    **{f"u {sign} 3": lambda n, test=test: test(n % 2**32, 3)
       for sign, test in COMPARISONS.items()},
    "n & 4": lambda n: n & 4,
    "!(n & 0x3)": lambda n: not n & 3,
    "n>0&&n<4||n==-7": lambda n: 0 < n < 4 or n == -7,
    "n == -7 || n > 0 && n < 4": lambda n: 0 < n < 4 or n == -7,
    "(n == -7 || n > 0) && n < 4": lambda n: (n == -7 or n > 0) and n < 4,
    "!(n < -2 || !(square <= 9))": lambda n: -2 <= n <= 3,
    "n == square": lambda n: n == n * n,
    "n < square": lambda n: n < n * n,
    'parity == "odd"': lambda n: n % 2,
    'parity != "odd"': lambda n: not n % 2,
    'parity == "od"': lambda n: False,
    'parity ~ "*v*"': lambda n: not n % 2,
    'parity ~ "[m-p]?d"': lambda n: n % 2,
    "colour == DEMO_INFRARED": lambda n: n < 0,
    "colour > DEMO_GREEN": lambda n: n >= 0,
    "n == -ENOENT": lambda n: n == -2,
    "square < 1us": lambda n: True,
    'comm == "bash" && n == 1': lambda n: n == 1,
    '$comm ~ "z*"': lambda n: False,
    "cpu == 1 && pid > 1 && $tid == $pid && n == 2": lambda n: n == 2,
    "$cpu == 0": lambda n: False,
}


def random_filter(generator, depth):
    """Returns its text, and a function of n that means the same."""
    if depth == 0 or generator.random() < 0.2:
        name, sign = generator.choice(list(OPERANDS)), generator.choice(list(COMPARISONS))
        limit = OPERANDS[name](generator.choice(NUMBERS))
        return f"{name} {sign} {limit}", lambda n: COMPARISONS[sign](OPERANDS[name](n), limit)
    left_text, left = random_filter(generator, depth - 1)
    right_text, right = random_filter(generator, depth - 1)
    return generator.choice([
        (f"({left_text} && {right_text})", lambda n: left(n) and right(n)),
        (f"({left_text} || {right_text})", lambda n: left(n) or right(n)),
        (f"!({left_text})", lambda n: not left(n)),
    ])


class Filters(ProbeTest):
    modules = ("demo_values",)

    def assert_filters(self, filters, hook="f demo_number"):
        cases = {f"{hook} n if {text}": [(n,) for n in NUMBERS if keeps(n)]
                 for text, keeps in filters.items()}
        fire = f"echo numbers {NUMBERS[-1]} >/proc/demo_values"
        result = self.assert_values(cases, command=["taskset", "-c", "1", "bash", "-c", fire])
        self.assertEqual({probe["hits"] for probe in result.summary["probes"]}, {len(NUMBERS)})

    def test_every_operator(self):
        self.assert_filters(FILTERS)

    def test_seeded_compound_filters(self):
        generator = random.Random(1)
        self.assert_filters(dict(random_filter(generator, 3) for _ in range(60)))

    def test_a_probe_alone_on_its_site_filters_alike(self):
        """The module may pick another handler for a site that has one plan."""
        self.assert_values({
            "f demo_narrow a e if e < -69999": (-2, -70000),
            "f demo_fail error if error > 2": [],
            "f demo_seven a b c d if a == 1 && (b == 9 || c == 3)": (1, 2, 3, 4),
            "f demo_limits lowest if all > 9223372036854775807": (-2**63,),
            "f demo_twelve h if h > 0": [],
            "t demo_narrow_tp a b if a == -2": (-2, 200),
            "t demo_twelve_tp a k if k & 4": [],
        })

    def test_a_filter_names_a_field_or_the_duration(self):
        self.load_module("demo_hits")
        result = trace("f:long demo_nap%return ms=milliseconds $duration if duration >= 30ms",
                       "f:named demo_nap ms=milliseconds if ms == 30",
                       "f:never demo_nap%return if $duration < 200us",
                       command="echo nap 30 >/proc/demo_hits")
        named, long = result.events
        self.assertEqual((named["event"], long["event"]), ("fprobes/named", "fprobes/long"))
        self.assertGreaterEqual(long["fields"]["$duration"], 30_000_000)
