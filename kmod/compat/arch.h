/* SPDX-License-Identifier: GPL-2.0 */
/* All that differs between architectures. */
#ifndef TAPLINE_COMPAT_ARCH_H
#define TAPLINE_COMPAT_ARCH_H

#include <linux/ftrace.h>
#include <linux/ptrace.h>

#define REGISTER_WORD(name) (offsetof(struct pt_regs, name) / sizeof(u64))

#if defined(CONFIG_X86_64)

#include <asm/cpufeature.h>
#include <asm/tsc.h>
#include <asm/vsyscall.h>

#define ARG_REGISTERS 6
/* On entry, the return address lies between the stack pointer and the arguments. */
#define STACK_ARGS_OFFSET 8
#define STACK_ALIGNMENT_WORDS 1

/* Where an argument register is, in struct pt_regs and in struct ftrace_regs alike. */
static __always_inline unsigned int arch_arg_word(unsigned int index)
{
	static const u8 words[ARG_REGISTERS] = {
		REGISTER_WORD(di), REGISTER_WORD(si), REGISTER_WORD(dx),
		REGISTER_WORD(cx), REGISTER_WORD(r8), REGISTER_WORD(r9),
	};

	return words[index];
}

static __always_inline u64 arch_return_word(const struct pt_regs *regs, unsigned int index)
{
	return index ? regs->dx : regs->ax;
}

/* Only at a function's first instruction. */
static __always_inline unsigned long arch_return_address(const struct pt_regs *regs)
{
	return *(const unsigned long *)regs->sp;
}

static __always_inline unsigned long arch_ftrace_stack_pointer(const struct ftrace_regs *regs)
{
	return ((const struct pt_regs *)regs)->sp;
}

static __always_inline unsigned long arch_ftrace_frame_pointer(const struct ftrace_regs *regs)
{
	return ((const struct pt_regs *)regs)->bp;
}

static __always_inline bool arch_is_user_address(u64 address)
{
	return (s64)address >= 0;
}

/* Whether a load near it can only fault in a way that __get_kernel_nofault() recovers from. */
static __always_inline bool arch_is_plain_kernel_address(u64 address)
{
	return address >= PAGE_OFFSET && address < VSYSCALL_ADDR - PAGE_SIZE;
}

static __always_inline u64 arch_counter(void)
{
	return rdtsc();
}

/* The counter comes in two halves, and storing each is quicker than joining them. */
static __always_inline void arch_store_counter(u64 *to)
{
	u32 low, high;

	asm volatile("rdtsc" : "=a"(low), "=d"(high));
	WRITE_ONCE(((u32 *)to)[0], low);
	WRITE_ONCE(((u32 *)to)[1], high);
}

/* For short intervals: it waits for the instructions before it. */
static __always_inline u64 arch_counter_ordered(void)
{
	return rdtsc_ordered();
}

/* @factor has 32 bits of fraction. For an __int128, gcc would realign the caller's stack. */
static __always_inline u64 arch_scale(u64 value, u64 factor)
{
	asm("mulq %1; shrdq $32, %%rdx, %0" : "+a"(value) : "rm"(factor) : "rdx", "cc");
	return value;
}

static inline u64 arch_counter_hz(void)
{
	return (u64)tsc_khz * 1000;
}

static inline bool arch_counter_is_unstable(void)
{
	return !tsc_khz || check_tsc_unstable();
}

/* Whether it can be trusted although the kernel keeps time by something else, as under KVM. */
static inline bool arch_counter_is_invariant(void)
{
	return boot_cpu_has(X86_FEATURE_CONSTANT_TSC) && boot_cpu_has(X86_FEATURE_NONSTOP_TSC);
}

#elif defined(CONFIG_ARM64) && !defined(CONFIG_CPU_BIG_ENDIAN)

#include <clocksource/arm_arch_timer.h>
#include <linux/of.h>

#define ARG_REGISTERS 8
#define STACK_ARGS_OFFSET 0
#define STACK_ALIGNMENT_WORDS 2

/*
 * Where the stack arguments start, in a variadic function whose eighth parameter is @last. For the
 * canonical frame address, clang gives that of the frame record, which is at least 16 bytes lower.
 */
#ifdef __clang__
#define arch_stack_args(last)             \
	({                                \
		va_list __rest;           \
		void *__first;            \
		va_start(__rest, last);   \
		__first = __rest.__stack; \
		va_end(__rest);           \
		__first;                  \
	})
#else
#define arch_stack_args(last) __builtin_dwarf_cfa()
#endif

static __always_inline unsigned int arch_arg_word(unsigned int index)
{
	return index;
}

static __always_inline u64 arch_return_word(const struct pt_regs *regs, unsigned int index)
{
	return regs->regs[index];
}

static __always_inline unsigned long arch_return_address(const struct pt_regs *regs)
{
	return regs->regs[30];
}

static __always_inline unsigned long arch_ftrace_stack_pointer(const struct ftrace_regs *regs)
{
#ifdef CONFIG_DYNAMIC_FTRACE_WITH_ARGS
	return ftrace_regs_get_stack_pointer((struct ftrace_regs *)regs);
#else
	return ((const struct pt_regs *)regs)->sp;
#endif
}

static __always_inline unsigned long arch_ftrace_frame_pointer(const struct ftrace_regs *regs)
{
#ifdef CONFIG_DYNAMIC_FTRACE_WITH_ARGS
	/* It follows x0 to x8 and one more word. Older kernels have no accessor for it. */
	return ((const unsigned long *)regs)[10];
#else
	return ((const struct pt_regs *)regs)->regs[29];
#endif
}

/* Bit 55 chooses the page table; the byte above it may be a tag. */
static __always_inline bool arch_is_user_address(u64 address)
{
	return !(address & BIT_ULL(55));
}

static __always_inline bool arch_is_plain_kernel_address(u64 address)
{
	return !arch_is_user_address(address);
}

/* Through the driver, which knows the errata of this machine's counter. */
static __always_inline u64 arch_counter(void)
{
	return arch_timer_read_counter();
}

static __always_inline void arch_store_counter(u64 *to)
{
	*to = arch_counter();
}

static __always_inline u64 arch_counter_ordered(void)
{
	return arch_counter();
}

static __always_inline u64 arch_scale(u64 value, u64 factor)
{
	return ((unsigned __int128)value * factor) >> 32;
}

/*
 * Where firmware sets CNTFRQ wrongly, the device tree overrides it. The kernel does not export the
 * rate that it chose, so choose as it does.
 */
static inline u64 arch_counter_hz(void)
{
	static const struct of_device_id timers[] = { { .compatible = "arm,armv8-timer" },
						      { .compatible = "arm,armv7-timer" },
						      {} };
	struct device_node *timer = of_find_matching_node(NULL, timers);
	u32 hz = arch_timer_get_cntfrq();

	of_property_read_u32(timer, "clock-frequency", &hz);
	of_node_put(timer);
	return hz;
}

static inline bool arch_counter_is_unstable(void)
{
	return false;
}

static inline bool arch_counter_is_invariant(void)
{
	return false;
}

#else
#error "tapline supports x86-64 and little-endian arm64"
#endif

#endif
