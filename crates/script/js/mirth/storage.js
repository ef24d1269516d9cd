// What a map holds, to and from JSON, so that it outlives one script. All but plain values are tagged with their kind.
(mirth) => {
  const { java, xml } = mirth;

  const mapped = (object, change) =>
    Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));
  const isPlain = (value) => [Object.prototype, null].includes(Object.getPrototypeOf(value));

  const calendarOf = ([instant, zone]) => {
    const calendar = new java.Calendar(java.timeZone(zone));
    calendar.setTime(instant);
    return calendar;
  };
  const formatOf = ([layout, zone, isLenient]) => {
    const format = new java.SimpleDateFormat(layout);
    format.setTimeZone(java.timeZone(zone));
    format.setLenient(isLenient);
    return format;
  };

  /** By tag: the class, what is kept of a value, and how it is made again. */
  const kinds = new Map(
    Object.entries({
      String: [java.JavaString, String, java.string],
      JsString: [String, String, String],
      Boxed: [
        java.Boxed,
        (value) => [value.toJSON(), java.Boxed.isWhole(value)],
        (kept) => new java.Boxed(...kept),
      ],
      StringBuilder: [java.StringBuilder, String, (kept) => new java.StringBuilder(kept)],
      XML: [xml.Node, xml.toMarkup, mirth.toNode],
      XMLList: [xml.List, xml.toMarkup, mirth.globals.XMLList],
      JsDate: [Date, Number, (kept) => new Date(kept)],
      Date: [java.JavaDate, (value) => value.getTime(), (kept) => new java.JavaDate(kept)],
      Calendar: [java.Calendar, (value) => value.$state, calendarOf],
      SimpleDateFormat: [java.SimpleDateFormat, (value) => value.$state, formatOf],
      BigDecimal: [java.BigDecimal, String, (kept) => new java.BigDecimal(kept)],
      Time: [java.Time, Object.values, (kept) => new java.Time(...kept)],
      Bytes: [Int8Array, java.toBase64, java.fromBase64],
    }),
  );
  for (const [name, kind] of Object.entries(java.collections)) {
    const contents = (value) => (value.$entries ? [...value.$entries] : value.$values);
    kinds.set(name, [kind, contents, (kept) => new kind(name.endsWith("Map") ? { $entries: kept } : kept)]);
  }

  const pack = (value) => {
    if (Object(value) !== value) return value;
    if (Array.isArray(value)) return value.map(pack);
    if (isPlain(value))
      return "$kind" in value ? { $kind: "Object", kept: pack(Object.entries(value)) } : mapped(value, pack);
    for (const [name, [kind, keep]] of kinds)
      if (Object.getPrototypeOf(value) === kind.prototype) return { $kind: name, kept: pack(keep(value)) };
    return {
      $kind: "Lost",
      kept: typeof value === "function" ? "function" : (value.constructor?.name ?? "value"),
    };
  };

  const unpack = (packed) => {
    if (Object(packed) !== packed) return packed;
    if (Array.isArray(packed)) return packed.map(unpack);
    const { $kind: name, kept } = packed;
    if (name === undefined) return mapped(packed, unpack);
    if (name === "Object") return Object.fromEntries(unpack(kept));
    if (name !== "Lost") return kinds.get(name)[2](unpack(kept));
    const refuse = () => {
      throw new TypeError(`a ${kept} in a map lasts only as long as the script that put it there`);
    };
    return new Proxy(refuse, { get: (_, key) => (key === "$lost" ? packed : refuse()), apply: refuse });
  };

  mirth.storage = {
    kinds,
    unpack,
    pack: (value) => (typeof value === "function" && value.$lost) || pack(value),
  };
};
