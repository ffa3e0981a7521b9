// SPDX-License-Identifier: LGPL-2.1-or-later
#include "engine/bpf/hook.h"

#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "engine/bpf/features.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/units.h"

#define KPROBE_PMU "/sys/bus/event_source/devices/kprobe/type"
#define KPROBE_AT_RETURN 1
#define UPROBE_PMU "/sys/bus/event_source/devices/uprobe/type"
#define UPROBE_AT_RETURN 1
#define UPROBE_SEMAPHORE_SHIFT 32
/* The helpers that read memory are only for programs that are under the GPL. */
#define LICENCE "GPL"
#define LOG_SIZE (15 * MIB)
/* What the kernel calls ENOTSUPP. */
#define KERNEL_NOT_SUPPORTED 524

/* These are newer than the headers that tapline may be built with. */
#define ATTACH_KPROBE_MULTI 42
#define ATTACH_KPROBE_SESSION 56
/* The words of Linux 6.7's struct bpf_link_info that count misses. */
#define KPROBE_MISSED_WORD 6
#define KPROBE_MULTI_MISSED_WORD 4

static const struct {
	enum bpf_prog_type type;
	enum bpf_attach_type attach_type;
} kinds[] = {
	[HOOK_TRACEPOINT] = { BPF_PROG_TYPE_RAW_TRACEPOINT, 0 },
	[HOOK_FENTRY] = { BPF_PROG_TYPE_TRACING, BPF_TRACE_FENTRY },
	[HOOK_FEXIT] = { BPF_PROG_TYPE_TRACING, BPF_TRACE_FEXIT },
	[HOOK_KPROBE] = { BPF_PROG_TYPE_KPROBE, 0 },
	[HOOK_KRETPROBE] = { BPF_PROG_TYPE_KPROBE, 0 },
	[HOOK_EVENT] = { BPF_PROG_TYPE_TRACEPOINT, 0 },
	[HOOK_UPROBE] = { BPF_PROG_TYPE_KPROBE, 0 },
	[HOOK_URETPROBE] = { BPF_PROG_TYPE_KPROBE, 0 },
	[HOOK_TIMER] = { BPF_PROG_TYPE_PERF_EVENT, 0 },
};

/* Returns its descriptor, and puts that in the instructions. */
static int make_constants(struct assembler *as)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_RDONLY_PROG);
	int fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "tapline_const", sizeof(uint32_t),
				as->constant_words * sizeof(uint64_t), 1, &options);
	int result;

	if (fd < 0)
		return fd;
	result = bpf_map_update_elem(fd, &(uint32_t){ 0 }, as->constants, 0) ?: bpf_map_freeze(fd);
	if (result) {
		close(fd);
		return result;
	}
	for (struct bpf_insn *insn = as->insns; insn < as->insns + as->insn_count; insn++)
		if (insn->code == WIDE_LOAD && insn->src_reg == BPF_PSEUDO_MAP_VALUE &&
		    insn->imm == CONSTANTS_FD)
			insn->imm = fd;
	return fd;
}

static enum bpf_attach_type attach_type_of(const struct hook *hook)
{
	if (hook->sharing == HOOK_ALONE)
		return kinds[hook->kind].attach_type;
	return hook->sharing == HOOK_SHARED ? ATTACH_KPROBE_MULTI : ATTACH_KPROBE_SESSION;
}

static int load(const struct hook *hook, const struct assembler *as, char *log)
{
	LIBBPF_OPTS(bpf_prog_load_opts, options, .log_buf = log, .log_size = log ? LOG_SIZE : 0,
		    .log_level = !!log, .expected_attach_type = attach_type_of(hook));

	if (kinds[hook->kind].type == BPF_PROG_TYPE_TRACING) {
		options.attach_btf_id = hook->id;
		options.attach_btf_obj_fd = hook->btf_fd;
	}
	return bpf_prog_load(kinds[hook->kind].type, "tapline", LICENCE, as->insns, as->insn_count,
			     &options);
}

