/*
 * An event whose every record stands for all the samples of one stack, as a line of folded stacks
 * does. The record's period is their sum, and the attr's is that of one sample. Where their
 * number is known, as in a fleet's profile, the record has it in its WEIGHT field.
 */
#pragma once

#include "perfdata/payload/activity.h"
#include "perfdata/payload/unsampled.h"

/* In config1 of a software event: a clock for sums of time, else BPF_OUTPUT. */
#define WM_SUMS_MAGIC UINT64_C(0x736d75736d77) /* "wmsums" */
enum { WM_SUMS_VERSION = 1 };                  /* in config2 */

/* In config1 of a BPF_OUTPUT event that a view adds, whose periods are bytes. */
#define WM_BYTES_MAGIC UINT64_C(0x73657479626d77) /* "wmbytes" */

static inline bool wm_attr_counts_bytes(const struct wm_attr *attr)
{
	return (attr->config1 == WM_BYTES_MAGIC && attr->type == WM_TYPE_SOFTWARE) ||
	       wm_op_unit(wm_op_kind_of(attr)) == WM_UNIT_BYTES;
}

/* Of an event's periods. They pass for counts if it is not known. */
static inline enum wm_unit wm_attr_unit(const struct wm_attr *attr)
{
	if (wm_attr_weighs_time(attr))
		return WM_UNIT_NANOSECONDS;
	return wm_attr_counts_bytes(attr) ? WM_UNIT_BYTES : WM_UNIT_TIMES;
}

/* As JSON has it: NULL for counts. */
static inline const char *wm_unit_name(enum wm_unit unit)
{
	return unit == WM_UNIT_NANOSECONDS ? "ns" : unit == WM_UNIT_BYTES ? "bytes" : NULL;
}

static inline bool wm_attr_holds_sums(const struct wm_attr *attr)
{
	/* Sums of operations keep their kind's attr, with a weight in place of the raw data. */
	bool of_ops =
		(attr->sample_type & (WM_SAMPLE_WEIGHT | WM_SAMPLE_RAW)) == WM_SAMPLE_WEIGHT &&
		wm_op_kind_of(attr);

	return (attr->config1 == WM_SUMS_MAGIC || of_ops) && attr->type == WM_TYPE_SOFTWARE &&
	       attr->sample_period;
}

/* Sums that say neither their unit nor how many samples they have. */
static inline bool wm_attr_is_folded(const struct wm_attr *attr)
{
	return wm_attr_holds_sums(attr) && !(attr->sample_type & WM_SAMPLE_WEIGHT);
}

/* How many samples a record stands for. */
static inline uint64_t wm_samples_in(const struct wm_attr *attr, const struct wm_sample *sample)
{
	if (wm_unlikely(wm_ip_is_unsampled(sample->ip)))
		return 0;
	if (wm_likely(!wm_attr_holds_sums(attr)))
		return 1;
	return wm_attr_is_folded(attr) ? WM_MAX(sample->period / attr->sample_period, 1)
				       : sample->weight;
}
