/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A network address as a filter writes it. */
#ifndef TAPLINE_LANG_NET_ADDRESS_H
#define TAPLINE_LANG_NET_ADDRESS_H

#include "lang/scanner.h"

#define IP4_SIZE 4
#define IP6_SIZE 16
#define MAC_SIZE 6

struct net_address {
	enum fetch_type_kind kind; /* FETCH_IP4, FETCH_IP6 or FETCH_MAC */
	uint8_t bytes[IP6_SIZE];
	unsigned int size;
	unsigned int prefix; /* how many of its bits count */
	int port; /* -1 if it has none */
};

/* Takes what comes next if it can only be meant as an address, even a wrong one. */
bool scan_net_address(struct scanner *scanner);
/* Reads all of @span as ADDRESS[/BITS], IP4:PORT or [IP6]:PORT, or refuses it. */
int net_address_read(struct report *report, struct text_span span, struct net_address *address);

#endif
