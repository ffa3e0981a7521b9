# SPDX-License-Identifier: GPL-2.0
"""Arguments and return values are the true ones, however the compiler passes them."""
from demo import FIRE_ALL, X86, ProbeTest, addresses_of, read
from harness import GUEST, not_on, only_if, smoke, tapline, trace

FIRE_COLD = "echo cold >/proc/demo_values"
NARROW = (-2, 200, -300, 60000, -70000, 4000000000, 0)
TWELVE = "a b c d e f g h i j k l:string"
TWELVE_VALUES = (1, 2, 3, 4, 5, 6, 7, -8, 9, -10, 11, "twelfth")

# Each is tried at a function's entry and exit, through ftrace and through kprobes.
ARGUMENTS = {
    ("demo_narrow", "$arg*"): NARROW,
    ("demo_narrow", "a if a == -2 && b == 200 && c < 0 && e == -70000 && f > 0 && g == 0"): (-2,),
    ("demo_narrow", "a if g != 0 || e > 0 || f > 4000000000"): [],
    ("demo_limits", "lowest highest all pointer letter:char"):
        (-2**63, 2**63 - 1, 2**64 - 1, "0xffff123456789abc", "Q"),
    ("demo_seven", "$arg*"): (1, 2, 3, 4, 5, 6, 7),
    ("demo_twelve", TWELVE): TWELVE_VALUES,
    ("demo_twelve", "$arg7 $arg10 if j == -10"): (7, -10),
    ("demo_take_small", "small.a small.b after"): (-11, 12, 13),
    ("demo_take_pair", "before pair.first pair.second after"): (20, 21, -22, 23),
    ("demo_take_pair", "$arg3"): (23,),
    ("demo_take_large", "before after"): (30, 35),
    ("demo_spill_five", "e pair.first pair.second after"): (5, 21, -22, 8),
    ("demo_spill_seven", "g pair.first pair.second after"): (7, 21, -22, 10),
    ("demo_take_wide", "before after"): (40, 43),
    ("demo_take_union", "either.whole either.half after"): (0x1fffffffe, -2, 51),
    ("demo_give_large", "seed after"): (70, 74),
    ("demo_paint", "$arg*"): ("DEMO_GREEN", "DEMO_INFRARED", 9),
    ("demo_variadic", "count"): (3,),
    ("demo_nothing", "$arg*"): (),
}

RETURNS = {
    ("demo_narrow", "$retval"): (-2,),
    ("demo_limits", "$retval"): (2**64 - 1,),
    ("demo_twelve", "$retval if $retval == 30"): (30,),
    ("demo_fail", "error $retval if $retval < 0"): (2, -2),
    ("demo_fail", "$retval if $retval >= 0"): [],
    ("demo_paint", "$retval"): ("DEMO_BLUE",),
    ("demo_variadic", "$retval"): (600,),
    ("demo_give_pair", "seed $retval.first $retval.second"): (60, 61, 62),
    ("demo_inspect", "$retval->id $retval->name:string"): (2, "second"),
    ("demo_increment", "+0(cell):s32"): (6,),
}


def spelt(template, *tables):
    return {template.format(*key): value for table in tables for key, value in table.items()}


class Conventions(ProbeTest):
    modules = ("demo_values",)

    @smoke
    def test_arguments_at_entry(self):
        self.assert_values({
            **spelt("f {} {}", ARGUMENTS),
            "f demo_take_large large.a large.d": (31, -34),
            "f demo_increment +0(cell):s32": (5,),
            "f demo_narrow $$args": NARROW,
        })

    @smoke
    def test_arguments_and_results_at_exit(self):
        self.assert_values(spelt("f {}%return {}", ARGUMENTS, RETURNS))

    def test_kprobes_and_kretprobes_take_arguments_by_name(self):
        self.assert_values({
            **spelt("p {} {}", ARGUMENTS),
            **spelt("r {} {}", ARGUMENTS, RETURNS),
            "p demo_fail%return error $retval": (2, -2),
            "r7 demo_fail $retval": (-2,),
            # As in the kernel, $retval makes it an exit probe.
            "f demo_fail $retval": (-2,),
            "f7 demo_fail%return $retval": (-2,),
        })

    @smoke
    def test_tracepoint_arguments(self):
        self.assert_values({
            "t demo_narrow_tp $arg*": NARROW,
            "t demo_narrow_tp e if e == -70000": (-70000,),
            "t demo_narrow_tp e if g != 0": [],
            f"t demo_twelve_tp {TWELVE}": TWELVE_VALUES,
            "t demo_twelve_tp $arg1 $arg6 $arg11": (1, 6, 11),
            "t demo_small_tp small.a small.b after": (-11, 12, 13),
            "t demo_values:demo_item_tp item->next->id": (2,),
            "t demo_integers seed": (-2,),
        })

    def test_a_large_struct_is_right_or_refused_at_exit(self):
        self.assert_right_or_refused("f demo_give_large%return $retval.a $retval.d", (71, 74),
                                     "memory|struct")
        self.assert_right_or_refused("f demo_take_large%return large.a large.d", (31, -34),
                                     "memory|struct")

    def test_what_a_function_lacks_is_refused(self):
        self.assert_refused("f demo_nothing%return $retval", "void|nothing|no value")
        self.assert_refused("f demo_seven $arg8", "7")


