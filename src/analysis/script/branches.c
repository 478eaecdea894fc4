#include "analysis/script/branches.h"

#include <inttypes.h>

#include "base/text/escape.h"

struct notation {
	struct wm_profile *profile;
	const struct wm_view *view;
	enum wm_field field;
	bool with_dso;
};

static void write_number(uint64_t number, struct wm_out *out)
{
	wm_out_text(out, "0x");
	wm_out_hex(out, number, 0, ' ');
}

static int write_function(struct wm_profile *profile, uint32_t location, struct wm_out *out)
{
	const struct wm_frames *frames = wm_names_of(wm_profile_names(profile), location);

	if (!frames)
		return -ENOMEM;
	wm_out_plain(out, frames->items[0].function);
	if (frames->known) {
		wm_out_char(out, '+');
		write_number(frames->function_offset, out);
	}
	return 0;
}

static int write_address(const struct notation *notation, uint64_t address, struct wm_out *out)
{
	struct wm_profile *profile = notation->profile;

	if (notation->field == WM_FIELD_BRSTACK) {
		write_number(address, out);
		return 0;
	}

	/* A branch may leave the sample's mode. */
	uint32_t location =
		wm_locate(wm_profile_locations(profile), notation->view, address, WM_MODE_UNKNOWN);

	if (location == WM_NONE)
		return -ENOMEM;
	if (notation->field == WM_FIELD_BRSTACKOFF)
		write_number(wm_profile_location(profile, location)->key.offset, out);
	else if (write_function(profile, location, out) < 0)
		return -ENOMEM;
	if (notation->with_dso) {
		wm_out_char(out, '(');
		wm_out_plain(out, wm_profile_dso_at(profile, location)->key.name);
		wm_out_char(out, ')');
	}
	return 0;
}

/* /predicted or missed/in a transaction/aborted/cycles/kind */
static void write_flags(uint64_t flags, struct wm_out *out)
{
	static const char *const kinds[16] = {
		"",       "COND",      "UNCOND",   "IND",  "CALL", "IND_CALL", "RET",   "SYSCALL",
		"SYSRET", "COND_CALL", "COND_RET", "ERET", "IRQ",  "SERROR",   "NO_TX", "OTHER",
	};
	enum { MISSED = 1, PREDICTED = 2, IN_TRANSACTION = 4, ABORTED = 8, CYCLES = 4, KIND = 20 };

	wm_out_bytes(out, flags & PREDICTED ? "/P" : flags & MISSED ? "/M" : "/-", 2);
	wm_out_bytes(out, flags & IN_TRANSACTION ? "/X" : "/-", 2);
	wm_out_bytes(out, flags & ABORTED ? "/A/" : "/-/", 3);
	wm_out_decimal(out, (uint16_t)(flags >> CYCLES), 0, ' ');
	wm_out_char(out, '/');
	wm_out_text(out, kinds[flags >> KIND & 0xf]);
	wm_out_char(out, ' ');
}

static int write_entries(const struct notation *notation, struct wm_words entries,
			 struct wm_out *out)
{
	for (size_t i = 0; i < entries.count; i += WM_BRANCH_WORDS) {
		wm_out_char(out, ' ');
		if (write_address(notation, entries.items[i], out) < 0)
			return -ENOMEM;
		wm_out_char(out, '/');
		if (write_address(notation, entries.items[i + 1], out) < 0)
			return -ENOMEM;
		write_flags(entries.items[i + 2], out);
	}
	return 0;
}

int wm_write_branches(const struct wm_branches *branches, uint64_t fields,
		      struct wm_profile *profile, const struct wm_view *view, struct wm_out *out)
{
	struct notation notation = { profile, view, .with_dso = fields & WM_FIELD(DSO) };
	bool written = false;

	for (notation.field = WM_FIELD_BRSTACK; notation.field <= WM_FIELD_BRSTACKOFF;
	     notation.field++) {
		if (!(fields & WM_BIT(notation.field)))
			continue;
		if (write_entries(&notation, branches->entries, out) < 0)
			return -ENOMEM;
		written = true;
	}
	for (size_t i = 0; written && i < branches->counters.count; i++) {
		wm_out_text(out, i ? "," : " branch_counters:");
		wm_out_printf(out, "%#" PRIx64, branches->counters.items[i]);
	}
	return 0;
}
