// Functions that leave in every way, for record --probe. The argument chooses what is called.
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <stdexcept>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#include "burn.h"
#include "waiting/meeting.h"

#define CALLED __attribute__((noipa))

static volatile long sink;
static jmp_buf way_out;

namespace shop
{
CALLED void stall()
{
	BURN(30);
}

CALLED int handle(const char *query, long id)
{
	if (id % 10 == 5)
		throw std::runtime_error(query);
	if (id == 7)
		stall();
	return (int)++sink;
}

static inline __attribute__((always_inline)) void folded_in()
{
	sink++;
}
} // namespace shop

extern "C" {
CALLED void jumps(int id)
{
	if (id % 2)
		longjmp(way_out, 1);
}

CALLED long recurses(int depth)
{
	long below = depth ? recurses(depth - 1) : usleep(2000);

	NOT_A_TAIL_CALL();
	return below + 1;
}

CALLED void callee()
{
	usleep(2000);
	NOT_A_TAIL_CALL();
}

CALLED void tail_calls()
{
	callee();
}

CALLED int leaves_its_file()
{
	return usleep(2000);
}

CALLED void submit(long id, const char *text, size_t length)
{
	sink = id + *text + (long)length;
}

CALLED void complete(long id)
{
	sink = id;
}

// Lasts until the recorder has heard of the call, and has had time to probe its caller.
CALLED void linger()
{
	meet_recorder();
	usleep(200000);
}

CALLED long hot(long id)
{
	if (id < 0)
		linger();
	return ++sink;
}

CALLED void rare_caller(long (*function)(long))
{
	sink = function(-1);
}
}

static void serve(long count)
{
	for (long id = 0; id < count; id++) {
		try {
			shop::handle(id == 7 ? "REINDEX" : "SELECT", id);
		} catch (std::exception &) {
			shop::folded_in();
		}
	}
}

// Each call is over before the next, so that a span that ends late shows.
static void leave_in_every_way()
{
	serve(20);
	for (volatile int id = 0; id < 4; id++)
		if (!setjmp(way_out))
			jumps(id);
	recurses(4);
	tail_calls();
	leaves_its_file();
	complete(0);
	callee();
}

static void hand_over()
{
	for (long id = 1; id <= 3; id++)
		submit(id * 100, "abcdef", (size_t)id);
	for (long id = 3; id >= 1; id--)
		std::thread(complete, id * 100).join();
}

static void load_late(const char *path)
{
	auto function = (int (*)(int))dlsym(dlopen(path, RTLD_NOW), "in_library");

	for (int i = 0; i < 5; i++)
		function(i);
}

// Once it reads a byte, a thread and a child serve too.
static void serve_when_told()
{
	puts("ready");
	fflush(stdout);
	while (getchar() != EOF) {
		pid_t child = fork();

		if (!child) {
			serve(5);
			_exit(0);
		}
		waitpid(child, nullptr, 0);
		std::thread(serve, 5).join();
		serve(5);
		puts("served");
		fflush(stdout);
	}
}

int main(int, char **argv)
{
	std::string mode = argv[1];

	if (mode == "exits") {
		leave_in_every_way();
	} else if (mode == "serve") {
		if (argv[2])
			meet_recorder();
		serve(20);
	} else if (mode == "pairs") {
		hand_over();
	} else if (mode == "library") {
		load_late(argv[2]);
	} else if (mode == "told") {
		serve_when_told();
	} else {
		for (long id = atol(argv[2]); id > 0; id--)
			hot(id);
		rare_caller(hot);
	}
	puts("done");
}
