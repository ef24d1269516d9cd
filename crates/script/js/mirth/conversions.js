// SerializerFactory, XmlUtil and JsonUtil.
(mirth) => {
  const { string, HashMap } = mirth.java;
  const { dataType, DEFAULTS } = mirth.types;
  const { toMarkup, write, qualified, escapeText, escapeAttribute, unescaped } = mirth.xml;

  const typeWith = (name, properties) =>
    dataType({ ...JSON.parse(JSON.stringify(properties ?? {})), type: String(name) });
  const defaults = () => new HashMap(DEFAULTS);
  const getSerializer = (name, reading, writing) => {
    const [inbound, outbound] = [typeWith(name, reading), typeWith(name, writing)];
    return {
      toXML: (text) => string(toMarkup(inbound.read(String(text)))),
      fromXML: (markup) =>
        string(outbound.write(markup instanceof mirth.xml.Value ? markup : String(markup))),
    };
  };

  const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&apos;" };
  const encode = (text) =>
    String(text).replace(/[&<>"'\r\n]|[^\0-\x7f]/gu, (sign) => ENTITIES[sign] ?? `&#${sign.codePointAt(0)};`);

  /** Text that reads as a number, a boolean or null becomes one, and an element that repeats becomes a list. */
  const toValue = (node) => {
    const elements = node.$children.filter((child) => child.$kind === "element");
    const text = node.$children.map((child) => (child.$kind === "text" ? child.$text : "")).join("");
    const isLiteral = /^(true|false|null|-?(0|[1-9]\d*)(\.\d+)?)$/.test(text);
    const own = isLiteral ? JSON.rawJSON(text) : text || null;
    const object = Object.create(null);
    for (const [prefix, uri] of node.$extra?.namespaces ?? [])
      object[prefix ? `@xmlns:${prefix}` : "@xmlns"] = uri;
    for (const attribute of node.$attributes) object[`@${qualified(attribute)}`] = attribute.$text;
    if (node.$extra?.prefix) object["@xmlnsprefix"] = node.$extra.prefix;
    if (!elements.length && !Object.keys(object).length) return own;
    for (const [name, all] of Map.groupBy(elements, (child) => child.$name))
      object[name] = all.length > 1 ? all.map(toValue) : toValue(all[0]);
    if (text.trim()) object.$ = own;
    return object;
  };
  const toJson = (markup) => {
    const root = mirth.toNode(String(markup).trim());
    return string(JSON.stringify({ [root.$name]: toValue(root) }));
  };

  const toElements = (name, value) => {
    if (Array.isArray(value)) return value.map((item) => toElements(name, item)).join("");
    const { "@xmlnsprefix": prefix, ...rest } = typeof value === "object" ? { ...value } : { $: value };
    const tag = prefix ? `${prefix}:${name}` : name;
    let [attributes, inside] = ["", ""];
    for (const [key, inner] of Object.entries(rest)) {
      if (key[0] === "@") attributes += ` ${key.slice(1)}="${escapeAttribute(String(inner))}"`;
      else inside += key === "$" ? escapeText(String(inner)) : toElements(key, inner);
    }
    return `<${tag}${attributes}>${inside}</${tag}>`;
  };
  const withDigits = (json) =>
    JSON.parse(json, (_, value, { source }) => (typeof value === "number" ? source : value));
  const toXml = (json) =>
    string(
      `<?xml version='1.0' encoding='UTF-8'?>${Object.entries(withDigits(json))
        .map((pair) => toElements(...pair))
        .join("")}`,
    );

  /** As Jackson lays it out. */
  const prettyJson = (value, indent = "") => {
    if (Object(value) !== value || JSON.isRawJSON(value)) return JSON.stringify(value);
    const items = Object.entries(value).map(
      ([key, inner]) =>
        `\n${indent}  ${Array.isArray(value) ? "" : `${JSON.stringify(key)} : `}${prettyJson(inner, `${indent}  `)}`,
    );
    const [opening, closing] = Array.isArray(value) ? "[]" : "{}";
    return opening + items.join(",") + (items.length ? `\n${indent}` : " ") + closing;
  };
  /** What cannot be read is given back as it is. */
  const tolerant = (layOut) => (given) => {
    try {
      return string(layOut(String(given).trim()));
    } catch {
      return string(given);
    }
  };

  Object.assign(mirth.utilities, {
    SerializerFactory: {
      getSerializer,
      getDefaultSerializationProperties: defaults,
      getDefaultDeserializationProperties: defaults,
    },
    XmlUtil: {
      encode: (text) => string(encode(text)),
      decode: (text) => string(unescaped(String(text))),
      prettyPrint: tolerant((markup) => `${write(mirth.toNode(markup), "    ")}\n`),
      toJson,
    },
    JsonUtil: {
      escape: (text) => string(JSON.stringify(String(text)).slice(1, -1)),
      prettyPrint: tolerant((json) => prettyJson(JSON.parse(json))),
      toXml,
    },
  });
};
