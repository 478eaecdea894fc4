#include "fleet/http.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <dlfcn.h>

#include "base/strings.h"
#include "base/text/units.h"

#define LIBRARY "libcurl.so.4"
#define LARGEST_ANSWER WM_MIB(2048)
#define CONNECT_SECONDS 10L

#define FUNCTIONS(X)     \
	X(easy_init)     \
	X(easy_cleanup)  \
	X(easy_setopt)   \
	X(easy_perform)  \
	X(easy_getinfo)  \
	X(easy_strerror) \
	X(slist_append)  \
	X(slist_free_all)

#define DECLARE(name) __typeof__(curl_##name) *(name);
#define LOOK_UP(name) found &= (http->name = dlsym(library, "curl_" #name)) != NULL;
#define SET(http, option, value) ((http)->easy_setopt((http)->handle, CURLOPT_##option, value))

struct wm_http {
	FUNCTIONS(DECLARE)
	CURL *handle;
	struct curl_slist *headers;
	struct curl_slist *gzip_headers;
	const char *url;
	char problem[CURL_ERROR_SIZE];

	/* Of the request under way. */
	uint64_t patience;
	curl_off_t moved; /* bytes, both ways */
	uint64_t moved_at;
};

int wm_http_check_url(const char *url, struct wm_error *err)
{
	if (!wm_starts_with(url, "http://") && !wm_starts_with(url, "https://"))
		return wm_fail(err, EINVAL, "the address must begin with https:// or http://");
	if (strpbrk(url, "@?#"))
		return wm_fail(err, EINVAL, "the address may hold no credentials or parameters");
	if (strchr("/:", strstr(url, "//")[2]))
		return wm_fail(err, EINVAL, "the address names no host");
	return 0;
}

/* Once loaded the library stays, because TLS cannot be unloaded safely. */
static bool load_library(struct wm_http *http)
{
	void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_NODELETE);
	bool found = true;

	if (!library)
		return false;
	FUNCTIONS(LOOK_UP)
	return found;
}

static size_t take_answer(const char *data, size_t size, size_t count, void *context)
{
	struct wm_out *answer = context;

	if (answer->size + size * count > LARGEST_ANSWER)
		answer->error = -EFBIG;
	else
		wm_out_bytes(answer, data, size * count);
	return answer->error ? 0 : size * count;
}

/* curl's own limit is on an average speed, which takes five seconds more to fall. */
static int watch_for_silence(void *context, curl_off_t to_receive, curl_off_t received,
			     curl_off_t to_send, curl_off_t sent)
{
	struct wm_http *http = context;

	(void)to_receive, (void)to_send;
	if (received + sent != http->moved)
		http->moved_at = wm_now();
	http->moved = received + sent;
	return wm_now() - http->moved_at >= http->patience;
}

/* Without an empty Expect, curl would wait for leave to send a large body. */
static bool make_headers(struct wm_http *http, struct curl_slist **list, bool gzipped)
{
	*list = http->slist_append(NULL, "Expect:");
	return *list && http->slist_append(*list, "Content-Type: application/octet-stream") &&
	       (!gzipped || http->slist_append(*list, "Content-Encoding: gzip"));
}

/* curl follows no redirect unless asked, so credentials go only where the user said. */
static bool configure(struct wm_http *http, const struct wm_http_options *options)
{
	bool failed =
		SET(http, SSL_VERIFYPEER, 1L) || SET(http, SSL_VERIFYHOST, 2L) ||
		SET(http, NOSIGNAL, 1L) || SET(http, TCP_KEEPALIVE, 1L) ||
		SET(http, CONNECTTIMEOUT, CONNECT_SECONDS) || SET(http, NOPROGRESS, 0L) ||
		SET(http, XFERINFOFUNCTION, watch_for_silence) || SET(http, XFERINFODATA, http) ||
		SET(http, USERAGENT, "waymark/" WM_VERSION) ||
		SET(http, ERRORBUFFER, http->problem) || SET(http, WRITEFUNCTION, take_answer);

	if (options->user)
		failed |= SET(http, USERNAME, options->user) ||
			  SET(http, PASSWORD, options->password ? options->password : "");
	if (options->ca_file) {
		failed |= SET(http, CAINFO, options->ca_file) != CURLE_OK;
		/* The system's directory would count too. A curl that has none refuses this. */
		SET(http, CAPATH, NULL);
	}
	return !failed && make_headers(http, &http->headers, false) &&
	       make_headers(http, &http->gzip_headers, true);
}

int wm_http_open(const struct wm_http_options *options, struct wm_http **opened,
		 struct wm_error *err)
{
	WM_AUTO_FREE struct wm_http *http = calloc(1, sizeof(*http));
	int rc = http ? wm_http_check_url(options->url, err) : -ENOMEM;

	if (rc < 0)
		return rc;
	if (!load_library(http))
		return wm_fail(err, ELIBACC,
			       "fleets need " LIBRARY ": install the package libcurl4");
	http->url = options->url;
	http->handle = http->easy_init();
	if (!http->handle || !configure(http, options)) {
		wm_http_close(wm_take(http));
		return wm_fail(err, ELIBBAD, "cannot set up " LIBRARY);
	}
	*opened = wm_take(http);
	return 0;
}

void wm_http_close(struct wm_http *http)
{
	if (!http)
		return;
	http->easy_cleanup(http->handle);
	http->slist_free_all(http->headers);
	http->slist_free_all(http->gzip_headers);
	free(http);
}

static bool may_pass(CURLcode code)
{
	switch (code) {
	case CURLE_UNSUPPORTED_PROTOCOL:
	case CURLE_URL_MALFORMAT:
	case CURLE_OUT_OF_MEMORY:
	case CURLE_PEER_FAILED_VERIFICATION:
	case CURLE_SSL_CACERT_BADFILE:
		return false;
	default:
		return true;
	}
}

int wm_http_post(struct wm_http *http, const struct wm_http_request *request, struct wm_out *answer,
		 struct wm_error *err)
{
	WM_AUTO_OUT struct wm_out url = WM_OUT_MEMORY;
	long status = 0;

	wm_out_printf(&url, "%s?%s", http->url, request->parameters);
	http->problem[0] = '\0';
	http->patience = request->patience;
	http->moved_at = wm_now();
	/*
	 * When a connection that it has used before breaks, curl silently sends the request again.
	 */
	if (url.error || SET(http, FRESH_CONNECT, (long)request->at_most_once) ||
	    SET(http, URL, wm_out_string(&url)) || SET(http, WRITEDATA, answer) ||
	    SET(http, HTTPHEADER, request->gzipped ? http->gzip_headers : http->headers) ||
	    SET(http, POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size) ||
	    SET(http, POSTFIELDS, request->body.data))
		return -ENOMEM;

	CURLcode code = http->easy_perform(http->handle);

	if (answer->error == -EFBIG)
		return wm_fail(err, EFBIG, "the answer is larger than 2 GiB; ask for less");
	if (answer->error)
		return answer->error;
	if (code == CURLE_ABORTED_BY_CALLBACK)
		return wm_fail(err, EAGAIN, "no answer for %s; --timeout sets how long to wait",
			       wm_duration_text(request->patience).text);
	if (code != CURLE_OK)
		return wm_fail(err, may_pass(code) ? EAGAIN : EPROTO, "%s",
			       http->problem[0] ? http->problem : http->easy_strerror(code));
	http->easy_getinfo(http->handle, CURLINFO_RESPONSE_CODE, &status);
	return (int)status;
}
