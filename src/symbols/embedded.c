#include "symbols/embedded.h"

enum { VERSION = 1 };

/* A string is stored as its index plus one, and NULL as 0. */
static uint32_t put_string(struct wm_embedder *embedder, const char *text)
{
	uint32_t id = text ? wm_strings_id(&embedder->strings, text, strlen(text)) : WM_NONE;

	if (text && id == WM_NONE)
		embedder->body.error = -ENOMEM;
	wm_out_varint(&embedder->body, (uint32_t)(id + 1));
	return id + 1;
}

static const char *take_string(const struct wm_embedded *embedded, struct wm_cursor *cur)
{
	uint64_t number = wm_cursor_varint(cur);

	if (number > embedded->strings.count)
		wm_cursor_fail(cur);
	return number && !cur->overrun ? embedded->strings.items[number - 1] : NULL;
}

void wm_embedder_begin_dso(struct wm_embedder *embedder, const struct wm_dso_key *key)
{
	struct wm_out *out = &embedder->body;

	put_string(embedder, key->name);
	wm_out_bytes(out, &key->inode, sizeof(key->inode));
	wm_out_varint(out, key->build_id.size);
	wm_out_bytes(out, key->build_id.bytes, key->build_id.size);
	wm_out_varint(out, key->since);
	embedder->last_offset = 0;
}

static struct wm_dso_key take_key(const struct wm_embedded *embedded, struct wm_cursor *cur)
{
	struct wm_dso_key key = { .name = take_string(embedded, cur) };

	wm_cursor_copy(cur, &key.inode, sizeof(key.inode));
	struct wm_cursor id = wm_cursor_part(cur, wm_cursor_varint(cur));

	key.build_id = wm_build_id_from(id.at, id.left);
	key.since = wm_cursor_varint(cur);
	return key;
}

static void put_frame(struct wm_embedder *embedder, const struct wm_source_frame *frame)
{
	uint64_t key = (uint64_t)put_string(embedder, frame->function) << 32;

	key |= put_string(embedder, frame->file);
	wm_out_varint(&embedder->body, frame->line);
	if (!frame->start_line)
		return;

	struct wm_stored_start_line *start = wm_table_put(&embedder->start_lines, &key);

	if (start)
		start->line = frame->start_line;
	else
		embedder->body.error = -ENOMEM;
}

/* A place begins with its depth plus one, so that 0 can end the list. */
void wm_embedder_add_place(struct wm_embedder *embedder, uint64_t offset, uint64_t since,
			   const struct wm_place *place)
{
	struct wm_out *out = &embedder->body;

	wm_out_varint(out, place->depth + 1);
	wm_out_varint(out, offset - embedder->last_offset);
	wm_out_varint(out, since);
	wm_out_varint(out, place->depth ? place->function_offset : 0);
	for (uint32_t i = 0; i < place->depth; i++)
		put_frame(embedder, &place->frames[i]);
	embedder->last_offset = offset;
}

/* Adds to where's offset. False at the end of the list. */
static bool take_place(const struct wm_embedded *embedded, struct wm_cursor *cur,
		       struct wm_embedded_place *where, struct wm_place *place)
{
	const uint8_t *start = cur->at;
	uint64_t depth = wm_cursor_varint(cur);

	if (depth-- == 0)
		return false;
	if (depth > WM_MAX_INLINES)
		wm_cursor_fail(cur);
	where->offset += wm_cursor_varint(cur);
	where->since = wm_cursor_varint(cur);
	place->function_offset = wm_cursor_varint(cur);
	for (place->depth = 0; place->depth < depth && !cur->overrun; place->depth++) {
		struct wm_source_frame *frame = &place->frames[place->depth];

		frame->function = take_string(embedded, cur);
		frame->file = take_string(embedded, cur);
		frame->line = (uint32_t)wm_cursor_varint(cur);
		frame->start_line = 0;
		if (!frame->function)
			wm_cursor_fail(cur);
	}
	where->encoded = (struct wm_bytes){ start, (size_t)(cur->at - start) };
	return !cur->overrun;
}

