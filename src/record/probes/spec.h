/*
 * A probe as its user writes it:
 *
 *	SPEC  = [NAME=]POINT[..POINT][,label=VALUE][,id=VALUE]
 *	POINT = [FILE:]FUNCTION | FILE+0xOFFSET | usdt:[FILE:]PROVIDER:PROBE
 *	VALUE = argN | str(argN) | str(argN,argN)
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"

enum { WM_MAX_PROBES = 16, WM_MAX_ARGUMENTS = 12, WM_LONGEST_PROBE_NAME = 512 };

struct wm_point {
	enum { WM_NO_POINT, WM_AT_FUNCTION, WM_AT_ADDRESS, WM_AT_USDT } kind;
	const char *file; /* NULL for any of the target's */
	const char *provider;
	const char *name;
	uint64_t address; /* as the file was linked */
};

/* Arguments count from 1, and 0 is none. */
struct wm_value_spec {
	uint8_t argument;
	uint8_t length; /* the argument that has the length of a text without a NUL */
	bool is_text;
};

struct wm_probe_spec {
	char *strings; /* holds all of the below */
	const char *name;
	struct wm_point begin;
	struct wm_point end; /* WM_NO_POINT for the return of a function */
	struct wm_value_spec label;
	struct wm_value_spec id;
};

typedef WM_VEC(struct wm_probe_spec) wm_probe_specs;

/* Appends one. -EINVAL if the text is wrong. */
int wm_probe_parse(const char *text, wm_probe_specs *specs, struct wm_error *err);
void wm_probe_specs_free(wm_probe_specs *specs);

bool wm_same_point(const struct wm_point *a, const struct wm_point *b);
