// Something for rustc to compile: generic code, much of it from the standard library.
use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, BufRead};

fn most_common<K: Ord + Clone>(counts: impl Iterator<Item = (K, usize)>) -> Vec<(usize, K)> {
    let mut by_count: BTreeMap<usize, Vec<K>> = BTreeMap::new();
    counts.for_each(|(key, count)| by_count.entry(count).or_default().push(key));
    let mut all: Vec<_> = by_count.into_iter().flat_map(|(n, keys)| keys.into_iter().map(move |k| (n, k))).collect();
    all.sort_by(|a, b| b.cmp(a));
    all
}

fn main() {
    let mut words: HashMap<String, usize> = HashMap::new();
    let mut letters: HashMap<char, HashSet<String>> = HashMap::new();
    for line in io::stdin().lock().lines().map_while(Result::ok) {
        for word in line.split_whitespace().map(str::to_lowercase) {
            word.chars().for_each(|c| drop(letters.entry(c).or_default().insert(word.clone())));
            *words.entry(word).or_default() += 1;
        }
    }
    println!("{:?}", most_common(words.into_iter()));
    println!("{:?}", most_common(letters.into_iter().map(|(c, set)| (c, set.len()))));
}
