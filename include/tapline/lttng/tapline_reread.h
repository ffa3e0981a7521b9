/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads the module's trace header once more. A quoted name is looked for beside this file first,
 * so no file in this directory has a name that a module would give its own.
 */
#pragma push_macro("CREATE_TRACE_POINTS")
#pragma push_macro("TRACE_INCLUDE_FILE")
#undef CREATE_TRACE_POINTS
#define TRACE_HEADER_MULTI_READ
#ifndef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE TRACE_SYSTEM
#endif

#include TRACE_INCLUDE(TRACE_INCLUDE_FILE)

#undef TRACE_HEADER_MULTI_READ
#pragma pop_macro("TRACE_INCLUDE_FILE")
#pragma pop_macro("CREATE_TRACE_POINTS")
