# SPDX-License-Identifier: GPL-2.0
"""tapline check and list on lines of source, and the search for their DWARF."""
import http.server
import json
import os
import random
import re
import subprocess
import tempfile
import threading
import unittest
from pathlib import Path

import guarded  # noqa: F401

KNOWN = Path("tests/modules/demo_lines/known.c").resolve()

# "twins" has two files of one name, and two functions of one name.
BUILD = f"""
echo 'const char n[] __attribute__((section(".modinfo"))) = "name=known";' >name.c
flags='-O2 -fno-pic -fno-asynchronous-unwind-tables -mno-red-zone -nostdlib -Wl,--build-id'
gcc $flags -g -r -o gcc {KNOWN} name.c
gcc $flags -gdwarf-4 -r -o gcc4 {KNOWN} name.c
clang $flags -g -r -o clang {KNOWN} name.c
objcopy --strip-debug gcc stripped
gcc $flags -g -gz -static -Wl,-e,known_run -o vmlinux {KNOWN}
pahole -J vmlinux
mkdir -p mm arch/mm
cat >mm/twin.c <<END
void use(long);
static inline void helper(long a, long spare)
{{
    use(a);
}}
void first(long n)
{{
    helper(n, 1);
    use(n);
    helper(2, n);
}}
END
sed 's/first/second/; s/helper(n, 1)/use(0)/; 1G' mm/twin.c >arch/mm/twin.c
gcc $flags -g -r -o twins mm/twin.c arch/mm/twin.c name.c
"""


def setUpModule():
    scratch = tempfile.TemporaryDirectory()
    unittest.addModuleCleanup(scratch.cleanup)
    subprocess.run(["sh", "-ec", BUILD], cwd=scratch.name, check=True)
    Case.directory = Path(scratch.name)


def line(tag):
    rows = KNOWN.read_text().split("\n")
    return next(n for n, row in enumerate(rows, 1) if f"/* [{tag}] */" in row)


def at(tag):
    return f"p known.c:{line(tag)}"


def column(probe, key):
    return [field[key] for field in probe["fields"]]


class Case(unittest.TestCase):
    directory = Path()

    def tapline(self, command, file, *arguments, status=0, **variables):
        types = [file] if "vmlinux" in file else [os.environ["TAPLINE_TEST_BTF"], "--module", file]
        # Neither a distribution's server nor a proxy may come in from outside.
        environment = {name: value for name, value in os.environ.items()
                       if not re.search("debuginfod|proxy", name, re.IGNORECASE)}
        done = subprocess.run([os.environ["TAPLINE"], command, "--btf", *types, *arguments],
                              cwd=self.directory, env={**environment, **variables},
                              capture_output=True, text=True, timeout=120)
        self.assertIn(done.returncode, (0, 2) if status is None else (status,), done.stderr)
        return done

    def rows(self, command, file, *arguments, **variables):
        done = self.tapline(command, file, "--format", "json", *arguments, **variables)
        return [json.loads(row) for row in done.stdout.splitlines()]

    def refusal(self, file, *arguments, **variables):
        return self.tapline("check", file, *arguments, status=2, **variables).stderr


