// Little but allocation: indexes random words, and keeps lists of them, half of those for good.
#include <map>
#include <random>
#include <string>
#include <vector>

using Index = std::map<std::string, std::vector<int>>;

static std::mt19937 draw;

__attribute__((noinline)) static void add_words(Index &index, int count)
{
	for (int i = 0; i < count; i++) {
		std::string word = std::to_string(draw() % 200);

		word.append(20 + draw() % 4 * 60, '.');
		index[word].push_back(i);
	}
}

__attribute__((noinline)) static std::vector<std::string> *list_words(const Index &index)
{
	auto words = new std::vector<std::string>;

	for (const auto &entry : index)
		words->push_back(entry.first);
	return words;
}

int main()
{
	std::vector<std::vector<std::string> *> lists;

	for (int round = 0; round < 2000; round++) {
		Index index;

		add_words(index, 1000);
		lists.push_back(list_words(index));
	}
	for (size_t i = 0; i < lists.size(); i += 2)
		delete lists[i];
}
