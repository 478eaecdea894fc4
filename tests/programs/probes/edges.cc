// Functions whose code misleads a probe. The argument chooses what is called.
#include <csetjmp>
#include <cstdio>
#include <new>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#include "burn.h"

#define CALLED __attribute__((noipa))

static volatile long sink;
static jmp_buf way_out;

CALLED long overloaded(long, long id)
{
	return sink = id;
}

CALLED long overloaded(long id)
{
	usleep(2000);
	return overloaded(0, id);
}

extern "C" {
CALLED void empty()
{
}

CALLED void locks(volatile long *count)
{
	__atomic_fetch_add(count, 1, __ATOMIC_SEQ_CST);
}

CALLED void throws(long id)
{
	if (id)
		throw id;
	sink = id;
}

static void handler()
{
	sink++;
}

void (*handlers[])() = { handler, handler };

CALLED void dispatches(long id)
{
	handlers[id]();
}

CALLED int leaves_its_file()
{
	return (int)getppid();
}

CALLED void jumps_from(int depth)
{
	if (depth > 0)
		jumps_from(depth - 1);
	else if (!depth)
		longjmp(way_out, 1);
	NOT_A_TAIL_CALL();
}

CALLED void calls(int (*function)())
{
	sink = function();
}

CALLED void submit(long id)
{
	sink = id;
}

CALLED void complete(long id)
{
	sink = -id;
}
}

static void call_each()
{
	for (long id = 0; id < 2; id++) {
		overloaded(id);
		empty();
		locks(&sink);
		dispatches(id);
		submit(id);
		std::thread(complete, id).join();
		try {
			throws(id);
		} catch (long) {
			sink = 0;
		}
	}
	calls(leaves_its_file);
	if (!setjmp(way_out))
		jumps_from(9);
}

static void construct_when_told()
{
	struct large {
		char bytes[1 << 22];
	};
	static large room;

	puts("ready");
	fflush(stdout);
	while (getchar() != EOF) {
		new (&room) large;
		delete new large;
		puts("served");
		fflush(stdout);
	}
}

// Each is over before the recorder has heard of it.
static void run_brief_children()
{
	for (int child = 0; child < 20; child++) {
		if (fork()) {
			wait(nullptr);
			continue;
		}
		for (long id = 0; id < 5; id++) {
			submit(id);
			std::thread(complete, id).join();
		}
		_exit(0);
	}
}

int main(int, char **argv)
{
	std::string mode = argv[1];

	if (mode == "told")
		construct_when_told();
	else if (mode == "children")
		run_brief_children();
	else
		call_each();
}