class Lines(Case):
    def test_each_sort_of_variable_has_its_type(self):
        for file in "gcc", "gcc4", "clang", "vmlinux":
            registers, stack, scopes = self.rows(
                "check", file, f"{at('registers')} mode text constant",
                f"{at('stack')} pair name &escaped", f"{at('scopes')} calls known_global.third")
            self.assertEqual((registers["event"], registers["source"], registers["symbol"]),
                             (f"kprobes/p_known_c_{line('registers')}", "kprobe",
                              "known_registers"))
            self.assertEqual(column(registers, "type"), ["enum known_mode", "const char *", "int"])
            self.assertEqual(column(stack, "label"),
                             ["pair.first", "pair.second", "pair.third", "name", "&escaped"])
            self.assertEqual(column(scopes, "type"), ["volatile int", "short"])

    def test_statements_at_one_address_are_told_apart(self):
        for file in "gcc", "gcc4", "vmlinux":
            probes = self.rows("check", file, *(f"{at(f'view {n}')} step" for n in (0, 1, 3)))
            self.assertEqual([(probe["offset"], *column(probe, "location")) for probe in probes],
                             [(0, "%di"), (0, "%di+1"), (0, "%di+3")], file)

    def test_a_variable_that_is_optimised_out_is_refused_with_where_it_lives(self):
        for file in "gcc", "clang":
            self.assertRegex(self.refusal(file, f"{at('dead')} brief"),
                             f"(?s)optimised out.*nearest line .* is {line('alive')}\\.")

    def test_mistakes_are_named(self):
        for probe, message in {
            f"{at('stack')} escapde": 'did you mean "escaped"',
            f"{at('stack')} shadow": "This line has ",
            f"{at('scopes')} i": "not in scope here",
            f"{at('stack')} $caller": "use --stack",
            f"{at('stack')} $retval": "only known at a function's exit",
            f"{at('pieces')} &split": "has no address",
            f"{at('stack')}%return": "only @all can follow",
            f"p known.c:{line('alive') - 1}":
                f"nearest lines with code are {line('alive') - 2} and {line('alive')}",
            "p known.c:0": "count from 1",
            "p known.c:99999999999999999999": "count from 1",
            "f known.c:12": "only p can hook a line",
            "r known.c:12": "only p can hook a line",
            "p known:other.c:12": "no code in module known comes from a file called other.c",
            "p known:own.c:12": "comes from a file called own.c",
            "p nope:known.c:12": 'does not describe module "nope"',
        }.items():
            self.assertIn(message, self.refusal("gcc", probe))

    def test_a_path_picks_among_files_of_one_name(self):
        self.assertRegex(self.refusal("twins", "p twin.c:9"),
                         "(?s)2 files .*\n  mm/twin.c\n  arch/mm/twin.c")
        probes = self.rows("check", "twins", "p mm/twin.c:9", "p known:arch/mm/twin.c:10",
                           f"p {self.directory}/arch/../mm/twin.c:9")
        self.assertEqual([probe["symbol"] for probe in probes], ["first", "second", "first"])

    def test_a_static_variable_of_a_function_has_its_type_anywhere(self):
        for file, name in ("gcc", "calls"), ("clang", "known_scopes.calls"):
            probe, = self.rows("check", file, f"f known_run (@{name})")
            self.assertEqual(column(probe, "type"), ["volatile int"])

    def test_damaged_dwarf_is_refused_or_read_but_does_no_harm(self):
        image, chance = (self.directory / "gcc").read_bytes(), random.Random(1)
        sections = [(int(start, 16), int(size, 16)) for start, size in re.findall(
            r" \.debug_(?:info|line|loclists|rnglists|frame) +PROGBITS +\w+ (\w+) (\w+)",
            subprocess.check_output(["readelf", "-SW", self.directory / "gcc"], text=True))]
        self.assertEqual(len(sections), 5)
        for _ in range(int(os.environ.get("TAPLINE_TEST_ROUNDS", 8))):
            damaged = bytearray(image)
            for start, size in chance.choices(sections, k=6):
                damaged[start + chance.randrange(size)] = chance.randrange(256)
            (self.directory / "damaged").write_bytes(damaged)
            self.tapline("list", "damaged", "known.c", status=None)
            self.tapline("check", "damaged", "--inlined", "f known:known_* $arg*",
                         f"{at('stack')} pair", f"{at('pieces')} split", status=None)


class Inlined(Case):
    def test_the_copies_are_one_event(self):
        for file in "gcc", "clang", "vmlinux":
            probes = self.rows("check", file, "--inlined", "f known_inlined tag", "f known_both")
            self.assertEqual([(p["event"].split("/")[1], p["source"], *column(p, "location"))
                              for p in probes],
                             [("known_inlined__entry", "kprobe", f"0x{n}") for n in (1, 2, 3)] +
                             [("known_both__entry", "entry"), ("known_both__entry", "kprobe")])

    def test_without_the_option_the_refusal_names_it(self):
        self.assertIn("Add --inlined", self.refusal("gcc", "f known:known_inlined"))

    def test_a_glob_takes_functions_that_have_no_symbol(self):
        probes = self.rows("check", "gcc", "--inlined", "f known_[in]*")
        self.assertEqual({probe["event"] for probe in probes},
                         {"fprobes/known_inlined__entry", "fprobes/known_nested__entry"})

    def test_namesakes_are_not_taken_for_copies(self):
        self.assertRegex(self.refusal("twins", "--inlined", "f known:helper"),
                         "(?s)several functions .*mm/twin.c:2 .*arch/mm/twin.c:3 ")
        self.assertEqual(len(self.rows("check", "twins", "--inlined", "f known:helper@all")), 3)

    def test_a_copy_that_lacks_a_variable_still_counts(self):
        kept, lost = self.rows("check", "gcc", "--inlined", "f known_forgets spare")
        self.assertNotIn("unreadable", column(kept, "location")[0])
        self.assertIn("unreadable", column(lost, "location")[0])
        self.assertIn("spare is unreadable in the copy at known_callers+", lost["warnings"][0])


