/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What kmod/env.h takes from the kernel, so that the runners and the sinks build for tests.
 * There is one CPU's worth of per-CPU data, and the test sets the scene through "shim".
 */
#ifndef TAPLINE_KERNEL_SHIM_H
#define TAPLINE_KERNEL_SHIM_H

#include <arpa/inet.h>
#include <assert.h>
#include <errno.h>
#include <fnmatch.h>
#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s16 s16;
typedef __s32 s32;
typedef __s64 s64;

#define __percpu
#define __user
#define __force
#define noinline __attribute__((noinline))
#define ____cacheline_aligned __attribute__((aligned(64)))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#undef static_assert
#define static_assert(condition) _Static_assert(condition, #condition)

#define BIT(n) (1UL << (n))
#define PAGE_SIZE 4096UL
#define KSYM_SYMBOL_LEN 700
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define min3(a, b, c) min(min(a, b), c)
#define min_t(type, a, b) min((type)(a), (type)(b))
#define round_up(value, step) (((value) + (step)-1) / (step) * (step))
#define roundup_pow_of_two(value) ((value) > 1 ? 2UL << (63 - __builtin_clzl((value)-1)) : 1)
#define sizeof_field(type, member) sizeof(((type *)0)->member)
#define OPTIMIZER_HIDE_VAR(variable) __asm__("" : "+r"(variable))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define barrier() __asm__ volatile("" ::: "memory")
#define READ_ONCE(variable) __atomic_load_n(&(variable), __ATOMIC_RELAXED)
#define WRITE_ONCE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELAXED)
#define smp_mb() __atomic_thread_fence(__ATOMIC_SEQ_CST)
#define smp_wmb() __atomic_thread_fence(__ATOMIC_RELEASE)
#define smp_rmb() __atomic_thread_fence(__ATOMIC_ACQUIRE)
#define smp_load_acquire(pointer) __atomic_load_n(pointer, __ATOMIC_ACQUIRE)
#define smp_store_release(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_RELEASE)

#define GFP_KERNEL 0
#define kvcalloc(count, size, flags) calloc(count, size)
#define kzalloc_node(size, flags, node) calloc(1, size)
#define kvfree(block) free((void *)(block))
#define kfree free

#define DECLARE_PER_CPU(type, name) extern type name
#define DEFINE_PER_CPU(type, name) type name
#define alloc_percpu(type) calloc(1, sizeof(type))
#define free_percpu free
#define per_cpu_ptr(pointer, cpu) (pointer)
#define raw_cpu_inc(variable) ((variable)++)
#define per_cpu_offset(cpu) 0
#define per_cpu(variable, cpu) (variable)
#define raw_cpu_ptr(pointer) (pointer)
#define raw_cpu_read(variable) (variable)
#define raw_cpu_write(variable, value) ((variable) = (value))
#define this_cpu_inc(variable) ((variable)++)
#define hit_init() hit_prepare_cpu(0)
#define for_each_possible_cpu(cpu) for ((cpu) = 0; (cpu) < 1; (cpu)++)

struct hlist_node {
	struct hlist_node *next, **pprev;
};

struct list_head {
	struct list_head *next, *prev;
};

struct pt_regs {
	u64 words[21];
};

struct cpumask {
	unsigned long bits[1];
};

struct pid_namespace {
	unsigned int level;
};

struct pid {
	unsigned int level;
	struct {
		int nr;
		struct pid_namespace *ns;
	} numbers[2];
};

enum {
	PIDTYPE_TGID
};

struct signal_struct {
	struct pid *pids[1];
};

struct task_struct {
	int pid;
	int tgid;
	char comm[16];
	u64 start_time;
	void *mm;
	struct pid *thread_pid;
	struct signal_struct *signal;
};

struct cgroup {
	const struct cgroup *parent;
	u64 id;
};

struct file_system_type {
	const char *name;
};

struct super_block {
	const struct file_system_type *s_type;
};

struct inode {
	unsigned long i_ino;
};

struct dentry_operations {
	const void *d_dname;
};

struct dentry {
	struct dentry *d_parent;
	struct {
		u32 len;
		const char *name;
	} d_name;
	struct hlist_node d_hash;
	const struct inode *d_inode;
	const struct dentry_operations *d_op;
	const struct super_block *d_sb;
};

struct vfsmount {
	const struct dentry *mnt_root;
};

struct path {
	const struct vfsmount *mnt;
	const struct dentry *dentry;
};

