/* The signpost library and the collector together, in this process and its children. */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <waymark/signpost.h>

#include "base/random.h"
#include "record/signposts/collector.h"
#include "record/signposts/link.h"
#include "signpost_sink.h"
#include "unit.h"

enum { NOBODY = 65534 };

static struct sink sink;
static struct wm_collector *collector;
static struct wm_warnings warnings;

static void create(void)
{
	struct wm_error err;

	REQUIRE(wm_collector_create((struct wm_collector_sink){ sink_take, &sink },
				    wm_link_new_token(), &collector, &err) == 0);
}

static int attach(int32_t pid)
{
	struct wm_error err;

	return wm_collector_attach(collector, pid, &err);
}

static int start(void **state __attribute__((unused)))
{
	create();
	return attach(getpid());
}

static int stop(void **state __attribute__((unused)))
{
	wm_collector_free(wm_take(collector));
	wm_warnings_free(&warnings);
	sink_free(&sink);
	sink = (struct sink){};
	return 0;
}

static int status_of(pid_t child)
{
	int status = -1;

	waitpid(child, &status, 0);
	return status;
}

static uint32_t current_token(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_LOCKS, &limit);
	return wm_token_in_limit(limit.rlim_cur);
}

TEST(times_are_those_of_the_monotonic_clock)
{
	for (size_t i = 0; i < 30; i++) {
		uint64_t before = wm_now();

		WM_MARK("now", 0, 0);

		uint64_t after = wm_now();

		usleep(1000);
		wm_collector_pass(collector);
		assert_int_equal(sink.taken.count, i + 1);
		assert_in_range(sink.taken.items[i].signpost.time, before - 2 * WM_US,
				after + 2 * WM_US);
	}
}

TEST(a_full_pool_and_a_full_sink_count_every_drop)
{
	enum { SPANS = 600000 };

	for (int round = 0; round < 3; round++) {
		for (int i = 0; i < SPANS; i++)
			WM_SPAN_END(WM_SPAN_BEGIN("span", i));
		sink.full = round == 0;
		wm_collector_pass(collector);
	}

	uint64_t dropped = wm_collector_finish(collector, &warnings).dropped;

	assert_true(sink.dropped > 2 * SPANS && sink.taken.count > SPANS);
	assert_int_equal(sink.taken.count + sink.dropped, 3 * 2 * SPANS);
	assert_true(sink.bytes < 8 * sink.taken.count);
	assert_int_equal(dropped, sink.dropped);
	assert_int_equal(warnings.count, 1);
}

TEST(a_damaged_pool_gives_no_false_signpost)
{
	struct {
		struct wm_chunk header;
		uint64_t words[(WM_UNIT - sizeof(struct wm_chunk)) / sizeof(uint64_t)];
	} good = {}, damaged;
	uint64_t seed = 1;

	good.header.filled = sizeof(good.header) + put_good_records(good.words) * sizeof(uint64_t);
	assert_int_equal(read_as_pool((struct wm_bytes){ (uint8_t *)&good, sizeof(good) }), 1);
	/* Small numbers make links that lead somewhere, and circles. */
	for (int i = 0; i < 300; i++) {
		damaged = good;
		for (int hits = 0; hits < 3; hits++)
			((uint32_t *)&damaged)[wm_random(&seed) % 30] =
				(uint32_t)(wm_random(&seed) >> (i % 2 ? 57 : 0));
		read_as_pool((struct wm_bytes){ (uint8_t *)&damaged, sizeof(damaged) });
	}
}

TEST(names_are_bounded_in_length_and_number)
{
	char name[2000] = "";

	memset(name, 'n', sizeof(name) - 1);
	wm_mark(name, 0, 0);
	for (int i = 0; i < WM_MAX_SITES + 9; i++) {
		snprintf(name, sizeof(name), "name %d", i);
		wm_mark(name, (uint64_t)i, 0);
		if (i % 10000 == 0)
			wm_collector_pass(collector);
	}
	wm_collector_finish(collector, &warnings);
	assert_int_equal(strlen(sink.taken.items[0].name), WM_SITE_TEXT_MAX);
	assert_string_equal(wm_vec_last(&sink.taken)->name, "name 65534");
	assert_int_equal(sink.dropped, 10);
}

