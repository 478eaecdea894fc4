#include "analysis/info/info.h"

#include "perfdata/layout/extent.h"
#include "perfdata/payload/sums.h"

static int by_type(const void *a, const void *b)
{
	const struct wm_record_count *left = a, *right = b;

	return WM_COMPARE(left->key, right->key);
}

static int sum_up(struct wm_info *info)
{
	const struct wm_header *header = wm_reader_header(info->reader);

	wm_vec_each(type, &wm_reader_totals(info->reader)->records) {
		if (!wm_record_name(type->key))
			info->unknown_records += type->count;
		else if (!wm_vec_push(&info->records, *type))
			return -ENOMEM;
	}
	wm_vec_sort(&info->records, by_type);
	for (uint32_t feature = 0; feature < WM_FEATURE_BITS; feature++)
		info->unknown_features +=
			header->features[feature].data && !wm_feature_name(feature);
	return wm_vec_extend_to(&info->samples, header->events.count) ? 0 : -ENOMEM;
}

static bool add_sample(struct wm_info *info, const struct wm_entry *entry)
{
	const struct wm_attr *attr =
		&wm_reader_header(info->reader)->events.items[entry->event].attr;
	uint64_t time = entry->record.sample.time;

	if (!wm_vec_extend_to(&info->samples, (size_t)entry->event + 1))
		return false;
	info->samples.items[entry->event] += wm_samples_in(attr, &entry->record.sample);
	if (time && wm_sample_is_timely(attr, entry->record.sample.raw, info->start_time)) {
		info->start_time = WM_MIN(info->start_time ?: time, time);
		info->end_time = WM_MAX(info->end_time, time);
	}
	return true;
}

int wm_info_gather(struct wm_reader *reader, struct wm_info *info, struct wm_error *err)
{
	struct wm_entry entry;
	int rc;

	*info = (struct wm_info){ .reader = reader };
	while ((rc = wm_reader_next(reader, &entry, err)) > 0)
		if (entry.record.header.type == WM_RECORD_SAMPLE && !add_sample(info, &entry))
			return -ENOMEM;
	return rc < 0 ? rc : sum_up(info);
}

void wm_info_free(struct wm_info *info)
{
	wm_vec_free(&info->samples);
	wm_vec_free(&info->records);
}

const char *wm_info_source(const struct wm_info *info, const char **reason)
{
	struct wm_bytes part = wm_reader_trailer(info->reader, WM_TRAILER_SOURCE);
	bool is_known = part.size && !part.data[part.size - 1];

	*reason = is_known && part.data[0] ? (const char *)part.data : NULL;
	return !is_known ? NULL : *reason ? "perf_event" : "bpf";
}

const char *wm_info_container(const struct wm_reader_totals *totals)
{
	if (totals->imported)
		return "imported";
	if (totals->pipe_format)
		return "pipe";
	return totals->file_count > 1 ? "directory" : "file";
}

const char *wm_info_clock_name(const struct wm_header *header)
{
	static const char *const names[] = {
		[0] = "CLOCK_REALTIME", [1] = "CLOCK_MONOTONIC", [4] = "CLOCK_MONOTONIC_RAW",
		[7] = "CLOCK_BOOTTIME", [11] = "CLOCK_TAI",
	};
	const struct wm_attr *attr = &header->events.items[0].attr;
	uint32_t id = (uint32_t)attr->clockid;

	if (!(attr->flags & WM_ATTR_USE_CLOCKID))
		return NULL;
	return id < WM_COUNT(names) && names[id] ? names[id] : "unknown";
}
