#include "profile/origins/wait_kinds.h"

/* Below the function that tells, a library has only a few frames of its own. */
enum { MOST_FRAMES = 12 };

/* The first that a function's name contains counts. */
static const struct {
	const char *part;
	struct wm_wait_site site;
} known[] = {
	{ "lll_lock_wait", { .kind = WM_WAITS_FOR_LOCK } },
	{ "pthread_rwlock_", { .kind = WM_WAITS_FOR_LOCK, .in_second_word = true } },
	{ "pthread_mutex_", { .kind = WM_WAITS_FOR_LOCK } },
	{ "write_contended", { .kind = WM_WAITS_FOR_LOCK, .lock_offset = 4 } },
	{ "read_contended", { .kind = WM_WAITS_FOR_LOCK } },
	{ "lock_contended", { .kind = WM_WAITS_FOR_LOCK } },
	{ "pthread_cond_", { .kind = WM_WAITS_FOR_SIGNAL } },
	{ "Condvar", { .kind = WM_WAITS_FOR_SIGNAL } },
	{ "::park", { .kind = WM_WAITS_FOR_SIGNAL } },
	{ "sem_wait", { .kind = WM_WAITS_FOR_SIGNAL } },
	{ "sem_timedwait", { .kind = WM_WAITS_FOR_SIGNAL } },
	{ "runtime.futexsleep", { .kind = WM_WAITS_FOR_SIGNAL } },
	{ "pthread_join", { .kind = WM_WAITS_FOR_EXIT } },
	{ "pthread_clockjoin", { .kind = WM_WAITS_FOR_EXIT } },
	{ "pthread_timedjoin", { .kind = WM_WAITS_FOR_EXIT } },
	{ "nanosleep", { .kind = WM_WAITS_FOR_TIME } },
};

/* These are whole names, but for leading underscores. */
static const char *const event_calls[] = { "epoll_wait", "epoll_pwait",     "epoll_pwait2",
					   "poll",       "ppoll",           "select",
					   "pselect",    "accept",          "accept4",
					   "pause",      "sigwait",         "sigtimedwait",
					   "sigsuspend", "runtime.netpoll", NULL };
static const char *const exit_calls[] = { "wait", "wait3", "wait4", "waitpid", "waitid", NULL };

static bool is_among(const char *function, const char *const *names)
{
	function += strspn(function, "_");
	for (; *names; names++)
		if (strcmp(function, *names) == 0)
			return true;
	return false;
}

static struct wm_wait_site site_of_function(const char *function)
{
	for (size_t i = 0; i < WM_COUNT(known); i++)
		if (strstr(function, known[i].part))
			return known[i].site;
	return (struct wm_wait_site){ .kind = is_among(function, event_calls) ? WM_WAITS_FOR_EVENTS
					      : is_among(function, exit_calls)
						      ? WM_WAITS_FOR_EXIT
						      : WM_WAITS_FOR_OTHER };
}

/* Only musl has these. Its mutex has its futex second, and its read-write lock first. */
static bool is_musls(const char *function)
{
	return is_among(function, (const char *const[]){ "timedwait", "timedwait_cp", NULL });
}

static struct wm_wait_site work_out(struct wm_wait_kinds *kinds, uint32_t stack)
{
	const struct wm_stacks *stacks = wm_profile_stacks(kinds->profile);
	struct wm_wait_site site = {};
	bool in_musl = false;

	while (stack && wm_profile_location(kinds->profile, wm_stack_top(stacks, stack).location)
				->key.in_kernel)
		stack = wm_stack_top(stacks, stack).caller;
	for (uint32_t at = stack, depth = 0; at && depth < MOST_FRAMES && !site.kind;
	     at = wm_stack_top(stacks, at).caller, depth++) {
		uint32_t location = wm_stack_top(stacks, at).location;
		const struct wm_frames *frames =
			wm_names_of(wm_profile_names(kinds->profile), location);

		kinds->failed |= !frames;
		in_musl |= strstr(wm_profile_dso_at(kinds->profile, location)->key.name, "musl") !=
			   NULL;
		for (size_t i = frames ? frames->count : 0; i-- > 0 && !site.kind;) {
			in_musl |= is_musls(frames->items[i].function);
			site = site_of_function(frames->items[i].function);
		}
	}
	if (in_musl && site.kind == WM_WAITS_FOR_LOCK)
		site = (struct wm_wait_site){ .kind = site.kind,
					      .lock_offset = site.in_second_word ? 0 : 4 };
	site.user_stack = stack;
	site.is_known = true;
	return site;
}

struct wm_wait_site wm_wait_site_of(struct wm_wait_kinds *kinds, uint32_t stack)
{
	if (!wm_vec_extend_to(&kinds->by_stack, (size_t)stack + 1)) {
		kinds->failed = true;
		return (struct wm_wait_site){};
	}
	if (!kinds->by_stack.items[stack].is_known)
		kinds->by_stack.items[stack] = work_out(kinds, stack);
	return kinds->by_stack.items[stack];
}
