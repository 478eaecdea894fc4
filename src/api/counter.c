#include <waymark/counter.h>

#include <pthread.h>
#include <sys/mman.h>

#include "api/support.h"
#include "api/traps.h"
#include "base/arch.h"
#include "base/text/units.h"
#include "event/count.h"
#include "event/generic.h"
#include "event/open.h"
#include "event/refusal.h"

/* In config1 on arm64. */
enum { ARM_LONG_COUNTER = 1, ARM_USER_ACCESS = 2 };

/* One descriptor. An event has several on a hybrid CPU. */
struct part {
	struct wm_trap_listener listener; /* first, so that it leads to the part */
	struct wm_counters *counters;
	size_t index; /* of its event */
	int fd;
	bool leads;
	struct wm_mmap_page *page; /* may be NULL */
};

struct wm_counters {
	struct wm_counters_options options;
	WM_VEC(struct part) parts;
	WM_VEC(const char *) names;
	struct wm_arena arena;
	/*
	 * In a page that fork clears, since it takes the events' pages from the child. May be NULL.
	 */
	pthread_t *owner;
	volatile bool enabled;
	bool has_page_time;
};

static bool has_pages(const struct wm_counters *counters)
{
	return counters->owner && *counters->owner;
}

void wm_counters_close(struct wm_counters *counters)
{
	if (!counters)
		return;
	wm_vec_each(part, &counters->parts) {
		wm_traps_remove(&part->listener);
		if (part->page && has_pages(counters))
			munmap(part->page, (size_t)getpagesize());
		wm_close_at(&part->fd);
	}
	if (counters->owner)
		munmap(counters->owner, sizeof(*counters->owner));
	wm_vec_free(&counters->parts);
	wm_vec_free(&counters->names);
	wm_arena_free(&counters->arena);
	free(counters);
}

static void note_owner(struct wm_counters *counters)
{
	pthread_t *owner = mmap(NULL, sizeof(*owner), PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (owner == MAP_FAILED)
		return;
	counters->owner = owner;
	if (madvise(owner, sizeof(*owner), MADV_WIPEONFORK) == 0)
		*owner = pthread_self();
}

/* The pause keeps a callback that touches what is watched from calling itself for ever. */
static void call_back(struct wm_trap_listener *listener, struct wm_overflow *overflow)
{
	const struct part *part = (const struct part *)listener;
	const struct wm_counters *counters = part->counters;

	overflow->index = part->index;
	ioctl(part->fd, WM_IOC_DISABLE, 0);
	counters->options.callback(overflow, counters->options.context);
	if (counters->enabled || !part->leads)
		ioctl(part->fd, WM_IOC_ENABLE, 0);
}

static int ask_for_callbacks(struct part *part, struct wm_attr *attr, struct wm_error *err)
{
	const struct wm_counters_options *options = &part->counters->options;

	if (!attr->sample_period)
		attr->sample_period = options->period ?: attr->type == WM_TYPE_BREAKPOINT;
	if (!options->callback || !attr->sample_period)
		return 0;
	/* The kernel's step over the access would land in the handler, and the access hit again. */
	if (WM_ARCH_HOST == WM_ARCH_ARM64 && attr->type == WM_TYPE_BREAKPOINT)
		return wm_fail(err, ENOTSUP,
			       "on arm64 a breakpoint can be counted, but cannot call back");
	part->listener.hear = call_back;

	int rc = wm_traps_add(&part->listener, err);

	/* The next program has no handler, so the kernel insists that an exec ends the event. */
	attr->flags |= WM_ATTR_SIGTRAP | WM_ATTR_REMOVE_ON_EXEC;
	attr->sample_type |= WM_SAMPLE_ADDR;
	attr->sig_data = part->listener.tag;
	return rc;
}

/* arm64 lets a program read only the counters that ask for it, and not every CPU has long ones. */
static int open_readable(struct wm_opener *opener, struct wm_event_spec *spec,
			 struct wm_event_target target)
{
	static const uint64_t requests[] = { ARM_USER_ACCESS | ARM_LONG_COUNTER, ARM_USER_ACCESS };
	bool must_ask = WM_ARCH_HOST == WM_ARCH_ARM64 &&
			(wm_is_generic_hardware(&spec->attr) || spec->attr.type >= WM_TYPE_RAW) &&
			spec->attr.type != WM_TYPE_BREAKPOINT;

	for (size_t i = 0; must_ask && i < WM_COUNT(requests); i++) {
		struct wm_event_spec asking = *spec;

		asking.attr.config1 |= requests[i];

		int fd = wm_event_open(opener, &asking, target);

		if (fd >= 0) {
			*spec = asking;
			return fd;
		}
	}
	return wm_event_open(opener, spec, target);
}

static int open_part(struct part *part, struct wm_event_spec *spec, int leader,
		     struct wm_opener *opener, struct wm_error *err)
{
	struct wm_permissions permissions = wm_permissions_read();
	int rc = ask_for_callbacks(part, &spec->attr, err);

	if (rc < 0)
		return rc;
	if (spec->probe.file[0])
		return wm_fail(
			err, ENOTSUP,
			"%s: uprobes are for stat and record; try a breakpoint, mem:ADDRESS:x",
			spec->name);
	spec->attr.read_format = WM_READ_COUNT;
	spec->attr.flags |= part->leads ? WM_ATTR_DISABLED : 0;
	part->fd = open_readable(opener, spec,
				 (struct wm_event_target){ 0, -1, part->leads ? -1 : leader });
	if (part->fd < 0) {
		rc = wm_explain_refusal(part->fd, spec, &permissions, err);
		return rc == -EINVAL && part->listener.tag
			       ? wm_error_prefix(err, rc, "with a callback, which needs Linux 5.13")
			       : rc;
	}
	if (has_pages(part->counters)) {
		void *page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, part->fd, 0);

		part->page = page == MAP_FAILED ? NULL : page;
	}
	return wm_event_check_audible(spec, &permissions, err);
}

