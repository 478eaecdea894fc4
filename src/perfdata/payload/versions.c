#include "perfdata/payload/versions.h"

#include "perfdata/payload/heap.h"
#include "perfdata/payload/signposts.h"
#include "perfdata/payload/sums.h"
#include "perfdata/payload/switches.h"

static const uint8_t payload_versions[] = {
	[WM_PAYLOAD_SITES] = WM_SIGNPOSTS_VERSION,   [WM_PAYLOAD_SIGNPOSTS] = WM_SIGNPOSTS_VERSION,
	[WM_PAYLOAD_WAIT] = WM_WAITS_VERSION,        [WM_PAYLOAD_HEAP] = WM_HEAP_VERSION,
	[WM_PAYLOAD_SWITCHES] = WM_SWITCHES_VERSION, [WM_PAYLOAD_ARGUMENTS] = WM_ARGUMENTS_VERSION,
	[WM_PAYLOAD_LABELS] = WM_SIGNPOSTS_VERSION,
};

bool wm_sample_is_too_new(const struct wm_attr *attr, struct wm_bytes raw)
{
	if (!wm_attr_is_payload_event(attr))
		return wm_op_kind_of(attr) && raw.data[0] > WM_OP_VERSION;

	struct wm_payload payload = wm_payload_of(raw);

	return payload.kind >= WM_COUNT(payload_versions) ||
	       payload.version > payload_versions[payload.kind];
}

bool wm_attr_is_too_new(const struct wm_attr *attr)
{
	return attr->type == WM_TYPE_SOFTWARE &&
	       ((attr->config1 == WM_ACTIVITY_MAGIC && attr->config2 >= WM_OP_KINDS) ||
		(attr->config1 == WM_SUMS_MAGIC && attr->config2 > WM_SUMS_VERSION));
}
