// SPDX-License-Identifier: GPL-2.0
/* What compiled probes record and accept, when the module's own runner runs them. */
#include "lang_kernel.h"
#include "lang_runner.h"
#include "util/cleanup.h"

/* The upper bits of a narrow argument are whatever the caller left there. */
#define DIRTY(value) (0xdeadbeef00000000 | (uint32_t)(value))
#define ADDRESS(pointer) ((uintptr_t)(pointer))

static struct item parent = { .id = 1, .label = "root" };
static struct item item = {
	.id = -7,
	.version = 4,
	.delta = -2,
	.wide = 0xabcde,
	.name = { 'n', 'o', '-', 'n', 'u', 'l', 'l', 's' },
	.label = "first",
	.tag = -300,
	.scores = { 1, -2, 3 },
	.colour = BLUE,
	.count = { -9 },
	.parent = &parent,
};
static const char *const names[] = { "ann", NULL, "" };
static const uint64_t cpus[128] = { 1 };
static const uint64_t stack[] = { 0x11, 0x22, 0x33 };
static struct dentry dentry = { .d_name.name = "passwd" };
static struct file file = { .f_mode = 3, .f_error = -1, .f_path.dentry = &dentry };
static const struct pair pair = { 5, -6 };

static const struct scene find_item = {
	.args = { ADDRESS(&item), ADDRESS(&item.node), DIRTY(GREEN), ADDRESS(names),
		  ADDRESS(cpus) },
	.results = { -ENOENT },
	.registers = { [10] = 0xaa, [14] = ADDRESS(&item) },
	.caller = 0xca11,
	.duration = 1500,
	.cpu = 3,
	.stack = stack,
	.symbol = &pair,
};
static const struct scene vfs_read = { .args = { ADDRESS(&file), ADDRESS("text"), 512 },
				       .results = { -EAGAIN } };

static void assert_records(void **state, const struct scene *scene, const char *line,
			   const char *expected)
{
	runner_load(compile_one(state, line));
	assert_true(runner_fire(scene));
	assert_string_equal(runner_record(), expected);
}

static void assert_filter(void **state, const struct scene *scene, const char *line, bool expected)
{
	runner_load(compile_one(state, line));
	if (runner_fire(scene) != expected)
		fail_msg("%s should be %s", line, expected ? "true" : "false");
}

static void test_members_have_their_own_types(void **state)
{
	assert_records(
		state, &find_item,
		"f find_item item->id item->tag item->colour item->count item->parent->id",
		"item->id=-7 item->tag=-300 item->colour=-2 item->count=-9 item->parent->id=1");
}

static void test_bitfields_keep_their_sign_whatever_the_type(void **state)
{
	assert_records(
		state, &find_item,
		"f find_item a=item->version b=item->delta c=item->wide:x32 d=item->delta:s64 e=item->version:u8",
		"a=4 b=-2 c=0xabcde d=-2 e=4");
	assert_records(state, &find_item, "f find_item a=+4(item):b3@4/32 b=colour:b2@1/8",
		       "a=6 b=2");
}

static void test_a_wider_type_converts_and_reads_no_neighbour(void **state)
{
	assert_records(state, &vfs_read, "f vfs_read a=file->f_mode:x64 b=+0(file):x64",
		       "a=0x3 b=0xffffffff00000003");
	assert_records(state, &(struct scene){ .args[0] = DIRTY(-100) },
		       "f vfs_sync a=cpu b=cpu:s64 c=cpu:u32 d=cpu:s8",
		       "a=-100 b=-100 c=4294967196 d=-100");
}

static void test_text_is_read_from_arrays_and_through_pointers(void **state)
{
	assert_records(
		state, &find_item,
		"f find_item a=item->name b=item->label:string c=+0(item->label):string d=+2(item->label):ustring e=item->label[1]:char",
		"a=\"no-nulls\" b=\"first\" c=\"first\" d=\"rst\" e='i'");
	assert_records(state, &find_item,
		       "f find_item a=+0(names):string[3] b=names:string[1] c=names[0]:string",
		       "a={\"ann\",(fault),\"\"} b={\"ann\"} c=\"ann\"");
	assert_records(state, &vfs_read,
		       "f vfs_read a=file:%pD b=file->f_path.dentry:%pd $comm c=\\\"x y\"",
		       "a=\"passwd\" b=\"passwd\" $comm=\"shim\" c=\"x y\"");
}

static void test_arrays_and_their_elements(void **state)
{
	assert_records(
		state, &find_item,
		"f find_item a=item->scores b=item->scores[1] c=item->scores:x8[3] d=item->name:char[2] e=item->scores:b1@1/16[3]",
		"a={1,-2,3} b=-2 c={0x1,0x0,0xfe} d={'n','o'} e={0,1,1}");
}

