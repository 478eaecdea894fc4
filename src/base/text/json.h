/*
 * Writes JSON, and keeps track of the commas. key is NULL for an element of an array or the whole
 * document. Each object in an array gets a line of its own.
 */
#pragma once

#include "base/out.h"

struct wm_json {
	struct wm_out *out;
	bool needs_comma;
	unsigned depth;
};

void wm_json_begin_object(struct wm_json *json, const char *key);
void wm_json_end_object(struct wm_json *json);
void wm_json_begin_array(struct wm_json *json, const char *key);
void wm_json_end_array(struct wm_json *json);

/* A NULL text is written as null. */
void wm_json_string(struct wm_json *json, const char *key, const char *text);
void wm_json_u64(struct wm_json *json, const char *key, uint64_t value);
/* null unless it is known. */
void wm_json_u64_if(struct wm_json *json, const char *key, bool known, uint64_t value);
/* As "0x1f", since many readers of JSON round numbers of more than 53 bits. */
void wm_json_address(struct wm_json *json, const char *key, uint64_t address);
void wm_json_i64(struct wm_json *json, const char *key, int64_t value);
/* value, divided by ten to the power of digits, exactly. */
void wm_json_scaled(struct wm_json *json, const char *key, uint64_t value, unsigned digits);
/* null if it is not finite. */
void wm_json_double(struct wm_json *json, const char *key, double value);
void wm_json_bool(struct wm_json *json, const char *key, bool value);
