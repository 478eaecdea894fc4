/* The library's own threads. */
#pragma once

#include <pthread.h>

/*
 * Starts a thread that takes no signals, which are the program's business. name has at most 15
 * bytes.
 */
int wm_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);