static void test_casts_and_containers(void **state)
{
	assert_records(
		state, &find_item,
		"p find_item a=(item,node)node->id b=(item)%di->parent->id c=(item,node.next)(node)->version d=(item)((item)$arg1->parent)->id e=(item)+64(item)->id",
		"a=-7 b=1 c=4 d=1 e=1");
}

static void test_what_cannot_be_read_is_a_fault(void **state)
{
	assert_records(
		state, &find_item,
		"f find_item a=item->parent->parent->id b=@0:u8 c=item->parent->parent->name",
		"a=(fault) b=(fault) c=(fault)");
}

static void test_variables_registers_and_immediates(void **state)
{
	assert_records(
		state, &find_item,
		"r find_item $pid $tid $cpu $caller $duration $stack2 a=+8($stack) %ax b=\\-2:s8 c=\\10",
		"$pid=100 $tid=101 $cpu=3 $caller=0xca11 $duration=1500 $stack2=0x33 a=0x22 %ax=0xaa b=-2 c=0xa");
	assert_records(state, &find_item, "f kfree $comm[1]", "$comm[1]='h'");
	assert_records(state, &find_item, "f kfree a=$current->tgid b=$current->pid",
		       "a=100 b=101");
}

static void test_symbols_and_per_cpu_variables(void **state)
{
	assert_records(
		state, &find_item,
		"f kfree a=@hits+2:s16 b=this_cpu_read(@hits) c=this_cpu_ptr(@current_pair)->second d=this_cpu_read(object):s8",
		"a=-6 b=-393211 c=-6 d=-7");
}

static void test_a_struct_by_value_moves_what_follows_and_is_recorded_whole(void **state)
{
	const struct scene scene = { .args = { DIRTY(11), 0x1000, 0xeefefffdfffffffc,
					       DIRTY(0xfffa0005), DIRTY(12) } };

	assert_records(
		state, &scene, "f by_value $$args",
		"cmd=11 handle.pointer=0x1000 handle.index=-4 handle.low=-3 handle.sign=-2 pair.first=5 pair.second=-6 size=12");
	assert_records(state, &scene, "f by_value $arg4 $arg3.second", "$arg4=12 $arg3.second=-6");
}

static void test_filters_on_text(void **state)
{
	assert_filter(state, &find_item, "f find_item if item->name == 'no-nulls'", true);
	assert_filter(state, &find_item, "f find_item if item->label != \"first\"", false);
	assert_filter(state, &find_item, "f find_item if item->label.ustring ~ 'f?r*'", true);
	assert_filter(state, &find_item, "f find_item if item->label ~ '!f*'", false);
	assert_filter(state, &find_item, "f find_item if 'shim' == comm && COMM ~ 's*'", true);
	assert_filter(state, &find_item, "f find_item if item->label[0] == 'f'", true);
	assert_filter(state, &find_item, "f find_item if caller ~ 'symbol_ca11+*'", true);
	assert_filter(state, &vfs_read, "f vfs_read name=file:%pD if name == 'passwd'", true);
}

static void test_filters_on_named_constants(void **state)
{
	assert_filter(state, &find_item, "f find_item if caller.function != kfree", true);
	assert_filter(state, &find_item, "f find_item if colour == GREEN && item->colour < RED",
		      true);
	assert_filter(state, &find_item, "f find_item if $retval == -ENOENT && item != NULL", true);
	assert_filter(state, &find_item, "r find_item if duration > 1us && $duration < 1.6us",
		      true);
	assert_filter(state, &vfs_read, "f vfs_read if $retval == -EWOULDBLOCK", true);
	assert_filter(state, &vfs_read, "f vfs_read if file->f_mode & MODE_WRITE && !pos", true);
	assert_filter(state, &vfs_read, "f vfs_read if (file->f_mode & 6) == 6", false);
	assert_filter(state, &(struct scene){ .args[0] = 9 }, "f vfs_sync if cpu == SIGKILL", true);
}