void wm_embedder_end_dso(struct wm_embedder *embedder, const char *problem)
{
	wm_out_varint(&embedder->body, 0);
	put_string(embedder, problem);
}

int wm_embedder_finish(struct wm_embedder *embedder, struct wm_out *out)
{
	int rc = embedder->body.error;

	wm_out_varint(out, VERSION);
	wm_out_varint(out, embedder->strings.all.count);
	wm_vec_each(text, &embedder->strings.all)
		wm_out_bytes(out, *text, strlen(*text) + 1);
	wm_out_bytes(out, embedder->body.data, embedder->body.size);
	wm_out_free(&embedder->body);
	wm_strings_free(&embedder->strings);
	wm_table_free(&embedder->start_lines);
	return rc < 0 ? rc : out->error;
}

static int read_dso(struct wm_embedded *embedded, struct wm_cursor *cur,
		    struct wm_strings *dso_names)
{
	struct wm_dso_key key = take_key(embedded, cur);
	struct wm_embedded_place where = {};
	struct wm_place place;

	if (!key.name || cur->overrun)
		return -EBADMSG;
	key.name = wm_strings_intern(dso_names, key.name);
	struct wm_embedded_dso *dso = key.name ? wm_table_put(&embedded->dsos, &key) : NULL;

	if (!dso)
		return -ENOMEM;
	while (take_place(embedded, cur, &where, &place))
		if (!wm_vec_push(&dso->places, where))
			return -ENOMEM;
	dso->problem = take_string(embedded, cur);
	return 0;
}

int wm_embedded_read(struct wm_embedded *embedded, struct wm_bytes bytes,
		     struct wm_strings *dso_names)
{
	struct wm_cursor cur = wm_cursor_over(bytes.data, bytes.size, false);
	int rc = wm_cursor_varint(&cur) == VERSION ? 0 : -ENOTSUP;

	for (uint64_t left = wm_cursor_varint(&cur); rc == 0 && left > 0 && !cur.overrun; left--)
		if (!wm_vec_push(&embedded->strings, wm_cursor_string(&cur)))
			rc = -ENOMEM;
	while (rc == 0 && cur.left)
		rc = read_dso(embedded, &cur, dso_names);
	if (rc == 0 && cur.overrun)
		rc = -EBADMSG;
	if (rc < 0)
		wm_embedded_free(embedded);
	return rc;
}

void wm_embedded_free(struct wm_embedded *embedded)
{
	wm_vec_each(dso, &embedded->dsos)
		wm_vec_free(&dso->places);
	wm_table_free(&embedded->dsos);
	wm_table_free(&embedded->start_lines);
	wm_table_free(&embedded->calls);
	wm_vec_free(&embedded->strings);
}

const struct wm_embedded_place *wm_embedded_find(const struct wm_embedded_dso *dso, uint64_t offset,
						 uint64_t time, uint64_t *until)
{
	*until = UINT64_MAX;
	for (size_t i = wm_vec_count_up_to(&dso->places, offset, offset); i > 0; i--) {
		const struct wm_embedded_place *found = &dso->places.items[i - 1];

		if (found->offset != offset)
			break;
		if (found->since <= time)
			return found;
		*until = found->since;
	}
	return NULL;
}

void wm_embedded_describe(const struct wm_embedded *embedded, const struct wm_embedded_place *found,
			  struct wm_place *place)
{
	struct wm_cursor cur = wm_cursor_over(found->encoded.data, found->encoded.size, false);

	take_place(embedded, &cur, &(struct wm_embedded_place){}, place);
}

void wm_embedder_put_start_lines(const struct wm_embedder *embedder, struct wm_out *part)
{
	wm_out_varint(part, VERSION);
	wm_vec_each(start, &embedder->start_lines) {
		wm_out_varint(part, start->key >> 32);
		wm_out_varint(part, (uint32_t)start->key);
		wm_out_varint(part, start->line);
	}
}

