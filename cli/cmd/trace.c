// SPDX-License-Identifier: GPL-2.0
#include "run.h"

static int trace(int argc, char **argv)
{
	const struct run_steps steps = { .compile = run_compile_spans,
					 .attach = run_attach_to_rings };

	return run_like_trace(&trace_command, &(struct run){ 0 }, &steps, argc, argv);
}

const struct command trace_command = {
	.name = "trace",
	.synopsis = "[OPTION...] PROBE... [-- COMMAND...]",
	.summary = "Print events as they happen, in time order across CPUs.",
	.description =
		"It traces the whole system until COMMAND exits, -d runs out or you press Ctrl-C.\n"
		"Put each probe in single quotes:\n"
		"  f FUNCTION[%return] [VALUE...] [if FILTER]   a function's entry or exit\n"
		"  t TRACEPOINT [VALUE...] [if FILTER]          a tracepoint's arguments\n"
		"  p SYMBOL[+OFFSET] [VALUE...] [if FILTER]     any instruction\n"
		"  p FILE.c:LINE [VALUE...] [if FILTER]         a line of source, with its locals\n"
		"  syscall NAME[%return] [VALUE...] [if FILTER] a system call\n"
		"  SYSTEM:EVENT [if FILTER]                     a trace event's own fields\n"
		"  wakeup|offcpu [VALUE...] [if FILTER]         a task's wait for a CPU\n"
		"  p|r PATH:SYMBOL [VALUE...] [if FILTER]       a program's function, or its return\n"
		"  usdt PATH:NAME [VALUE...] [if FILTER]        a program's static probe\n"
		"  profile HZ [VALUE...] [if FILTER]            samples of each CPU\n"
		"  marker [if FILTER]                           what is written to trace_marker\n",
	.examples =
		"  tapline trace 'f do_sys_openat2%return filename:ustring $retval if $retval < 0'\n"
		"  tapline trace -n 20 --time wall --cgroup /system.slice 'syscall openat%return'\n"
		"  tapline trace -F 't kfree ptr' 'f vfs_read count' -- ls\n"
		"  tapline trace -d 5 -C 2 --stack 't irq_handler_entry irq action->name:string'\n"
		"  tapline trace 't block_rq_issue rq->__sector' --until 't block_rq_complete' --match rq\n"
		"  tapline trace --format json -o switches.json sched:sched_switch -- sleep 1\n",
	.runs_program = true,
	.run = trace,
};
