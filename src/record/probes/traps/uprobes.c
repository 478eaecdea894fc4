/*
 * Each hook is a tracepoint with a BPF program. The kernel writes its traps only into processes
 * that have an event of it, enabled or not: at once, and whenever they map the file later.
 */
#include "base/os/thread.h"
#include "record/bpf/loader.h"
#include "record/probes/traps/traps.h"

struct uprobes {
	struct wm_record_context *context;
	const struct wm_plan *plan;
	struct wm_probes definitions;
	struct wm_opener opener;
	struct wm_inbox inbox;
	wm_u64_vec tracepoints; /* by hook */
	wm_fd_vec links;
};

/*
 * At a switch between relatives the kernel may swap their inherited events. The first to exit then
 * takes away the other's, and its traps, until placement.c has given that process its own. Asking
 * for counts in samples forbids the swap, from Linux 6.12; earlier kernels refuse that.
 */
static int open_event(struct uprobes *uprobes, uint32_t hook, int tid, uint64_t flags)
{
	struct wm_event_spec spec = { .attr = { .type = WM_TYPE_TRACEPOINT,
						.config = uprobes->tracepoints.items[hook],
						.sample_type = WM_SAMPLE_READ | WM_SAMPLE_TID,
						.flags = WM_ATTR_DISABLED | flags } };
	struct wm_event_target target = { tid, -1, -1 };
	int fd = wm_event_open(&uprobes->opener, &spec, target);

	spec.attr.sample_type = 0;
	return fd == -EINVAL ? wm_event_open(&uprobes->opener, &spec, target) : fd;
}

struct anchoring {
	struct uprobes *uprobes;
	uint32_t hook;
	int link;
};

/*
 * The program stays as long as the event that brought it, which must put no trap anywhere. So that
 * event waits for an exec, on a thread of ours that ends at once.
 */
static void *anchor(void *argument)
{
	struct anchoring *anchoring = argument;
	struct uprobes *uprobes = anchoring->uprobes;
	WM_AUTO_CLOSE int fd = open_event(uprobes, anchoring->hook, 0, WM_ATTR_ENABLE_ON_EXEC);

	anchoring->link = fd < 0 ? fd
				 : wm_bpf_attach_hook(
					   uprobes->context->bpf, anchoring->hook,
					   &uprobes->plan->hooks.items[anchoring->hook].action, fd);
	return NULL;
}

static int define(struct uprobes *uprobes, uint32_t hook, struct wm_error *err)
{
	WM_AUTO_CLOSE int definitions = wm_probes_begin(&uprobes->definitions, err);
	struct wm_event_spec spec = {};
	int rc = WM_MIN(definitions, 0);

	wm_vec_each(site, &uprobes->plan->hooks.items[hook].sites)
		rc = rc ?: wm_probes_place(&uprobes->definitions, definitions, site, "", err);
	if (rc < 0 || (rc = wm_probes_bind(&uprobes->definitions, &spec)) < 0)
		return rc;
	if (!wm_vec_extend_to(&uprobes->tracepoints, hook + 1))
		return -ENOMEM;
	uprobes->tracepoints.items[hook] = spec.attr.config;
	return 0;
}

static int prepare(void *state, uint32_t hook, struct wm_error *err)
{
	struct uprobes *uprobes = state;
	struct anchoring anchoring = { uprobes, hook };
	pthread_t thread;
	int rc = wm_vec_reserve(&uprobes->links, uprobes->links.count + 1)
			 ? define(uprobes, hook, err)
			 : -ENOMEM;

	if (rc < 0 || (rc = wm_thread_start(&thread, "waymark-anchor", anchor, &anchoring)) != 0)
		return rc;
	pthread_join(thread, NULL);
	if (anchoring.link < 0)
		return wm_error_prefix(err, anchoring.link, "cannot attach BPF to a uprobe");
	uprobes->links.items[uprobes->links.count++] = anchoring.link;
	return 0;
}

/* One thread's event serves its process, but only that thread's children inherit it. */
static int set(void *state, const struct wm_trap_request *request, wm_fd_vec *fds,
	       struct wm_error *err)
{
	if (!wm_vec_reserve(fds, fds->count + request->tids->count))
		return -ENOMEM;
	wm_vec_each(tid, request->tids) {
		int fd = open_event(state, request->hook, (int)*tid, request->inheritance);

		if (fd >= 0)
			fds->items[fds->count++] = fd;
		else if (fd != -ESRCH)
			return wm_fail(err, -fd, "cannot place a uprobe: %s",
				       -fd > EHWPOISON ? "the kernel cannot probe that instruction"
						       : strerror(-fd));
	}
	return 0;
}

static void unset(void *state, int fd)
{
	(void)state;
	close(fd);
}

static void collect(void *state, struct wm_hits *hits)
{
	wm_inbox_take(&((struct uprobes *)state)->inbox, hits);
}

static void *close_link(void *link)
{
	close(*(const int *)link);
	return NULL;
}

/* Each waits for several of the kernel's grace periods, which they can share. */
static void close_links(const wm_fd_vec *links)
{
	pthread_t threads[WM_BPF_HOOKS];
	size_t started = 0;

	wm_vec_each(link, links) {
		if (wm_thread_start(&threads[started], "waymark-unlink", close_link, link) == 0)
			started++;
		else
			close(*link);
	}
	while (started)
		pthread_join(threads[--started], NULL);
}

static void close_uprobes(void *state)
{
	struct uprobes *uprobes = state;

	close_links(&uprobes->links);
	wm_probes_remove(&uprobes->definitions);
	uprobes->context->inbox = NULL;
	pthread_mutex_destroy(&uprobes->inbox.lock);
	wm_vec_free(&uprobes->inbox.hits.records);
	wm_vec_free(&uprobes->tracepoints);
	wm_vec_free(&uprobes->links);
	free(uprobes);
}

int wm_uprobes_open(struct wm_traps *traps, struct wm_record_context *context,
		    const struct wm_plan *plan)
{
	static const struct wm_trap_ops ops = {
		false, prepare, set, unset, collect, close_uprobes
	};
	struct uprobes *uprobes = calloc(1, sizeof(*uprobes));

	if (!uprobes)
		return -ENOMEM;
	uprobes->context = context;
	uprobes->plan = plan;
	pthread_mutex_init(&uprobes->inbox.lock, NULL);
	context->inbox = &uprobes->inbox;
	*traps = (struct wm_traps){ &ops, uprobes };
	return 0;
}
