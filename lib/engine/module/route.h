/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How the module hooks a probe, in words. */
#ifndef TAPLINE_ENGINE_MODULE_ROUTE_H
#define TAPLINE_ENGINE_MODULE_ROUTE_H

/* Of an enum tapline_route; NULL for none. */
const char *route_name(unsigned int route);
/* Of an enum tapline_fallback: a clause that can follow "because", or NULL for none. */
/* How it misses hits, and what helps. Never NULL. */
const char *route_missed_reason(unsigned int route, unsigned int source);
const char *fallback_describe(unsigned int fallback_reason);

#endif
