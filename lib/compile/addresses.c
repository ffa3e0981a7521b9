// SPDX-License-Identifier: LGPL-2.1-or-later
/* Network addresses: the types :ip4, :ip6, :mac and :sockaddr, and filters on them. */
#include "compile/filter.h"
#include "lang/net_address.h"
#include "util/cleanup.h"

#define SOCKADDR_OFFSET(member) offsetof(union tapline_sockaddr, member)

static const struct address_type {
	struct fetch_type type;
	const char *name;
	enum field_format format;
	unsigned int size; /* the least that holds one */
} address_types[] = {
	{ { .kind = FETCH_IP4 }, "ip4", FIELD_IP4, IP4_SIZE },
	{ { .kind = FETCH_IP6 }, "ip6", FIELD_IP6, IP6_SIZE },
	{ { .kind = FETCH_MAC }, "mac", FIELD_MAC, MAC_SIZE },
	{ { .kind = FETCH_SOCKADDR }, "sockaddr", FIELD_SOCKADDR, sizeof(uint16_t) },
};

/* NULL if that is no address. */
static const struct address_type *address_type_of(enum fetch_type_kind kind)
{
	for (size_t i = 0; i < ARRAY_SIZE(address_types); i++)
		if (address_types[i].type.kind == kind)
			return &address_types[i];
	return NULL;
}

/* Such as struct sockaddr_in6 or struct __kernel_sockaddr_storage, or a pointer to one. */
static bool is_sockaddr(const struct datum_shape *shape)
{
	return strstr(type_name(shape->kind == SHAPE_POINTER ? shape->inner : shape->type),
		      "sockaddr");
}

/* ---- Values ---- */

static int refuse_shape(struct compiler *c, const struct address_type *type, struct text_span span,
			const struct datum_shape *shape)
{
	int err = FAIL_SHAPE(c, NOT_A_NET_ADDRESS, span, shape, type->name);

	if (is_sockaddr(shape))
		error_add_line(compiler_error(c), "Its type is :sockaddr.");
	return err;
}

/* Makes @datum the address itself: in memory, unless it is an IPv4 address in an integer. */
static int locate(struct compiler *c, const struct address_type *type, struct text_span span,
		  struct datum *datum)
{
	const struct datum_shape *shape = &datum->shape;
	bool is_pointer = shape->kind == SHAPE_POINTER;
	uint64_t size = is_pointer ? type_size(shape->inner) : shape->size;

	if (datum->is_dynamic && type->format != FIELD_SOCKADDR)
		return FAIL(c, UNREADABLE, span, TEXT(c, span),
			    "its length varies; to read an address at its start, put it in +0()");
	if (datum->storage == STORAGE_MEMORY && datum->is_raw && !is_pointer)
		return 0;
	if (datum->bit_count || (is_sockaddr(shape) && type->format != FIELD_SOCKADDR))
		return refuse_shape(c, type, span, shape);
	if (is_pointer || (shape_is_scalar(shape) && size == 8 && type->format != FIELD_IP4)) {
		if (is_pointer && type_kind(shape->inner) == TYPE_STRUCT && size < type->size)
			return refuse_shape(c, type, span, shape);
		return follow_pointer(c, span, shape_word(), datum);
	}
	if (type->format != FIELD_IP4 &&
	    (shape_is_scalar(shape) || datum->storage != STORAGE_MEMORY))
		return refuse_shape(c, type, span, shape);
	return size && size < type->size ? refuse_shape(c, type, span, shape) : 0;
}

static int finish_ip4(struct compiler *c, struct text_span span, struct value *value)
{
	struct datum_shape shape = shape_integer(FIELD_UNSIGNED, IP4_SIZE);
	struct datum *datum = &value->datum;
	int err;

	if (datum->storage != STORAGE_ACCUMULATOR)
		datum->shape = shape;
	err = load_scalar(c, span, datum);
	if (!err)
		datum_convert(datum, shape);
	value->form = (struct tapline_value){ .kind = TAPLINE_VALUE_WORD, .length = IP4_SIZE };
	value->format = FIELD_IP4;
	return err;
}

/* A socket address in an array ends with it. A struct sockaddr may be the start of a longer one. */
static int bound_by_array(struct compiler *c, struct text_span span, struct datum *datum)
{
	const struct datum_shape *shape = &datum->shape;
	struct datum length;

	if (datum->is_dynamic || datum->is_raw || !shape->size ||
	    (shape->kind != SHAPE_ARRAY && shape->kind != SHAPE_TEXT))
		return 0;
	datum_start(&length,
		    (struct tapline_op){ .code = TAPLINE_OP_CONSTANT, .operand = shape->size },
		    shape_word());
	return bound_datum(c, span, &length, datum);
}

