/* SPDX-License-Identifier: GPL-2.0 */
/* Just enough to make an object file pass for a module. It is only ever read, never loaded. */
#ifndef FIXTURE_MODULE_H
#define FIXTURE_MODULE_H

#define MODULE_INFO(key, value) \
	static const char info_##key[] __attribute__((used, section(".modinfo"))) = #key "=" value

#define KEEP __attribute__((used, noinline))

extern volatile long sink;

#endif
