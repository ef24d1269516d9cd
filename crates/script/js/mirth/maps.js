// Mirth's maps. `channelMap` is the message's `vars`, the message's other maps travel in `vars.$mirth`, and the global
// ones are in `state`.
(mirth) => {
  const { host } = mirth;
  const { HashMap, LinkedHashMap, given, stored, fail } = mirth.java;
  const { pack, unpack } = mirth.storage;

  /** Its `get` falls back on `sourceMap`, as old channels expect. */
  class ChannelMap extends HashMap {
    get(key) {
      return this.containsKey(key) ? super.get(key) : open("sourceMap").get(key);
    }
  }

  const entriesOf = (map) => [...map.$entries];
  mirth.storage.kinds.set("ChannelMap", [ChannelMap, entriesOf, ($entries) => new HashMap({ $entries })]);

  const filled = (packed = {}, Kind = HashMap) =>
    new Kind({ $entries: Object.entries(packed).map(([key, value]) => [key, unpack(value)]) });
  const packed = (map) => Object.fromEntries([...map.$entries].map(([key, value]) => [key, pack(value)]));

  /** Of what another channel left, only what it forwards is kept, as the `sourceMap`. */
  const variables = () => {
    if (mirth.run.variables) return mirth.run.variables;
    const all = JSON.parse(host.variables() || "{}");
    const isInherited = all.$mirth && all.$mirth.source_name !== host.arrival()[0];
    mirth.run.variables = isInherited ? { $mirth: { source: all.$mirth.forwarded } } : all;
    return mirth.run.variables;
  };
  /** What the scripts of one message leave for each other, beside `channelMap`. */
  const notes = () => {
    variables().$mirth ??= {};
    return variables().$mirth;
  };

  /** Each value is read once and written back at the end, so that changing it in place counts too. */
  class DurableMap {
    #prefix;
    #seen = new Map();

    constructor(prefix) {
      this.#prefix = prefix;
    }

    #entry(key) {
      const own = this.#prefix + key;
      if (!this.#seen.has(own)) {
        const json = host.recall(own);
        this.#seen.set(own, { json, value: json === undefined ? undefined : unpack(JSON.parse(json)) });
      }
      return this.#seen.get(own);
    }

    get(key) {
      return given(this.#entry(key).value);
    }

    containsKey(key) {
      return this.#entry(key).value !== undefined;
    }

    put(key, value) {
      const old = this.remove(key);
      this.#entry(key).value = stored(value);
      return old;
    }

    remove(key) {
      const old = this.get(key);
      this.#entry(key).value = undefined;
      return old;
    }

    $save() {
      for (const [key, { json, value }] of this.#seen) {
        const now = JSON.stringify(pack(value));
        if (now !== json) host.remember(key, now);
      }
    }
  }

  const configurationMap = {
    get: (key) => given(host.setting(String(key))),
    containsKey: (key) => host.setting(String(key)) !== undefined,
    put: () => fail("UnsupportedOperationException", "configurationMap cannot be changed"),
  };

  const ofRequest = ({ method, path, query, headers }) => {
    const parameters = (values, key) => ({
      getParameter: (name) => given(values?.[key(name)]),
      getHeader: (name) => given(values?.[key(name)]),
      get: (name) => given(values?.[key(name)]),
      contains: (name) => values?.[key(name)] !== undefined,
      getKeys: () => new LinkedHashMap(values ?? {}).keySet(),
    });
    const pairs = Object.entries(query ?? {}).map((pair) => pair.map(encodeURIComponent).join("="));
    return {
      method,
      contextPath: path,
      uri: path,
      query: pairs.join("&"),
      parameters: parameters(query, String),
      headers: parameters(headers, (name) => String(name).toLowerCase()),
    };
  };

  const sourceMap = () => {
    const [, origin] = host.arrival();
    const [, remoteAddress, port] = /^\[?([\d.]+|[\da-f]*:[\da-f:.]+)\]?:(\d+)$/.exec(origin) ?? [];
    const own = port
      ? { remoteAddress, remotePort: new mirth.java.Boxed(Number(port), true) }
      : origin && { originalFilename: origin.split("/").at(-1) };
    const { http: request } = variables();
    const map = new HashMap({ ...own, ...(request?.method && ofRequest(request)) });
    map.putAll(filled(variables().$mirth?.source));
    return map;
  };

  const connectorMap = () => {
    const { connector, raw, isAtLink } = mirth.run;
    if (isAtLink) return filled(notes().connector);
    if (connector.inbound.type !== "HL7V2") return new HashMap();
    const field = mirth.hl7.header(raw);
    const [source = "", version = ""] = [4, 12].map((number) => field(number)[0]?.split("&")[0]);
    return new HashMap({
      mirth_source: source,
      mirth_type: field(9).slice(0, 2).filter(Boolean).join("-"),
      mirth_version: version,
    });
  };

  const withinKey = (name) => name.replace(/[\\/]/g, "\\$&");
  /** In the order in which `$` looks through them, each with its short form. */
  const MAPS = {
    responseMap: ["$r", () => filled(variables().$mirth?.response)],
    connectorMap: ["$co", connectorMap],
    channelMap: [
      "$c",
      () =>
        filled(
          Object.fromEntries(
            Object.entries(variables()).filter(([key]) => key !== "$mirth" && key !== "http"),
          ),
          ChannelMap,
        ),
    ],
    sourceMap: ["$s", sourceMap],
    globalChannelMap: [
      "$gc",
      () => new DurableMap(`globalChannelMap/${withinKey(mirth.run.connector.channel)}/`),
    ],
    globalMap: ["$g", () => new DurableMap("globalMap/")],
    configurationMap: ["$cfg", () => configurationMap],
  };
  const NAMES = Object.keys(MAPS);

  const open = (name) => {
    mirth.run.maps[name] ??= MAPS[name][1]();
    return mirth.run.maps[name];
  };
  for (const [name, [short]] of Object.entries(MAPS)) {
    mirth.variables[name] = () => open(name);
    mirth.globals[short] = (key, ...value) =>
      value.length ? open(name).put(key, value[0]) : open(name).get(key);
  }

  /** The value in the first of the maps that has the key. */
  const find = (key, names = NAMES) => {
    const name = names.find((each) => (key || !each.startsWith("global")) && open(each).containsKey(key));
    return name && open(name).get(key);
  };
  mirth.globals.$ = (key) => {
    const { row } = mirth.run;
    const value = row?.containsKey(key) ? row.get(key) : find(key);
    return value === undefined ? "" : value;
  };

  /** `extra` is for the link's templates. */
  const save = (extra) => {
    const { channelMap, responseMap, connectorMap: own, globalMap, globalChannelMap } = mirth.run.maps;
    globalMap?.$save();
    globalChannelMap?.$save();
    if (responseMap?.$entries.size) notes().response = packed(responseMap);
    if (mirth.run.connector.hands_on) notes().connector = own && packed(own);
    if (!channelMap?.$entries.size && !extra && !Object.keys(variables()).length) return;
    [notes().source_name] = host.arrival();
    host.assign(
      JSON.stringify({
        ...(channelMap ? packed(channelMap) : variables()),
        ...extra,
        http: variables().http,
        $mirth: variables().$mirth,
      }),
    );
  };

  /** The values of these keys, for another channel. */
  const chosen = (keys) =>
    Object.fromEntries(
      keys.map((key) => [key, pack(stored(find(key) ?? null))]).filter(([, value]) => value !== null),
    );

  const sampleOf = (name) =>
    name.startsWith("global")
      ? new DurableMap("")
      : name === "configurationMap"
        ? configurationMap
        : new HashMap();
  const samples = Object.fromEntries(NAMES.map((name) => [name, sampleOf(name)]));

  mirth.maps = { NAMES, open, find, chosen, notes, variables, save, withinKey, samples };
  mirth.classes.push(DurableMap, ChannelMap);
};
