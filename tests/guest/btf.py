# SPDX-License-Identifier: GPL-2.0
"""Just enough of a BTF reader for the oracle, which must not ask tapline what the types are."""
import struct
from collections import namedtuple

INT, POINTER, ARRAY, STRUCT, UNION, ENUM, FORWARD, TYPEDEF, VOLATILE, CONST, RESTRICT, FUNCTION, \
    PROTOTYPE, VARIABLE, SECTION, FLOAT, DECLARATION_TAG, TYPE_TAG, ENUM64 = range(1, 20)
ALIASES = (TYPEDEF, VOLATILE, CONST, RESTRICT, TYPE_TAG)
# The 32-bit words that follow a type's three: once, and for each of its items.
FIXED_WORDS = {INT: 1, ARRAY: 3, VARIABLE: 1, DECLARATION_TAG: 1}
ITEM_WORDS = {STRUCT: 3, UNION: 3, ENUM: 2, PROTOTYPE: 2, SECTION: 3, ENUM64: 3}

# size is the next type's id, for the kinds that lead to one.
Type = namedtuple("Type", "kind size count at")
Member = namedtuple("Member", "name type bits")
VOID = Type(0, 0, 0, 0)


class Btf:
    def __init__(self, path="/sys/kernel/btf/vmlinux"):
        with open(path, "rb") as file:
            data = file.read()
        header, types, types_size, strings, _ = struct.unpack_from("5I", data, 4)
        self.words = words = memoryview(data)[header + types:][:types_size].cast("I").tolist()
        self.strings = data[header + strings:]
        self.starts, self.functions = [None], {}
        fixed = [3 + FIXED_WORDS.get(kind, 0) for kind in range(32)]
        each = [ITEM_WORDS.get(kind, 0) for kind in range(32)]
        at, end = 0, len(words)
        while at < end:
            self.starts.append(at)
            info = words[at + 1]
            kind = info >> 24 & 31
            if kind == FUNCTION:
                self.functions[words[at]] = words[at + 2]
            at += fixed[kind] + each[kind] * (info & 0xffff)

    def name(self, offset):
        return self.strings[offset:self.strings.index(0, offset)].decode()

    def resolve(self, number):
        """The type with that id, less its typedefs and qualifiers."""
        while number:
            at = self.starts[number]
            info, number = self.words[at + 1:at + 3]
            if info >> 24 & 31 not in ALIASES:
                return Type(info >> 24 & 31, number, info & 0xffff, at + 3)
        return VOID

    def items(self, parent):
        size = ITEM_WORDS[parent.kind]
        return [self.words[parent.at + i * size:parent.at + (i + 1) * size]
                for i in range(parent.count)]

    def prototype(self, function):
        """Returns the result's type and the parameters, or None."""
        number = self.functions.get(self.strings.find(b"\0%s\0" % function.encode()) + 1)
        if number is None:
            return None
        prototype = self.resolve(number)
        return self.resolve(prototype.size), [Member(self.name(name), self.resolve(kind), 0)
                                              for name, kind in self.items(prototype) if kind]

    def members(self, parent):
        """Those of unnamed structs and unions too."""
        for name, number, offset in self.items(parent):
            member = self.resolve(number)
            if name:
                yield Member(self.name(name), member, offset >> 24)
            elif member.kind in (STRUCT, UNION):
                yield from self.members(member)

    def enumerators(self, enum):
        return {self.name(name): value for name, value in self.items(enum)}

    def is_signed(self, integer):
        return integer.kind == INT and bool(self.words[integer.at] >> 24 & 1)

    def is_text(self, holder):
        if holder.kind not in (POINTER, ARRAY):
            return False
        element = self.resolve(holder.size if holder.kind == POINTER else self.words[holder.at])
        return element.kind == INT and self.name(self.words[element.at - 3]) == "char"
