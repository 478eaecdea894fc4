#include "analysis/script/tracepoints.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "analysis/script/sample_text.h"
#include "analysis/script/trace_printer.h"
#include "base/text/escape.h"

enum { CHILD_CPU_SECONDS = 2, MAX_FAILURES = 3, MAX_FIELDS_TEXT = 256 * 1024 };

/* Shared with the child: a string for each gap that it has done; empty where it has no answer. */
struct answers {
	size_t count;
	bool ended_well;
	bool lacks_library;
	char strings[4 << 20];
};

void wm_trace_batch_free(struct wm_trace_batch *batch)
{
	wm_out_free(&batch->text);
	wm_vec_free(&batch->raws);
	wm_vec_free(&batch->gaps);
	wm_vec_free(&batch->failed_formats);
}

int wm_trace_batch_add(struct wm_trace_batch *batch, const struct wm_attr *attr,
		       struct wm_bytes raw)
{
	struct wm_trace_gap gap = { attr->config, batch->text.size, batch->raws.count, raw.size };

	return wm_vec_append(&batch->raws, raw.data, raw.size) && wm_vec_push(&batch->gaps, gap)
		       ? 0
		       : -ENOMEM;
}

static struct wm_bytes raw_of(const struct wm_trace_batch *batch, const struct wm_trace_gap *gap)
{
	return (struct wm_bytes){ batch->raws.items + gap->raw_at, gap->raw_size };
}

/* A failure is to be quiet and quick, and to leave no core file. */
static void confine(void)
{
	int null = open("/dev/null", O_WRONLY);

	dup2(null, STDOUT_FILENO);
	dup2(null, STDERR_FILENO);
	prctl(PR_SET_DUMPABLE, 0);
	setrlimit(RLIMIT_CPU, &(struct rlimit){ CHILD_CPU_SECONDS, CHILD_CPU_SECONDS });
}

static _Noreturn void answer(const struct wm_trace_batch *batch, size_t first,
			     struct answers *answers)
{
	char *next = answers->strings, *end = next + sizeof(answers->strings);

	confine();

	struct wm_trace_printer *printer = wm_trace_printer_create(batch->profile);

	answers->lacks_library = !printer;
	for (size_t i = first; printer && i < batch->gaps.count && end - next > MAX_FIELDS_TEXT;
	     i++) {
		const struct wm_trace_gap *gap = &batch->gaps.items[i];
		const char *text =
			wm_vec_has(&batch->failed_formats, gap->format)
				? ""
				: wm_trace_print(printer, gap->format, raw_of(batch, gap));

		next = mempcpy(next, text, strnlen(text, MAX_FIELDS_TEXT));
		*next++ = '\0';
		answers->count++;
	}
	answers->ended_well = true;
	_exit(0);
}

static void write_text_between(const struct wm_trace_batch *batch, size_t gap, size_t end,
			       struct wm_out *out)
{
	size_t start = gap ? batch->gaps.items[gap - 1].text_at : 0;

	if (end > start)
		wm_out_bytes(out, batch->text.data + start, end - start);
}

static void fill_gap(const struct wm_trace_batch *batch, size_t index, const char *fields,
		     struct wm_out *out)
{
	const struct wm_trace_gap *gap = &batch->gaps.items[index];

	write_text_between(batch, index, gap->text_at, out);
	wm_out_plain(out, fields[0] ? fields : "raw:");
	if (!fields[0])
		wm_write_hex_bytes(raw_of(batch, gap), out);
}

/*
 * Fills as many gaps from *next on as one child answers. False if no other child would do better.
 */
static bool fill_some(struct wm_trace_batch *batch, size_t *next, struct answers *answers,
		      struct wm_out *out)
{
	memset(answers, 0, offsetof(struct answers, strings));

	pid_t child = fork();

	if (child == 0)
		answer(batch, *next, answers);
	if (child < 0)
		return false;
	TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));

	size_t end = *next + WM_MIN(answers->count, batch->gaps.count - *next);
	struct wm_cursor cur = wm_cursor_over(answers->strings, sizeof(answers->strings), false);

	for (; *next < end; ++*next)
		fill_gap(batch, *next, wm_cursor_string(&cur), out);
	if (answers->ended_well || end == batch->gaps.count)
		return answers->count > 0;
	wm_warn(wm_profile_warnings(batch->profile),
		"%s: libtraceevent failed on a tracepoint's format, so its fields are shown as "
		"bytes",
		wm_reader_name(wm_profile_reader(batch->profile)));
	return wm_vec_push(&batch->failed_formats, batch->gaps.items[end].format);
}

int wm_trace_batch_drain(struct wm_trace_batch *batch, struct wm_out *out)
{
	struct answers *answers = mmap(NULL, sizeof(*answers), PROT_READ | PROT_WRITE,
				       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	size_t next = 0;

	if (answers == MAP_FAILED)
		return -ENOMEM;
	while (next < batch->gaps.count && batch->failed_formats.count < MAX_FAILURES)
		if (!fill_some(batch, &next, answers, out))
			break;
	if (answers->lacks_library)
		wm_warn(wm_profile_warnings(batch->profile),
			"tracepoints' fields are shown as bytes: libtraceevent is not installed");
	munmap(answers, sizeof(*answers));
	for (; next < batch->gaps.count; next++)
		fill_gap(batch, next, "", out);
	write_text_between(batch, next, batch->text.size, out);
	batch->text.size = batch->raws.count = batch->gaps.count = 0;
	return batch->text.error;
}
