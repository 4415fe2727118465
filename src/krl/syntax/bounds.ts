// The parser's bounds. They keep memory small and let every later pass recurse over a tree without counting.

export const MAX_SOURCE_CHARACTERS = 2_000_000;
export const MAX_TOKENS = 500_000;
/** Brackets and function bodies inside one another. */
export const MAX_NESTING = 150;
/** Levels of the tree, to which each link of a chain such as `a + b + c` adds one. */
export const MAX_TREE_DEPTH = 500;
export const MAX_ERRORS = 100;
