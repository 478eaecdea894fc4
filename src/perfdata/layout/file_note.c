#include "perfdata/layout/file_note.h"

#include <limits.h>

#include "perfdata/layout/format.h"

#define EXTENSION_MAGIC UINT64_C(0x3145544f4e4d5700) /* "\0WMNOTE1": the digit is the version */
#define USER_MAGIC UINT64_C(0x31524553554d5700)      /* "\0WMUSER1" */
#define VERSION_MASK (UINT64_C(0xff) << 56)

enum { MISC_HAS_SIZE = 1 << 15, HOST_PID = -1, EXTENSION_SIZE = 48, USER_SIZE = 24 };

/* It comes before the extension, which readers find from the record's end. */
static void decode_user(struct wm_cursor cur, struct wm_file_note *note)
{
	if (cur.left < USER_SIZE + EXTENSION_SIZE)
		return;
	wm_cursor_take(&cur, cur.left - USER_SIZE - EXTENSION_SIZE);
	if (wm_cursor_u64(&cur) != USER_MAGIC)
		return;
	note->user.user = wm_cursor_u32(&cur);
	note->user.group = wm_cursor_u32(&cur);
	note->contained = wm_cursor_u64(&cur) & 1;
}

static void decode_extension(struct wm_cursor *cur, struct wm_file_note *note)
{
	if (cur->left < EXTENSION_SIZE)
		return;
	wm_cursor_take(cur, cur->left - EXTENSION_SIZE);

	uint64_t magic = wm_cursor_u64(cur);

	note->too_new = !((magic ^ EXTENSION_MAGIC) & ~VERSION_MASK) && magic > EXTENSION_MAGIC;
	if (magic != EXTENSION_MAGIC)
		return;
	note->verified = true;
	note->inode.major = wm_cursor_u32(cur);
	note->inode.minor = wm_cursor_u32(cur);
	note->inode.number = wm_cursor_u64(cur);
	note->inode.generation = wm_cursor_u64(cur);
	note->since = wm_cursor_u64(cur);
	note->modified = wm_cursor_u64(cur);
}

bool wm_file_note_decode(struct wm_cursor *cur, struct wm_file_note *note)
{
	uint8_t id[WM_BUILD_ID_MAX + 4]; /* then its size, and padding */

	wm_cursor_u32(cur);
	uint16_t misc = wm_cursor_u16(cur);
	struct wm_cursor body =
		wm_cursor_part(cur, wm_cursor_u16(cur) - sizeof(struct wm_record_header));

	wm_cursor_u32(&body);
	wm_cursor_copy(&body, id, sizeof(id));
	*note = (struct wm_file_note){
		.path = wm_cursor_string(&body),
		.build_id = wm_build_id_from(id, misc & MISC_HAS_SIZE ? id[WM_BUILD_ID_MAX]
								      : sizeof(id)),
		.mode = misc & WM_MISC_MODE_MASK,
	};
	if (wm_build_id_equal(&note->build_id, &(struct wm_build_id){}))
		note->build_id.size = 0;
	decode_user(body, note);
	decode_extension(&body, note);
	return !body.overrun;
}

void wm_file_note_encode(const struct wm_file_note *note, struct wm_out *out)
{
	size_t length = strnlen(note->path, PATH_MAX);
	size_t fixed = sizeof(struct wm_record_header) + sizeof(uint32_t) + sizeof(note->build_id);
	size_t padded = WM_ALIGN_UP(fixed + length + 1, 8);
	struct wm_record_header header = {
		.type = WM_RECORD_HEADER_BUILD_ID,
		.misc = note->mode | MISC_HAS_SIZE,
		.size = (uint16_t)(padded + (note->verified ? USER_SIZE + EXTENSION_SIZE : 0)),
	};

	wm_out_bytes(out, &header, sizeof(header));
	wm_out_u32(out, (uint32_t)HOST_PID);
	wm_out_bytes(out, &note->build_id, sizeof(note->build_id));
	wm_out_bytes(out, note->path, length);
	wm_out_repeat(out, 0, padded - fixed - length);
	if (!note->verified)
		return;
	wm_out_u64(out, USER_MAGIC);
	wm_out_bytes(out, &note->user, sizeof(note->user));
	wm_out_u64(out, note->contained);
	wm_out_u64(out, EXTENSION_MAGIC);
	wm_out_bytes(out, &note->inode, sizeof(note->inode));
	wm_out_u64(out, note->since);
	wm_out_u64(out, note->modified);
}
