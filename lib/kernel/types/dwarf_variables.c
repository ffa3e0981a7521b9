// SPDX-License-Identifier: LGPL-2.1-or-later
#include "kernel/types/dwarf_variables.h"

#include "kernel/types/debug_unit.h"
#include "util/cleanup.h"
#include "util/order.h"

/* ---- Names ---- */

static bool has_location_list(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;

	return dwarf_attr(die, DW_AT_location, &attribute) &&
	       (attribute.form == DW_FORM_sec_offset || attribute.form == DW_FORM_loclistx);
}

/* Where a line starts, its own declarations are still to come. Only a list can say otherwise. */
static bool is_declared_by(const struct code_point *point, struct debug_variable *variable)
{
	return dwarf_tag(&variable->die) == DW_TAG_formal_parameter ||
	       variable->line < point->line ||
	       (variable->line == point->line && has_location_list(&variable->die));
}

/* Of two with one name, the later declaration hides the earlier. */
static void keep_visible(struct debug_variable *kept, struct debug_variable *other)
{
	struct debug_variable hidden = *other;

	if (die_origin(&kept->die).addr == die_origin(&other->die).addr && kept->reach)
		return;
	if (other->reach && (!kept->reach || other->line >= kept->line)) {
		hidden = *kept;
		*kept = *other;
	}
	kept->is_ambiguous |= kept->reach == REACH_EDGE && hidden.reach == REACH_INSIDE;
}

static int add_variable(const struct code_point *point, Dwarf_Die *die, enum reach reach,
			struct debug_variables *variables)
{
	struct debug_variable *slot, variable = { .die = *die,
						  .name = die_name(die),
						  .line = die_unsigned(die, DW_AT_decl_line) };

	if (!variable.name[0])
		return 0;
	variable.reach = is_declared_by(point, &variable) ? reach : REACH_NONE;
	for (size_t i = 0; i < variables->count; i++) {
		if (!strcmp(variables->items[i].name, variable.name)) {
			keep_visible(&variables->items[i], &variable);
			return 0;
		}
	}
	slot = APPEND(variables->items, variables->count);
	if (!slot)
		return -ENOMEM;
	*slot = variable;
	return 0;
}

static int add_children(const struct code_point *point, Dwarf_Die *scope, enum reach reach,
			struct debug_variables *variables)
{
	Dwarf_Die child;

	for_each_child(&child, scope)
	{
		int tag = dwarf_tag(&child);

		if ((tag == DW_TAG_formal_parameter ||
		     (tag == DW_TAG_variable && !point->is_entry)) &&
		    add_variable(point, &child, reach, variables))
			return -ENOMEM;
	}
	return 0;
}

/* A copy may leave out what it has no use for, and static variables, so its origin counts too. */
static int add_scope(const struct code_point *point, Dwarf_Die *scope, enum reach reach,
		     unsigned int depth, struct debug_variables *variables)
{
	Dwarf_Die child, origin = die_origin(scope);

	if (add_children(point, scope, reach, variables) ||
	    (origin.addr != scope->addr && add_children(point, &origin, reach, variables)))
		return -ENOMEM;
	for_each_child(&child, scope)
	{
		enum reach inner;

		if (dwarf_tag(&child) != DW_TAG_lexical_block || depth == SCOPE_DEPTH_MAX)
			continue;
		inner = reach ? scope_reach(&child, point->address) : REACH_NONE;
		if (inner == REACH_EDGE && debug_unit_clang_version(point->unit))
			inner = REACH_NONE;
		if (add_scope(point, &child, inner, depth + 1, variables))
			return -ENOMEM;
	}
	return 0;
}

int point_list_variables(const struct code_point *point, struct debug_variables *variables)
{
	Dwarf_Die function = point->function, origin;

	*variables = (struct debug_variables){};
	if (!function.addr)
		return 0;
	origin = die_origin(&function);
	return add_scope(point, &function, REACH_INSIDE, 0, variables) ?:
		       origin.addr == function.addr ?
		       0 :
		       add_scope(point, &origin, REACH_NONE, 0, variables);
}