/* Gives each part the index of its event, and each event its name. */
static int number_events(struct wm_counters *counters, wm_event_specs *specs)
{
	uint32_t last = 0;

	wm_vec_each(spec, specs)
		last = WM_MAX(last, spec->whole);
	for (uint32_t whole = 1; whole <= last; whole++) {
		const char *name = NULL;

		for (size_t i = 0; i < specs->count; i++) {
			if (specs->items[i].whole != whole)
				continue;
			wm_event_name_as_granted(&specs->items[i]);
			counters->parts.items[i].index = counters->names.count;
			name = wm_arena_printf(&counters->arena, "%s%s%s", name ?: "",
					       name ? "+" : "", specs->items[i].name);
			if (!name)
				return -ENOMEM;
		}
		if (name && !wm_vec_push(&counters->names, name))
			return -ENOMEM;
	}
	return 0;
}

static int open_all(struct wm_counters *counters, const char *events, struct wm_error *err)
{
	WM_AUTO_VEC wm_event_specs specs = {};
	struct wm_opener opener = {};
	int leader = -1, rc = wm_events_parse(events ?: "", &specs, err);
	uint64_t time;

	/* Listeners must not move. */
	if (rc < 0 || !wm_vec_reserve(&counters->parts, specs.count))
		return rc < 0 ? rc : -ENOMEM;
	note_owner(counters);
	wm_vec_each(spec, &specs) {
		struct part *part = &counters->parts.items[counters->parts.count++];

		*part = (struct part){ .counters = counters, .fd = -1, .leads = !spec->is_member };
		if ((rc = open_part(part, spec, leader, &opener, err)) < 0)
			return rc;
		leader = part->leads ? part->fd : leader;
		if (spec == specs.items)
			counters->has_page_time =
				part->page && wm_page_time(part->page, &wm_this_cpu, &time);
	}
	return number_events(counters, &specs) ?: wm_counters_enable(counters, true);
}

int wm_counters_open(const char *events, const struct wm_counters_options *options,
		     struct wm_counters **opened, struct wm_error *err)
{
	struct wm_counters *counters = calloc(1, sizeof(*counters));
	struct wm_error error = {};
	int rc = counters ? wm_options_import(&counters->options, sizeof(counters->options),
					      options, &error)
			  : -ENOMEM;

	if (rc == 0)
		rc = open_all(counters, events, &error);
	if (rc < 0)
		wm_counters_close(wm_take(counters));
	*opened = counters;
	return wm_error_export(err, &error, rc);
}

size_t wm_counters_size(const struct wm_counters *counters)
{
	return counters->names.count;
}

const char *wm_counters_name(const struct wm_counters *counters, size_t index)
{
	return index < counters->names.count ? counters->names.items[index] : NULL;
}

int wm_counters_read(const struct wm_counters *counters, struct wm_count *counts, size_t size)
{
	/* In any other thread the instructions would read that one's counters. */
	bool is_owner = has_pages(counters) && pthread_equal(*counters->owner, pthread_self());
	int calls = 0;

	if (size > counters->names.count)
		return -EINVAL;
	for (size_t i = 0; i < size; i++)
		counts[i] = (struct wm_count){};
	wm_vec_each(part, &counters->parts) {
		struct wm_count count;

		if (part->index >= size)
			continue;
		if (!is_owner || !part->page || !wm_page_count(part->page, &wm_this_cpu, &count)) {
			int rc = wm_count_read(part->fd, &count);

			if (rc < 0)
				return rc;
			calls++;
		}
		wm_count_add_half(&counts[part->index], &count);
	}
	return calls;
}

int wm_counters_enable(struct wm_counters *counters, int enabled)
{
	counters->enabled = enabled;
	wm_vec_each(part, &counters->parts)
		if (part->leads && ioctl(part->fd, enabled ? WM_IOC_ENABLE : WM_IOC_DISABLE, 0) < 0)
			return -errno;
	return 0;
}

uint64_t wm_counters_time_ns(const struct wm_counters *counters)
{
	uint64_t time;

	if (counters->has_page_time && has_pages(counters) &&
	    wm_page_time(counters->parts.items[0].page, &wm_this_cpu, &time))
		return time;
	return wm_now();
}