class Listing(Case):
    def test_a_function_has_its_own_lines_with_their_variables(self):
        for file in "gcc", "clang", "vmlinux":
            rows = {row["line"]: row
                    for row in self.rows("list", file, "--lines", "known_short_lived")}
            self.assertEqual({row["function"] for row in rows.values()}, {"known_short_lived"})
            self.assertIn({"name": "brief", "type": "long"}, rows[line("alive")]["variables"])
            self.assertEqual(rows[line("dead")]["variables"], [])

    def test_an_inlined_function_has_lines_too(self):
        row = self.rows("list", "gcc", "--lines", "known_inlined")[0]
        self.assertEqual((row["probe"], row["copies"]), (f"p known:known.c:{line('inlined')}", 3))

    def test_each_line_of_a_file_is_a_probe(self):
        for file in "gcc", "clang", "vmlinux":
            text = self.tapline("list", file, "known.c").stdout
            self.assertRegex(text, rf"known.c:{line('alive')} +# known_short_lived: .*brief\n")
            probes = re.sub(r"# \w+:?|,", "", text).splitlines()
            self.assertGreater(len(probes), 60)
            self.tapline("check", file, *probes)


class Server(http.server.ThreadingHTTPServer):
    """A debuginfod server on loopback, which answers every request with one file."""

    def __init__(self, content):
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(handler):
                self.requests.append(handler.path)
                handler.send_response(200 if content else 404)
                handler.send_header("Content-Length", str(len(content)))
                handler.end_headers()
                handler.wfile.write(content)

            def log_message(handler, *arguments):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.requests, self.url = [], f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class Finding(Case):
    def setUp(self):
        # It stands for the server that a distribution names in everybody's environment.
        self.unasked = self.serve("gcc")
        self.variables = {"DEBUGINFOD_URLS": self.unasked.url,
                          "DEBUGINFOD_CACHE_PATH": self.enterContext(tempfile.TemporaryDirectory())}
        self.probe = f"p known:known.c:{line('alive')} brief"

    def tearDown(self):
        self.assertEqual(self.unasked.requests, [])

    def serve(self, file):
        server = self.enterContext(Server((self.directory / file).read_bytes() if file else b""))
        self.addCleanup(server.shutdown)
        return server

    def test_no_server_is_asked_unless_it_was_named(self):
        self.assertRegex(self.refusal("stripped", self.probe, **self.variables),
                         "(?s)needs DWARF.*module known.*--module FILE.ko.*--debuginfod URL")

    def test_a_named_server_is_asked_once_for_that_build(self):
        server = self.serve("gcc")
        build = re.search(r"Build ID: (\w+)", subprocess.check_output(
            ["readelf", "-n", self.directory / "stripped"], text=True))[1]
        expected = self.rows("check", "gcc", self.probe)
        self.assertEqual(self.rows("check", "stripped", "--debuginfod", server.url, self.probe,
                                   **self.variables), expected)
        self.assertEqual(self.rows("check", "stripped", self.probe, TAPLINE_DEBUGINFOD=server.url,
                                   **self.variables), expected)
        self.assertEqual(server.requests, [f"/buildid/{build}/debuginfo"])

    def test_another_build_from_the_server_is_refused(self):
        self.assertIn("not the DWARF of that build", self.refusal(
            "stripped", "--debuginfod", self.serve("clang").url, self.probe, **self.variables))

    def test_a_server_that_lacks_the_build_is_named(self):
        url = self.serve(None).url
        self.assertIn(f"Nothing came from {url}: it has no such build",
                      self.refusal("stripped", "--debuginfod", url, self.probe, **self.variables))

    def test_a_debug_file_beside_the_module_is_found(self):
        beside = self.directory / "stripped.debug"
        beside.hardlink_to(self.directory / "gcc")
        self.addCleanup(beside.unlink)
        self.assertEqual(len(self.rows("check", "stripped", self.probe, **self.variables)), 1)
