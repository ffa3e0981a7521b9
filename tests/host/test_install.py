# SPDX-License-Identifier: GPL-2.0
"""What 'make install' puts in a prefix, and 'make sign'. tests/release builds the packages."""
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import guarded  # noqa: F401

PREFIX = Path(os.environ["TAPLINE_TEST_PREFIX"])
KDIR = os.environ["TAPLINE_TEST_KDIR"]
STORED = Path("tests/host/stored")


def output(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def exported_versions():
    symbols = output("nm", "-D", "--defined-only", PREFIX / "lib/libtapline.so")
    return dict(re.findall(r" [^A] (\w+)(?:@@(.*))?$", symbols, re.M))


class Library(unittest.TestCase):
    def test_exactly_the_declared_functions_are_exported_and_each_has_a_version(self):
        headers = "".join(path.read_text() for path in PREFIX.glob("include/tapline/*.h"))
        declared = set(re.findall(r"^TAPLINE_API [^(]*\b(tapline_\w+)\(", headers, re.M))
        exported = exported_versions()
        self.assertIn("tapline_session_create", declared)
        self.assertEqual(set(exported), declared)
        for name, version in exported.items():
            self.assertRegex(version, r"^LIBTAPLINE_\d", name)


class FirstRelease(unittest.TestCase):
    """Its headers are stored as they were. What was built against them must go on working."""
    OLD = STORED / "headers-0.1.0"
    NEW = PREFIX / "include"

    def setUp(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.text = "".join(path.read_text() for path in self.OLD.glob("tapline/*.h"))
        self.text = re.sub(r"(?s)/\*.*?\*/", "", self.text)

    def build_and_run(self, headers, source, *arguments):
        output("gcc", "-Wall", "-Werror", "-fsanitize=address,undefined", f"-I{headers}", "-xc",
               "-", "-o", self.scratch / "client", f"-L{PREFIX}/lib",
               f"-Wl,-rpath,{PREFIX}/lib", "-ltapline", input=source)
        return output(self.scratch / "client", *arguments)

    def test_a_client_of_its_headers_runs_on_this_library(self):
        lines = self.build_and_run(self.OLD, (STORED / "client-0.1.0.c").read_text(),
                                   os.environ["TAPLINE_TEST_BTF"], STORED / "version-1")
        events = [line for line in (STORED / "version-1.json").read_text().splitlines()
                  if line.startswith('{"time"')]
        self.assertEqual(lines.splitlines(),
                         ["exit fprobes/vfs_read__exit count $duration", *events, "17 hits"])

    def test_its_calls_and_no_others_have_its_version(self):
        symbols = output("nm", "-D", "--defined-only", PREFIX / "lib/libtapline.so")
        calls = re.findall(r"^TAPLINE_API [^(]*\b(tapline_\w+)\(", self.text, re.M)
        self.assertEqual(len(calls), 125)
        self.assertEqual(set(re.findall(r"(\w+)@@LIBTAPLINE_0$", symbols, re.M)), set(calls))

    def test_its_prototypes_agree_with_today_s(self):
        declarations = re.findall(r"^(?:TAPLINE_API|typedef) [^;]*;", self.text, re.M)
        self.assertGreater(len(declarations), 125)
        output("gcc", "-Werror", "-fsyntax-only", f"-I{self.NEW}", "-xc", "-",
               input="\n".join(["#include <tapline/tapline.h>", *declarations]))

    def test_its_members_and_enumerators_are_where_they_were(self):
        numbers = re.findall(r"^\t(TAPLINE_\w+)", self.text, re.M)
        for name, body in re.findall(r"(?s)(struct \w+) \{(.*?)\n\};", self.text):
            for line in body.split(";")[:-1]:
                member = re.search(r"(\w+)(\)\(|\[|$)", line)[1]
                numbers += [f"offsetof({name}, {member})", f"sizeof((({name} *)0)->{member})"]
        self.assertIn("offsetof(struct tapline_printer_options, json)", numbers)
        prints = "".join(f'printf("{number} %zu\\n", (size_t){number});' for number in numbers)
        source = f"#include <tapline/tapline.h>\nint main(void) {{ {prints} }}"
        self.assertEqual(self.build_and_run(self.NEW, source), self.build_and_run(self.OLD, source))


class LibraryReference(unittest.TestCase):
    GENERATOR = "packaging/man/library.py"
    PAGE = Path("docs/reference/library.md")

    def test_it_is_what_the_headers_say(self):
        self.assertEqual(self.PAGE.read_text(), output(self.GENERATOR, "include/tapline"),
                         "run 'make reference'")

    def test_each_exported_call_has_its_prototype_and_a_description(self):
        described = re.findall(r"^### (\w+)\(\)\n\n```c\n[^`]*\b\1\([^`]*```\n\n[^#\n]",
                               self.PAGE.read_text(), re.M)
        self.assertCountEqual(described, exported_versions())

    def test_each_exported_call_leads_to_the_man_page(self):
        pages = PREFIX / "share/man/man3"
        for call in exported_versions():
            self.assertTrue((pages / f"{call}.3").samefile(pages / "tapline-library.3"), call)

    def test_a_call_with_no_comment_is_refused(self):
        headers = Path(self.enterContext(tempfile.TemporaryDirectory()))
        shutil.copytree("include/tapline", headers, dirs_exist_ok=True)
        with open(headers / "text.h", "a") as header:
            header.write("TAPLINE_API int tapline_bare(void);\n")
        done = subprocess.run([self.GENERATOR, headers], capture_output=True, text=True)
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertIn("tapline_bare() has no comment", done.stderr)


class Manual(unittest.TestCase):
    def page(self, name):
        done = subprocess.run(["groff", "-t", "-man", "-k", "-Tutf8", "-P-cbou", "-rLL=200n",
                               PREFIX / f"share/man/man{name[-1]}/{name}"], check=True,
                              capture_output=True, text=True)
        self.assertEqual(done.stderr, "", name)
        return " ".join(done.stdout.split())

    def test_each_page_has_every_line_of_its_command_s_help(self):
        overview = self.page("tapline.1")
        commands = re.findall(r"^  (\w+) +[A-Z]", output(os.environ["TAPLINE"], "--help"), re.M)
        self.assertIn("doctor", commands)
        for command in commands:
            self.assertIn(f"tapline-{command}(1)", overview)
            page = self.page(f"tapline-{command}.1")
            for line in output(os.environ["TAPLINE"], command, "--help").splitlines():
                if not re.fullmatch(r"\w+:", line):
                    self.assertIn(" ".join(line.removeprefix("Usage:").split()), page)

    def test_an_option_is_set_apart_from_its_meaning(self):
        source = (PREFIX / "share/man/man1/tapline-stat.1").read_text()
        terms = re.findall(r"^\.TP\n\\fB\\&(.*)\\fR$", source.replace("\\-", "-"), re.M)
        self.assertLessEqual({"--keys N", "--module FILE.ko", "-p, --pid PID", "--strict"},
                             set(terms))

    def test_guides_are_pages_too(self):
        page = self.page("tapline-install.7")
        self.assertIn("NAME tapline-install - Installing", page)
        self.assertIn("mokutil --import", page)
        page = self.page("tapline-commands.7")
        self.assertIn("CAP_SYS_ADMIN", page)
        self.assertIn("tapline-exits(7)", page)
        self.assertIn("tapline-install(7)", page)

    def test_pages_refer_only_to_pages_that_are_installed(self):
        names = {path.name for path in PREFIX.glob("share/man/man*/*") if not path.is_symlink()}
        for name in names:
            page = self.page(name)
            references = re.findall(r"\b(tapline[a-z-]*)\((\d)\)", page)
            self.assertLessEqual(set(map(".".join, references)), names, name)
            self.assertNotRegex(page, r"\.(md|png)\b", name)


class Links(unittest.TestCase):
    def anchors(self, path):
        prose = re.sub(r"(?s)```.*?```", "", path.read_text())
        return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
                for heading in re.findall(r"(?m)^#+ (.*)", prose)]

    def test_each_leads_somewhere_and_none_leaves_the_docs_that_a_package_installs(self):
        docs = Path("docs").resolve()
        for source in (Path("README.md"), *docs.rglob("*.md")):
            for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", source.read_text()):
                with self.subTest(source=source, name=name, anchor=anchor):
                    target = (source.parent / name if name else source).resolve()
                    self.assertTrue(target.exists())
                    self.assertTrue(docs in target.parents or docs not in source.parents)
                    if anchor:
                        self.assertIn(anchor, self.anchors(target))


class Signing(unittest.TestCase):
    def setUp(self):
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.module = Path(shutil.copy(f"{os.environ['TAPLINE_TEST_MODULES']}/demo_a.ko",
                                       self.home))
        self.unsigned = self.module.read_bytes()
        self.key = self.home / "tapline/mok.key"
        self.certificate = self.home / "tapline/mok.der"

    def sign(self, *modules):
        return subprocess.run(["make", "sign", f"KDIR={KDIR}", f"XDG_CONFIG_HOME={self.home}",
                               f"MODULES={' '.join(map(str, modules))}"],
                              capture_output=True, text=True)

    def test_a_key_is_made_once_and_signing_again_replaces_the_signature(self):
        self.assertIn(f"mokutil --import {self.certificate}", self.sign(self.module).stdout)
        self.assertEqual(self.key.stat().st_mode & 0o777, 0o600)
        key, signed = self.key.read_bytes(), self.module.read_bytes()
        self.assertEqual(self.sign(self.module).stdout, f"Signed {self.module}\n")
        self.assertEqual((self.key.read_bytes(), self.module.read_bytes()), (key, signed))

        self.assertEqual(output("modinfo", "-F", "signer", self.module),
                         "tapline module signing key\n")
        (self.home / "content").write_bytes(self.unsigned)
        (self.home / "signature").write_bytes(signed[len(self.unsigned):-40])
        output("openssl", "x509", "-inform", "DER", "-in", self.certificate, "-out", "mok.pem",
               cwd=self.home)
        output("openssl", "cms", "-verify", "-binary", "-inform", "DER", "-in", "signature",
               "-content", "content", "-certfile", "mok.pem", "-CAfile", "mok.pem",
               "-purpose", "any", "-out", os.devnull, cwd=self.home)

    def test_bad_input_changes_nothing(self):
        (self.home / "packed.ko.xz").write_bytes(b"\xfd7zXZ")
        self.assertIn("decompress", self.sign(self.module, self.home / "packed.ko.xz").stderr)
        self.assertIn("no file", self.sign(self.module, self.home / "absent.ko").stderr)
        self.certificate.parent.mkdir()
        self.certificate.write_text("enrolled")
        done = self.sign(self.module)
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("but its key", done.stderr)
        self.assertEqual((self.certificate.read_text(), self.key.exists()), ("enrolled", False))
        self.assertEqual(self.module.read_bytes(), self.unsigned)


if __name__ == "__main__":
    unittest.main()