static void *mark_own_tid(void *unused)
{
	WM_MARK("tid", gettid(), 0);
	return unused;
}

/* The pool's memory, as the library has it mapped. */
static long pool_kib(void)
{
	FILE *maps = fopen("/proc/self/smaps", "r");
	char line[512];
	bool in_pool = false;
	long most = 0;

	while (fgets(line, sizeof(line), maps)) {
		in_pool |= strstr(line, WM_POOL_NAME) != NULL;
		if (wm_starts_with(line, "Rss:")) {
			most = WM_MAX(most, in_pool ? strtol(line + 4, NULL, 10) : 0);
			in_pool = false;
		}
	}
	fclose(maps);
	return most;
}

TEST(short_threads_leave_their_room_to_others_and_keep_their_own_ids)
{
	for (int i = 0; i < 3000; i++) {
		pthread_t thread;

		assert_int_equal(pthread_create(&thread, NULL, mark_own_tid, NULL), 0);
		pthread_join(thread, NULL);
		if (i % 50 == 49)
			wm_collector_pass(collector);
	}
	assert_int_equal(sink.taken.count, 3000);
	wm_vec_each(taken, &sink.taken)
		assert_int_equal(taken->tid, taken->signpost.args[0]);
	assert_in_range(pool_kib(), 50, 1500);
}

enum { WORKERS = 40, ROUNDS = 8, SPANS_IN_ROUND = 1500 };

static void *work_in_rounds(void *barrier)
{
	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 0; i < SPANS_IN_ROUND; i++)
			WM_SPAN_END(WM_SPAN_BEGIN("work", i));
		pthread_barrier_wait(barrier);
		pthread_barrier_wait(barrier);
	}
	return NULL;
}

TEST(busy_threads_reuse_the_pool_which_is_emptied_at_the_end)
{
	pthread_t threads[WORKERS];
	pthread_barrier_t barrier;

	pthread_barrier_init(&barrier, NULL, WORKERS + 1);
	for (int i = 0; i < WORKERS; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, work_in_rounds, &barrier), 0);
	for (int round = 0; round < ROUNDS; round++) {
		pthread_barrier_wait(&barrier);
		wm_collector_pass(collector);
		pthread_barrier_wait(&barrier);
	}
	for (int i = 0; i < WORKERS; i++)
		pthread_join(threads[i], NULL);
	assert_int_equal(sink.taken.count, 2 * WORKERS * ROUNDS * SPANS_IN_ROUND);
	assert_in_range(pool_kib(), 4000, 10000);
	wm_collector_free(wm_take(collector));
	assert_int_equal(pool_kib(), 0);
}

static int connect_to(uint32_t token)
{
	struct sockaddr_un address;
	socklen_t size = wm_token_address(token, &address);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);

	REQUIRE(connect(fd, (struct sockaddr *)&address, size) == 0);
	return fd;
}

/* Offers a ring of version 1, of one page that holds one signpost. */
static void offer_ring(uint32_t version, uint32_t claimed_pages, int seals)
{
	uint32_t page = (uint32_t)getpagesize();
	struct wm_signpost_hello hello = { WM_SIGNPOST_MAGIC,  version,  claimed_pages * page,
					   WM_CLOCK_MONOTONIC, getpid(), getpid() };
	WM_AUTO_CLOSE int connection = connect_to(current_token());
	WM_AUTO_CLOSE int fd = memfd_create("offered", MFD_ALLOW_SEALING);
	uint64_t words[16], head = put_good_records(words) * sizeof(*words);
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(fd))];
	} control = { .header = { CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS } };

	REQUIRE(ftruncate(fd, 2 * page) == 0 && pwrite(fd, words, head, page) > 0 &&
		pwrite(fd, &head, sizeof(head), offsetof(struct wm_mmap_page, data_head)) > 0 &&
		fcntl(fd, F_ADD_SEALS, seals) == 0);
	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	REQUIRE(sendmsg(connection,
			&(struct msghdr){ .msg_iov = &(struct iovec){ &hello, sizeof(hello) },
					  .msg_iovlen = 1,
					  .msg_control = &control,
					  .msg_controllen = sizeof(control) },
			0) > 0);
}

