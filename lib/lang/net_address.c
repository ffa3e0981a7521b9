// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lang/net_address.h"

#include <arpa/inet.h>
#include <stdlib.h>

#define HEX_DIGITS "0123456789abcdefABCDEF"

static unsigned int count_in(const char *text, struct text_span span, char wanted)
{
	unsigned int count = 0;

	for (uint32_t at = span.start; at < span_end(span); at++)
		count += text[at] == wanted;
	return count;
}

/* Up to a division, a value has at most one colon, before its type, and a number one dot. */
bool scan_net_address(struct scanner *scanner)
{
	struct scanner ahead = *scanner;
	char first = scan_peek(scanner, 0);
	struct text_span word = scan_name(&ahead, first == '[' ? ":./[]" : ":./");
	struct text_span host = span_between(word.start, span_find(ahead.text, word, "/"));

	if (count_in(ahead.text, host, ':') < 2 &&
	    !(is_digit(first) && count_in(ahead.text, host, '.') >= 2))
		return false;
	*scanner = ahead;
	return true;
}

static bool read_decimal(const char *text, unsigned long most, unsigned long *number)
{
	char *end;

	*number = strtoul(text, &end, 10);
	return is_digit(*text) && !*end && *number <= most;
}

static bool read_mac(const char *text, uint8_t *bytes)
{
	for (int i = 0; i < MAC_SIZE; i++, text += 3) {
		if (strspn(text, HEX_DIGITS) != 2 || text[2] != (i < MAC_SIZE - 1 ? ':' : '\0'))
			return false;
		bytes[i] = strtoul(text, NULL, 16);
	}
	return true;
}

static bool read_host(const char *text, struct net_address *address)
{
	if (inet_pton(AF_INET, text, address->bytes) == 1) {
		address->kind = FETCH_IP4;
		address->size = IP4_SIZE;
	} else if (inet_pton(AF_INET6, text, address->bytes) == 1) {
		address->kind = FETCH_IP6;
		address->size = IP6_SIZE;
	} else if (read_mac(text, address->bytes)) {
		address->kind = FETCH_MAC;
		address->size = MAC_SIZE;
	}
	address->prefix = 8 * address->size;
	return address->size;
}

/* It takes @text apart. */
static bool read_parts(char *text, struct net_address *address)
{
	char *slash = strchr(text, '/'), *colon = strrchr(text, ':');
	bool has_brackets = *text == '[';
	unsigned long number;

	if (slash) {
		*slash = '\0';
		if (!read_host(text, address) || !read_decimal(slash + 1, address->prefix, &number))
			return false;
		address->prefix = number;
		return true;
	}
	if (read_host(text, address))
		return true;
	if (!colon || !read_decimal(colon + 1, UINT16_MAX, &number) ||
	    (has_brackets && colon[-1] != ']'))
		return false;
	address->port = (int)number;
	*(colon - has_brackets) = '\0';
	return read_host(text + has_brackets, address) &&
	       address->kind == (has_brackets ? FETCH_IP6 : FETCH_IP4);
}

int net_address_read(struct report *report, struct text_span span, struct net_address *address)
{
	const char *text = report->origin->text;
	char copy[INET6_ADDRSTRLEN + sizeof("[]:65535")];

	*address = (struct net_address){ .port = -1 };
	snprintf(copy, sizeof(copy), "%.*s", SPAN_TEXT(text, span));
	if (span.length >= sizeof(copy) || !read_parts(copy, address))
		return REFUSE(report, BAD_NET_ADDRESS, span, SPAN_TEXT(text, span));
	return 0;
}
