/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DEMO_CHANGED_H
#define DEMO_CHANGED_H

long demo_external(long unused, long used);
/* Calls each function once. For a @seed of 1, it returns 708. */
long demo_call_changed(long seed);

#endif
