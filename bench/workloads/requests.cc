// The work of mixed.cc as a server's requests, each with four spans, on four threads.
//
//	requests COUNT SECONDS	serves that many, in that much CPU time
#define main main_of_mixed
#include "mixed.cc"
#undef main

#include <thread>
#include <waymark/signpost.h>

namespace
{

constexpr int threads = 4;

void serve(int id, double until, Random &random)
{
	wm_span request = WM_SPAN_BEGIN("request", id);
	{
		WM_SCOPE("parse");
		sink = parse_log(random);
	}
	{
		WM_SCOPE("plan");
		Node root;

		sink = grow(root, 8, random);
	}
	{
		WM_SCOPE("accounts");
		while (now(CLOCK_THREAD_CPUTIME_ID) < until * 1e9)
			sink = keep_accounts<4>(random);
	}
	WM_SPAN_END(request);
}

void serve_share(int first, int count, double seconds)
{
	Random random(first + 1);

	for (int id = first; id < count; id += threads)
		serve(id, seconds / threads * (id + 1) / count, random);
}

} // namespace

int main(int argc, char **argv)
{
	std::vector<std::thread> workers;

	if (argc != 3)
		return 2;
	for (int i = 0; i < threads; i++)
		workers.emplace_back(serve_share, i, atoi(argv[1]), atof(argv[2]));
	for (auto &worker : workers)
		worker.join();
	return 0;
}