int finish_net_address(struct compiler *c, enum fetch_type_kind kind, struct text_span span,
		       struct value *value)
{
	const struct address_type *type = address_type_of(kind);
	int err = locate(c, type, span, &value->datum);

	if (!err && kind == FETCH_SOCKADDR)
		err = bound_by_array(c, span, &value->datum);
	if (err)
		return err;
	if (kind == FETCH_IP4)
		return finish_ip4(c, span, value);
	finish_bytes(value, type->format, kind == FETCH_SOCKADDR ? 0 : type->size);
	if (kind == FETCH_SOCKADDR)
		value->form.flags |= TAPLINE_VALUE_SOCKADDR;
	return 0;
}

/* Evaluates the site's argument or field @name. False unless it has one, and that is an integer. */
static bool evaluate_length(struct compiler *c, const char *name, struct datum *length)
{
	const struct origin origin = { .text = (char *)name };
	const struct expr expr = { .kind = EXPR_NAME,
				   .span = { 0, strlen(name) },
				   .name = { 0, strlen(name) } };
	const struct report saved = c->report;
	bool is_found;

	c->report = (struct report){ .origin = &origin };
	is_found = c->kind->names->has(c, expr.name) &&
		   !c->kind->names->evaluate(c, &expr, length) &&
		   length->shape.kind == SHAPE_INTEGER;
	c->report = saved;
	return is_found;
}

int bound_sockaddr_argument(struct compiler *c, const struct expr *expr, struct text_span span,
			    struct datum *datum)
{
	static const char *const names[] = { "addrlen",	  "addr_len",	  "uaddrlen",
					     "uaddr_len", "sockaddr_len", "alen" };
	struct datum length;
	int err;

	if ((expr->kind != EXPR_NAME && expr->kind != EXPR_VARIABLE) ||
	    datum->shape.kind != SHAPE_POINTER || datum->is_result)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!evaluate_length(c, names[i], &length))
			continue;
		/* These are all ints, though a system call's event has the whole register. */
		err = load_scalar(c, span, &length) ?:
			      follow_pointer(c, span, shape_text(0, "sockaddr"), datum);
		if (err)
			return err;
		datum_convert(&length, shape_integer(FIELD_SIGNED, sizeof(int32_t)));
		return bound_datum(c, span, &length, datum);
	}
	return 0;
}

/* ---- Filters ---- */

/* Up to a word of an address in memory, and the bits that it must have. */
struct piece {
	unsigned int offset;
	unsigned int size;
	uint64_t mask;
	uint64_t bits;
};

/* The family, the port, and two for the address. */
struct pieces {
	struct piece items[4];
	size_t count;
};

static void add_piece(struct pieces *pieces, unsigned int offset, unsigned int size, uint64_t mask,
		      uint64_t bits)
{
	pieces->items[pieces->count++] = (struct piece){ offset, size, mask, bits & mask };
}

/* The first piece is there even for a prefix of 0, so that an unreadable address fails the test. */
static void add_host(struct pieces *pieces, unsigned int offset, const struct net_address *address)
{
	uint8_t masks[IP6_SIZE] = { 0 };

	for (unsigned int bit = 0; bit < address->prefix; bit++)
		masks[bit / 8] |= 0x80 >> bit % 8;
	for (unsigned int at = 0, size; !at || 8 * at < address->prefix; at += size) {
		uint64_t mask = 0, bits = 0;

		for (size = sizeof(uint64_t); at + size > address->size;)
			size /= 2;
		memcpy(&mask, masks + at, size);
		memcpy(&bits, address->bytes + at, size);
		add_piece(pieces, offset + at, size, mask, bits);
	}
}

static void add_sockaddr(struct pieces *pieces, const struct net_address *address)
{
	bool is_ip4 = address->kind == FETCH_IP4;

	add_piece(pieces, 0, sizeof(uint16_t), UINT16_MAX,
		  is_ip4 ? TAPLINE_FAMILY_INET : TAPLINE_FAMILY_INET6);
	add_host(pieces, is_ip4 ? SOCKADDR_OFFSET(inet.address) : SOCKADDR_OFFSET(inet6.address),
		 address);
	if (address->port >= 0)
		add_piece(pieces, SOCKADDR_OFFSET(inet.port), sizeof(uint16_t), UINT16_MAX,
			  __builtin_bswap16(address->port));
}

/* Goes to @on_short unless the datum, which ends with its bound, has @size bytes. */
static void require_length(struct compiler *c, const struct datum *datum, unsigned int size,
			   uint16_t on_short)
{
	struct value length = { .form = { .kind = TAPLINE_VALUE_WORD, .length = 8 } };
	struct branch branch = { .on_true = label_create(c), .on_false = on_short };

	take_bound(datum, &length.datum);
	emit_range(c, &length, size, INT64_MAX, branch);
	label_bind(c, branch.on_true);
}

