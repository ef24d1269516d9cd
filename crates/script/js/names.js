// Finds what a library declares. `scope` evaluates a word where the library's code would, without running any of it.
(/** @type {string} */ code, /** @type {Function} */ scope) => {
  const absent = {};
  const evaluate = scope(
    new Proxy(
      {},
      {
        has: (_, name) => name !== "eval",
        get: (_, name) => (typeof name === "string" ? absent : undefined),
      },
    ),
  );
  const notNames = new Set(["true", "false", "null", "this", "debugger", "eval", "arguments", "$word"]);
  const isDeclared = (/** @type {string} */ word) => {
    try {
      return evaluate(word) !== absent;
    } catch (error) {
      // A `let`, `const` or `class` is there, and has no value yet.
      return error instanceof ReferenceError;
    }
  };
  return [...new Set(code.match(/[\p{ID_Start}_$][\p{ID_Continue}$]*/gu))].filter(
    (word) => !notNames.has(word) && isDeclared(word),
  );
};
