#include "api/traps.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

/* A tag has this in its upper half, then a serial number and the listener's slot. */
#define OURS UINT64_C(0x7761796d)

enum { SLOTS = 4096, SENT_BY_EVENT = 6 /* TRAP_PERF */, SENT_LATE = 1 };

/* The kernel's fields from si_addr on, which glibc does not declare. */
struct trap_fields {
	void *address;
	unsigned long tag;
	uint32_t type;
	uint32_t flags;
};

static struct {
	_Atomic uint64_t tag; /* 0 while it is free */
	struct wm_trap_listener *listener;
} slots[SLOTS];
static _Atomic uint32_t serial;
static struct sigaction previous;

static void pass_on(int number, siginfo_t *info, void *context)
{
	/* The kernel lets no breakpoint instruction be ignored, and neither may we. */
	if (previous.sa_handler == SIG_DFL ||
	    (previous.sa_handler == SIG_IGN && info->si_code > 0)) {
		signal(number, SIG_DFL);
		raise(number);
	} else if (previous.sa_handler == SIG_IGN) {
		return;
	} else if (previous.sa_flags & SA_SIGINFO) {
		previous.sa_sigaction(number, info, context);
	} else {
		previous.sa_handler(number);
	}
}

static void on_trap(int number, siginfo_t *info, void *context)
{
	struct trap_fields fields;
	int saved = errno;

	memcpy(&fields, (const char *)info + offsetof(siginfo_t, si_addr), sizeof(fields));

	uint64_t tag = fields.tag;

	if (info->si_code != SENT_BY_EVENT || tag >> 32 != OURS) {
		pass_on(number, info, context);
	} else if (slots[tag % SLOTS].tag == tag) {
		struct wm_trap_listener *listener = slots[tag % SLOTS].listener;

		listener->hear(listener,
			       &(struct wm_overflow){ .address = fields.address,
						      .ucontext = context,
						      .late = !!(fields.flags & SENT_LATE) });
	}
	errno = saved;
}

static void install(void)
{
	struct sigaction action = { .sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_RESTART };

	sigaction(SIGTRAP, NULL, &previous);
	sigaction(SIGTRAP, &action, NULL);
}

int wm_traps_add(struct wm_trap_listener *listener, struct wm_error *err)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	uint64_t first = OURS << 32 | (uint32_t)(serial++ * SLOTS);

	if (sizeof(long) < sizeof(first))
		return wm_fail(err, ENOTSUP, "callbacks need a 64-bit program");
	pthread_once(&once, install);
	for (uint64_t slot = 0; slot < SLOTS; slot++) {
		if (atomic_compare_exchange_strong(&slots[slot].tag, &(uint64_t){ 0 },
						   first + slot)) {
			slots[slot].listener = listener;
			listener->tag = first + slot;
			return 0;
		}
	}
	return wm_fail(err, ENOSPC, "a process can have at most %d events with callbacks", SLOTS);
}

void wm_traps_remove(struct wm_trap_listener *listener)
{
	if (listener->tag)
		slots[listener->tag % SLOTS].tag = 0;
	listener->tag = 0;
}