struct shim {
	struct task_struct task;
	const struct task_struct *parent;
	struct cgroup cgroup;
	unsigned int renames;
	bool is_32_bit;
	unsigned int cpu;
	unsigned int irq_count;
	bool irqs_disabled;
	u64 now;
	u64 unfinished; /* how long the instructions that are under way have yet to take */
	unsigned int stack_depth;
	/* Optional. Called before each local atomic operation, and each eBPF instruction. */
	void (*interrupt)(void);
	/* Optional. Stands in for this process's memory; its upper half is then the kernel's. */
	bool (*read)(void *to, u64 address, size_t size);
};

extern struct shim shim;

#define current (&shim.task)
#define compat_current_uid() 1000
#define compat_current_gid() 100
#define compat_current_parent() (shim.parent)
#define compat_current_cgroup_id() (shim.cgroup.id)
#define compat_current_is_under(ancestor) (shim.cgroup.parent == (ancestor))
#define compat_rename_count() (shim.renames)
#define compat_user_is_32_bit() (shim.is_32_bit)
#define raw_smp_processor_id() (shim.cpu)
#define irq_count() (shim.irq_count)
#define in_serving_softirq() false
#define interrupt_context_level() (shim.irq_count ? 2 : 0)
#define in_task() (!shim.irq_count)
#define raw_irqs_disabled() (shim.irqs_disabled)
#define ktime_get_mono_fast_ns() (shim.now)
#define arch_scale(value, factor) ((u64)((unsigned __int128)(u64)(value) * (factor) >> 32))
#define test_bit(bit, map) ((map)[(bit) / 64] >> (bit) % 64 & 1)
#define cpumask_test_cpu(cpu, mask) test_bit(cpu, (mask)->bits)
#define glob_match(pattern, text) (!fnmatch(pattern, text, 0))
#define sprint_symbol(text, address) sprintf(text, "symbol_%llx+0x0/0x10", (u64)(address))

typedef u64 local64_t;

#define shim_interrupt() (shim.interrupt ? shim.interrupt() : (void)0)
#define local64_add_return(amount, word) (shim_interrupt(), *(word) += (amount))
#define local64_inc(word) ((void)local64_add_return(1, word))
#define cmpxchg_acquire(word, old, new) __sync_val_compare_and_swap(word, old, new)
#define cmpxchg_local(word, old, new) (shim_interrupt(), cmpxchg_acquire(word, old, new))

#define IS_ENABLED(option) 1
#define KERNEL_CHECKS_CALL_TYPES false
#define TASK_READABLE_SIZE sizeof(struct task_struct)
#define bpf_dispatcher_nop_func(argument, insns, function) function(argument, insns)

void __bpf_call_base(void);

/* This process's memory counts as user memory, which both kinds of load can read. */
#define arch_is_user_address(address) ((s64)(address) >= 0)

#ifdef SHIM_AT_FULL_SPEED
/* For benchmarks, which read no bad address. */
#define arch_counter() __builtin_ia32_rdtsc()
#define arch_is_plain_kernel_address(address) ((s64)(address) >= (s64)PAGE_SIZE)
#define copy_from_user_nofault(to, from, size) (!memcpy(to, from, size))
#undef shim_interrupt
#define shim_interrupt() ((void)0)
#else
#define arch_counter() (shim.now)
#define arch_is_plain_kernel_address(address) \
	(shim.read ? (s64)(address) < -(s64)PAGE_SIZE : (s64)(address) >= (s64)PAGE_SIZE)
#define copy_from_user_nofault shim_read
#endif

#define arch_counter_ordered() (arch_counter() + shim.unfinished)
#define arch_store_counter(to) (*(to) = arch_counter())
#define copy_from_kernel_nofault copy_from_user_nofault
#define __get_kernel_nofault(to, from, type, label)                 \
	do {                                                        \
		if (copy_from_user_nofault(to, from, sizeof(type))) \
			goto label;                                 \
	} while (0)

#define pagefault_disable()
#define pagefault_enable()
#define user_access_begin(address, size) arch_is_user_address((uintptr_t)(address))
#define user_access_end()
#define unsafe_get_user(to, from, label) __get_kernel_nofault(&(to), from, u64, label)

long shim_read(void *to, const void *from, size_t size);

struct hit;

/* The unwind() of a stack of shim.stack_depth entries, of which entry N is 0x1002 + N. */
int shim_unwind(const struct hit *hit, unsigned long *entries, unsigned int most, bool *cut);

#endif