class CompilerCopies(ProbeTest):
    modules = ("demo_values",)

    def test_a_copy_is_hooked_and_named(self):
        result = trace("f demo_constant", "f demo_scalar", "f demo_chilly n", command=FIRE_ALL)
        self.assertEqual([list(event["fields"].values()) for event in result.events],
                         [[], [], [98]])
        self.assertIn("demo_constant.constprop.0", result.stderr)
        self.assertIn("demo_scalar.isra.0", result.stderr)
        self.assertNotIn(".cold", result.stderr)

    def test_a_glob_hooks_a_function_once_whatever_its_names(self):
        for options in [], ["--inlined"]:
            result = trace(*options, "f demo_values:demo_twin_*", command=FIRE_COLD)
            self.assertEqual(len(result.events), 2)

    @not_on("6.12-arm64", "6.12-clang")  # Only gcc for x86-64 makes such parts.
    def test_a_cold_part_has_no_return_and_no_caller(self):
        self.assert_refused("r demo_chilly.cold", "start of a function")
        self.assert_refused("p demo_chilly.cold%return", "start of a function")
        first = min("demo_chilly.cold", "demo_twin_b.cold", key=addresses_of)
        self.assertEqual(trace(f"p {first} $caller", command=FIRE_COLD).values("$caller"), [None])

    @smoke
    def test_a_copy_never_gives_a_neighbouring_register(self):
        self.assert_right_or_refused("f demo_constant second third", (91, 92), "constprop")
        self.assert_right_or_refused("f demo_scalar last", (95,), "isra")

    def test_an_argument_that_a_copy_dropped_is_right_or_refused(self):
        self.assert_right_or_refused("f demo_constant fixed", (90,), "constprop")
        self.assert_right_or_refused("f demo_scalar item->id", (-1,), "isra")

    def test_a_partial_copy_warns_of_missed_calls(self):
        self.assertRegex(tapline("check", "f demo_partial").stderr,
                         r"(?s)\.part.*miss|miss.*\.part")


@not_on("6.12-arm64", "6.12-clang")
class Clang(ProbeTest):
    modules = ("demo_clang",)

    def test_what_clang_changed_is_read_right_and_still_works(self):
        # The write fails if demo_promoted got a wrong argument.
        result = trace("f demo_promoted%return e $retval", "f demo_dropped b c",
                       "f demo_kept%return b f +0(last):s64", command="echo call >/proc/demo_clang")
        self.assertEqual([list(fields.values()) for fields in result.fields()],
                         [[11, 21], [2, 6, 2], [5, 708]])


class Spellings(ProbeTest):
    modules = ("demo_values",)

    def test_a_return_probe_as_perf_writes_it(self):
        offset = addresses_of("do_mkdirat")[0] - addresses_of("_text")[0]
        result = trace(f"r:probe/x _text+{offset} $retval if IS_ERR($retval)",
                       command="mkdir /tmp", status=1)
        self.assertEqual(result.values("$retval"), [-17])
        self.assert_refused(f"r _text+{offset + 16}", "start of a function")

    def test_text_names_a_modules_function_and_says_why_one_may_have_no_hit(self):
        done = tapline("trace", "f demo_values:demo_fai*", "f do_mknodat", "--", "sh", "-c",
                       FIRE_ALL)
        self.assertIn(" demo_values:demo_fail__entry:", done.stdout)
        self.assertRegex(done.stderr, "do_mknodat had no hit.*inlined")


@only_if(X86)
class LastFunctions(ProbeTest):
    modules = ("demo_a", "demo_b", "demo_exits", "demo_hits", "demo_late", "demo_lines",
               "demo_values")

    @smoke
    def test_a_kprobe_at_the_end_of_a_module_is_refused_where_it_would_crash(self):
        symbols = sorted(line.split() for line in read("/proc/kallsyms").splitlines()
                         if "[demo_" in line)
        last = {module.strip("[]"): name for _, kind, name, module in symbols
                if kind in "tT" and name != "cleanup_module"}
        refused = [module for module, name in last.items() if "ends the code of module" in
                   tapline("trace", f"p {module}:{name}", "--", "true", status=None).stderr]
        print(f"refused in {refused} of {len(last)}")
        # About half of all modules have code of an odd size.
        self.assertEqual(0 < len(refused) < len(last), GUEST not in ("5.10", "6.1"), refused)
