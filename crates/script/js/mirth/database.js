// DatabaseConnectionFactory, over the configuration's `connections`. Each statement is its own transaction.
(mirth) => {
  const { host } = mirth;
  const { string, given, fail, ArrayList, Boxed, JavaDate } = mirth.java;

  const parameter = (value) => {
    if (value instanceof Date || value instanceof JavaDate)
      return String(mirth.java.formatAt("yyyy-MM-dd HH:mm:ss.SSS", value));
    const plain = mirth.plain(value) ?? null;
    return Object(plain) === plain ? String(plain) : plain;
  };

  /** A number keeps its digits, as a NUMERIC does in Java. */
  const parse = (json) =>
    JSON.parse(json, (_, value, { source }) =>
      typeof value === "number" && String(value) !== source ? source : value,
    );

  const ask = (connection, sql, values = []) => {
    let count = 0;
    const statement = String(sql).replace(/'(?:[^']|'')*'|"[^"]*"|--.*|\/\*[\s\S]*?\*\/|\?/g, (piece) =>
      piece === "?" ? `:p${++count}` : piece,
    );
    const parameters = JSON.stringify(
      Object.fromEntries([...values].map((value, index) => [`p${index + 1}`, parameter(value)])),
    );
    const answer = host.ask(connection, JSON.stringify({ sql: { statement, parameters } }));
    const { rows, count: changed } = parse(answer);
    return { rows, changed };
  };

  class ResultSet {
    #rows;
    #at = -1;
    #last;

    constructor(rows) {
      this.#rows = rows;
    }

    /** Each row's values by column. */
    get $rows() {
      return this.#rows;
    }

    #value(column) {
      const row = this.#rows[this.#at] ?? fail("SQLException", "Invalid cursor position");
      const names = Object.keys(row);
      const name =
        typeof column === "number" ? names[column - 1] : names.find((each) => each.equalsIgnoreCase(column));
      this.#last = row[name ?? fail("SQLException", `Invalid column ${column}`)];
      return this.#last;
    }

    next() {
      return ++this.#at < this.size();
    }

    first() {
      this.beforeFirst();
      return this.next();
    }

    beforeFirst() {
      this.#at = -1;
    }

    size() {
      return this.#rows.length;
    }

    getRow() {
      return this.#at + 1;
    }

    getString(column) {
      const value = this.#value(column);
      return value === null ? null : string(typeof value === "object" ? JSON.stringify(value) : value);
    }

    getObject(column) {
      const value = this.#value(column);
      return Number.isInteger(value) ? new Boxed(value, true) : given(value);
    }

    getDouble(column) {
      return Number(this.#value(column));
    }

    getInt(column) {
      return Math.trunc(this.getDouble(column));
    }

    getLong(column) {
      return this.getInt(column);
    }

    getBoolean(column) {
      return /^(true|1)$/i.test(this.#value(column));
    }

    wasNull() {
      return this.#last === null;
    }

    getMetaData() {
      const names = Object.keys(this.#rows[0] ?? {});
      const getColumnName = (number) => string(names[number - 1]);
      return { getColumnCount: () => names.length, getColumnName, getColumnLabel: getColumnName };
    }

    close() {}
  }

  class DatabaseConnection {
    $name;

    constructor(name) {
      this.$name = name;
    }

    executeCachedQuery(sql, values) {
      return new ResultSet(ask(this.$name, sql, values).rows);
    }

    executeUpdate(sql, values) {
      return Number(ask(this.$name, sql, values).changed);
    }

    close() {}
  }
  mirth.storage.kinds.set("DatabaseConnection", [
    DatabaseConnection,
    (value) => value.$name,
    (name) => new DatabaseConnection(name),
  ]);

  const createDatabaseConnection = (_driver, url) =>
    new DatabaseConnection(
      mirth.run.connector.databases?.[url] ??
        fail("SQLException", "this address is not under the script's `databases`"),
    );

  /** A row as a Database Reader gives it. */
  const toResult = (row) => {
    const cell = ([column, value]) => {
      const tag = column.toLowerCase().replace(/[^\p{L}\d_.-]/gu, "_");
      const text = typeof value === "object" && value !== null ? JSON.stringify(value) : String(value ?? "");
      return text ? `    <${tag}>${mirth.xml.escapeText(text)}</${tag}>\n` : `    <${tag}/>\n`;
    };
    const cells = Object.entries(row.toJSON?.() ?? row).map(([column, value]) =>
      cell([column, mirth.plain(value)]),
    );
    return `<?xml version="1.0" encoding="UTF-8" standalone="no"?>\n<result>\n${cells.join("")}</result>\n`;
  };

  mirth.utilities.DatabaseConnectionFactory = { createDatabaseConnection, initializeDriver() {} };
  mirth.database = { parse, toResult, rowsOf: (value) => value.$rows ?? new ArrayList(value).$values };
  mirth.classes.push(ResultSet, DatabaseConnection);
};
