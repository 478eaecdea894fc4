/* Mappings for programs: JSON and CSV. */
#include <inttypes.h>
#include <stdio.h>

#include "analysis/maps/maps.h"
#include "base/text/escape.h"
#include "base/text/json.h"

#define IDENTITY_COLUMNS "device,inode,generation,build_id"

static void json_identity(struct wm_json *json, const struct wm_inode *inode,
			  const struct wm_build_id *id)
{
	bool known = wm_inode_is_known(inode);
	char text[WM_BUILD_ID_TEXT];

	snprintf(text, sizeof(text), "%u:%u", inode->major, inode->minor);
	wm_json_string(json, "device", known ? text : NULL);
	wm_json_u64_if(json, "inode", known, inode->number);
	wm_json_u64_if(json, "generation", known, inode->generation);
	wm_json_string(json, "build_id", id->size ? wm_build_id_text(id, text) : NULL);
}

static void csv_identity(struct wm_out *out, const struct wm_inode *inode,
			 const struct wm_build_id *id)
{
	char text[WM_BUILD_ID_TEXT];

	if (wm_inode_is_known(inode))
		wm_out_printf(out, "%u:%u,%" PRIu64 ",%" PRIu64, inode->major, inode->minor,
			      inode->number, inode->generation);
	else
		wm_out_text(out, ",,");
	wm_out_printf(out, ",%s,", wm_build_id_text(id, text));
}

static void json_begin_process(struct wm_json *json, const struct wm_maps_process *process)
{
	wm_json_begin_object(json, NULL);
	wm_json_i64(json, "pid", process->pid);
	wm_json_string(json, "comm", process->comm);
}

static void csv_process(struct wm_out *out, const struct wm_maps_process *process)
{
	wm_out_printf(out, "%d,", process->pid);
	wm_out_csv(out, process->comm);
}

static void json_mapping(const struct wm_maps *maps, const struct wm_mapping *mapping,
			 struct wm_json *json)
{
	struct wm_mapping_facts facts = wm_maps_facts(maps, mapping);

	wm_json_begin_object(json, NULL);
	wm_json_address(json, "start", mapping->start);
	wm_json_address(json, "end", mapping->end);
	wm_json_string(json, "mode", facts.permissions);
	wm_json_u64(json, "offset", facts.offset);
	json_identity(json, &facts.inode, &facts.build_id);
	wm_json_string(json, "path", facts.name);
	wm_json_end_object(json);
}

void wm_maps_write_json(const struct wm_maps *maps, struct wm_out *out)
{
	struct wm_json json = { out };

	wm_json_begin_object(&json, NULL);
	wm_json_begin_array(&json, "processes");
	wm_vec_each(process, &maps->processes) {
		if (!process->shown.count)
			continue;
		json_begin_process(&json, process);
		wm_json_bool(&json, "exited", process->exit_time != UINT64_MAX);
		wm_json_begin_array(&json, "mappings");
		wm_vec_each(mapping, &process->shown)
			json_mapping(maps, mapping, &json);
		wm_json_end_array(&json);
		wm_json_end_object(&json);
	}
	wm_json_end_array(&json);
	wm_json_end_object(&json);
}

void wm_maps_write_csv(const struct wm_maps *maps, struct wm_out *out)
{
	wm_out_text(out, "pid,comm,start,end,mode,offset," IDENTITY_COLUMNS ",path\n");
	wm_vec_each(process, &maps->processes) {
		wm_vec_each(mapping, &process->shown) {
			struct wm_mapping_facts facts = wm_maps_facts(maps, mapping);

			csv_process(out, process);
			wm_out_printf(out, ",0x%" PRIx64 ",0x%" PRIx64 ",", mapping->start,
				      mapping->end);
			wm_out_csv(out, facts.permissions);
			wm_out_printf(out, ",%" PRIu64 ",", facts.offset);
			csv_identity(out, &facts.inode, &facts.build_id);
			wm_out_csv(out, facts.name);
			wm_out_char(out, '\n');
		}
	}
}

static void json_sharing(const struct wm_maps *maps, const struct wm_sharing *sharing,
			 struct wm_json *json)
{
	const struct wm_maps_file *file = &maps->files.items[sharing->uses->key.file];

	wm_json_begin_object(json, NULL);
	json_identity(json, &file->key.inode, &file->key.build_id);
	wm_json_string(json, "path", file->path);
	if (sharing->uses->key.offset == WM_WHOLE_FILE)
		wm_json_u64(json, "common_bytes", sharing->bytes);
	else
		wm_json_u64(json, "offset", sharing->uses->key.offset);
	wm_json_begin_array(json, "processes");
	for (const struct wm_use *use = sharing->uses; use < sharing->uses + sharing->count;
	     use++) {
		json_begin_process(json, &maps->processes.items[use->key.process]);
		wm_json_string(json, "path", use->path);
		wm_json_address(json, "address", use->address);
		wm_json_u64(json, "samples", use->samples);
		wm_json_bool(json, "may_be_copy", use->may_be_copy);
		wm_json_end_object(json);
	}
	wm_json_end_array(json);
	wm_json_end_object(json);
}

void wm_shared_write_json(const struct wm_maps *maps, struct wm_out *out)
{
	struct wm_json json = { out };

	wm_json_begin_object(&json, NULL);
	wm_json_begin_array(&json, "files");
	wm_vec_each(sharing, &maps->shared_files)
		json_sharing(maps, sharing, &json);
	wm_json_end_array(&json);
	wm_json_begin_array(&json, "pages");
	wm_vec_each(sharing, &maps->shared_pages)
		json_sharing(maps, sharing, &json);
	wm_json_end_array(&json);
	wm_json_end_object(&json);
}

static void csv_sharing(const struct wm_maps *maps, const struct wm_sharing *sharing,
			struct wm_out *out)
{
	const struct wm_maps_file *file = &maps->files.items[sharing->uses->key.file];

	for (const struct wm_use *use = sharing->uses; use < sharing->uses + sharing->count;
	     use++) {
		bool is_file = use->key.offset == WM_WHOLE_FILE;

		wm_out_text(out, is_file ? "file," : "page,");
		csv_identity(out, &file->key.inode, &file->key.build_id);
		wm_out_csv(out, use->path);
		wm_out_printf(out, is_file ? ",%" PRIu64 ",," : ",,%" PRIu64 ",",
			      is_file ? sharing->bytes : use->key.offset);
		csv_process(out, &maps->processes.items[use->key.process]);
		wm_out_printf(out, ",0x%" PRIx64 ",%" PRIu64 ",%s\n", use->address, use->samples,
			      use->may_be_copy ? "true" : "false");
	}
}

void wm_shared_write_csv(const struct wm_maps *maps, struct wm_out *out)
{
	wm_out_text(out, "kind," IDENTITY_COLUMNS
			 ",path,common_bytes,offset,pid,comm,address,samples,may_be_copy\n");
	wm_vec_each(sharing, &maps->shared_files)
		csv_sharing(maps, sharing, out);
	wm_vec_each(sharing, &maps->shared_pages)
		csv_sharing(maps, sharing, out);
}