static int find_in_unit(const struct code_point *point, const char *name,
			struct debug_variable *variable)
{
	Dwarf_Die function = point->function, unit, die;
	int result = -ENOENT;

	if (!function.addr || point->is_entry)
		return -ENOENT;
	function = die_origin(&function);
	if (!dwarf_diecu(&function, &unit, NULL, NULL))
		return -ENOENT;
	for_each_child(&die, &unit)
	{
		if (dwarf_tag(&die) != DW_TAG_variable || strcmp(die_name(&die), name) != 0)
			continue;
		*variable = (struct debug_variable){ die, die_name(&die), .reach = REACH_INSIDE };
		result = 0;
		if (!debug_variable_is_external(variable))
			break;
	}
	return result;
}

int point_find_variable(const struct code_point *point, const char *name,
			struct debug_variable *variable)
{
	struct debug_variables variables;
	int result = point_list_variables(point, &variables) ?: -ENOENT;

	for (size_t i = 0; result == -ENOENT && i < variables.count; i++) {
		if (!strcmp(variables.items[i].name, name)) {
			*variable = variables.items[i];
			result = 0;
		}
	}
	free(variables.items);
	return result == -ENOENT ? find_in_unit(point, name, variable) : result;
}

bool debug_variable_is_external(struct debug_variable *variable)
{
	return dwarf_hasattr(&variable->die, DW_AT_declaration);
}

/* ---- Types ---- */

struct type debug_variable_type(struct debug_info *info, struct debug_variable *variable)
{
	Dwarf_Die origin = die_origin(&variable->die);
	struct debug_unit *unit = debug_unit_of(info, &origin);

	if (!unit || !debug_unit_types(unit))
		return (struct type){};
	return unit_types_find_variable(unit->types, &origin);
}

static bool find_address(Dwarf_Die *die, Dwarf_Addr *address)
{
	Dwarf_Attribute attribute, indexed;
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_getlocation(dwarf_attr_integrate(die, DW_AT_location, &attribute), &ops,
			      &count) ||
	    count != 1)
		return false;
	*address = ops->number;
	return ops->atom == DW_OP_addr ||
	       (ops->atom == DW_OP_addrx && !dwarf_getlocation_attr(&attribute, ops, &indexed) &&
		!dwarf_formaddr(&indexed, address));
}

static bool find_at(Dwarf_Die *scope, Dwarf_Addr wanted, unsigned int depth, Dwarf_Die *found)
{
	Dwarf_Addr address;
	Dwarf_Die child;

	for_each_child(&child, scope)
	{
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_variable && find_address(&child, &address) && address == wanted) {
			*found = child;
			return true;
		}
		if ((tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block) &&
		    depth < SCOPE_DEPTH_MAX && find_at(&child, wanted, depth + 1, found))
			return true;
	}
	return false;
}

struct type debug_info_type_at(struct debug_info *info, uint64_t address)
{
	struct debug_variable variable = {};

	for (size_t i = 0; i < info->unit_count; i++)
		if (find_at(&info->units[i].die, address, 0, &variable.die))
			return debug_variable_type(info, &variable);
	return (struct type){};
}

/* ---- Locations ---- */

/* gcc gives each entry of a list the views at which it starts and ends. libdw does not read them. */
struct views {
	const uint8_t *at; /* NULL if there are none */
	const uint8_t *end;
};

static struct views views_of(const struct code_point *point, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	struct bytes section;
	Dwarf_Half version;
	Dwarf_Word offset;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr(die, DW_AT_GNU_locviews, &attribute), &offset) ||
	    !dwarf_cu_die(attribute.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL))
		return (struct views){};
	section = debug_section(point->info, version < 5 ? ".debug_loc" : ".debug_loclists");
	if (offset >= section.size)
		return (struct views){};
	return (struct views){ (const uint8_t *)section.data + offset,
			       (const uint8_t *)section.data + section.size };
}

