// One unit of a large C++ program. bench/units.py makes many of it, by numbering the namespace.
#include <algorithm>
#include <map>
#include <memory>
#include <regex>
#include <string>
#include <unordered_map>
#include <vector>

namespace unit_00000
{

struct Item {
	std::string name;
	int rank;

	bool operator<(const Item &other) const
	{
		return rank < other.rank || (rank == other.rank && name < other.name);
	}
};

struct Traits : std::regex_traits<char> {
};

size_t work()
{
	std::basic_regex<char, Traits> pattern("item-[0-9]*7");
	std::unordered_map<std::string, std::shared_ptr<Item>> by_name;
	std::map<Item, int> counts;
	std::vector<Item> items;

	for (int i = 0; i < 1000; i++)
		items.push_back({ "item-" + std::to_string(i), i * 7919 % 1009 });
	std::stable_sort(items.begin(), items.end());
	for (const Item &item : items) {
		by_name[item.name] = std::make_shared<Item>(item);
		counts[item] += std::regex_match(item.name, pattern);
	}
	return by_name.size() + counts.size();
}

} // namespace unit_00000
