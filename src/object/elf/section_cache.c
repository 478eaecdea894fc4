#include "object/elf/section_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/os/file.h"

/* An entry is a key, and from so far on the bytes. The key is written last. */
enum { LARGEST_PAGE = 64 << 10 };

void wm_section_cache_open(struct wm_section_cache *cache)
{
	if (cache->is_open)
		return;
	cache->fd = memfd_create("waymark-sections", MFD_CLOEXEC);
	cache->is_open = cache->fd >= 0;
}

void wm_section_cache_close(struct wm_section_cache *cache)
{
	if (cache->is_open)
		close(cache->fd);
	cache->is_open = false;
}

uint64_t wm_section_cache_size(const struct wm_section_cache *cache)
{
	struct stat status;

	return cache->is_open && fstat(cache->fd, &status) == 0 ? (uint64_t)status.st_size : 0;
}

static uint64_t entry_size(const struct wm_section_key *key)
{
	return LARGEST_PAGE + WM_ALIGN_UP(key->size + 1, (uint64_t)LARGEST_PAGE);
}

/* If it is missing, offset is that of the end. */
static bool find(int fd, const struct wm_section_key *key, uint64_t *offset)
{
	struct wm_section_key each;

	for (*offset = 0; wm_pread_all(fd, &each, sizeof(each), *offset) == 0 && each.size;
	     *offset += entry_size(&each))
		if (memcmp(&each, key, sizeof(each)) == 0)
			return true;
	return false;
}

static uint8_t *map(int fd, const struct wm_section_key *key, uint64_t offset, int protection)
{
	void *data = mmap(NULL, key->size + 1, protection, MAP_SHARED, fd,
			  (off_t)(offset + LARGEST_PAGE));

	return data == MAP_FAILED ? NULL : data;
}

/* The limit on files holds for this one too, and to pass it raises a signal. */
static bool make_room(int fd, uint64_t offset, uint64_t size)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + size <= limit.rlim_cur &&
	       ftruncate(fd, (off_t)offset) == 0 &&
	       fallocate(fd, 0, (off_t)offset, (off_t)size) == 0;
}

static bool add(int fd, const struct wm_section_key *key, uint64_t offset,
		int (*unpack)(const void *context, uint8_t *to), const void *context)
{
	uint8_t *data = make_room(fd, offset, entry_size(key))
				? map(fd, key, offset, PROT_READ | PROT_WRITE)
				: NULL;

	if (!data)
		return false;
	madvise(data, key->size, MADV_POPULATE_WRITE);

	int rc = unpack(context, data);

	munmap(data, key->size + 1);
	return rc == 0 && pwrite(fd, key, sizeof(*key), (off_t)offset) == sizeof(*key);
}

/* This kind of lock belongs to a process, and not to the descriptor that they all share. */
static bool lock(int fd, short type)
{
	return TEMP_FAILURE_RETRY(fcntl(fd, F_SETLKW, &(struct flock){ .l_type = type })) == 0;
}

struct wm_bytes wm_section_cache_map(const struct wm_section_cache *cache,
				     const struct wm_section_key *key,
				     int (*unpack)(const void *context, uint8_t *to),
				     const void *context)
{
	uint64_t offset;

	if (!cache->is_open || !lock(cache->fd, F_WRLCK))
		return (struct wm_bytes){};

	bool is_there =
		find(cache->fd, key, &offset) || add(cache->fd, key, offset, unpack, context);
	const uint8_t *data = is_there ? map(cache->fd, key, offset, PROT_READ) : NULL;

	lock(cache->fd, F_UNLCK);
	return (struct wm_bytes){ data, data ? key->size : 0 };
}

void wm_section_cache_unmap(struct wm_bytes contents)
{
	munmap((void *)contents.data, contents.size + 1);
}
