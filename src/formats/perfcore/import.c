/* A perfcore as a recording: each type of event that has a stack becomes an event with samples. */
#include <inttypes.h>
#include <stdio.h>

#include "base/text/units.h"
#include "formats/import.h"
#include "formats/perfcore/translation.h"
#include "perfdata/payload/signposts.h"
#include "tracker/chain.h"

enum { SAMPLES, PAYLOAD_EVENT }; /* the events that are always there */
enum { MOST_KINDS = 256 };

struct importer {
	struct wm_perfcore_translation translation;
	struct wm_strings kinds; /* the names of the builder's events */
	bool sampled;
	WM_TABLE(struct site { uint64_t key; }) sites; /* by the id of their string */
	struct wm_sample first_signpost;
	wm_u64_vec chain;
	struct wm_out payload;
	uint64_t events;
	uint64_t left_out;
};

static void importer_free(struct importer *importer)
{
	struct wm_perfcore_translation *translation = &importer->translation;

	wm_perfcore_parser_free(&translation->parser);
	wm_builder_free(&translation->builder);
	wm_table_free(&translation->programs);
	wm_table_free(&translation->threads);
	wm_table_free(&translation->objects);
	wm_strings_free(&importer->kinds);
	wm_table_free(&importer->sites);
	wm_vec_free(&importer->chain);
	wm_out_free(&importer->payload);
}

/* The index of the event of this name, which is added if it is new; WM_NONE if it cannot be. */
static uint32_t event_named(struct importer *importer, const char *name, struct wm_attr attr)
{
	size_t known = importer->kinds.all.count;
	uint32_t id = wm_strings_id(&importer->kinds, name, strlen(name));

	attr.sample_type |= WM_SAMPLE_TIME;
	attr.sample_period = attr.sample_period ?: 1;
	attr.sample_max_stack = WM_UNWOUND_CHAINS;
	if (id == WM_NONE || (id == known && id < MOST_KINDS &&
			      wm_builder_event(&importer->translation.builder, attr, name) < 0))
		importer->translation.failed = true;
	return id < MOST_KINDS && !importer->translation.failed ? id : WM_NONE;
}

static struct wm_words make_chain(struct importer *importer)
{
	const wm_u64_vec *stack = &importer->translation.event->stack;
	wm_u64_vec *chain = &importer->chain;
	size_t count = WM_MIN(stack->count, (size_t)WM_BUILDER_MAX_DEPTH), at = 0;

	while (count && !stack->items[count - 1])
		count--;
	chain->count = 0;
	if (!wm_vec_reserve(chain, count + 3)) {
		importer->translation.failed = true;
		return (struct wm_words){};
	}
	if (count && wm_perfcore_in_kernel(&importer->translation, stack->items[0]))
		chain->items[chain->count++] = WM_CONTEXT_KERNEL;
	for (; at < count && wm_perfcore_in_kernel(&importer->translation, stack->items[at]); at++)
		chain->items[chain->count++] = WM_MIN(stack->items[at], WM_CONTEXT_LOWEST - 1);
	if (at < count)
		chain->items[chain->count++] = WM_CONTEXT_USER;
	for (; at < count; at++)
		chain->items[chain->count++] = WM_MIN(stack->items[at], WM_CONTEXT_LOWEST - 1);
	if (count && stack->count > WM_PERFCORE_FEWEST_FRAMES &&
	    (count < stack->count || count == WM_PERFCORE_MAX_FRAMES))
		chain->items[chain->count++] = 0;
	return (struct wm_words){ chain->items, chain->count };
}

static void add_sample(struct importer *importer, uint32_t event, uint64_t period,
		       struct wm_bytes raw)
{
	struct wm_perfcore_translation *translation = &importer->translation;
	struct wm_record record = { { WM_RECORD_SAMPLE }, translation->stamp };

	if (event == WM_NONE) {
		importer->left_out++;
		return;
	}
	wm_perfcore_name_thread(translation);
	record.sample.period = translation->event->has_period ? translation->event->period : period;
	record.sample.addr = translation->event->ptr;
	record.sample.callchain = make_chain(importer);
	record.sample.raw = raw;
	wm_builder_add(&translation->builder, event, record);
}

static void add_tick(struct importer *importer)
{
	const struct wm_perfcore_event *event = importer->translation.event;
	struct wm_event *samples = &importer->translation.builder.header.events.items[SAMPLES];

	if (!importer->sampled && event->event) {
		samples->attr.type = WM_TYPE_RAW;
		samples->name = event->event;
	}
	if (!importer->sampled && event->period)
		samples->attr.sample_period = event->period;
	importer->sampled = true;
	add_sample(importer, SAMPLES, WM_PERFCORE_TICK, (struct wm_bytes){});
}

static void add_signpost(struct importer *importer)
{
	struct wm_perfcore_translation *translation = &importer->translation;
	const struct wm_perfcore_event *event = translation->event;
	const struct site *site = importer->sites.count < WM_MAX_SITES
					  ? wm_table_put(&importer->sites, &event->arg1)
					  : wm_table_get(&importer->sites, &event->arg1);
	struct wm_signpost mark = { WM_SIGNPOST_MARK,
				    site ? wm_table_id(&importer->sites, site) + 1 : 0,
				    translation->stamp.time, .args = { event->arg2 } };

	if (!importer->first_signpost.time)
		importer->first_signpost = translation->stamp;
	importer->payload.size = 0;
	wm_payload_begin(&importer->payload, WM_PAYLOAD_SIGNPOSTS, WM_SIGNPOSTS_VERSION);
	wm_signpost_encode(&importer->payload, &(struct wm_batch){}, &mark);
	add_sample(importer, PAYLOAD_EVENT, 0, wm_payload_end(&importer->payload));
}