/* For a report of a fault. */
static void write_log(const struct hook *hook, const struct assembler *as, const char *path)
{
	AUTO_FREE char *log = calloc(1, LOG_SIZE);
	AUTO_FCLOSE FILE *file = log ? fopen(path, "ae") : NULL;
	AUTO_CLOSE __attribute__((unused)) int fd = file ? load(hook, as, log) : -1;

	if (file)
		fputs(log, file);
}

int hook_load(struct hook *hook, struct assembler *as)
{
	const char *log_path = secure_getenv("TAPLINE_VERIFIER_LOG");
	int result = assembler_finish(as);
	AUTO_CLOSE int constants = !result && as->constant_words ? make_constants(as) : -1;

	if (result || (as->constant_words && constants < 0))
		return result ?: constants;
	result = load(hook, as, NULL);
	if (result >= 0) {
		hook->program = result;
		return 0;
	}
	if (log_path)
		write_log(hook, as, log_path);
	switch (-result) {
	case E2BIG:
	case EFAULT: /* too many branches are waiting to be followed */
	case ERANGE: /* inlining a helper has made a jump too long */
		return -EFBIG;
	case EACCES:
	case EINVAL:
		return -EBADE;
	case KERNEL_NOT_SUPPORTED:
		return -EOPNOTSUPP;
	default:
		return result;
	}
}

static bool is_uprobe(enum hook_kind kind)
{
	return kind == HOOK_UPROBE || kind == HOOK_URETPROBE;
}

/* The program runs on every CPU, although the event is on one, and is never enabled. */
static int attach_to_perf(struct hook *hook, struct perf_event_attr *attributes)
{
	attributes->size = sizeof(*attributes);
	attributes->disabled = 1;
	hook->event = (int)syscall(SYS_perf_event_open, attributes, -1, sched_getcpu(), -1,
				   PERF_FLAG_FD_CLOEXEC);
	if (hook->event < 0)
		return -errno;
	/* Only a link tells of the hits that a kprobe missed. */
	if (hook->kind == HOOK_EVENT || is_uprobe(hook->kind) ||
	    !hook_counts_misses(hook->kind, running_kernel_version()))
		return ioctl(hook->event, PERF_EVENT_IOC_SET_BPF, hook->program) ? -errno : 0;
	hook->link = bpf_link_create(hook->program, hook->event, BPF_PERF_EVENT, NULL);
	return hook->link < 0 ? hook->link : 0;
}

static int attach_kprobe(struct hook *hook)
{
	struct perf_event_attr attributes = {
		.type = strtoul(first_line(KPROBE_PMU).text, NULL, 10),
		.config = hook->kind == HOOK_KRETPROBE ? KPROBE_AT_RETURN : 0,
		.kprobe_func = (uintptr_t)hook->name,
		.probe_offset = hook->address,
	};
	int result = attributes.type ? attach_to_perf(hook, &attributes) :
		     errno == EMFILE ? -EMFILE :
				       -EOPNOTSUPP;

	return result == -EINVAL || result == -ENOENT ? -ENXIO : result;
}

static int attach_event(struct hook *hook)
{
	struct perf_event_attr attributes = { .type = PERF_TYPE_TRACEPOINT, .config = hook->id };
	int result = attach_to_perf(hook, &attributes);

	return result == -EINVAL ? -ENOMSG : result;
}

static int attach_uprobe(struct hook *hook)
{
	struct perf_event_attr attributes = {
		.type = strtoul(first_line(UPROBE_PMU).text, NULL, 10),
		.config = (uint64_t)hook->id << UPROBE_SEMAPHORE_SHIFT |
			  (hook->kind == HOOK_URETPROBE ? UPROBE_AT_RETURN : 0),
		.uprobe_path = (uintptr_t)hook->name,
		.probe_offset = hook->address,
	};
	int result = attributes.type ? attach_to_perf(hook, &attributes) :
		     errno == EMFILE ? -EMFILE :
				       -ENOPKG;

	if (result == -EACCES)
		return -ENOKEY;
	return result == -EINVAL || result == -ENOEXEC || result == -KERNEL_NOT_SUPPORTED ?
		       -ELIBBAD :
		       result;
}

