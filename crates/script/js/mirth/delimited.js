// Delimited text to and from Mirth's XML form.
(mirth) => {
  const { element, leaf } = mirth.hl7;

  /** Gives the value of the column at `start`, and where it ends. */
  const column = (source, start, options) => {
    const { columnDelimiter, recordDelimiter, quoteToken: quote, quoteEscapeToken: sign } = options;
    const escapes = options.escapeWithDoubleQuote
      ? [[quote, quote]]
      : [
          [sign, quote],
          [sign, sign],
        ];
    let isQuoted = source.startsWith(quote, start);
    let [value, at] = ["", isQuoted ? start + quote.length : start];
    while (at < source.length) {
      const escaped = isQuoted && escapes.find((pair) => source.startsWith(pair.join(""), at));
      if (escaped) [value, at] = [value + escaped[1], at + escaped.join("").length];
      else if (isQuoted && source.startsWith(quote, at)) [isQuoted, at] = [false, at + quote.length];
      else if (
        !isQuoted &&
        (source.startsWith(recordDelimiter, at) || source.startsWith(columnDelimiter, at))
      )
        break;
      else value += source[at++];
    }
    return [value, at];
  };

  const record = (source, start, options) => {
    const { columnWidths, columnDelimiter, recordDelimiter } = options;
    const values = [];
    if (columnWidths.length) {
      const found = source.indexOf(recordDelimiter, start);
      const end = found < 0 ? source.length : found;
      for (let at = start; values.length < columnWidths.length && (at < end || !values.length); ) {
        const from = at;
        at += Number(columnWidths[values.length]);
        values.push(source.slice(from, Math.min(at, end)).trimEnd());
      }
      return [values, end + recordDelimiter.length];
    }
    for (let at = start; ; at += columnDelimiter.length) {
      [values[values.length], at] = column(source, at, options);
      if (at >= source.length || source.startsWith(recordDelimiter, at))
        return [values, at + recordDelimiter.length];
    }
  };

  /** Each record's values, and its text. */
  const records = (given, options) => {
    const [source, all] = [options.ignoreCR ? given.replaceAll("\r", "") : given, []];
    for (let at = 0; at < source.length; ) {
      const [values, end] = record(source, at, options);
      all.push({ values, text: source.slice(at, end) });
      at = end;
    }
    return all;
  };

  const read = (source, options) => {
    const cell = (value, index) => leaf(options.columnNames[index] ?? `column${index + 1}`, value);
    const row = ({ values }, index) =>
      element(options.numberedRows ? `row${index + 1}` : "row", values.map(cell));
    return element("delimited", records(source, options).map(row));
  };

  const write = (node, options) => {
    const {
      columnWidths,
      columnDelimiter,
      recordDelimiter,
      quoteToken: quote,
      quoteEscapeToken: sign,
    } = options;
    const children = node.$children.filter((child) => child.$kind === "element");
    if (!/^row/i.test(node.$name)) return children.map((child) => write(child, options)).join("");
    const cell = (child, index) => {
      const value = mirth.xml
        .select(child, "..*")
        .$items.map((each) => (each.$kind === "text" ? each.$text : ""))
        .join("");
      if (columnWidths.length)
        return value.slice(0, columnWidths[index] ?? 0).padEnd(columnWidths[index] ?? 0);
      if (!value.includes(columnDelimiter) && !value.includes(recordDelimiter)) return value;
      const escaped = value
        .split(sign)
        .join(sign + sign)
        .split(quote)
        .join((options.escapeWithDoubleQuote ? quote : sign) + quote);
      return quote + escaped + quote;
    };
    return children.map(cell).join(columnWidths.length ? "" : columnDelimiter) + recordDelimiter;
  };

  mirth.delimited = { read, write, records };
};
