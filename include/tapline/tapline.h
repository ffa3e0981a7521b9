/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * libtapline compiles probes, attaches them to the kernel, and reads what they record. It does all
 * that the tapline command does. Include <tapline/tapline.h>, and build with the flags from
 * "pkg-config --cflags --libs libtapline".
 *
 * A program that traces makes these calls, in this order:
 *
 *   tapline_target_create()    choose the kernel
 *   tapline_probes_create()    make an empty list of probes
 *   tapline_probes_add()       compile a line of text into the list
 *   tapline_session_create()   connect to tapline.ko, or else to eBPF
 *   tapline_session_add()      once for each probe in the list
 *   tapline_session_arm()      start tracing
 *   tapline_session_read()     in a loop, sleeping for tapline_session_pause()
 *   tapline_session_drain()    stop tracing, and read what is left
 *
 * It then destroys the session, the list and the target, in that order. The source tree has a whole
 * program in examples/programs/failed_opens.c.
 *
 * A call that can fail returns 0 or a negative errno. If it has an @error parameter, it also stores
 * an explanation there when it fails, which the caller must destroy. Pass NULL to do without one.
 * The library never exits, and prints only where it is told to.
 *
 * Each struct of options starts with a member @size. Set that to the size of the struct, and leave
 * at zero the options that you do not need. The program then goes on working with a later library.
 * An earlier library gives -E2BIG if the program sets an option that it does not know.
 *
 * A string or an object that a call returns belongs to the object that was asked, unless the call's
 * description says to free or destroy it. Every call that destroys an object accepts NULL.
 */
#ifndef TAPLINE_TAPLINE_H
#define TAPLINE_TAPLINE_H

#ifdef __cplusplus
extern "C" {
#endif

#include <tapline/analysis.h>
#include <tapline/base.h>
#include <tapline/compat.h>
#include <tapline/cost.h>
#include <tapline/doctor.h>
#include <tapline/event.h>
#include <tapline/format.h>
#include <tapline/gen.h>
#include <tapline/page.h>
#include <tapline/printer.h>
#include <tapline/probe.h>
#include <tapline/recorder.h>
#include <tapline/recording.h>
#include <tapline/registry.h>
#include <tapline/session.h>
#include <tapline/stat.h>
#include <tapline/tally.h>
#include <tapline/target.h>
#include <tapline/text.h>

#ifdef __cplusplus
}
#endif

#endif
