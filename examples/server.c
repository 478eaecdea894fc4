/*
 * A small server of sessions, with its clients simulated. One request in 200 is slow, for two
 * reasons that `waymark explain` finds: the journal is saved with the table's lock held, and now
 * and then a request has to sort the table. A CPU profile hardly shows the second, and cannot show
 * the first.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <waymark/signpost.h>

/* In a real server these would be large, and have frames of their own. */
#define STEP __attribute__((noinline)) static

enum { REQUESTS = 8000, SESSIONS = 50000, REQUESTS_BETWEEN_SORTS = 400 };

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t last_used[SESSIONS];
static uint64_t replies;
static atomic_bool stopping;

static uint64_t scramble(uint64_t value, int rounds)
{
	while (rounds-- > 0)
		value = (value ^ value >> 29) * 0xbf58476d1ce4e5b9 + 1;
	return value;
}

STEP uint64_t parse_request(uint64_t id)
{
	return scramble(id, 50000);
}

STEP void send_reply(uint64_t session)
{
	replies += scramble(session, 40000) != 0;
}

STEP uint64_t find_session(uint64_t key)
{
	pthread_mutex_lock(&table_lock);
	uint64_t session = last_used[key % SESSIONS] += key;

	pthread_mutex_unlock(&table_lock);
	return session;
}

static int older_first(const void *left, const void *right)
{
	const uint64_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

STEP void expire_sessions(void)
{
	pthread_mutex_lock(&table_lock);
	for (size_t i = 0; i < SESSIONS; i++)
		last_used[i] = scramble(last_used[i] + i, 2);
	qsort(last_used, SESSIONS, sizeof(*last_used), older_first);
	pthread_mutex_unlock(&table_lock);
	WM_MARK("sessions expired", SESSIONS, 0);
}

STEP void handle_request(uint64_t id)
{
	wm_span request = WM_SPAN_BEGIN("request", id);
	uint64_t session = find_session(parse_request(id));

	if (id % REQUESTS_BETWEEN_SORTS == 0)
		expire_sessions();
	send_reply(session);
	WM_SPAN_END(request);
}

STEP void save_journal(void)
{
	WM_SCOPE("save journal");

	pthread_mutex_lock(&table_lock);
	usleep(20000); /* a slow disk */
	pthread_mutex_unlock(&table_lock);
}

static void *keep_journal(void *unused)
{
	prctl(PR_SET_NAME, "journal");
	while (!stopping) {
		usleep(80000);
		save_journal();
	}
	return unused;
}

int main(void)
{
	pthread_t journal;

	if (pthread_create(&journal, NULL, keep_journal, NULL) != 0)
		return 1;
	for (uint64_t id = 1; id <= REQUESTS; id++)
		handle_request(id);
	stopping = true;
	pthread_join(journal, NULL);
	printf("served %llu requests\n", (unsigned long long)replies);
	return 0;
}