int hook_attach(struct hook *hook)
{
	switch (hook->kind) {
	case HOOK_TRACEPOINT:
	case HOOK_FENTRY:
	case HOOK_FEXIT:
		break;
	case HOOK_KPROBE:
	case HOOK_KRETPROBE:
		return attach_kprobe(hook);
	case HOOK_EVENT:
		return attach_event(hook);
	case HOOK_UPROBE:
	case HOOK_URETPROBE:
		return attach_uprobe(hook);
	case HOOK_TIMER:
		return hook_attach_timer(hook);
	}
	hook->link = bpf_raw_tracepoint_open(hook->name, hook->program);
	if (hook->link == -KERNEL_NOT_SUPPORTED)
		return -EOPNOTSUPP;
	if (hook->link == -ENOENT && hook->name)
		return -ENOLINK;
	return hook->link < 0 ? hook->link : 0;
}

/* libbpf refuses a type of attachment that is newer than itself. */
int hook_attach_to_many(struct hook *hook, const uint64_t *addresses, const uint64_t *cookies,
			size_t count)
{
	const struct {
		uint32_t program, target, attach_type, link_flags, flags, count;
		uint64_t names, addresses, cookies;
	} request = { .program = hook->program,
		      .attach_type = attach_type_of(hook),
		      .count = count,
		      .addresses = (uintptr_t)addresses,
		      .cookies = (uintptr_t)cookies };

	hook->link = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request));
	return hook->link < 0 ? -errno : 0;
}

int hook_run(const struct hook *hook)
{
	LIBBPF_OPTS(bpf_test_run_opts, options);

	return bpf_prog_test_run_opts(hook->program, &options);
}

/* An older kernel leaves alone what it does not know. */
static void read_info(int fd, void *info, uint32_t size)
{
	memset(info, 0, size);
	if (fd >= 0)
		bpf_obj_get_info_by_fd(fd, info, &size);
}

uint64_t hook_misses(const struct hook *hook)
{
	bool is_kprobe = kinds[hook->kind].type == BPF_PROG_TYPE_KPROBE;
	uint64_t link[KPROBE_MISSED_WORD + 1];
	struct bpf_prog_info program;

	read_info(hook->program, &program, sizeof(program));
	read_info(is_kprobe ? hook->link : -1, link, sizeof(link));
	return program.recursion_misses +
	       link[hook->sharing == HOOK_ALONE ? KPROBE_MISSED_WORD : KPROBE_MULTI_MISSED_WORD];
}

void hook_close(struct hook *hook)
{
	int *const descriptors[] = { &hook->link, &hook->event, &hook->program };

	for (size_t i = 0; i < ARRAY_SIZE(descriptors); i++) {
		int fd = __atomic_exchange_n(descriptors[i], -1, __ATOMIC_RELAXED);

		if (fd >= 0)
			close(fd);
	}
}

bool hook_counts_misses(enum hook_kind kind, unsigned int kernel_version)
{
	return is_uprobe(kind) || kind == HOOK_TIMER ||
	       kinds[kind].type == BPF_PROG_TYPE_RAW_TRACEPOINT ||
	       kinds[kind].type == BPF_PROG_TYPE_TRACING || kernel_version >= LINUX(6, 7);
}

bool hook_can_nest(enum hook_kind kind, unsigned int kernel_version)
{
	if (kinds[kind].type == BPF_PROG_TYPE_TRACING)
		return kernel_version < LINUX(5, 12);
	return is_uprobe(kind) || (kind == HOOK_TRACEPOINT && kernel_version < LINUX(6, 1));
}