static void test_is_err_is_one_test_for_integers_and_pointers(void **state)
{
	static const struct {
		const char *line;
		int64_t result;
		bool has_failed;
	} cases[] = {
		{ "r vfs_read if IS_ERR($retval)", -EAGAIN, true },
		{ "r vfs_read if IS_ERR( $retval )", -4095, true },
		{ "r vfs_read if IS_ERR($retval)", -4096, false },
		{ "r vfs_read if !IS_ERR($retval)", 0, true },
		{ "r vfs_read if IS_ERR($retval:u64)", -1, true },
		{ "r vfs_open if IS_ERR($retval)", (uint32_t)-ENOENT, true },
		{ "r vfs_open if IS_ERR($retval:u32)", (uint32_t)-ENOENT, true },
		{ "r vfs_open if IS_ERR($retval:s8)", 0x80, true },
		{ "f find_item if IS_ERR($retval)", -ENOENT, true },
		{ "f find_item if IS_ERR($retval)", 0, false },
		{ "f find_item if IS_ERR($retval)", (int64_t)0xffff888000000000, false },
		{ "f find_item if IS_ERR($retval)", (uint32_t)-ENOENT, false },
		{ "r vfs_open if IS_ERR(%ax)", (uint32_t)-ENOENT, true },
		{ "r vfs_open if IS_ERR(%ax)", -ENOENT, true },
		{ "r vfs_open if !IS_ERR(%ax)", -ENOENT, false },
		{ "r vfs_open if !IS_ERR(%ax)", 3, true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct scene scene = { .results = { cases[i].result } };

		scene.registers[abi_find_register(ARCH_X86_64, "ax")] = cases[i].result;
		assert_filter(state, &scene, cases[i].line, cases[i].has_failed);
	}
}

static void test_constants_in_network_byte_order(void **state)
{
	const struct scene scene = { .args = { [3] = 0x901f, [5] = 0x070200c0, [7] = 1ULL << 56 } };

	assert_filter(
		state, &scene,
		"f integers if d == htons(8080) && htonl(0xc0000207) == f && h & cpu_to_be64(1)",
		true);
	assert_filter(state, &scene, "f integers if d == htons(0x901f)", false);
}

static void test_filters_on_cpus(void **state)
{
	assert_filter(state, &find_item, "f find_item if cpu & CPUS{0,2-3,9}", true);
	assert_filter(state, &find_item, "f find_item if !(CPU & CPUS{0,2-3,9})", false);
	assert_filter(state, &find_item, "f find_item if cpu & CPUS{0-7:1/2}", false);
	assert_filter(state, &find_item, "f find_item if cpu == CPUS{3} && cpu != CPUS{3,4}", true);
	assert_filter(state, &find_item, "f find_item if mask & CPUS{0,70}", true);
	assert_filter(state, &find_item, "f find_item if mask & CPUS{1,64}", false);
	assert_filter(state, &find_item, "f find_item if mask == CPUS{0}", true);
	assert_filter(state, &find_item, "f find_item if mask != CPUS{0,64}", true);
}

static void test_a_filter_sees_a_field_with_its_type(void **state)
{
	const struct scene scene = { .args[2] = UINT32_MAX, .cpu = 1 };

	assert_filter(state, &scene, "f vfs_read count:s32 if count < 0", true);
	assert_filter(state, &scene, "f vfs_read count=pos if count == 0", true);
	assert_filter(state, &scene, "f vfs_sync if cpu == 0 && $cpu == 1", true);
	assert_filter(state, &vfs_read, "f vfs_read f=file if f->f_error == -1", true);
}

static void test_a_test_on_what_cannot_be_read_is_false_either_way(void **state)
{
	const struct scene scene = { .args[2] = 1, .results[0] = -1 };

	assert_filter(state, &scene, "f vfs_read if file->f_mode == 1", false);
	assert_filter(state, &scene, "f vfs_read if file->f_mode != 1", false);
	assert_filter(state, &scene, "f vfs_read if !(file->f_mode == 1 || count == 0)", false);
	assert_filter(state, &scene, "f vfs_read if !(file->f_mode == 1 && count == 0)", true);
	assert_filter(state, &scene, "f vfs_read if !(buf ~ 'a*')", false);
	assert_filter(state, &scene, "f vfs_read if $retval < +0(pos):u64", false);
	assert_filter(state, &scene, "f vfs_read if $retval != +0(pos):u64", false);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_members_have_their_own_types),
		cmocka_unit_test(test_bitfields_keep_their_sign_whatever_the_type),
		cmocka_unit_test(test_a_wider_type_converts_and_reads_no_neighbour),
		cmocka_unit_test(test_text_is_read_from_arrays_and_through_pointers),
		cmocka_unit_test(test_arrays_and_their_elements),
		cmocka_unit_test(test_casts_and_containers),
		cmocka_unit_test(test_what_cannot_be_read_is_a_fault),
		cmocka_unit_test(test_variables_registers_and_immediates),
		cmocka_unit_test(test_symbols_and_per_cpu_variables),
		cmocka_unit_test(test_a_struct_by_value_moves_what_follows_and_is_recorded_whole),
		cmocka_unit_test(test_filters_on_text),
		cmocka_unit_test(test_filters_on_named_constants),
		cmocka_unit_test(test_is_err_is_one_test_for_integers_and_pointers),
		cmocka_unit_test(test_constants_in_network_byte_order),
		cmocka_unit_test(test_filters_on_cpus),
		cmocka_unit_test(test_a_filter_sees_a_field_with_its_type),
		cmocka_unit_test(test_a_test_on_what_cannot_be_read_is_false_either_way),
	};

	return cmocka_run_group_tests(tests, lang_kernel_create, lang_kernel_destroy);
}
