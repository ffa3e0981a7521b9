/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* libtapline: compile probes, attach them, and read what they record. */
#ifndef TAPLINE_TAPLINE_H
#define TAPLINE_TAPLINE_H

#ifdef __cplusplus
extern "C" {
#endif

#include <tapline/base.h>
#include <tapline/compat.h>
#include <tapline/cost.h>
#include <tapline/doctor.h>
#include <tapline/event.h>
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
