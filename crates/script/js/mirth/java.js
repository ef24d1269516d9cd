// Java's values as Rhino shows them: strings, numbers and booleans that are objects, and classes by their packages.
(mirth) => {
  class JavaError extends Error {
    constructor(kind, reason) {
      super(`${kind}: ${reason}`);
      this.name = "JavaException";
      this.javaException = { getMessage: () => string(reason), toString: () => this.message };
    }
  }
  const fail = (kind, reason) => {
    throw new JavaError(kind, reason);
  };

  const trim = (value) => {
    let [start, end] = [0, value.length];
    while (start < end && value.charCodeAt(start) <= 32) start++;
    while (start < end && value.charCodeAt(end - 1) <= 32) end--;
    return value.slice(start, end);
  };
  const hash = (value) =>
    value.split("").reduce((sum, unit) => (Math.imul(sum, 31) + unit.charCodeAt(0)) | 0, 0);

  const CLASSES = {
    Alpha: "a-zA-Z",
    Digit: "0-9",
    Alnum: "a-zA-Z0-9",
    Upper: "A-Z",
    Lower: "a-z",
    Punct: "!-\\/:-@\\[-`\\{-~",
    Space: " \\t-\\r",
    Cntrl: "\\x00-\\x1f\\x7f",
    Print: " -~",
    ASCII: "\\x00-\\x7f",
    InCombiningDiacriticalMarks: "\\u0300-\\u036f",
  };
  const LAST_LINE_END = "(?=\\r?\\n?(?![^]))";
  const ANCHORS = {
    "\\A": "(?<![^])",
    "\\z": "(?![^])",
    "\\Z": LAST_LINE_END,
    "\\R": "(?:\\r\\n|[\\r\\n])",
  };
  /** Java's `\s` is ASCII, so it leaves a no-break space alone. */
  const BLANKS = { "\\s": " \\t-\\r", "\\h": " \\t\\xa0\\u1680\\u180e\\u2000-\\u200a\\u202f\\u205f\\u3000" };
  const quoted = (value) => value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

  /** A pattern of Java's. What JavaScript would read otherwise is refused. */
  const pattern = (given, flags = "") => {
    const [, inline = "", body] = /^(?:\(\?([ims]+)\))?([\s\S]*)/.exec(String(given));
    let isInClass = false;
    const source = body.replace(
      /\\Q([\s\S]*?)(?:\\E|$)|\\([pP])\{(\w+)\}|\\[\s\S]|&&|[[\]$]/g,
      (piece, literal, sign, name) => {
        if (literal !== undefined) return quoted(literal);
        if (name in CLASSES && (sign === "p" || !isInClass))
          return isInClass ? CLASSES[name] : `[${sign === "P" ? "^" : ""}${CLASSES[name]}]`;
        if (isInClass && (piece === "&&" || piece === "["))
          fail("PatternSyntaxException", "a class within a class is not available");
        if (piece === "[" || piece === "]") isInClass = piece === "[";
        if (piece in BLANKS) return isInClass ? BLANKS[piece] : `[${BLANKS[piece]}]`;
        if (isInClass) return piece;
        if (piece.toLowerCase() in BLANKS) return `[^${BLANKS[piece.toLowerCase()]}]`;
        if (piece === "$" && !(flags + inline).includes("m")) return LAST_LINE_END;
        return ANCHORS[piece] ?? piece;
      },
    );
    return new RegExp(source, [...new Set(flags + inline + (/\\[pP]\{/.test(source) ? "u" : ""))].join(""));
  };
  const whole = ({ source, flags }) => new RegExp(`(?<![^])(?:${source})(?![^])`, flags);
  const replacement = (given) =>
    String(given).replace(
      /\\([\s\S])|\$\{(\w+)\}|\$0/g,
      (_, literal, name) => literal?.replace("$", "$$$$") ?? (name ? `$<${name}>` : "$&"),
    );

  const split = (value, expression, limit = 0) => {
    const parts = [];
    let from = 0;
    for (const { 0: found, index } of value.matchAll(expression)) {
      if (parts.length + 1 === limit) break;
      if (index + found.length > 0) parts.push(value.slice(from, index));
      from = index + found.length;
    }
    parts.push(value.slice(from));
    while (limit === 0 && value && parts.at(-1) === "") parts.pop();
    return parts.map(string);
  };

  class JavaString {
    #value;

    constructor(value = "", charset = "UTF-8") {
      if (typeof value === "string") this.#value = value;
      else if (value instanceof Int8Array) this.#value = mirth.java.decode(value, charset);
      else this.#value = value instanceof Uint16Array ? String.fromCharCode(...value) : String(value);
    }

    [Symbol.toPrimitive]() {
      return this.#value;
    }

    toJSON() {
      return this.#value;
    }
  }
  // What Java's strings lack, Rhino takes from JavaScript's.
  Object.setPrototypeOf(JavaString.prototype, String.prototype);
  const string = (value) => new JavaString(value);

  const within = (value, start, end) =>
    (start >= 0 && start <= end && end <= value.length) ||
    fail("StringIndexOutOfBoundsException", `begin ${start}, end ${end}, length ${value.length}`);
  const sought = (part) => (typeof part === "number" ? String.fromCharCode(part) : String(part));
  const compare = (a, b) => {
    const at = a.split("").findIndex((unit, index) => unit !== b[index]);
    return at < 0 || at >= b.length ? a.length - b.length : a.charCodeAt(at) - b.charCodeAt(at);
  };

  const stringMethods = {
    length: (value) => value.length,
    isEmpty: (value) => !value,
    isBlank: (value) => !value.trim(),
    charAt: (value, at) => within(value, at, at + 1) && value.charCodeAt(at),
    substring: (value, start, end = value.length) => within(value, start, end) && value.slice(start, end),
    indexOf: (value, part, from) => value.indexOf(sought(part), from),
    lastIndexOf: (value, part, from) => value.lastIndexOf(sought(part), from),
    contains: (value, part) => value.includes(part),
    equals: (value, other) => value === mirth.plain(other),
    equalsIgnoreCase: (value, other) => other !== null && value.toLowerCase() === String(other).toLowerCase(),
    compareTo: (value, other) => compare(value, String(other)),
    compareToIgnoreCase: (value, other) => compare(value.toLowerCase(), String(other).toLowerCase()),
    toUpperCase: (value) => value.toUpperCase(),
    toLowerCase: (value) => value.toLowerCase(),
    trim,
    strip: (value) => value.trim(),
    concat: (value, other) => value + other,
    replace: (value, part, other) =>
      part instanceof RegExp
        ? fail("IllegalArgumentException", "a Java string's `replace` takes no pattern")
        : value.split(String(part)).join(String(other)),
    replaceAll: (value, source, other) => value.replace(pattern(source, "g"), replacement(other)),
    replaceFirst: (value, source, other) => value.replace(pattern(source), replacement(other)),
    matches: (value, source) => whole(pattern(source)).test(value),
    split: (value, source, limit) => split(value, pattern(source, "g"), limit),
    getBytes: (value, charset = "UTF-8") => mirth.java.encode(value, charset),
    toCharArray: (value) => Uint16Array.from(value.split(""), (unit) => unit.charCodeAt(0)),
    contentEquals: (value, other) => value === String(other),
    hashCode: hash,
    toString: (value) => value,
    valueOf: (value) => value,
  };
  for (const [name, method] of Object.entries(stringMethods)) {
    Object.defineProperty(JavaString.prototype, name, {
      value(...given) {
        const result = method(`${this}`, ...given);
        return typeof result === "string" ? string(result) : result;
      },
    });
  }
  // Rhino gives JavaScript's strings these two.
  for (const name of ["equals", "equalsIgnoreCase"]) {
    Object.defineProperty(String.prototype, name, {
      value(other) {
        return stringMethods[name](String(this), String(other));
      },
    });
  }

  const doubleText = (value) => {
    const isPlain =
      !Number.isFinite(value) || value === 0 || (Math.abs(value) >= 1e-3 && Math.abs(value) < 1e7);
    const [digits, exponent] = (isPlain ? String(value) : value.toExponential()).split(/e\+?/);
    return digits.replace(/^-?\d+$/, "$&.0") + (exponent ? `E${exponent}` : "");
  };

  /** A boxed number or boolean. As any object, it is truthy. */
  class Boxed {
    #value;
    #isWhole;

    constructor(value, isWhole = false) {
      [this.#value, this.#isWhole] = [value, isWhole];
    }

    static isWhole(value) {
      return value instanceof Boxed && value.#isWhole;
    }

    [Symbol.toPrimitive](hint) {
      if (hint !== "string") return this.#value;
      return typeof this.#value === "number" && !this.#isWhole
        ? doubleText(this.#value)
        : String(this.#value);
    }

    toString() {
      return string(`${this}`);
    }

    toJSON() {
      return this.#value;
    }

    intValue() {
      return Math.trunc(this.#value);
    }

    equals(other) {
      return this.#value === mirth.plain(other);
    }

    compareTo(other) {
      return Math.sign(this.#value - other);
    }
  }
  const { toJSON: unboxed, intValue } = Boxed.prototype;
  Object.assign(Boxed.prototype, {
    longValue: intValue,
    doubleValue: unboxed,
    floatValue: unboxed,
    booleanValue: unboxed,
  });

  mirth.plain = (value) => (value instanceof JavaString || value instanceof Boxed ? value.toJSON() : value);

  /** A value as Java keeps it. A number of JavaScript's is a Double there. */
  const stored = (value) =>
    value === undefined || value instanceof String
      ? String(value)
      : Boxed.isWhole(value)
        ? value
        : mirth.plain(value);
  /** A value as Java gives it back. */
  const given = (value) => {
    if (typeof value === "string") return string(value);
    return typeof value === "number" || typeof value === "boolean" ? new Boxed(value) : (value ?? null);
  };

  const known = new Map();
  const packageOf = (path) =>
    new Proxy(
      Object.setPrototypeOf(() => {}, null),
      {
        get: (_, key) => {
          if (key === Symbol.toPrimitive) return () => `[JavaPackage ${path}]`;
          if (key === Symbol.hasInstance) return () => false;
          if (typeof key !== "string") return undefined;
          const inner = path ? `${path}.${key}` : key;
          if (known.has(inner) || !/^[A-Z]/.test(key)) return known.get(inner) ?? packageOf(inner);
          throw new ReferenceError(`the Java class ${inner} is not available`);
        },
        apply: () => {
          throw new ReferenceError(`${path} is not available`);
        },
      },
    );

  const constructible = (method) =>
    function call(...all) {
      return method(...all);
    };
  /** Makes classes known under a package. Rhino lets a class be called without `new`, and a static method with it. */
  const provide = (path, classes) => {
    for (const [name, kind] of Object.entries(classes)) {
      for (const key of Object.keys(kind))
        if (typeof kind[key] === "function" && !kind[key].prototype) kind[key] = constructible(kind[key]);
      known.set(
        `${path}.${name}`,
        typeof kind === "function" ? new Proxy(kind, { apply: (_, __, all) => new kind(...all) }) : kind,
      );
      mirth.classes.push(kind);
    }
  };
  const pathOf = (imported) => String(imported).slice("[JavaPackage ".length, -1);
  /** Adds classes, and those of packages, to a scope. They hide no global. */
  const importInto = (scope, all) => {
    const packages = all.map((each) => (each instanceof Object ? undefined : pathOf(each)));
    for (const [path, kind] of known) {
      const at = path.lastIndexOf(".");
      const isWanted = all.includes(kind) || packages.includes(path.slice(0, at));
      if (isWanted && !(path.slice(at + 1) in globalThis)) scope[path.slice(at + 1)] = kind;
    }
    return scope;
  };
  function JavaImporter(...all) {
    return importInto({}, all);
  }

  for (const name of ["java", "javax", "org", "com", "net"]) mirth.globals[name] = packageOf(name);
  Object.assign(mirth.globals, {
    Packages: packageOf(""),
    importPackage: (...all) => void importInto(globalThis, all),
    importClass: (...all) => void importInto(globalThis, all),
    JavaImporter,
  });

  mirth.java = { JavaString, JavaError, Boxed, string, stored, given, fail, provide, known };
  Object.assign(mirth.java, { trim, hash, compare, pattern, whole, replacement, quoted, split });
  mirth.classes.push(JavaError, Boxed);
};
