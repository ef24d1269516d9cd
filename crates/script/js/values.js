// Plain values to and from text: JSON whose numbers keep their digits, and CSV rows.
(heptad) => {
  const { parse, stringify, rawJSON } = JSON;

  /** Notes how numbers such as 1.50 were written. An integer that a number cannot hold becomes a BigInt. */
  heptad.fromJson = (/** @type {string} */ text) =>
    parse(text, function (key, value, { source }) {
      if (typeof value !== "number") return value;
      if (!Number.isSafeInteger(value) && /^-?\d+$/.test(source)) return BigInt(source);
      heptad.run.digits ??= { byHolder: new WeakMap(), byFraction: new Map() };
      const { byHolder, byFraction } = heptad.run.digits;
      if (String(value) !== source) byHolder.set(this, (byHolder.get(this) ?? new Map()).set(key, source));
      if (value % 1)
        byFraction.set(value, (byFraction.get(value) ?? source) === source ? source : String(value));
      return value;
    });

  /** A fraction is known again wherever it is put, unless it was written in two ways. */
  const digitsOf = (
    /** @type {number} */ value,
    /** @type {object=} */ holder,
    /** @type {string=} */ key,
  ) => {
    const written = heptad.run.digits?.byHolder.get(holder)?.get(key);
    return written !== undefined && Number(written) === value
      ? written
      : heptad.run.digits?.byFraction.get(value);
  };

  heptad.digits = (/** @type {object} */ holder, /** @type {string} */ key) =>
    digitsOf(holder[key], holder, String(key)) ?? heptad.toText(holder[key]);

  heptad.toJson = (/** @type {unknown} */ root) =>
    stringify(root, function (key, value) {
      const digits =
        typeof value === "bigint" ? String(value) : typeof value === "number" && digitsOf(value, this, key);
      return digits ? rawJSON(digits) : value;
    });

  /** For a field. What would come out as `[object Object]` or `NaN` is refused. */
  heptad.toText = (/** @type {unknown} */ value) => {
    if (typeof value === "string") return value;
    if (value === undefined || value === null) return "";
    if (typeof value === "boolean" || typeof value === "bigint") return String(value);
    if (Number.isFinite(value)) return digitsOf(value) ?? String(value);
    if (value instanceof Date) return heptad.formatDate(value);
    throw new TypeError(
      `expected text or a number, not ${typeof value === "number" ? value : Array.isArray(value) ? "a list" : `a value of type ${typeof value}`}`,
    );
  };

  const letters = (/** @type {string} */ name) => name.replace(/[ _@-]/g, "").toLowerCase();

  /** As in a `$` path, `row.birthDate` finds the heading `Birth Date`. */
  heptad.asRow = (/** @type {object} */ cells) => {
    const heading = (/** @type {string | symbol} */ key) =>
      typeof key !== "string" || key in cells
        ? key
        : (Object.keys(cells).find((own) => letters(own) === letters(key)) ?? key);
    return new Proxy(cells, {
      get: (_, key) => cells[heading(key)],
      has: (_, key) => heading(key) in cells,
      set: (_, key, value) => Reflect.set(cells, heading(key), value),
      deleteProperty: (_, key) => Reflect.deleteProperty(cells, heading(key)),
    });
  };
};
