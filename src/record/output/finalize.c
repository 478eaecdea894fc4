#include "record/output/finalize.h"

#include "symbols/embed.h"

/* perf knows a file by its path, so a path that has held several builds gets no id at all. */
static int list_build_ids(struct wm_header *header, const struct wm_dsos *dsos)
{
	WM_TABLE(struct listed {
		const char *key;
		struct wm_file_note note;
		bool ambiguous;
	}) paths = {};
	int rc = 0;

	wm_vec_each(dso, &dsos->all) {
		bool certain, in_kernel = dso->kind == WM_DSO_KERNEL || dso->kind == WM_DSO_MODULE;
		struct wm_build_id id = wm_dsos_build_id(dsos, dso, &certain);
		struct listed *entry = id.size ? wm_table_put(&paths, &dso->key.name) : NULL;

		if (!entry) {
			rc = id.size ? -ENOMEM : rc;
			continue;
		}
		entry->ambiguous |=
			entry->note.path && !wm_build_id_equal(&entry->note.build_id, &id);
		entry->note = (struct wm_file_note){ dso->key.name, id,
						     in_kernel ? WM_MODE_KERNEL : WM_MODE_USER };
	}
	header->build_ids.count = 0;
	wm_vec_each(entry, &paths)
		if (!entry->ambiguous && !wm_vec_push(&header->build_ids, entry->note))
			rc = -ENOMEM;
	wm_table_free(&paths);
	return rc;
}

int wm_finalize_recording(struct wm_writer *writer, struct wm_header *header,
			  struct wm_tracker *tracker, struct wm_cpu_time cpu_time,
			  const char *why_no_bpf)
{
	WM_AUTO_OUT struct wm_out trailer = WM_OUT_MEMORY;
	WM_AUTO_OUT struct wm_out part = WM_OUT_MEMORY;
	/* Naming can take seconds, and the records should be safe by then. */
	int rc = wm_writer_flush(writer);

	if (rc == 0)
		rc = list_build_ids(header, &tracker->machine.dsos);
	if (rc == 0)
		rc = wm_embed_names(&tracker->locations, &trailer);
	if (rc < 0)
		return rc;
	wm_out_bytes(&part, &cpu_time, sizeof(cpu_time));
	wm_trailer_add(&trailer, WM_TRAILER_CPU_TIME, &part);
	part.size = 0;
	wm_out_bytes(&part, why_no_bpf, strlen(why_no_bpf) + 1);
	wm_trailer_add(&trailer, WM_TRAILER_SOURCE, &part);
	return wm_writer_finish(writer, header, &trailer);
}