TEST(only_a_sealed_ring_of_the_size_it_claims_is_mapped)
{
	WM_AUTO_CLOSE int silent = connect_to(current_token());

	offer_ring(1, 1, 0);
	offer_ring(1, 2, F_SEAL_SHRINK);
	offer_ring(1, 0, F_SEAL_SHRINK);
	offer_ring(WM_SIGNPOST_VERSION + 1, 1, F_SEAL_SHRINK);
	offer_ring(1, 1, F_SEAL_SHRINK);
	assert_int_equal(wm_collector_finish(collector, &warnings).signposts, 1);
	assert_non_null(strstr(warnings.messages[0], "of 4 thread"));
}

TEST(a_process_that_is_not_recorded_is_turned_away)
{
	for (int admitted = 0; admitted < 2; admitted++) {
		pid_t child = fork();

		if (!child) {
			WM_MARK("child", 0, 0);
			_exit(0);
		}
		assert_int_equal(status_of(child), 0);
		wm_collector_pass(collector);
		if (admitted)
			wm_collector_admit(collector, child);
		wm_collector_pass(collector);
		assert_int_equal(sink.taken.count, admitted);
	}
	wm_collector_finish(collector, &warnings);
	assert_int_equal(warnings.count, 0);
}

enum { BROOD = 3 };

static pid_t brood[BROOD];

static void let_brood_mark_and_die(void)
{
	for (size_t i = 0; i < BROOD; i++) {
		kill(brood[i], SIGCONT);
		status_of(brood[i]);
	}
}

TEST(a_process_may_call_and_die_in_the_middle_of_a_pass)
{
	for (size_t round = 0; round < 40; round++) {
		for (size_t i = 0; i < BROOD; i++) {
			if (!(brood[i] = fork())) {
				raise(SIGSTOP);
				WM_MARK("child", 0, 0);
				_exit(0);
			}
			waitpid(brood[i], NULL, WUNTRACED);
			wm_collector_admit(collector, brood[i]);
		}
		WM_MARK("parent", 0, 0);
		sink.meanwhile = let_brood_mark_and_die;
		wm_collector_pass(collector);
	}
	assert_int_equal(wm_collector_finish(collector, NULL).signposts, 40 * (1 + BROOD));
}

static void become(uid_t user)
{
	REQUIRE(user == geteuid() ||
		(setresgid(user, user, user) == 0 && setresuid(user, user, user) == 0));
	prctl(PR_SET_DUMPABLE, 1);
}

static void refuse_ptrace_calls(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_ptrace, 4, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_process_vm_readv, 3, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_process_vm_writev, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_pidfd_getfd, 1, 0),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
	};

	REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
		prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		      &(struct sock_fprog){ WM_COUNT(filter), filter }) == 0);
}

/* A running program: for each byte that it reads, it marks, and says whether it is switched on. */
struct target {
	pid_t pid;
	int socket;
};

static bool poke(struct target target)
{
	char byte = 0;

	REQUIRE(write(target.socket, &byte, 1) == 1 && read(target.socket, &byte, 1) == 1);
	return byte;
}

static struct target start_target(uid_t user, bool dumpable)
{
	int ends[2];
	char byte = 0;

	REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);

	pid_t pid = fork();

	close(ends[!!pid]);
	if (pid) {
		REQUIRE(read(ends[0], &byte, 1) == 1);
		return (struct target){ pid, ends[0] };
	}

	/* A new program, so that it has a pool of its own. Its path may be closed to the user. */
	int self = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);

	become(user);
	dup2(ends[1], STDIN_FILENO);
	fexecve(self,
		(char *[]){ (char *)"target", (char *)(dumpable ? "dumpable" : "hidden"), NULL },
		environ);
	abort();
}

