// Mirth's data types: what `msg` is for each, how it is written out again, and how a batch is cut into messages.
(mirth) => {
  const { Value, toMarkup } = mirth.xml;

  const DEFAULTS = {
    handleRepetitions: true,
    handleSubcomponents: true,
    convertLineBreaks: true,
    useStrictParser: false,
    stripNamespaces: false,
    segmentDelimiter: "\\r",
    columnDelimiter: ",",
    recordDelimiter: "\\n",
    quoteToken: '"',
    quoteEscapeToken: "\\",
    escapeWithDoubleQuote: true,
    numberedRows: false,
    ignoreCR: true,
    columnNames: "",
    columnWidths: "",
  };
  const CONTROLS = { b: "\b", t: "\t", n: "\n", f: "\f", r: "\r" };

  /** As it is typed in Mirth: `\r` or `0x1C`, or anything between double quotes. */
  const delimiter = (typed) =>
    /^".*"$/.test(typed)
      ? typed.slice(1, -1)
      : typed.replace(
          /\\([btnfr])|0x([\da-fA-F]{2})/g,
          (_, letter, hex) => CONTROLS[letter] ?? String.fromCharCode(Number.parseInt(hex, 16)),
        );

  const optionsOf = (given) => {
    const options = { ...DEFAULTS, ...given };
    for (const [key, usual] of Object.entries(DEFAULTS)) {
      const typed = String(options[key]);
      if (typeof usual === "boolean") options[key] = typed === "true";
      else
        options[key] = usual
          ? delimiter(typed || usual)
          : typed
              .split(",")
              .filter(Boolean)
              .map((item) => item.trim());
    }
    return options;
  };

  const stripped = (markup, { stripNamespaces }) =>
    stripNamespaces ? markup.replace(/xmlns:?[^=]*="[^"]*"/g, "") : markup;
  const toRoot = (value) => mirth.toNode(value instanceof Value ? value : String(value).trim());

  /** What a script leaves in `msg` or `tmp`, as text. */
  const asText = (value) => {
    if (value instanceof Value) return toMarkup(value);
    const isPlain =
      Array.isArray(value) || (value && [Object.prototype, null].includes(Object.getPrototypeOf(value)));
    return isPlain ? JSON.stringify(value) : String(value);
  };

  const XML = {
    format: "xml",
    read: (text, options) => mirth.toNode(stripped(text, options).trim()),
    write: asText,
    pass: stripped,
  };
  /** `pass` is what happens to a message that no script looks at. */
  const TYPES = {
    __proto__: null,
    HL7V2: {
      format: "text",
      read: (text, options) => {
        if (!options.useStrictParser) return mirth.hl7.read(text, options);
        return XML.read(toMarkup(mirth.strict.read(text)), options);
      },
      write: (value, options) =>
        (options.useStrictParser ? mirth.strict : mirth.hl7).write(toRoot(value), options),
      pass: (text, { convertLineBreaks, segmentDelimiter }, out) =>
        (convertLineBreaks ? text.replace(/\r\n|\r|\n/g, segmentDelimiter) : text)
          .split(segmentDelimiter)
          .join(out.segmentDelimiter),
    },
    XML,
    HL7V3: XML,
    JSON: { format: "json", read: (text) => JSON.parse(text), write: asText },
    RAW: { format: "text", read: (text) => Object(text), write: asText },
    DELIMITED: {
      format: "text",
      read: mirth.delimited.read,
      write: (value, options) => mirth.delimited.write(toRoot(value), options),
    },
  };

  /** From `{ type, …options }`. */
  const dataType = ({ type = "HL7V2", ...given } = {}) => {
    const [kind, options] = [TYPES[type], optionsOf(given)];
    if (!kind) throw new Error(`the data type ${type} is not available`);
    const isCustom = type === "DELIMITED" && Object.keys(given).some((key) => key in DEFAULTS);
    return {
      type,
      options,
      format: kind.format,
      isAlwaysRewritten: isCustom || options.useStrictParser,
      read: (text) => kind.read(text, options),
      write: (value) => kind.write(value, options),
      pass: (text, outbound) => kind.pass?.(text, options, outbound.options) ?? text,
    };
  };

  const splitRecords = (text, options) => {
    const {
      splitType,
      batchSkipRecords = 0,
      batchMessageDelimiter = "",
      batchGroupingColumn: name,
    } = options;
    const records = mirth.delimited.records(text, options).slice(Number(batchSkipRecords));
    const texts = records.map((record) => record.text);
    if (splitType === "Delimiter") {
      const mark = delimiter(batchMessageDelimiter);
      const kept =
        options.recordDelimiter + (String(options.batchMessageDelimiterIncluded) === "true" ? mark : "");
      return texts
        .join("")
        .split(options.recordDelimiter + mark)
        .map((part, index, all) => (index + 1 < all.length ? part + kept : part));
    }
    if (splitType !== "Grouping_Column") return texts;
    const column = options.columnNames.includes(name)
      ? options.columnNames.indexOf(name)
      : name.replace(/\D/g, "") - 1;
    const groups = [];
    for (const [index, { values }] of records.entries()) {
      const continues = index > 0 && values[column] === records[index - 1].values[column];
      groups.push((continues ? groups.pop() : "") + texts[index]);
    }
    return groups;
  };

  const splitElements = (text, { splitType, elementName, level = 1 }) => {
    let nodes = [mirth.toNode(text.trim())];
    if (splitType !== "Level")
      nodes = [...nodes, ...mirth.xml.select(nodes[0], "..*").$items].filter(
        (node) => node.$name === elementName,
      );
    else
      for (let depth = 0; depth < level; depth++)
        nodes = nodes.flatMap((node) => node.$children.filter((child) => child.$name));
    return nodes.map(toMarkup);
  };

  const split = (text, { type, options }) =>
    (type === "DELIMITED" ? splitRecords : splitElements)(text, options).filter(Boolean);

  mirth.types = { dataType, asText, split, DEFAULTS };
};