static int take_start_line(struct wm_embedded *embedded, struct wm_cursor *cur)
{
	struct wm_source_function key = { .function = take_string(embedded, cur) };

	key.file = take_string(embedded, cur);

	struct wm_start_line *start = wm_table_put(&embedded->start_lines, &key);

	if (start)
		start->line = (uint32_t)wm_cursor_varint(cur);
	return start ? 0 : -ENOMEM;
}

void wm_embedded_add_start_lines(const struct wm_embedded *embedded, struct wm_place *place)
{
	for (struct wm_source_frame *frame = place->frames; frame < place->frames + place->depth;
	     frame++) {
		const struct wm_start_line *start =
			wm_table_get(&embedded->start_lines,
				     &(struct wm_source_function){ frame->function, frame->file });

		frame->start_line = start ? start->line : 0;
	}
}

void wm_embedder_put_call(const struct wm_call_key *key, const struct wm_call_path *path,
			  struct wm_out *part)
{
	if (!part->size)
		wm_out_varint(part, VERSION);
	wm_out_varint(part, key->caller_dso);
	wm_out_varint(part, key->caller_offset);
	wm_out_varint(part, key->callee_dso);
	wm_out_varint(part, key->callee_offset);
	wm_out_varint(part, path->callee_variant);
	wm_out_varint(part, path->count);
	for (const struct wm_jump *jump = path->jumps; jump < path->jumps + path->count; jump++) {
		wm_out_varint(part, jump->offset << 1 | jump->in_callees_file);
		wm_out_varint(part, jump->variant);
	}
}

static void take_path(struct wm_cursor *cur, struct wm_call_path *path)
{
	path->callee_variant = (uint16_t)wm_cursor_varint(cur);

	uint64_t count = wm_cursor_varint(cur);

	if (count > WM_MAX_JUMPS)
		wm_cursor_fail(cur);
	for (path->count = 0; path->count < count && !cur->overrun; path->count++) {
		uint64_t place = wm_cursor_varint(cur);

		path->jumps[path->count] =
			(struct wm_jump){ place >> 1, (uint16_t)wm_cursor_varint(cur), place & 1 };
	}
}

static int take_call(struct wm_embedded *embedded, struct wm_cursor *cur)
{
	struct wm_call_key key = { .caller_dso = (uint32_t)wm_cursor_varint(cur) };
	struct wm_call_path path;

	key.caller_offset = wm_cursor_varint(cur);
	key.callee_dso = (uint32_t)wm_cursor_varint(cur);
	key.callee_offset = wm_cursor_varint(cur);

	struct wm_embedded_call *call = wm_table_put(&embedded->calls, &key);

	if (!call)
		return -ENOMEM;
	call->encoded = (struct wm_bytes){ cur->at, cur->left };
	take_path(cur, &path);
	return 0;
}

void wm_embedded_call_path(const struct wm_embedded *embedded, const struct wm_call_key *key,
			   struct wm_call_path *path)
{
	const struct wm_embedded_call *call = wm_table_get(&embedded->calls, key);
	struct wm_bytes encoded = call ? call->encoded : (struct wm_bytes){};
	struct wm_cursor cur = wm_cursor_over(encoded.data, encoded.size, false);

	take_path(&cur, path);
}

static int read_items(struct wm_embedded *embedded, struct wm_bytes part,
		      int (*take)(struct wm_embedded *embedded, struct wm_cursor *cur))
{
	struct wm_cursor cur = wm_cursor_over(part.data, part.size, false);
	int rc = !part.size || wm_cursor_varint(&cur) == VERSION ? 0 : -ENOTSUP;

	while (rc == 0 && cur.left)
		rc = take(embedded, &cur);
	return rc == 0 && cur.overrun ? -EBADMSG : rc;
}

int wm_embedded_read_more(struct wm_embedded *embedded, struct wm_bytes start_lines,
			  struct wm_bytes calls)
{
	int rc = read_items(embedded, start_lines, take_start_line)
			 ?: read_items(embedded, calls, take_call);

	if (rc < 0)
		wm_embedded_free(embedded);
	return rc;
}