static uint64_t take_view(struct views *views)
{
	uint64_t view = 0;

	for (unsigned int shift = 0; views->at != views->end && shift < 64; shift += 7) {
		view |= (uint64_t)(*views->at & 0x7f) << shift;
		if (!(*views->at++ & 0x80))
			break;
	}
	return view;
}

static Dwarf_Addr row_address(Dwarf_Lines *rows, size_t index)
{
	Dwarf_Addr address = UINT64_MAX;

	dwarf_lineaddr(dwarf_onesrcline(rows, index), &address);
	return address;
}

/*
 * gcc does not count its call of __fentry__ as an instruction. So for the statements that start just
 * after it, its lists have the right views, but the address of the function's entry.
 */
static bool shares_entry_address(const struct code_point *point, Dwarf_Addr entry)
{
	size_t count, at;
	Dwarf_Lines *rows;
	bool is_end;

	if (point->address - entry > PREAMBLE_MAX || debug_unit_clang_version(point->unit) ||
	    dwarf_getsrclines(&point->unit->die, &rows, &count))
		return false;
	at = PARTITION_POINT(i, count, row_address(rows, i) < entry);
	while (!dwarf_lineendsequence(dwarf_onesrcline(rows, at), &is_end) && is_end)
		at++;
	return row_address(rows, at) == entry && row_address(rows, at + 1) == point->address;
}

static bool has_reached(const struct code_point *point, Dwarf_Addr address, uint64_t view)
{
	return point->address > address || (point->address == address && point->view >= view);
}

/* A list of clang's starts a few instructions late, but those move no argument. */
static bool is_passed_in(const struct code_point *point, enum arch arch, Dwarf_Die *die,
			 Dwarf_Addr skipped)
{
	return dwarf_tag(die) == DW_TAG_formal_parameter && !point_is_inlined(point) && skipped &&
	       starts_at_entry(arch, debug_unit_clang_version(point->unit), skipped);
}

bool point_select_location(const struct code_point *point, enum arch arch, Dwarf_Die *die,
			   Dwarf_Attribute *attribute, Dwarf_Op **ops, size_t *count)
{
	Dwarf_Addr entry = point_outer_entry(point), base, start, end;
	Dwarf_Addr alias = shares_entry_address(point, entry) ? point->address : entry;
	struct views views = views_of(point, die);

	for (ptrdiff_t at = 0;
	     (at = dwarf_getlocations(attribute, at, &base, &start, &end, ops, count)) > 0;) {
		uint64_t first_view = take_view(&views), last_view = take_view(&views);

		if (has_reached(point, start == entry ? alias : start, first_view) &&
		    !has_reached(point, end == entry ? alias : end, last_view))
			return *count;
		if (point->address == entry && is_passed_in(point, arch, die, start - entry))
			return *count;
	}
	return false;
}

void debug_variable_locate(const struct code_point *point, struct debug_variable *variable,
			   enum arch arch, enum frame_kind frame, struct placement *placement)
{
	Dwarf_Attribute attribute;
	struct expression_context context = { point, arch, frame, &attribute,
					      type_size(
						      debug_variable_type(point->info, variable)) };
	Dwarf_Addr address;
	Dwarf_Op *ops;
	size_t count;

	placement->piece_count = placement->op_count = 0;
	placement->problem = OPTIMISED_OUT;
	if (variable->is_ambiguous)
		placement->problem =
			"a block ends here that has another of that name, and DWARF does not say which is in scope";
	else if (!variable->reach && !find_address(&variable->die, &address))
		placement->problem = "it is not in scope here";
	else if (dwarf_attr_integrate(&variable->die, DW_AT_const_value, &attribute))
		translate_constant(&context, placement);
	else if (dwarf_attr_integrate(&variable->die, DW_AT_location, &attribute) &&
		 point_select_location(point, arch, &variable->die, &attribute, &ops, &count))
		translate_location(&context, ops, count, placement);
}
