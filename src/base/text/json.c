#include "base/text/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/text/escape.h"

static void begin_value(struct wm_json *json, const char *key)
{
	if (json->needs_comma)
		wm_out_char(json->out, ',');
	json->needs_comma = true;
	if (key) {
		wm_out_json(json->out, key);
		wm_out_char(json->out, ':');
	}
}

static void open_with(struct wm_json *json, const char *key, const char *bracket)
{
	begin_value(json, key);
	wm_out_text(json->out, bracket);
	json->needs_comma = false;
	json->depth++;
}

static void close_with(struct wm_json *json, char bracket)
{
	wm_out_char(json->out, bracket);
	json->needs_comma = true;
	if (--json->depth == 0)
		wm_out_char(json->out, '\n');
}

void wm_json_begin_object(struct wm_json *json, const char *key)
{
	open_with(json, key, !key && json->depth ? "\n{" : "{");
}

void wm_json_end_object(struct wm_json *json)
{
	close_with(json, '}');
}

void wm_json_begin_array(struct wm_json *json, const char *key)
{
	open_with(json, key, "[");
}

void wm_json_end_array(struct wm_json *json)
{
	close_with(json, ']');
}

void wm_json_string(struct wm_json *json, const char *key, const char *text)
{
	begin_value(json, key);
	if (text)
		wm_out_json(json->out, text);
	else
		wm_out_text(json->out, "null");
}

void wm_json_u64(struct wm_json *json, const char *key, uint64_t value)
{
	begin_value(json, key);
	wm_out_decimal(json->out, value, 0, 0);
}

void wm_json_scaled(struct wm_json *json, const char *key, uint64_t value, unsigned digits)
{
	uint64_t unit = 1;

	for (unsigned i = 0; i < digits; i++)
		unit *= 10;
	wm_json_u64(json, key, value / unit);
	if (value % unit) {
		wm_out_char(json->out, '.');
		wm_out_decimal(json->out, value % unit, digits, '0');
	}
}

void wm_json_u64_if(struct wm_json *json, const char *key, bool known, uint64_t value)
{
	if (known)
		wm_json_u64(json, key, value);
	else
		wm_json_string(json, key, NULL);
}

void wm_json_address(struct wm_json *json, const char *key, uint64_t address)
{
	char text[24];

	snprintf(text, sizeof(text), "0x%" PRIx64, address);
	wm_json_string(json, key, text);
}

void wm_json_i64(struct wm_json *json, const char *key, int64_t value)
{
	begin_value(json, key);
	if (value < 0)
		wm_out_char(json->out, '-');
	wm_out_decimal(json->out, value < 0 ? -(uint64_t)value : (uint64_t)value, 0, 0);
}

void wm_json_double(struct wm_json *json, const char *key, double value)
{
	begin_value(json, key);
	if (isfinite(value))
		wm_out_printf(json->out, "%.15g", value);
	else
		wm_out_text(json->out, "null");
}

void wm_json_bool(struct wm_json *json, const char *key, bool value)
{
	begin_value(json, key);
	wm_out_text(json->out, value ? "true" : "false");
}
