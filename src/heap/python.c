#include "heap/python.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "cpython/version.h"
#include "signpost/stream_writer.h"

/*
 * Python frees the frames of threads that still run when it ends, so a thread without the GIL reads
 * them through the kernel. One that has it gives no pid.
 */
WM_INLINE bool python_read(void *pid, uint64_t address, void *to, size_t size)
{
	enum { FIRST_PAGE = 4096 };

	/* All that is read is aligned, and so short that words are quicker than memcpy. */
	if (!pid && address >= FIRST_PAGE) {
		for (size_t i = 0; i * sizeof(uint64_t) < size; i++)
			((__u64 *)to)[i] = ((const volatile uint64_t *)address)[i];
		return true;
	}

	struct iovec local = { to, size }, remote = { (void *)address, size };
	bool is_read = pid && syscall(SYS_process_vm_readv, (long)pid, &local, 1, &remote, 1, 0) ==
				      (long)size;

	if (!is_read)
		memset(to, 0, size);
	return is_read;
}

#include "cpython/walk.h"

enum { MOST_NOTES = 8 };

/* A walk is too large for some threads' stacks, so those that allocate at once share these. */
static struct wm_python_room {
	bool is_taken;
	struct python_walk walk;
	struct wm_python_code_note after_most_frames[MOST_NOTES];
	struct wm_python_footer after_those;
} rooms[16];

static struct wm_python_version version;
static bool is_python;
static uint64_t code_type;
static void *(*running_state)(void), *(*own_state)(void);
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
	code_type = find_symbol(NULL, "PyCode_Type");
	running_state = dlsym(RTLD_DEFAULT, "PyThreadState_GetUnchecked")
				?: dlsym(RTLD_DEFAULT, "_PyThreadState_UncheckedGet");
	own_state = dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
	/* The program must not find our failures there. */
	dlerror();
}

/* This thread's state if it has the GIL, or 0. */
static uint64_t state_with_gil(void)
{
	void *running = running_state && own_state ? running_state() : NULL;

	return running && running == own_state() ? (uintptr_t)running : 0;
}

/* The GIL does not guard the list of threads, so with_gil is the only state that is looked at. */
static void walk_frames(struct python_walk *walk, uint64_t with_gil)
{
	walk->source = with_gil ? NULL : (void *)(long)getpid();
	if (with_gil) {
		python_begin(walk, (uintptr_t)pthread_self(), with_gil);
		for (int i = 0; i < 2 * WM_PYTHON_MOST_FRAMES && python_step(walk); i++)
			continue;
	} else {
		python_read_frames(walk, (uintptr_t)pthread_self(), own_thread);
		own_thread = walk->reading.count ? walk->thread : 0;
	}
}

static struct wm_bytes with_footer(struct python_walk *walk, size_t size)
{
	uint8_t *bytes = (uint8_t *)walk + offsetof(struct python_walk, reading);
	struct wm_python_footer footer = { size, WM_PYTHON_FOOTER_MAGIC };

	memcpy(bytes + size, &footer, sizeof(footer));
	return (struct wm_bytes){ bytes, size + sizeof(footer) };
}

static struct wm_bytes read_frames(struct python_walk *walk, uint64_t with_gil)
{
	int error = errno;

	walk->layout = version.layout;
	walk_frames(walk, with_gil);
	for (size_t i = 0; i < walk->reading.count; i++)
		walk->frames[i].fingerprint = python_fingerprint(walk, walk->frames[i].code);
	errno = error;
	return with_footer(walk, wm_python_reading_size(&walk->reading));
}

struct wm_heap_reading wm_heap_read_python(bool is_plain_call)
{
	uint64_t with_gil = is_python && is_plain_call ? state_with_gil() : 0;
	bool can_read = with_gil || (is_python && wm_process_may_call());

	for (size_t i = 0; can_read && i < WM_COUNT(rooms); i++)
		if (!__atomic_test_and_set(&rooms[i].is_taken, __ATOMIC_ACQUIRE))
			return (struct wm_heap_reading){ read_frames(&rooms[i].walk, with_gil),
							 &rooms[i] };
	return (struct wm_heap_reading){};
}

/* Leaves text empty unless the string is plain ASCII, and fits. */
static void copy_string(struct python_walk *walk, uint64_t string, char *text, size_t size)
{
	enum { STATE = 16, COMPACT_ASCII = 24 };
	uint64_t length = python_word(walk, string + version.header);
	uint64_t state = python_word(walk, string + version.header + STATE) >>
			 (version.is_free_threaded && version.minor >= 14 ? 8 : 2);

	if (string && (state & COMPACT_ASCII) == COMPACT_ASCII && length < size)
		memcpy(text, (const char *)string + version.string_size, length);
}

static bool make_note(struct python_walk *walk, const struct wm_python_frame *frame,
		      struct wm_python_code_note *note)
{
	uint64_t code = frame->code;

	/* An object's header ends with its type. */
	if (python_word(walk, code + version.header - sizeof(uint64_t)) != code_type)
		return false;
	*note = (struct wm_python_code_note){
		code, frame->fingerprint, *(const uint32_t *)(code + version.layout.code_first_line)
	};
	copy_string(walk, python_word(walk, code + version.code_name), note->name,
		    sizeof(note->name));
	copy_string(walk, python_word(walk, code + version.layout.code_file), note->file,
		    sizeof(note->file));
	return note->name[0];
}

void wm_heap_add_code_notes(struct wm_heap_reading *reading, uint64_t series_seed)
{
	static uint64_t noted[4096];

	if (!reading->room || reading->room->walk.source || !code_type)
		return;

	struct python_walk *walk = &reading->room->walk;
	size_t size = wm_python_reading_size(&walk->reading);
	struct wm_python_code_note note;

	for (size_t i = 0, added = 0; i < walk->reading.count && added < MOST_NOTES; i++) {
		const struct wm_python_frame *frame = &walk->frames[i];
		uint64_t key = wm_key_mix(series_seed + frame->fingerprint, frame->code);
		uint64_t *slot = &noted[key % WM_COUNT(noted)];

		if (__atomic_load_n(slot, __ATOMIC_RELAXED) == key ||
		    !make_note(walk, frame, &note))
			continue;
		memcpy((uint8_t *)reading->bytes.data + size, &note, sizeof(note));
		size += sizeof(note);
		added++;
		__atomic_store_n(slot, key, __ATOMIC_RELAXED);
	}
	reading->bytes = with_footer(walk, size);
}

void wm_heap_release_reading(struct wm_heap_reading *reading)
{
	if (reading->room)
		__atomic_clear(&reading->room->is_taken, __ATOMIC_RELEASE);
}
