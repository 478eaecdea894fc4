// Ordinary C++ with many distinct stacks and much inlining: maps, strings, sorting, regular
// expressions and a recursive tree. It is also the heavy file that g++ is recorded compiling.
//
//	mixed SECONDS	works until it has used that much CPU time
//	mixed turns	does the same work for each line of input, and prints its wall and CPU time
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <map>
#include <memory>
#include <random>
#include <regex>
#include <sstream>
#include <unordered_map>

namespace
{

using Random = std::minstd_rand;

template <int Kind> struct Account {
	std::string owner;
	long balance;
};

template <int Kind> size_t keep_accounts(Random &random)
{
	std::unordered_map<std::string, Account<Kind>> by_owner;
	std::map<long, Account<Kind>> by_balance;
	std::vector<Account<Kind>> ranking;

	for (int i = 0; i < 200; i++) {
		std::string owner = "customer number " + std::to_string(random() % 150);

		by_owner[owner].owner = owner;
		by_owner[owner].balance += random() % 1000;
	}
	for (const auto &entry : by_owner) {
		by_balance.emplace(entry.second.balance, entry.second);
		ranking.push_back(entry.second);
	}
	std::sort(ranking.begin(), ranking.end(),
		  [](const auto &a, const auto &b) { return a.owner < b.owner; });
	if constexpr (Kind > 0)
		return by_balance.size() + keep_accounts<Kind - 1>(random);
	return ranking.size();
}

size_t parse_log(Random &random)
{
	static const std::regex request(R"((GET|PUT) /(\w+)/(\d+))");
	size_t length = 0;

	for (int i = 0; i < 50; i++) {
		std::ostringstream out;
		std::smatch match;

		out << random() / 7.0 << " GET /orders/" << random() % 1000;
		std::string line = out.str();

		if (std::regex_search(line, match, request))
			length += match.length(3);
	}
	return length;
}

struct Node {
	std::vector<std::unique_ptr<Node>> children;
};

size_t grow(Node &node, int depth, Random &random)
{
	size_t count = 1;

	for (unsigned n = depth ? 1 + random() % 3 : 0; n; n--)
		count += grow(*node.children.emplace_back(new Node), depth - 1, random);
	return count;
}

volatile size_t sink;

void work(Random &random)
{
	Node root;

	sink = keep_accounts<9>(random) + parse_log(random) + grow(root, 8, random);
}

long long now(clockid_t clock)
{
	timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

void take_turns(Random &random)
{
	while (getchar() != EOF) {
		long long wall = now(CLOCK_MONOTONIC), cpu = now(CLOCK_THREAD_CPUTIME_ID);

		for (int i = 0; i < 12; i++)
			work(random);
		printf("%lld %lld\n", now(CLOCK_MONOTONIC) - wall,
		       now(CLOCK_THREAD_CPUTIME_ID) - cpu);
		fflush(stdout);
	}
}

} // namespace

int main(int argc, char **argv)
{
	Random random;

	if (argc != 2)
		return 2;
	if (strcmp(argv[1], "turns") == 0)
		take_turns(random);
	else
		while (now(CLOCK_THREAD_CPUTIME_ID) < atof(argv[1]) * 1e9)
			work(random);
	return 0;
}
