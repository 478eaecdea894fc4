/*
 * Counts the words of a made-up text and prints the commonest. It has a flaw that a profile shows
 * at once: the hash is so poor that find_word walks long chains.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORDS = 2000000, LONGEST = 4, BUCKETS = 4096 };

struct word {
	struct word *next;
	char text[LONGEST + 1];
	int count;
};

static struct word *buckets[BUCKETS];

static void make_word(char *text)
{
	int length = 2 + rand() % (LONGEST - 1);

	for (int i = 0; i < length; i++)
		text[i] = "etaoinshrdl"[rand() % (1 + rand() % 11)];
	text[length] = '\0';
}

static unsigned hash(const char *text)
{
	unsigned sum = 0;

	while (*text)
		sum += (unsigned char)*text++;
	return sum % BUCKETS;
}

static struct word *find_word(struct word *word, const char *text)
{
	while (word && strcmp(word->text, text) != 0)
		word = word->next;
	return word;
}

static struct word *count_word(const char *text)
{
	struct word **bucket = &buckets[hash(text)];
	struct word *word = find_word(*bucket, text);

	if (!word) {
		word = calloc(1, sizeof(*word));
		if (!word)
			exit(EXIT_FAILURE);
		strcpy(word->text, text);
		word->next = *bucket;
		*bucket = word;
	}
	word->count++;
	return word;
}

int main(void)
{
	const struct word *commonest = NULL;
	char text[LONGEST + 1];

	for (int i = 0; i < WORDS; i++) {
		make_word(text);

		const struct word *word = count_word(text);

		if (!commonest || word->count > commonest->count)
			commonest = word;
	}
	printf("\"%s\" occurs %d times in %d words\n", commonest->text, commonest->count, WORDS);
	return 0;
}
