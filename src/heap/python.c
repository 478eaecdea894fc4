#include "heap/python.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "cpython/version.h"
#include "signpost/stream_writer.h"

/* Through the kernel, since Python frees the frames of threads that still run when it ends. */
static bool python_read(void *pid, uint64_t address, void *to, size_t size)
{
	struct iovec local = { to, size }, remote = { (void *)address, size };
	bool is_read =
		syscall(SYS_process_vm_readv, (long)pid, &local, 1, &remote, 1, 0) == (long)size;

	if (!is_read)
		memset(to, 0, size);
	return is_read;
}

#include "cpython/walk.h"

/* A walk is too large for some threads' stacks, so those that allocate at once share these. */
static struct room {
	bool is_taken;
	struct python_walk walk;
	struct wm_python_footer after_most_frames;
} rooms[16];

static struct wm_python_version version;
static bool is_python;
static WM_THREAD_LOCAL uint64_t own_thread;

static uint64_t find_symbol(void *context, const char *name)
{
	(void)context;
	return (uintptr_t)dlsym(RTLD_DEFAULT, name);
}

static uint64_t read_word(void *context, uint64_t address)
{
	(void)context;
	return *(const uint64_t *)address;
}

void wm_heap_find_python(void)
{
	const char *problem;

	is_python = find_symbol(NULL, "_PyRuntime") &&
		    wm_python_version_read((struct wm_python_binary){ find_symbol, read_word },
					   &version, &problem) == 0;
	/* The program must not find our failures there. */
	dlerror();
}

static struct wm_bytes read_frames(struct python_walk *walk)
{
	int error = errno;

	walk->layout = version.layout;
	walk->source = (void *)(long)getpid();
	python_read_frames(walk, (uintptr_t)pthread_self(), own_thread);
	own_thread = walk->reading.count ? walk->thread : 0;
	for (size_t i = 0; i < walk->reading.count; i++)
		walk->frames[i].fingerprint = python_fingerprint(walk, walk->frames[i].code);
	errno = error;

	uint8_t *bytes = (uint8_t *)walk + offsetof(struct python_walk, reading);
	struct wm_python_footer footer = { wm_python_reading_size(&walk->reading),
					   WM_PYTHON_FOOTER_MAGIC };

	memcpy(bytes + footer.size, &footer, sizeof(footer));
	return (struct wm_bytes){ bytes, footer.size + sizeof(footer) };
}

struct wm_heap_reading wm_heap_read_python(void)
{
	for (size_t i = 0; is_python && i < WM_COUNT(rooms) && wm_process_may_call(); i++)
		if (!__atomic_test_and_set(&rooms[i].is_taken, __ATOMIC_ACQUIRE))
			return (struct wm_heap_reading){ read_frames(&rooms[i].walk),
							 &rooms[i].is_taken };
	return (struct wm_heap_reading){};
}

void wm_heap_release_reading(struct wm_heap_reading *reading)
{
	if (reading->is_taken)
		__atomic_clear(reading->is_taken, __ATOMIC_RELEASE);
}