/* The table of strings may follow the events. */
static void add_sites(struct importer *importer)
{
	struct wm_record record = { { WM_RECORD_SAMPLE }, importer->first_signpost };

	record.sample.time = 0;
	wm_vec_each(site, &importer->sites) {
		const struct wm_perfcore_string *string =
			wm_table_get(&importer->translation.parser.strings, &site->key);
		char unknown[32];

		snprintf(unknown, sizeof(unknown), "Signpost #%" PRIu64, site->key);
		importer->payload.size = 0;
		wm_payload_begin(&importer->payload, WM_PAYLOAD_SITES, WM_SIGNPOSTS_VERSION);
		wm_site_encode(&importer->payload, wm_table_id(&importer->sites, site) + 1,
			       &(struct wm_site){ string ? string->text : unknown, "", "" });
		record.sample.raw = wm_payload_end(&importer->payload);
		wm_builder_add_first(&importer->translation.builder, PAYLOAD_EVENT, record);
	}
}

static void add_counted(struct importer *importer, const char *name, struct wm_attr attr,
			uint64_t period)
{
	add_sample(importer, event_named(importer, name, attr), period, (struct wm_bytes){});
}

/* Allocations weigh their bytes, a file's operations their nanoseconds, and the rest 1. */
static void add_occurrence(struct importer *importer)
{
	const struct wm_perfcore_event *event = importer->translation.event;
	struct wm_attr other = { WM_TYPE_SOFTWARE, .config = WM_SW_BPF_OUTPUT,
				 .sample_type = WM_SAMPLE_ADDR };
	char name[64];

	if (strcmp(event->type, "page_fault") == 0) {
		add_counted(importer, "page-faults",
			    (struct wm_attr){ WM_TYPE_SOFTWARE, .config = WM_SW_PAGE_FAULTS }, 1);
	} else if (strcmp(event->type, "filesystem") == 0) {
		snprintf(name, sizeof(name), "perfcore:%s", event->operation ?: "filesystem");
		add_counted(importer, name, other, event->duration);
	} else {
		snprintf(name, sizeof(name), "perfcore:%s", event->type);
		add_counted(importer, name, other, event->size ?: 1);
	}
}

static bool translate(void *context, const struct wm_perfcore_event *event)
{
	struct importer *importer = context;
	struct wm_perfcore_translation *translation = &importer->translation;
	struct wm_sample *stamp = &translation->stamp;

	/* The order of the events settles that of their times, and 0 would mean no time at all. */
	stamp->time = WM_MAX(stamp->time ?: 1, event->timestamp * WM_MS);
	stamp->pid = (int32_t)event->pid;
	stamp->tid = (int32_t)event->tid ?: stamp->pid;
	translation->event = event;
	importer->events++;
	if (event->lost)
		wm_builder_add(&translation->builder, SAMPLES,
			       (struct wm_record){ { WM_RECORD_LOST_SAMPLES },
						   *stamp,
						   .lost = { .count = event->lost } });
	if (strcmp(event->type, "sample") == 0)
		add_tick(importer);
	else if (strcmp(event->type, "signpost") == 0)
		add_signpost(importer);
	else if (!wm_perfcore_translate_task(translation) ||
		 (event->stack.count && strcmp(event->type, "mmap") == 0))
		add_occurrence(importer);
	return !translation->failed;
}

static int judge(struct importer *importer, const struct wm_import *import, struct wm_error *err)
{
	struct wm_perfcore_translation *translation = &importer->translation;
	const struct wm_perfcore_parser *parser = &translation->parser;

	if (translation->failed || importer->payload.error)
		return -ENOMEM;
	if (parser->problem[0] && !importer->events)
		return wm_fail(err, EBADMSG,
			       "it is not a perfcore that can be read: at byte %zu, %s",
			       parser->problem_at, parser->problem);
	if (parser->problem[0])
		wm_warn(import->warnings,
			"%s: at byte %zu, %s; only the %s events before were read", import->name,
			parser->problem_at, parser->problem, wm_count_text(importer->events).text);
	if (importer->left_out)
		wm_warn(import->warnings, "%s has over %d types of event; %s events were left out",
			import->name, MOST_KINDS, wm_count_text(importer->left_out).text);
	/* As another host's, its files are taken only from --symfs, and never from ours. */
	if (translation->from_serenity)
		translation->builder.header.hostname = "SerenityOS";
	else if (translation->has_unverified_files)
		wm_warn(import->warnings,
			"%s lacks build ids, so names are right only if its binaries have not "
			"changed",
			import->name);
	return 0;
}

int wm_import_perfcore(const struct wm_import *import, struct wm_error *err)
{
	WM_CLEANUP(importer_free)
	struct importer importer = { { .builder = WM_BUILDER }, .payload = WM_OUT_MEMORY };
	struct wm_perfcore_translation *translation = &importer.translation;

	event_named(&importer, "cpu-clock",
		    (struct wm_attr){ WM_TYPE_SOFTWARE, .config = WM_SW_CPU_CLOCK,
				      .sample_period = WM_PERFCORE_TICK });
	event_named(&importer, "signposts",
		    (struct wm_attr){ WM_TYPE_SOFTWARE, .config = WM_SW_BPF_OUTPUT,
				      .config1 = WM_PAYLOAD_MAGIC, .sample_type = WM_SAMPLE_RAW });
	if (translation->failed ||
	    wm_perfcore_parse(&translation->parser, import->source, translate, &importer) < 0)
		return -ENOMEM;
	add_sites(&importer);
	return judge(&importer, import, err) ?: wm_builder_write(&translation->builder, import->fd);
}
