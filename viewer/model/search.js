/** What a search finds. */

/**
 * Text that occurs as it stands is taken so, since C++ names are full of what a regular expression
 * would misread. Case and the spaces around it do not count.
 * @param {string} query @param {string[]} texts
 * @returns {Uint8Array} a mark for each text
 */
export function search(query, texts) {
  const plain = query.trim().toLowerCase();
  const marks = Uint8Array.from(texts, (text) => +text.toLowerCase().includes(plain));
  if (marks.includes(1)) return marks;
  try {
    const pattern = new RegExp(query.trim(), "i");
    return Uint8Array.from(texts, (text) => +pattern.test(text));
  } catch {
    return marks;
  }
}

/** A word of 64 bits as commands print it, with or without a sign, or in hexadecimal; or null. @param {string} query */
export function parseWord(query) {
  const text = query.trim().replace(/(?<=\d),(?=\d{3}\b)/g, "");
  if (!/^(-?\d+|0x[\da-f]+)$/i.test(text)) return null;
  const word = BigInt(text);
  return word >= -(2n ** 63n) && word < 2n ** 64n ? BigInt.asUintN(64, word) : null;
}