/* @whole is finished. A socket address needs @size bytes if its family is the first piece's. */
static void emit_pieces(struct compiler *c, const struct value *whole, const struct pieces *pieces,
			unsigned int size, struct branch branch)
{
	struct chain chain = chain_start(branch, true);

	for (size_t i = 0; i < pieces->count; i++) {
		const struct piece *piece = &pieces->items[i];
		struct branch next = chain_next(c, &chain, i + 1 == pieces->count);
		struct value word = { .datum = whole->datum,
				      .form = { .kind = TAPLINE_VALUE_WORD,
						.length = piece->size } };

		if (whole->datum.is_dynamic && i < 2)
			require_length(c, &whole->datum, i ? size : piece->size, branch.on_false);
		if (whole->form.kind != TAPLINE_VALUE_WORD) {
			datum_point(&word.datum, piece->offset,
				    shape_integer(FIELD_UNSIGNED, piece->size));
			word.datum.is_user = whole->form.flags & TAPLINE_VALUE_USER;
			datum_load(&word.datum);
		}
		emit_masked(c, &word, piece->mask, piece->bits, next);
	}
}

/* A value with no :TYPE is read as the literal's kind of address, if it is of just that size. */
static int infer_type(struct compiler *c, struct comparand *left, const struct net_address *address)
{
	const struct filter *filter = left->filter;
	const struct fetch *fetch = left->right == &filter->left ? &filter->right : &filter->left;
	const struct address_type *type = address_type_of(address->kind);
	struct datum *datum = &left->value.datum;

	if (is_sockaddr(&datum->shape)) {
		left->type = &address_type_of(FETCH_SOCKADDR)->type;
		return bound_sockaddr_argument(c, (find_recorded(c, fetch->expr) ?: fetch)->expr,
					       left->span, datum);
	}
	if (!datum->is_raw &&
	    (datum->shape.kind == SHAPE_POINTER || datum->shape.size != type->size))
		return FAIL_SHAPE(c, NEEDS_ADDRESS_TYPE, left->span, &datum->shape, type->name);
	left->type = &type->type;
	return 0;
}

static int compare_with_literal(struct compiler *c, struct comparand *left, struct branch branch)
{
	const struct expr *literal = left->right->expr;
	struct pieces pieces = { 0 };
	struct net_address address;
	int err = net_address_read(&c->report, literal->name, &address);
	bool is_socket;

	if (!err && left->type->kind == FETCH_NATURAL)
		err = infer_type(c, left, &address);
	if (err)
		return err;
	is_socket = left->type->kind == FETCH_SOCKADDR;
	if (is_socket ? address.kind == FETCH_MAC :
			address.kind != left->type->kind || address.port >= 0)
		return FAIL(c, OTHER_ADDRESS_TYPE, literal->span, TEXT(c, literal->name),
			    address.port >= 0 ? "sockaddr" : address_type_of(address.kind)->name,
			    TEXT(c, left->span));
	err = value_finish(c, left->type, left->span, &left->value);
	if (err)
		return err;
	if (is_socket)
		add_sockaddr(&pieces, &address);
	else
		add_host(&pieces, 0, &address);
	emit_pieces(c, &left->value, &pieces,
		    is_socket ? pieces.items[1].offset + address.size : address.size,
		    branch_negated(branch, left->comparison == COMPARE_UNEQUAL));
	return 0;
}

bool is_address_comparison(const struct comparand *left)
{
	const struct expr *right = left->right->expr;
	enum fetch_type_kind kind = left->type->kind;

	/* Text is compared with a socket address as it is shown. */
	if (kind == FETCH_SOCKADDR && right && right->kind == EXPR_STRING)
		return false;
	if (kind == FETCH_IP4 && left->comparison == COMPARE_NONZERO)
		return false;
	return address_type_of(kind) || (right && right->kind == EXPR_NET_ADDRESS);
}

int compare_addresses(struct compiler *c, struct comparand *left, struct branch branch)
{
	const struct fetch *right = left->right;
	struct comparand other = { .filter = left->filter, .comparison = left->comparison };

	if (left->filter->mask.expr ||
	    (left->comparison != COMPARE_EQUAL && left->comparison != COMPARE_UNEQUAL))
		return refuse_operator(c, left, "an address", "== and !=");
	if (right->expr->kind == EXPR_NET_ADDRESS || right->expr->kind == EXPR_STRING)
		return compare_with_literal(c, left, branch);
	if (left->type->kind != FETCH_IP4 || right->expr->kind == EXPR_NUMBER)
		return FAIL(c, NEEDS_ADDRESS_LITERAL, right->span, TEXT(c, left->span));
	other.span = right->expr->span;
	return value_begin(c, right, &other.value, &other.type) ?:
		       compare_values(c, left, &other, branch);
}
