/* An annotation for programs: JSON and CSV. */
#include <inttypes.h>

#include "analysis/annotate/output.h"
#include "base/text/escape.h"
#include "base/text/json.h"

static void write_json_counts(struct wm_json *json, const struct wm_counts *counts)
{
	wm_json_u64(json, "samples", counts->self.samples);
	wm_json_u64(json, "period", counts->self.period);
	wm_json_u64(json, "total_samples", counts->total.samples);
	wm_json_u64(json, "total_period", counts->total.period);
}

static void write_json_file(struct wm_json *json, const struct wm_source_file *file)
{
	wm_json_begin_object(json, NULL);
	wm_json_string(json, "file", file->path);
	wm_json_string(json, "problem", file->problem);
	wm_json_bool(json, "changed", file->changed);
	wm_json_begin_array(json, "lines");
	wm_vec_each(line, &file->lines) {
		wm_json_begin_object(json, NULL);
		wm_json_u64(json, "line", line->number);
		wm_json_string(json, "text", line->text);
		write_json_counts(json, &line->counts);
		wm_json_end_object(json);
	}
	wm_json_end_array(json);
	wm_json_end_object(json);
}

static void write_json_body(struct wm_json *json, const struct wm_body *body)
{
	wm_json_begin_object(json, NULL);
	wm_json_string(json, "symbol", body->symbol);
	wm_json_address(json, "address", body->address);
	wm_json_string(json, "problem", body->problem);
	wm_json_begin_array(json, "instructions");
	wm_vec_each(code, &body->code) {
		wm_json_begin_object(json, NULL);
		wm_json_u64(json, "offset", code->offset);
		wm_json_string(json, "text", code->text);
		wm_json_string(json, "target", code->target);
		wm_json_string(json, "inlined", code->inlined);
		wm_json_string(json, "file", code->file);
		wm_json_u64_if(json, "line", code->line, code->line);
		write_json_counts(json, &code->counts);
		wm_json_end_object(json);
	}
	wm_json_end_array(json);
	wm_json_end_object(json);
}

void wm_annotation_write_json(const struct wm_annotation *annotation,
			      const struct wm_listing_options *options, struct wm_out *out)
{
	struct wm_json json = { out };

	wm_json_begin_object(&json, NULL);
	wm_json_string(&json, "event", options->event->name);
	wm_json_string(&json, "unit", wm_unit_name(wm_attr_unit(&options->event->attr)));
	wm_json_string(&json, "symbol", annotation->function.name);
	wm_json_string(&json, "dso", annotation->function.dso);
	write_json_counts(&json, &annotation->counts);
	wm_json_begin_array(&json, "files");
	wm_vec_each(file, &annotation->files)
		if (options->lines)
			write_json_file(&json, file);
	wm_json_end_array(&json);
	wm_json_begin_array(&json, "bodies");
	wm_vec_each(body, &annotation->bodies)
		write_json_body(&json, body);
	wm_json_end_array(&json);
	wm_json_end_object(&json);
}

static void end_csv_row(const char *path, uint32_t line, const struct wm_counts *counts,
			const char *text, struct wm_out *out)
{
	wm_out_csv(out, path ?: "");
	wm_out_char(out, ',');
	if (line)
		wm_out_decimal(out, line, 0, 0);
	wm_out_printf(out, ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",",
		      counts->self.samples, counts->self.period, counts->total.samples,
		      counts->total.period);
	wm_out_csv(out, text ?: "");
	wm_out_char(out, '\n');
}

void wm_annotation_write_csv(const struct wm_annotation *annotation,
			     const struct wm_listing_options *options, struct wm_out *out)
{
	wm_out_text(
		out,
		"kind,symbol,offset,file,line,samples,period,total_samples,total_period,text\n");
	for (size_t i = 0; options->lines && i < annotation->files.count; i++) {
		const struct wm_source_file *file = &annotation->files.items[i];

		wm_vec_each(line, &file->lines) {
			wm_out_text(out, "line,");
			wm_out_csv(out, annotation->function.name);
			wm_out_text(out, ",,");
			end_csv_row(file->path, line->number, &line->counts, line->text, out);
		}
	}
	wm_vec_each(body, &annotation->bodies) {
		wm_vec_each(code, &body->code) {
			wm_out_text(out, "instruction,");
			wm_out_csv(out, body->symbol);
			wm_out_printf(out, ",%" PRIu64 ",", code->offset);
			end_csv_row(code->file, code->line, &code->counts, code->text, out);
		}
	}
}
