// What scripts can call, beside `msg`. heptad.d.ts describes each name.
(heptad) => {
  const { host, toText, toJson, fromJson } = heptad;

  // The clock is the time of acceptance, and chance is seeded by the receipt, so a second run gives the same copies.
  const SystemDate = Date;
  function AcceptedDate(/** @type {unknown[]} */ ...parts) {
    return new.target
      ? Reflect.construct(SystemDate, parts.length ? parts : [host.now()], new.target)
      : String(new SystemDate(host.now()));
  }
  Object.assign(AcceptedDate, {
    prototype: SystemDate.prototype,
    now: () => host.now(),
    parse: SystemDate.parse,
    UTC: SystemDate.UTC,
  });
  Object.defineProperty(AcceptedDate, "name", { value: "Date" });
  SystemDate.prototype.constructor = AcceptedDate;
  globalThis.Date = AcceptedDate;
  Math.random = () => host.random();

  const convert = (
    /** @type {unknown} */ text,
    { fromFormat = "", fromZone = "", format = "", zone = "", ...others } = {},
  ) => {
    const [unknown] = Object.keys(others);
    if (unknown)
      throw new TypeError(`\`${unknown}\` is not an option; they are fromFormat, fromZone, format and zone`);
    return ["", '""'].includes(toText(text).trim())
      ? toText(text)
      : host.time(toText(text), [fromFormat, fromZone, format, zone]);
  };
  heptad.formatDate = (/** @type {Date} */ date, /** @type {object=} */ options) =>
    convert(`${date.toISOString().slice(0, 19).replace(/\D/g, "")}+0000`, { zone: host.zone(), ...options });
  const dates = {
    convert,
    format: heptad.formatDate,
    now: (/** @type {object=} */ options) => heptad.formatDate(new Date(), options),
    parse: (/** @type {string} */ text, { format = "", zone = host.zone() } = {}) => {
      const time = convert(text, { fromFormat: format });
      // A day starts at midnight in its zone.
      const exact = time.replace(/^\d{8}(?!\d)/, "$&0000");
      return time
        ? new Date(convert(exact, { fromZone: zone, zone: "UTC", format: "%Y-%m-%dT%H:%M:%S%.3fZ" }))
        : undefined;
    },
  };

  /** Each value is read once and written back at the end, so that changing it in place counts too. */
  const entry = (/** @type {string} */ key) => {
    heptad.run.state ??= new Map();
    if (!heptad.run.state.has(key)) {
      const json = host.recall(key);
      heptad.run.state.set(key, { json, value: json === undefined ? undefined : fromJson(json) });
    }
    return heptad.run.state.get(key);
  };
  const table = (/** @type {string} */ prefix) => {
    const of = (/** @type {unknown} */ key) => entry(toText(key) && prefix + toText(key));
    const methods = {
      get: (/** @type {string} */ key, /** @type {unknown} */ otherwise) => of(key).value ?? otherwise,
      has: (/** @type {string} */ key) => of(key).value !== undefined,
      set: (/** @type {string} */ key, /** @type {unknown} */ value) =>
        void Object.assign(of(key), { value }),
      delete: (/** @type {string} */ key) => methods.set(key, undefined),
      increment: (/** @type {string} */ key, by = 1) => {
        const next = methods.get(key, 0) + by;
        if (!Number.isFinite(next)) throw new TypeError(`'${key}' in state is not a number`);
        methods.set(key, next);
        return next;
      },
      table: (/** @type {string} */ name) => table(`${prefix}${name.replace(/[\\/]/g, "\\$&")}/`),
    };
    return new Proxy(methods, {
      get: (_, key) => (typeof key !== "string" || key in methods ? methods[key] : methods.get(key)),
      has: (_, key) => methods.has(key),
      set: (_, key, value) => !methods.set(key, value),
      deleteProperty: (_, key) => !methods.delete(key),
      ownKeys: () => {
        throw new TypeError("the keys of state cannot be listed; keep a list under a key of its own");
      },
    });
  };
  heptad.saveChanges = () => {
    for (const [key, { json, value }] of heptad.run.state ?? []) {
      if (toJson(value) !== json) host.remember(key, toJson(value));
    }
    if (heptad.run.vars !== undefined) host.assign(toJson(heptad.run.vars));
  };

  const db = (/** @type {string} */ name) => {
    const run = (/** @type {string} */ statement, parameters = []) => {
      const missing = Object.keys(parameters).find((key) => parameters[key] === undefined);
      if (missing !== undefined)
        throw new TypeError(`the parameter '${missing}' is undefined; use null for NULL`);
      return fromJson(host.ask(name, toJson({ sql: { statement, parameters: toJson(parameters) } })));
    };
    return {
      query: (/** @type {unknown[]} */ ...given) => run(...given).rows,
      first: (/** @type {unknown[]} */ ...given) => run(...given).rows[0],
      execute: (/** @type {unknown[]} */ ...given) => run(...given).count,
    };
  };

  const pathSegment = (/** @type {unknown} */ value) => {
    if (["", ".", ".."].includes(toText(value)))
      throw new TypeError("a part of a path is blank, or is only dots");
    return encodeURIComponent(toText(value));
  };
  const http = (/** @type {string} */ name) => {
    const request = (
      /** @type {string} */ method,
      /** @type {string | unknown[]} */ to = "",
      { query = {}, headers = {}, body } = {},
    ) => {
      const pairs = Object.entries(query).map((pair) =>
        pair.map((text) => encodeURIComponent(toText(text))).join("="),
      );
      const bare = Array.isArray(to) ? to.map(pathSegment).join("/") : to;
      const path = pairs.length ? `${bare}${bare.includes("?") ? "&" : "?"}${pairs.join("&")}` : bare;
      const type = heptad.isMessage(body)
        ? "application/hl7-v2"
        : body instanceof heptad.Xml
          ? "application/xml"
          : typeof body === "string"
            ? "text/plain"
            : undefined;
      const all = body === undefined ? {} : { "content-type": type ?? "application/json" };
      for (const [key, value] of Object.entries(headers)) all[key.toLowerCase()] = toText(value);
      const answer = JSON.parse(
        host.ask(
          name,
          toJson({ http: { method, path, headers: all, body: type ? String(body) : toJson(body) } }),
        ),
      );
      return {
        ...answer,
        ok: answer.status >= 200 && answer.status < 300,
        json: () => fromJson(answer.text),
      };
    };
    const withBody = (/** @type {string} */ method) => (to, body, options) =>
      request(method, to, { ...options, body });
    return {
      request,
      get: (to, options) => request("GET", to, options),
      delete: (to, options) => request("DELETE", to, options),
      post: withBody("POST"),
      put: withBody("PUT"),
      patch: withBody("PATCH"),
    };
  };

  const log = (/** @type {unknown[]} */ ...values) => {
    const isPlain = (/** @type {unknown} */ value) =>
      typeof value === "object" && !(value instanceof heptad.Scope || value instanceof Error);
    host.log(
      values
        .map((value) => (isPlain(value) ? toJson(value) : String(value)))
        .join(" ")
        .toWellFormed(),
    );
  };
  const levels = {
    log,
    debug: log,
    info: log,
    warn: log.bind(undefined, "warning:"),
    error: log.bind(undefined, "error:"),
  };
  const bytesOrText = (/** @type {unknown} */ value) =>
    value instanceof Uint8Array ? value : heptad.isMessage(value) ? String(value) : toText(value);

  /** As a tag, it escapes each value. A list of values is joined, and XML within XML stays XML. */
  const xml = (/** @type {string | string[]} */ text, /** @type {unknown[]} */ ...values) => {
    const escaped = (/** @type {unknown} */ value) =>
      value instanceof heptad.Xml
        ? String(value)
        : Array.isArray(value)
          ? value.map(escaped).join("")
          : host.markup(toText(value));
    const whole = Array.isArray(text) ? String.raw({ raw: text }, ...values.map(escaped)) : String(text);
    host.tree(whole);
    return new heptad.Xml(whole.trim());
  };

  heptad.Parts = class {
    constructor(/** @type {Iterable<unknown>} */ values) {
      this.values = [...values];
    }
  };

  heptad.functions = {
    hl7: heptad.makeMessage,
    fhir: heptad.toBundle,
    xml,
    csv: (/** @type {unknown[][]} */ rows) => rows.map((cells) => host.cells(cells.map(toText))).join(""),
    json: { parse: fromJson, stringify: toJson },
    digits: heptad.digits,
    parts: (/** @type {Iterable<unknown>} */ values) => new heptad.Parts(values),
    drop: () => {
      heptad.run.isDropped = true;
      throw new Error("drop() ends the script");
    },
    retry: (reason = "") => host.wait(String(reason)),
    log,
    console: levels,
    lookup: (/** @type {string} */ name, /** @type {unknown} */ key, /** @type {unknown} */ otherwise) =>
      host.lookup(name, toText(key)) ?? otherwise,
    dates,
    uuid: () => host.uuid(),
    base64: {
      encode: (/** @type {unknown} */ value) => host.encode(bytesOrText(value)),
      decode: (/** @type {string} */ text, charset = "utf-8") => host.characters(host.decode(text), charset),
      bytes: (/** @type {string} */ text) => host.decode(text),
    },
    hash: (/** @type {string} */ algorithm, /** @type {unknown} */ value) =>
      host.hash(algorithm, bytesOrText(value), undefined),
    hmac: (/** @type {string} */ algorithm, /** @type {unknown} */ key, /** @type {unknown} */ value) =>
      host.hash(algorithm, bytesOrText(value), bytesOrText(key)),
    db,
    http,
  };

  /** These are made when a run first reads them. */
  heptad.variables = {
    vars: () => fromJson(host.variables() || "{}"),
    receipt: () => {
      const [source, origin, id] = host.arrival();
      return { source, origin, id, acceptedAt: new Date() };
    },
  };
  heptad.makeState = () => table("");
};
