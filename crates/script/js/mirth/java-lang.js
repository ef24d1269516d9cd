// java.lang, java.util.regex, and what scripts use of Apache's StringUtils.
(mirth) => {
  const {
    JavaString,
    JavaError,
    Boxed,
    string,
    given,
    stored,
    fail,
    provide,
    pattern,
    whole,
    replacement,
    quoted,
    split,
  } = mirth.java;

  const valueText = (value) => (typeof value === "number" ? String(new Boxed(value)) : String(value));
  /** Rhino shows a `char` as its number. */
  const character = (value) => (typeof value === "number" ? String.fromCharCode(value) : String(value));
  const grouped = (digits) => digits.replace(/\d+/, (integer) => integer.replace(/\B(?=(\d{3})+$)/g, ","));
  /** Java rounds the decimal digits half up, where `toFixed` rounds the binary value. */
  const fixed = (value, places) => {
    const [digits, exponent] = Math.abs(value).toExponential().split("e");
    return (
      Math.sign(value) * Number(`${Math.round(Number(`${digits}e${Number(exponent) + places}`))}e-${places}`)
    ).toFixed(places);
  };

  const format = (template, ...rest) => {
    const values = rest.length === 1 && Array.isArray(rest[0]) ? rest[0] : rest;
    let next = 0;
    const convert = (_, position, flags, width, places, kind) => {
      if (kind === "%" || kind === "n") return kind === "n" ? "\n" : "%";
      const value = values[position ? position - 1 : next++];
      if ("dxX".includes(kind) && !Boxed.isWhole(value))
        fail("IllegalFormatConversionException", `%${kind} needs an Integer`);
      if (!"sSdxXfb".includes(kind)) fail("UnknownFormatConversionException", `%${kind} is not available`);
      const digits =
        kind === "f"
          ? fixed(Number(value), Number(places ?? 6))
          : /x/i.test(kind)
            ? (value >>> 0).toString(16)
            : valueText(value).slice(0, places);
      const text = flags.includes(",") ? grouped(digits) : /[SX]/.test(kind) ? digits.toUpperCase() : digits;
      if (flags.includes("0"))
        return text.replace(
          /^(-?)(.*)/,
          (__, sign, others) => sign + others.padStart(width - sign.length, "0"),
        );
      return flags.includes("-") ? text.padEnd(width) : text.padStart(width);
    };
    return string(String(template).replace(/%(?:(\d+)\$)?([-0,]*)(\d*)(?:\.(\d+))?([a-zA-Z%])/g, convert));
  };
  Object.assign(JavaString, {
    format,
    valueOf: (value) => string(valueText(value)),
    join: (separator, ...parts) =>
      string((parts.length === 1 ? [...parts[0]] : parts).join(String(separator))),
  });

  class StringBuilder {
    #text;

    constructor(start = "") {
      this.#text = typeof start === "number" ? "" : String(start);
    }

    replace(start, end, value) {
      this.#text = this.#text.slice(0, start) + value + this.#text.slice(end);
      return this;
    }

    append(value) {
      this.#text += valueText(value);
      return this;
    }

    insert(at, value) {
      return this.replace(at, at, valueText(value));
    }

    delete(start, end) {
      return this.replace(start, end, "");
    }

    deleteCharAt(at) {
      return this.delete(at, at + 1);
    }

    setCharAt(at, value) {
      this.replace(at, at + 1, character(value));
    }

    setLength(length) {
      this.delete(length, this.length());
    }

    reverse() {
      return this.replace(0, this.length(), [...this.#text].reverse().join(""));
    }

    [Symbol.toPrimitive]() {
      return this.#text;
    }
  }
  for (const name of ["length", "isEmpty", "charAt", "indexOf", "lastIndexOf", "substring", "toString"])
    StringBuilder.prototype[name] = JavaString.prototype[name];

  const integers = (bits) => {
    const parse = (value, radix = 10) => {
      const [text, number] = [String(value), Number.parseInt(value, radix)];
      const isSound =
        /^[-+]?\w+$/.test(text) &&
        [...text.replace(/^[-+]/, "")].every((digit) => Number.parseInt(digit, 36) < radix);
      return isSound && Math.abs(number) <= 2 ** bits
        ? number
        : fail("NumberFormatException", `For input string: "${text}"`);
    };
    function Whole(value) {
      return new Boxed(typeof mirth.plain(value) === "number" ? Math.trunc(value) : parse(value), true);
    }
    return Object.assign(Whole, {
      [bits === 31 ? "parseInt" : "parseLong"]: parse,
      valueOf: Whole,
      toString: (value, radix) => string(Math.trunc(value).toString(radix)),
      toHexString: (value) => string(BigInt.asUintN(bits + 1, BigInt(Math.trunc(value))).toString(16)),
      MAX_VALUE: 2 ** bits - 1,
      MIN_VALUE: -(2 ** bits),
    });
  };
  const parseDouble = (value) =>
    /^\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*$/i.test(value)
      ? Number(value)
      : fail("NumberFormatException", `For input string: "${value}"`);
  function Double(value) {
    return new Boxed(parseDouble(value));
  }
  const parseBoolean = (value) => String(value).toLowerCase() === "true";
  function JavaBoolean(value) {
    return new Boxed(parseBoolean(value));
  }
  const boxes = (kind, test) =>
    Object.defineProperty(kind, Symbol.hasInstance, {
      value: (value) => value instanceof Boxed && test(value),
    });
  const isNumber = (value) => typeof value.toJSON() === "number";

  const exception = (name) =>
    class extends JavaError {
      constructor(reason) {
        super(`java.lang.${name}`, reason);
      }

      getMessage() {
        return this.javaException.getMessage();
      }
    };
  const print = (value = "") => mirth.log(value);

  provide("java.lang", {
    String: JavaString,
    StringBuilder,
    StringBuffer: StringBuilder,
    Integer: boxes(integers(31), Boxed.isWhole),
    Long: boxes(integers(63), Boxed.isWhole),
    Double: boxes(
      Object.assign(Double, {
        parseDouble,
        valueOf: Double,
        toString: (value) => Double(value).toString(),
        isNaN: Number.isNaN,
      }),
      (value) => isNumber(value) && !Boxed.isWhole(value),
    ),
    Float: { parseFloat: (value) => Math.fround(parseDouble(value)) },
    Number: boxes({}, isNumber),
    Boolean: boxes(
      Object.assign(JavaBoolean, {
        parseBoolean,
        valueOf: JavaBoolean,
        toString: (value) => JavaBoolean(value).toString(),
        TRUE: new Boxed(true),
        FALSE: new Boxed(false),
      }),
      (value) => !isNumber(value),
    ),
    Character: {
      isDigit: (value) => /\p{Nd}/u.test(character(value)),
      isLetter: (value) => /\p{L}/u.test(character(value)),
      isLetterOrDigit: (value) => /[\p{L}\p{Nd}]/u.test(character(value)),
      isUpperCase: (value) => /\p{Lu}/u.test(character(value)),
      isLowerCase: (value) => /\p{Ll}/u.test(character(value)),
      toString: (value) => string(character(value)),
    },
    Math,
    Thread: { sleep() {} },
    System: {
      currentTimeMillis: () => Date.now(),
      lineSeparator: () => string("\n"),
      out: { print, println: print },
    },
    ...Object.fromEntries(
      ["Exception", "RuntimeException", "IllegalArgumentException", "IllegalStateException"].map((name) => [
        name,
        exception(name),
      ]),
    ),
  });

  class Matcher {
    #expression;
    #text;
    #found;

    constructor(expression, text) {
      [this.#expression, this.#text] = [new RegExp(expression, `${expression.flags}g`), String(text)];
    }

    find() {
      if (this.#found?.[0] === "") this.#expression.lastIndex++;
      this.#found = this.#expression.exec(this.#text);
      return this.#found !== null;
    }

    matches() {
      this.#found = whole(this.#expression).exec(this.#text);
      return this.#found !== null;
    }

    group(key = 0) {
      const found = this.#found ?? fail("IllegalStateException", "No match found");
      return given(typeof key === "number" ? found[key] : found.groups[key]);
    }

    groupCount() {
      return new RegExp(`${this.#expression.source}|`, this.#expression.flags).exec("").length - 1;
    }

    start() {
      return this.#found.index;
    }

    end() {
      return this.#found.index + this.#found[0].length;
    }

    replaceAll(other) {
      return string(this.#text.replace(this.#expression, replacement(other)));
    }

    static quoteReplacement = (value) => string(String(value).replace(/[\\$]/g, "\\$&"));
  }

  const FLAGS = { CASE_INSENSITIVE: 2, MULTILINE: 8, DOTALL: 32 };
  const compile = (source, bits = 0) => {
    const expression = pattern(
      source,
      Object.values(FLAGS)
        .map((bit, index) => (bits & bit ? "ims"[index] : ""))
        .join(""),
    );
    return {
      matcher: (text) => new Matcher(expression, text),
      split: (text, limit) => split(String(text), new RegExp(expression, `${expression.flags}g`), limit),
      pattern: () => string(source),
    };
  };
  provide("java.util.regex", {
    Matcher,
    Pattern: {
      ...FLAGS,
      compile,
      matches: (source, text) => string(text).matches(source),
      quote: (text) => string(quoted(String(text))),
    },
  });

  class DecimalFormat {
    #layout;

    constructor(layout = "#,##0.###") {
      this.#layout =
        /^([#,0]*)(?:\.(0*)(#*))?$/.exec(layout) ??
        fail("IllegalArgumentException", `the format ${layout} is not available`);
    }

    format(value) {
      const [, integer, needed = "", optional = ""] = this.#layout;
      const [places, size] = [needed.length + optional.length, Math.abs(value)];
      // An exact half goes to the even neighbour.
      const isTie = (size * 2 ** (places + 1)) % 2 === 1 && Math.floor(size * 10 ** places) % 2 === 0;
      const [left, right = ""] = (isTie ? size - 10 ** -places / 4 : size).toFixed(places).split(".");
      const fraction = right.replace(/0+$/, "").padEnd(needed.length, "0");
      const digits = (left === "0" && needed ? "" : left).padStart(integer.split("0").length - 1, "0");
      return string(
        (value < 0 ? "-" : "") +
          (integer.includes(",") ? grouped(digits) : digits) +
          (fraction && `.${fraction}`),
      );
    }
  }
  const Form = { NFC: "NFC", NFD: "NFD", NFKC: "NFKC", NFKD: "NFKD" };
  provide("java.text", {
    DecimalFormat,
    Normalizer: { Form, normalize: (text, form) => string(String(text).normalize(form)) },
  });

  const around = (find, take) => (value, mark) => take(value, value[find](mark), String(mark).length);
  const strip = (start, end) => (value, signs) => {
    const any = signs ? `[${String(signs).replace(/[\\\]^-]/g, "\\$&")}]+` : "\\s+";
    return value.replace(
      new RegExp([start && `^${any}`, end && `${any}$`].filter(Boolean).join("|"), "g"),
      "",
    );
  };
  /** Each gives null for null. */
  const changes = {
    trim: mirth.java.trim,
    trimToNull: (value) => mirth.java.trim(value) || null,
    strip: strip(true, true),
    stripStart: strip(true, false),
    stripEnd: strip(false, true),
    stripAccents: (value) => value.normalize("NFD").replace(/\p{M}/gu, ""),
    upperCase: (value) => value.toUpperCase(),
    lowerCase: (value) => value.toLowerCase(),
    capitalize: (value) => value.charAt(0).toUpperCase() + value.slice(1),
    leftPad: (value, width, filler) => value.padStart(width, filler),
    rightPad: (value, width, filler) => value.padEnd(width, filler),
    left: (value, count) => value.slice(0, count),
    right: (value, count) => value.slice(Math.max(value.length - count, 0)),
    substring: (value, start, end) => value.slice(start, end),
    substringBefore: around("indexOf", (value, at) => (at < 0 ? value : value.slice(0, at))),
    substringBeforeLast: around("lastIndexOf", (value, at) => (at < 0 ? value : value.slice(0, at))),
    substringAfter: around("indexOf", (value, at, length) => (at < 0 ? "" : value.slice(at + length))),
    substringAfterLast: around("lastIndexOf", (value, at, length) =>
      at < 0 ? "" : value.slice(at + length),
    ),
    replace: (value, part, other) => value.split(String(part)).join(other),
    remove: (value, part) => value.replaceAll(part, ""),
    repeat: (value, count) => value.repeat(count),
    deleteWhitespace: (value) => value.replace(/\s/g, ""),
    normalizeSpace: (value) => value.trim().replace(/\s+/g, " "),
  };
  /** Each takes null for an empty string. */
  const tests = {
    isEmpty: (value) => !value,
    isNotEmpty: (value) => value !== "",
    isBlank: (value) => !value.trim(),
    isNotBlank: (value) => value.trim() !== "",
    isNumeric: (value) => /^\p{Nd}+$/u.test(value),
    contains: (value, part) => value.includes(part),
    containsIgnoreCase: (value, part) => value.toLowerCase().includes(String(part).toLowerCase()),
    startsWith: (value, part) => value.startsWith(part),
    endsWith: (value, part) => value.endsWith(part),
    trimToEmpty: (value) => string(mirth.java.trim(value)),
    defaultIfBlank: (value, otherwise) => given(value.trim() ? value : otherwise),
    defaultIfEmpty: (value, otherwise) => given(value || otherwise),
  };
  const adapted = (all, adapt) =>
    Object.fromEntries(Object.entries(all).map(([name, method]) => [name, adapt(method)]));
  const StringUtils = {
    ...adapted(
      changes,
      (change) =>
        (value, ...rest) =>
          value === null ? null : given(change(String(value), ...rest)),
    ),
    ...adapted(
      tests,
      (test) =>
        (value, ...rest) =>
          test(value === null ? "" : String(value), ...rest),
    ),
    defaultString: (value, otherwise = "") => string(value ?? otherwise),
    equals: (a, b) => stored(a) === stored(b),
    equalsIgnoreCase: (a, b) => String(a).equalsIgnoreCase(b),
    join: (parts, separator = "") =>
      string([...parts].map((part) => (part === null ? "" : valueText(part))).join(separator)),
  };
  provide("org.apache.commons.lang3", { StringUtils });
  provide("org.apache.commons.lang", { StringUtils });
  mirth.java.StringBuilder = StringBuilder;
};
