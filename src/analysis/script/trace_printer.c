#include "analysis/script/trace_printer.h"

#include <dlfcn.h>
#include <traceevent/event-parse.h>

/* clang-format off */
#define FUNCTIONS(X) \
	X(tep_alloc) X(tep_find_event) X(tep_parse_format) X(tep_parse_printk_formats) \
	X(tep_print_event) X(tep_print_fields) X(tep_data_type) X(tep_set_file_bigendian) \
	X(tep_set_function_resolver) X(tep_set_long_size) X(trace_seq_init) X(trace_seq_reset) \
	X(trace_seq_terminate)
/* clang-format on */

#define DECLARE(function) __typeof__(function) *(function);
#define LOOK_UP(function) &&(printer->function = dlsym(library, #function))

struct wm_trace_printer {
	FUNCTIONS(DECLARE)
	const struct wm_tracing *tracing;
	struct tep_handle *handle;
	struct trace_seq text;
	/*
	 * A sample with zeros after it, as far as the offset and length of a dynamic field reach.
	 */
	uint8_t padded[2 * UINT16_MAX + 2];
};

static char *name_kernel_function(void *context, unsigned long long *address, char **module)
{
	struct wm_profile *profile = context;
	struct wm_code_point point = wm_view_point(wm_profile_machine(profile), &(struct wm_view){},
						   *address, WM_MODE_KERNEL);
	struct wm_place place;
	const char *problem;

	*module = NULL;
	if (wm_symbolizer_describe(wm_profile_symbolizer(profile), point, WM_WANT_FUNCTION, &place,
				   &problem) < 0 ||
	    !place.depth)
		return NULL;
	*address -= place.function_offset;
	return (char *)place.frames[0].function;
}

struct wm_trace_printer *wm_trace_printer_create(struct wm_profile *profile)
{
	const struct wm_tracing *tracing = &wm_profile_header(profile)->tracing;
	WM_AUTO_FREE struct wm_trace_printer *printer = calloc(1, sizeof(*printer));
	void *library = dlopen("libtraceevent.so.1", RTLD_LAZY);

	if (!(printer && library FUNCTIONS(LOOK_UP) && (printer->handle = printer->tep_alloc())))
		return NULL;
	printer->tracing = tracing;
	printer->trace_seq_init(&printer->text);
	printer->tep_set_file_bigendian(printer->handle,
					tracing->big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	printer->tep_set_long_size(printer->handle, tracing->long_size);
	printer->tep_set_function_resolver(printer->handle, name_kernel_function, profile);
	if (tracing->strings)
		printer->tep_parse_printk_formats(printer->handle, tracing->strings);
	return wm_take(printer);
}

static struct tep_event *find_event(struct wm_trace_printer *printer, uint64_t key)
{
	const struct wm_trace_format *format = wm_table_get(&printer->tracing->formats, &key);
	struct tep_event *event =
		format ? printer->tep_find_event(printer->handle, (int)key) : NULL;

	if (format && !event)
		printer->tep_parse_format(printer->handle, &event, format->text,
					  strlen(format->text), format->system);
	return event;
}

static bool holds_fields(struct wm_bytes raw, const struct tep_event *event)
{
	for (const struct tep_format_field *field = event->format.fields; field;
	     field = field->next)
		if ((uint64_t)(unsigned)field->offset + (unsigned)field->size > raw.size)
			return false;
	return true;
}

const char *wm_trace_print(struct wm_trace_printer *printer, uint64_t format, struct wm_bytes raw)
{
	struct tep_event *event = find_event(printer, format);
	struct tep_record record = { .data = printer->padded, .size = (int)raw.size };

	if (!event || !holds_fields(raw, event))
		return "";
	memcpy(printer->padded, raw.data, raw.size);
	printer->trace_seq_reset(&printer->text);
	/*
	 * A print format that is beyond the library still leaves the names and values of the
	 * fields.
	 */
	if (event->flags & TEP_EVENT_FL_FAILED ||
	    printer->tep_data_type(printer->handle, &record) != event->id)
		printer->tep_print_fields(&printer->text, record.data, record.size, event);
	else
		printer->tep_print_event(printer->handle, &printer->text, &record, "%s",
					 TEP_PRINT_INFO);
	printer->trace_seq_terminate(&printer->text);
	memset(printer->padded, 0, raw.size);

	char *text = printer->text.buffer;

	if (printer->text.len && text[printer->text.len - 1] == '\n')
		text[printer->text.len - 1] = '\0';
	return text[0] ? text + (text[0] == ' ' && text[1]) : " ";
}
