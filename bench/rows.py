# SPDX-License-Identifier: GPL-2.0
"""The jobs whose cost per hit is measured, and how each tracer is asked to do them."""
from __future__ import annotations

from dataclasses import dataclass

HITS = 20000


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    # One of the yardstick's loads.
    load: str
    # Probes in the kernel's syntax, a line each, for tapline. The kernel's own dynamic events
    # and perf get the same probe unless 'alone' is set.
    probe: str
    # The yardstick's own probe for the job, bpftrace's program, and the TRACE_EVENT.
    floor: str = ""
    bpftrace: str = ""
    event: str = ""
    alone: bool = False
    # The same job as a kretprobe event, for kernels that have no other way to see an exit.
    kretprobe: str = ""
    # The filter lets only 99 pass. The timed hits never do; one more, afterwards, does.
    rejects: bool = False

    @property
    def unfiltered(self) -> str:
        return self.probe.partition(" if ")[0]

    @property
    def condition(self) -> str:
        return self.probe.partition(" if ")[2]


def printf(formats: str, values: str) -> str:
    """A bpftrace action that records the time, the thread and the values."""
    return f'{{ printf("%llu %d {formats}\\n", nsecs, tid, {values}); }}'


def crowd_probes(count: int) -> list[str]:
    return [f"f yard_crowd_{1000 + index} index" for index in range(count)]


TWO = printf("%u %u", "arg0, arg1")
TWO_NAMED = printf("%u %u", "args.vector, args.irq")
FIVE = "unit sector count result page if unit >= 64 && (count == 8 || result > 0)"
FIVE_FORMATS = "%d %llu %u %ld %p"

ROWS = (
    Row("record", "Record a tracepoint", "tp", "t yard_irq vector irq",
        floor="ring", event="yard_irq", bpftrace=f"rawtracepoint:yard_irq {TWO}"),
    Row("reject", "A filter rejects it", "tp", "t yard_irq vector irq if irq == 99",
        floor="filtered", event="yard_irq", rejects=True,
        bpftrace=f"rawtracepoint:yard_irq /arg1 == 99/ {TWO}"),
    Row("entry", "Record a function's entry", "fn", "f yard_call vector irq",
        floor="entry", bpftrace=f"fentry:yardstick:yard_call {TWO_NAMED}"),
    Row("exit", "Record a function's exit", "fn", "f yard_call%return irq $retval",
        kretprobe="r yard_call irq=$arg2:u32 $retval:u32",
        bpftrace="fexit:yardstick:yard_call " + printf("%u %u", "args.irq, retval")),
    Row("exit-slow", "A function's exit, rejected for its duration", "fn",
        "f yard_call%return $arg* $duration if duration > 200us || irq == 99",
        alone=True, rejects=True),
    Row("arguments", "A tracepoint's five arguments, with a compound filter", "tp5",
        f"t yard_io {FIVE}", event="yard_io",
        bpftrace="rawtracepoint:yard_io "
                 "/arg0 >= 64 && (arg2 == 8 || (int64)arg3 > 0)/ " +
                 printf(FIVE_FORMATS, "arg0, arg1, arg2, arg3, arg4")),
    Row("entry-arguments", "A function's five arguments, with a compound filter", "fn5",
        f"f yard_transfer {FIVE}",
        bpftrace="fentry:yardstick:yard_transfer "
                 "/args.unit >= 64 && (args.count == 8 || args.result > 0)/ " +
                 printf(FIVE_FORMATS,
                        "args.unit, args.sector, args.count, args.result, args.page")),
    Row("casts", "Three casts, with a filter on values that are not recorded", "tp",
        "t yard_irq a=irq:u8 b=vector:s16 c=irq:x64 if vector < 900000 && irq != 7", alone=True,
        bpftrace="rawtracepoint:yard_irq /(uint32)arg0 < 900000 && (uint32)arg1 != 7/ " +
                 printf("%u %d %llx", "(uint8)arg1, (int16)arg0, (uint64)(uint32)arg1")),
    Row("string", "A member and a 15-byte string, through a pointer", "pointer",
        "t yard_submit size=request->size name=request->name:string", event="yard_submit",
        bpftrace="struct yard { u32 id; u32 size; char *name; }\nrawtracepoint:yard_submit " +
                 printf("%u %s", "((struct yard *)arg0)->size, "
                                 "str(((struct yard *)arg0)->name, 64)")),
    Row("entry-2000", "Record a function's entry, with 2,000 function probes attached", "fn",
        "\n".join(["f yard_call vector irq", *crowd_probes(1999)]), alone=True),
)
