/* For LD_PRELOAD: malloc takes a lock that fork ignores, and later threads hold it for long. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): glibc's own name */
void *__libc_malloc(size_t size);

void *malloc(size_t size)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&lock);
	if (gettid() != getpid())
		usleep(300);
	pthread_mutex_unlock(&lock);
	return __libc_malloc(size);
}