static _Noreturn void be_target(bool dumpable)
{
	char byte = 0;

	prctl(PR_SET_DUMPABLE, dumpable);
	while (write(STDIN_FILENO, &byte, 1) == 1 && read(STDIN_FILENO, &byte, 1) == 1) {
		WM_MARK("poked", 0, 0);
		byte = (char)(*wm_signpost_switch != 0);
	}
	_exit(0);
}

/* Attaches and leaves twice. Returns how many marks came in all. */
static int marks_seen_by(uid_t user, struct target target)
{
	pid_t recorder = fork();
	size_t count = 0;

	if (recorder) {
		int status = status_of(recorder);

		close(target.socket);
		assert_int_equal(status_of(target.pid), 0);
		assert_true(WIFEXITED(status));
		return WEXITSTATUS(status);
	}
	become(user);
	refuse_ptrace_calls();
	for (int i = 0; i < 2; i++) {
		create();
		attach(target.pid);
		poke(target);
		count += wm_collector_finish(collector, NULL).signposts;
		stop(NULL);
		REQUIRE(!poke(target));
	}
	_exit((int)count);
}

TEST(a_running_program_is_switched_on_and_off_without_ptrace)
{
	uid_t user = geteuid() ? geteuid() : NOBODY;
	struct target target = start_target(user, true);

	assert_false(poke(target));
	assert_int_equal(marks_seen_by(user, target), 2);
	/* One that has yet to reach its first signpost. */
	assert_int_equal(marks_seen_by(user, start_target(user, true)), 2);
	target = start_target(user, true);
	poke(target);
	assert_int_equal(marks_seen_by(geteuid(), target), 2);
}

TEST(a_program_that_hides_its_memory_sends_nothing_to_its_user)
{
	uid_t user = geteuid() ? geteuid() : NOBODY;

	assert_int_equal(marks_seen_by(user, start_target(user, false)), 0);
}

TEST(a_second_recorder_leaves_the_first_alone)
{
	struct target target = start_target(geteuid(), true);

	create();
	assert_int_equal(attach(target.pid), 0);

	struct wm_collector *first = collector;

	create();
	assert_int_equal(attach(target.pid), -EBUSY);
	wm_collector_free(collector);
	collector = first;
	assert_true(poke(target));
	assert_int_equal(wm_collector_finish(collector, NULL).signposts, 1);
	close(target.socket);
	assert_int_equal(status_of(target.pid), 0);
}

#define ATTACHED(test) cmocka_unit_test_setup_teardown(test, start, stop)

int main(int argc, char **argv)
{
	if (argc == 2 && strcmp(argv[0], "target") == 0)
		be_target(strcmp(argv[1], "dumpable") == 0);

	const struct CMUnitTest tests[] = {
		ATTACHED(times_are_those_of_the_monotonic_clock),
		ATTACHED(a_full_pool_and_a_full_sink_count_every_drop),
		cmocka_unit_test(a_damaged_pool_gives_no_false_signpost),
		ATTACHED(names_are_bounded_in_length_and_number),
		ATTACHED(short_threads_leave_their_room_to_others_and_keep_their_own_ids),
		ATTACHED(busy_threads_reuse_the_pool_which_is_emptied_at_the_end),
		ATTACHED(only_a_sealed_ring_of_the_size_it_claims_is_mapped),
		ATTACHED(a_process_may_call_and_die_in_the_middle_of_a_pass),
		ATTACHED(a_process_that_is_not_recorded_is_turned_away),
		cmocka_unit_test(a_running_program_is_switched_on_and_off_without_ptrace),
		cmocka_unit_test(a_program_that_hides_its_memory_sends_nothing_to_its_user),
		cmocka_unit_test_teardown(a_second_recorder_leaves_the_first_alone, stop),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
