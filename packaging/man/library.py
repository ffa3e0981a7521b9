#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Prints docs/reference/library.md, made from the comments of the public headers.

Usage: packaging/man/library.py include/tapline

The comment at the top of tapline.h is the introduction. Each header that it includes is a section,
whose title is the first sentence of that header's top comment. Each declaration is an entry, and
must have a comment just above it. In a comment, @name is a parameter or a member, and an indented
paragraph is kept as it is.
"""
from __future__ import annotations

import re
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

# The order in which a newcomer needs them. Any other header follows these.
READING_ORDER = ("base", "target", "probe", "session", "event", "printer", "text", "tally", "stat",
                 "page", "recorder", "recording", "registry")
# A man page indents its examples, and should still fit 80 columns.
PROTOTYPE_WIDTH = 72

COMMENT = r"/\*(?:(?!\*/).)*\*/"
TOP_COMMENT = re.compile(rf"{COMMENT}\n({COMMENT})\n", re.S)
DECLARATION = re.compile(rf"""
    (?:^(?P<comment>{COMMENT})\n)?
    ^(?P<code>
        (?:struct|enum)\ \w+\ \{{.*?^\}};
      | (?:TAPLINE_API|typedef|struct)\ [^;]*;
      | \#define\ (?!TAPLINE_API\b)\w+\ [^\n]*
    )""", re.S | re.M | re.X)
# Quoted text, and words that are code or that Markdown would take for its own.
CODE_IN_PROSE = re.compile(r"""
    "(?P<quoted>[^"]+)"
  | @(?P<name>\w+)
  | (?P<word> <[\w/.]+> | \[[^ ]*\] | -E[A-Z0-9]+ | \$\w* | \w+\(\) | [\w/]*_[\w/]*(?:\.c\b)? )
    """, re.X)


class HeaderError(Exception):
    pass


@dataclass
class Entry:
    name: str
    code: str
    description: str


def text_of(comment: str) -> str:
    lines = comment.removeprefix("/*").removesuffix("*/").strip(" ").splitlines()
    return "\n".join(re.sub(r"^ \* ?", "", line) for line in lines).strip("\n")


def top_comment(header: Path) -> str:
    found = TOP_COMMENT.match(header.read_text())
    if not found:
        raise HeaderError(f"{header}: no comment follows the licence")
    return text_of(found[1])


def name_of(code: str) -> str:
    if code.startswith("TAPLINE_API"):
        return str(re.findall(r"\w+(?=\()", code)[0]) + "()"
    if code.startswith("typedef"):
        return str(re.findall(r"\(\*(\w+)\)", code)[0])
    first, second = re.findall(r"\w+", code)[:2]
    return str(second) if first == "define" else f"{first} {second}"


def format_prototype(code: str) -> str:
    """Breaks lines only between parameters."""
    line = " ".join(code.removeprefix("TAPLINE_API").split()).replace("( ", "(")
    first, *others = re.split(r"(?<=,) ", line)
    lines = [first]
    for parameter in others:
        if len(f"{lines[-1]} {parameter}") <= PROTOTYPE_WIDTH:
            lines[-1] += f" {parameter}"
        else:
            lines.append(f"        {parameter}")
    return "\n".join(lines)


def format_code(code: str) -> str:
    if code.startswith(("TAPLINE_API", "typedef")):
        return format_prototype(code)
    return re.sub(r"@(?=\w)", "", code).expandtabs(4)


def format_paragraph(paragraph: str) -> str:
    if paragraph.startswith(" "):
        return f"```\n{textwrap.dedent(paragraph)}\n```"
    marked = CODE_IN_PROSE.sub(lambda found: f"`{found[found.lastgroup or 0]}`",
                               " ".join(paragraph.split()))
    return textwrap.fill(marked, 100, break_long_words=False, break_on_hyphens=False)


def format_prose(text: str) -> str:
    return "\n\n".join(map(format_paragraph, text.split("\n\n")))


def read_entries(header: Path) -> list[Entry]:
    entries = []
    for found in DECLARATION.finditer(header.read_text()):
        name = name_of(found["code"])
        description = text_of(found["comment"] or "")
        if not description:
            raise HeaderError(f"{header}: {name} has no comment above it")
        entries.append(Entry(name, found["code"], description))
    return entries


def list_headers(umbrella: Path) -> list[Path]:
    included = re.findall(r"^#include <tapline/(\w+)\.h>", umbrella.read_text(), re.M)
    names = [name for name in READING_ORDER if name in included]
    names += [name for name in included if name not in names]
    return [umbrella.with_name(f"{name}.h") for name in names]


def make_page(directory: Path) -> str:
    umbrella = directory / "tapline.h"
    blocks = ["# The C library", format_prose(top_comment(umbrella)),
              "This page is made from the comments in the headers, by `make reference`."]
    for header in list_headers(umbrella):
        blocks.append("## " + top_comment(header).split(". ")[0])
        for entry in read_entries(header):
            blocks += [f"### {entry.name}", f"```c\n{format_code(entry.code)}\n```",
                       format_prose(entry.description)]
    return "\n\n".join(blocks) + "\n"


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(f"Usage: {sys.argv[0]} HEADER_DIRECTORY")
    try:
        sys.stdout.write(make_page(Path(sys.argv[1])))
    except (HeaderError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
