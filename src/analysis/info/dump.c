#include <inttypes.h>

#include "analysis/info/info.h"
#include "analysis/script/record_text.h"

enum { BYTES_A_LINE = 16 };

static void write_line_of_bytes(struct wm_bytes bytes, size_t start, struct wm_out *out)
{
	size_t count = WM_MIN(bytes.size - start, (size_t)BYTES_A_LINE);

	wm_out_text(out, "    ");
	wm_out_hex(out, start, 4, '0');
	wm_out_char(out, ':');
	for (size_t i = start; i < start + count; i++) {
		wm_out_char(out, ' ');
		wm_out_hex(out, bytes.data[i], 2, '0');
	}
	wm_out_repeat(out, ' ', 3 * (BYTES_A_LINE - count) + 2);
	for (const uint8_t *byte = bytes.data + start; byte < bytes.data + start + count; byte++)
		wm_out_char(out, (char)(*byte >= ' ' && *byte <= '~' ? *byte : '.'));
	wm_out_char(out, '\n');
}

int wm_info_dump(struct wm_reader *reader, struct wm_out *out, struct wm_error *err)
{
	struct wm_entry entry;
	int rc = 0;

	while (!out->error && (rc = wm_reader_next(reader, &entry, err)) > 0) {
		wm_out_printf(out, "%" PRIu64 " %#" PRIx64 " [%#zx]: ", entry.record.sample.time,
			      entry.offset, entry.bytes.size);
		wm_write_record(wm_reader_header(reader), &entry, out);
		wm_out_char(out, '\n');
		for (size_t start = 0; start < entry.bytes.size; start += BYTES_A_LINE)
			write_line_of_bytes(entry.bytes, start, out);
	}
	return WM_MIN(rc, 0);
}
