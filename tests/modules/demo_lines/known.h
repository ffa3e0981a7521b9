/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KNOWN_H
#define KNOWN_H

/* @seed is what the test wrote, which the compiler cannot know. */
long known_run(long seed);

#endif
