/* Threads in other pid namespaces, whose ids the test chooses. */
#include <linux/sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/os/proc.h"
#include "record/signposts/tid_map.h"
#include "unit.h"

struct guest {
	int32_t pid, tid;
};

/* The caller never goes on, so the thread may have its stack. */
static void become_thread(int32_t own_tid, int32_t tid, int ready)
{
	int32_t ids[] = { own_tid, tid };
	struct clone_args args = { .flags = CLONE_THREAD | CLONE_VM | CLONE_SIGHAND | CLONE_VFORK,
				   .set_tid = (uintptr_t)ids,
				   .set_tid_size = tid ? 2 : 1 };

	if (syscall(SYS_clone3, &args, sizeof(args)) == 0 && write(ready, "", 1) == 1)
		pause();
	_exit(1);
}

static void end(struct guest guest)
{
	kill(guest.pid, SIGKILL);
	waitpid(guest.pid, NULL, 0);
}

/* The first process of a new namespace, with a second thread. Any tid will do for 0. */
static struct guest start(int32_t own_tid, int32_t tid)
{
	struct clone_args args = { .flags = CLONE_NEWPID, .exit_signal = SIGCHLD };
	struct guest guest = {};
	WM_AUTO_VEC wm_u64_vec tids = {};
	int ready[2];
	char byte;

	assert_int_equal(pipe(ready), 0);
	guest.pid = (int32_t)syscall(SYS_clone3, &args, sizeof(args));
	if (guest.pid == 0)
		become_thread(own_tid, tid, ready[1]);
	close(ready[1]);
	if (read(ready[0], &byte, 1) == 1 && wm_proc_list_threads(guest.pid, &tids) == 0)
		guest.tid = (int32_t)*wm_vec_last(&tids);
	else if (guest.pid > 0)
		end(guest);
	close(ready[0]);
	return guest;
}

static int32_t find(struct wm_tid_map *map, struct guest guest, int32_t own_tid)
{
	wm_tid_map_next_pass(map);
	return wm_tid_map_find(map, guest.pid, 1, own_tid);
}

TEST(a_tid_that_recurs_is_learnt_anew)
{
	struct wm_tid_map map = {};
	struct guest first = start(5, 0);

	if (!first.tid)
		skip(); /* needs root, and Linux 5.5 */

	int32_t alive = find(&map, first, 5);

	end(first);

	int32_t dead = find(&map, first, 5);
	struct guest second = start(7, first.tid);
	int32_t recurred = find(&map, second, 7);

	wm_tid_map_free(&map);
	if (!second.tid)
		skip(); /* another task took the id first */
	end(second);
	assert_int_equal(alive, first.tid);
	assert_int_equal(dead, first.tid);
	assert_int_equal(recurred, first.tid);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(a_tid_that_recurs_is_learnt_anew) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
