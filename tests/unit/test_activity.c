#include <fcntl.h>
#include <stdio.h>

#include "base/random.h"
#include "base/text/units.h"
#include "event/cpus.h"
#include "record/activity/activity.h"
#include "unit.h"

TEST(an_op_survives_its_encoding_and_damage_is_noticed)
{
	WM_AUTO_OUT struct wm_out scratch = WM_OUT_MEMORY;
	uint64_t seed = 1;

	for (size_t i = 0; i < 2000; i++) {
		struct wm_kernel_op back, op = {
			.kind = 1 + wm_random(&seed) % (WM_OP_KINDS - 1),
			.name = "name",
			.file = &"/some/file"[wm_random(&seed) % 11],
			.amount = wm_random(&seed),
			.address = wm_random(&seed),
			.result = (int64_t)wm_random(&seed) >> wm_random(&seed) % 64,
			.use = wm_random(&seed) % WM_USES,
			.unfinished = i % 2,
		};
		struct wm_attr attr = wm_op_attr(op.kind);
		struct wm_sample sample = {};

		wm_op_encode(&op, &sample, &scratch);
		assert_true(wm_op_decode(&attr, &sample, &back));
		assert_true(back.kind == op.kind && back.amount == op.amount &&
			    back.address == op.address && back.result == op.result &&
			    back.use == op.use && back.unfinished == op.unfinished);
		assert_string_equal(back.name, op.name);
		assert_string_equal(back.file, op.file);
		sample.raw.size = wm_random(&seed) %
				  (size_t)(back.file + strlen(back.file) + 1 - scratch.data);
		assert_false(wm_op_decode(&attr, &sample, &back));
	}
}

enum { NO_PROCESS = -1 };

static void call(struct wm_open_files *files, const char *name, const char *file, int64_t result,
		 const uint64_t arguments[3])
{
	WM_AUTO_FREE struct wm_syscall *kinds = calloc(WM_SYSCALL_NUMBERS, sizeof(*kinds));
	struct wm_thread_call made = {
		kinds, 0, { 0, arguments[0], arguments[1], arguments[2] }, .result = result
	};

	wm_syscalls_list(kinds);
	while (!made.kind->name || strcmp(made.kind->name, name) != 0)
		made.kind++;
	wm_open_files_enter(files, &made);
	assert_int_equal(wm_open_files_leave(files, &made, file), 0);
}

static const char *name_of(struct wm_open_files *files, int fd)
{
	return wm_open_files_name(files, NO_PROCESS, (uint64_t)fd, UINT64_MAX) ?: "?";
}

TEST(exec_and_close_end_a_descriptors_name)
{
	WM_CLEANUP(wm_open_files_free) struct wm_open_files files = {};

	call(&files, "openat", "kept", 3, (uint64_t[3]){});
	call(&files, "openat", "closing", 4, (uint64_t[3]){ 0, 0, O_CLOEXEC });
	call(&files, "dup", "closing", 5, (uint64_t[3]){ 4 });
	call(&files, "fcntl", "kept", 6, (uint64_t[3]){ 3, F_DUPFD });
	call(&files, "fcntl", "kept", 0, (uint64_t[3]){ 6, F_SETFD, FD_CLOEXEC });
	call(&files, "openat", "absent", -ENOENT, (uint64_t[3]){});
	assert_string_equal(name_of(&files, 6), "kept");
	wm_open_files_exec(&files);
	for (int fd = 3; fd <= 6; fd++)
		assert_string_equal(name_of(&files, fd), fd == 3   ? "kept"
							 : fd == 5 ? "closing"
								   : "?");
	call(&files, "close_range", NULL, 0, (uint64_t[3]){ 4, UINT32_MAX });
	assert_string_equal(name_of(&files, 3), "kept");
	assert_string_equal(name_of(&files, 5), "?");
}

TEST(a_name_from_proc_holds_only_from_when_it_was_read)
{
	WM_CLEANUP(wm_open_files_free) struct wm_open_files files = {}, child = {};
	WM_AUTO_CLOSE int fd = open("/dev/null", O_RDONLY);
	uint64_t before = wm_now() - 1;

	assert_int_equal(wm_open_files_survey(&files, getpid()), 0);
	assert_null(wm_open_files_name(&files, getpid(), (uint64_t)fd, before));
	assert_string_equal(name_of(&files, fd), "/dev/null");
	assert_int_equal(wm_open_files_inherit(&child, &files, before), 0);
	assert_string_equal(name_of(&child, fd), "?");
}

/* Software events stand in for the halves, and the first CPU for one kind of core. */
TEST(each_half_of_a_hybrid_group_opens_on_its_own_cores)
{
	WM_CLEANUP(wm_target_free) struct wm_target target = WM_NO_TARGET;
	WM_CLEANUP(wm_context_free) struct wm_record_context context = {};
	WM_CLEANUP(wm_sampler_close) struct wm_sampler sampler = {};
	WM_AUTO_VEC wm_event_specs events = {};
	struct wm_record_options options = { .target.tids = { &(uint64_t){ (uint64_t)gettid() },
							      1 },
					     .call_graph = WM_CALL_GRAPH_NONE };
	struct wm_error err = {};

	assert_int_equal(wm_events_parse("{cpu-clock,faults},{cpu-clock,faults}", &events, &err),
			 0);
	assert_int_equal(wm_target_find(&target, &options.target, 0, &err), 0);
	for (size_t i = 0; i < events.count; i++)
		snprintf(events.items[i].cpus, sizeof(events.items[i].cpus), "%u",
			 i < 2 ? WM_MAX_CPUS - 1 : target.cpus.items[0]);
	options.events = events;
	context = (struct wm_record_context){ &options, NULL, &target };

	int rc = wm_sampler_open(&sampler, &context, &err);

	if (rc == -EACCES || rc == -EPERM || rc == -ENOSYS)
		skip();
	assert_int_equal(rc, 0);
	assert_int_equal(context.plans.count, 2);
	assert_int_equal(sampler.descriptors.count, 2);
	assert_int_equal(context.plans.items[0].members, 1);
	assert_true(wm_needs_task_event(&options, &target));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_op_survives_its_encoding_and_damage_is_noticed),
		cmocka_unit_test(exec_and_close_end_a_descriptors_name),
		cmocka_unit_test(a_name_from_proc_holds_only_from_when_it_was_read),
		cmocka_unit_test(each_half_of_a_hybrid_group_opens_on_its_own_cores),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
