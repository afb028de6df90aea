// @ts-check
// Prints 3,000 patterns and texts with the matches that JavaScript finds.

let state = 1;

/** @type {(bound: number) => number} */
const below = (bound) => (state = (state * 48271) % 2147483647) % bound;
/** @type {(choices: string[]) => string} */
const pick = (choices) => choices[below(choices.length)];
/** @type {(count: number, make: () => string) => string} */
const several = (count, make) => Array.from({ length: 1 + below(count) }, make).join("");

const ATOMS = String.raw`a b A é 1 - . \. \d \w \W \s \S [ab] [^a] [\w-] [a-c1] [^\s\d] [[] \/ \x41 \u00e9 ] \n [^]`.split(" ");

/** @type {() => string} */
const step = () => pick(ATOMS) + pick(["", "", "", "*", "+", "?", "{2}", "{1,2}", "+?", "*?"]);

// Repeated groups never match the empty string here: the manual lists that as a difference.
/** @type {() => string} */
const term = () => {
  switch (below(12)) {
    case 0: return pick(["^", "$", "\\b", "\\B"]);
    case 1: return `(${several(2, step)})`;
    case 2: return `(${pick(ATOMS)}|${pick(ATOMS)}${step()})${pick(["", "?", "+", "*"])}`;
    case 3: return `(${pick(["?=", "?!", "?<=", "?<!"])}${several(2, step)})`;
    default: return step();
  }
};

for (let made = 0; made < 3000; made++) {
  let pattern = several(3, term) + (below(5) ? "" : `|${term()}`);
  if (/\((?!\?)/.test(pattern) && !below(3)) pattern += "\\1";
  const flags = "g" + pick(["", "i", "m", "s", "ims"]);
  const text = several(12, () => pick(["a", "a", "b", "A", "é", "É", "1", " ", "-", ".", "\n", "[", "/"]));
  const expected = [...text.matchAll(new RegExp(pattern, flags))].map((found) => ({
    match: found[0],
    index: found.index,
    groups: found.slice(1).map((group) => group ?? ""),
    named: {},
  }));
  console.log(JSON.stringify({ arguments: { text, pattern, flags }, expected }));
}
