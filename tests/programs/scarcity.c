/*
 * For LD_PRELOAD: fails the allocation whose number is $FAILING, counted from 1. With 0 it fails
 * none, and writes to the file "allocations" how many there were.
 */
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): glibc's own names */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static long failing, allocations;

static bool fails(void)
{
	if (++allocations != failing)
		return false;
	errno = ENOMEM;
	return true;
}

void *malloc(size_t size)
{
	return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
	return fails() ? NULL : __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	return fails() ? NULL : __libc_realloc(ptr, size);
}

__attribute__((constructor)) static void start(void)
{
	failing = strtol(getenv("FAILING") ?: "0", NULL, 10);
	allocations = 0;
}

__attribute__((destructor)) static void finish(void)
{
	long count = allocations;
	FILE *file = failing ? NULL : fopen("allocations", "w");

	if (file) {
		fprintf(file, "%ld\n", count);
		fclose(file);
	}
}
