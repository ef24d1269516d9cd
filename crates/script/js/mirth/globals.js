// The functions and objects that every Mirth script has.
(mirth) => {
  const { host } = mirth;
  const { JavaString, string, given, provide, known } = mirth.java;
  const { Value, element } = mirth.xml;
  const { notes, open, withinKey } = mirth.maps;
  const { Response, Status } = mirth.utilities;

  const validate = (mapping, otherwise, replacements) => {
    const isXml = mapping instanceof Value;
    const own = isXml ? String(mapping) : mapping;
    // To Rhino, the `length` of a Java string is a method, so an empty one is not replaced.
    const value = (own ?? null) === null || own.toString().length === 0 ? (otherwise ?? "") : own;
    if (typeof value !== "string" && !(value instanceof JavaString) && !(value instanceof Value))
      return value;
    return (replacements ?? []).reduce(
      (text, [pattern, other]) => text.replaceAll(pattern, other),
      string(value),
    );
  };

  const createSegment = (name, parent, index = 0) => {
    const segment = element(String(name));
    if (parent === undefined) return segment;
    parent[name][index] = segment;
    return parent[name][index];
  };

  const createSegmentAfter = (name, segment) => {
    let root = segment;
    while (root.parent$()) root = root.parent$();
    root.insertChildAfter$(segment[0], element(String(name)));
    return root.child$(segment[0].childIndex$() + 1);
  };

  const getArrayOrXmlLength = (value) =>
    value instanceof Value || value instanceof JavaString ? value.length$() : value?.length || 0;

  /** What a Message Builder in an Iterator makes before it assigns. `indexes` are the places of the loops' variables. */
  const createParents = (root, keys, indexes) => {
    const at = (count) => keys.slice(0, count).reduce((parent, key) => parent[key], root);
    if (!(root instanceof Value)) {
      for (let count = 0; count + 1 < keys.length; count++)
        at(count)[keys[count]] ??= typeof keys[count + 1] === "number" ? [] : {};
      return;
    }
    for (const index of indexes.filter((each) => typeof keys[each - 1] === "string")) {
      if (typeof keys[index - 2] === "string" && at(index - 1)[0] === undefined)
        createSegment(keys[index - 2], at(index - 2));
      if (at(index + 1) === undefined) createSegment(keys[index - 1], at(index - 1), keys[index]);
    }
  };

  mirth.log = (value, level = "") => host.log((level + String(value)).toWellFormed());
  const levels = { trace: "", debug: "", info: "", warn: "warning: ", error: "error: ", fatal: "error: " };
  const logger = Object.fromEntries(
    Object.entries(levels).map(([name, level]) => [name, (value) => mirth.log(value, level)]),
  );
  Object.assign(logger, { isDebugEnabled: () => true, isInfoEnabled: () => true });
  provide("org.apache.log4j", { Logger: { getLogger: () => logger } });

  /** The next number of one of the channel's counters. */
  mirth.count = (name) => {
    const key = `${name}/${withinKey(mirth.run.connector.channel)}`;
    const next = Number(host.recall(key) ?? 0) + 1;
    host.remember(key, String(next));
    return next;
  };
  /** A message is numbered when a script first asks. Destinations that do not wait for each other learn it from `state`. */
  const messageId = () => {
    if (notes().id) return notes().id;
    const [key, [, , receipt]] = [`messageId/${withinKey(mirth.run.connector.channel)}`, host.arrival()];
    const last = JSON.parse(host.recall(key) ?? '{"id":0}');
    notes().id = last.receipt === receipt ? last.id : last.id + 1;
    host.remember(key, JSON.stringify({ id: notes().id, receipt }));
    return notes().id;
  };

  Object.assign(mirth.variables, {
    channelName: () => mirth.run.connector.channel,
    connector: () => mirth.run.connector.connector ?? "Source",
    channelId: () => mirth.run.connector.channel_id ?? mirth.run.connector.channel,
  });
  const transformed = () => (mirth.run.transformed === undefined ? null : string(mirth.run.transformed()));
  const connectorMessage = {
    getRawData: () => given(mirth.run.raw),
    getProcessedRawData: () => given(mirth.run.processed),
    getTransformedData: transformed,
    getEncodedData: () => given(mirth.run.encoded),
    getMessageId: messageId,
    getMetaDataId: () => mirth.run.connector.number ?? 0,
    getConnectorName: () => string(mirth.variables.connector()),
    getChannelName: () => string(mirth.variables.channelName()),
    getChannelId: () => string(mirth.variables.channelId()),
    getReceivedDate: () => known.get("java.util.Calendar").getInstance(),
  };
  for (const name of mirth.maps.NAMES.slice(0, 4))
    connectorMessage[`get${name[0].toUpperCase()}${name.slice(1)}`] = () => open(name);

  const removing = (isRemoved) => (chosen) => {
    const keys = (typeof mirth.plain(chosen) === "object" ? [...chosen] : [chosen]).map(mirth.plain);
    const all = Object.entries(mirth.run.connector.destinations ?? {});
    const before = notes().removed ?? [];
    const more = all.filter(
      ([name, number]) => isRemoved(keys.includes(name) || keys.includes(number)) && !before.includes(name),
    );
    notes().removed = [...before, ...more.map(([name]) => name)];
    return more.length > 0;
  };
  const destinationSet = {
    remove: removing((isChosen) => isChosen),
    removeAllExcept: removing((isChosen) => !isChosen),
    removeAll: removing(() => true),
  };

  function RawMessage(text) {
    return string(text);
  }
  /** The message is noted, and the destination that has `routed_to` sends it. */
  const routeMessage = (target, message) => {
    if (!mirth.run.connector.routes_to?.includes(String(target)))
      throw new Error("that channel is not under the script's `routes_to`");
    notes().routed = [...(notes().routed ?? []), [String(target), String(message)]];
    return new Response(Status.QUEUED);
  };
  const router = { routeMessage, routeMessageByChannelId: routeMessage };
  function VMRouter() {
    return router;
  }

  const orUndefined = (kind) => (value) => ((value ?? null) === null ? value : new kind(value));
  Object.assign(mirth.utilities, {
    RawMessage,
    VMRouter,
    UUIDGenerator: { getUUID: () => string(host.uuid()) },
  });
  Object.assign(mirth.globals, mirth.utilities, {
    validate,
    createSegment,
    createSegmentAfter,
    createParents,
    getArrayOrXmlLength,
    newStringOrUndefined: orUndefined(String),
    newNumberOrUndefined: orUndefined(Number),
    newBooleanOrUndefined: orUndefined(Boolean),
    logger,
    connectorMessage,
    destinationSet,
    router,
    alerts: { sendAlert: (words) => mirth.log(words, "alert: ") },
  });
  provide("com.mirth.connect.server.userutil", mirth.utilities);
  provide("com.mirth.connect.userutil", mirth.utilities);
};
