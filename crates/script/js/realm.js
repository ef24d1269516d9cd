// Runs scripts, and keeps each run from leaving anything for the next.
(heptad) => {
  const { host, toJson, Scope, Xml } = heptad;
  const { defineProperty, getOwnPropertyDescriptor, getPrototypeOf, freeze } = Object;
  const { ownKeys, deleteProperty } = Reflect;
  const scripts = [];
  const eagerLibraries = [];
  // Our names and the libraries' stand behind the global object, so that its own keys show what a run has added.
  const names = {};
  let builtIns;

  const asOwn = (/** @type {string} */ name) =>
    function (/** @type {unknown} */ value) {
      Reflect.defineProperty(this, name, { value, writable: true, enumerable: true, configurable: true });
    };
  const provide = (/** @type {string} */ name, /** @type {Function} */ get, set = asOwn(name)) =>
    defineProperty(names, name, { get, set, configurable: true });

  const openers = {
    hl7: heptad.openMessage,
    json: () => heptad.fromJson(host.body()),
    csv: () => heptad.asRow(JSON.parse(host.row())),
    xml: () => new Xml(host.body()),
    text: () => host.body(),
    binary: () => host.bytes(),
  };
  const openMessage = () => {
    const { run } = heptad;
    run.opened = openers[run.format]?.();
    if (run.role !== "match" && ["json", "csv"].includes(run.format)) run.openedJson = toJson(run.opened);
    return run.opened;
  };
  for (const [name, value] of Object.entries(heptad.functions)) provide(name, () => value);
  for (const [name, make] of Object.entries({ ...heptad.variables, msg: openMessage })) {
    const get = () => {
      if (!(name in heptad.run)) heptad.run[name] = make();
      return heptad.run[name];
    };
    provide(name, get, (value) => void Object.assign(heptad.run, { [name]: value }));
  }
  for (const [name, get] of Object.entries(heptad.accessors ?? {})) provide(name, get);
  provide("state", () => heptad.makeState());

  heptad.addLibrary = (
    /** @type {Function} */ start,
    /** @type {string[]} */ declared,
    /** @type {boolean} */ extendsBuiltIn,
  ) => {
    const started = () => {
      heptad.run.libraries ??= new Map();
      const { libraries } = heptad.run;
      if (!libraries.has(start)) start((access) => libraries.set(start, access));
      return libraries.get(start);
    };
    for (const [index, name] of declared.entries()) {
      provide(
        name,
        () => started()(index),
        (value) => started()(index, true, value),
      );
    }
    if (extendsBuiltIn || !declared.length) eagerLibraries.push(started);
  };

  heptad.addScript = (/** @type {number} */ id, /** @type {Function} */ script) => {
    scripts[id] = script;
  };

  /** Assigning to a name that a frozen prototype has would fail, as in `error.name = …`. A setter lets it through. */
  const allowOverrides = (/** @type {object} */ prototype) => {
    for (const name of ownKeys(prototype)) {
      const { value, writable, configurable } = getOwnPropertyDescriptor(prototype, name);
      if (writable && configurable) {
        defineProperty(prototype, name, { get: () => value, set: asOwn(name) });
        hidden.push(value);
      }
    }
  };
  // What no global leads to.
  const iterator = [].values();
  const hidden = [
    ...heptad.classes,
    ...Object.values(heptad.functions),
    heptad.Parts,
    ...[function* () {}, async () => {}, async function* () {}].map(getPrototypeOf),
    ...[
      iterator,
      iterator.drop(0),
      ""[Symbol.iterator](),
      "".matchAll(/./g),
      new Map().keys(),
      new Set().keys(),
    ].map(getPrototypeOf),
    ...[Iterator.from({ next() {} }), Iterator.concat?.() ?? iterator, Iterator.zip?.([]) ?? iterator].map(
      getPrototypeOf,
    ),
  ];

  heptad.seal = (/** @type {boolean} */ freezes) => {
    for (const name of ["SharedArrayBuffer", "Atomics", "queueMicrotask"]) deleteProperty(globalThis, name);
    // These two are accessors, which keep their values where freezing does not reach.
    for (const name of ["prepareStackTrace", "stackTraceLimit"]) deleteProperty(Error, name);
    Object.setPrototypeOf(globalThis, names);
    builtIns = new Set(ownKeys(globalThis));
    if (!freezes) return;

    const errors = [Error, TypeError, RangeError, SyntaxError, ReferenceError];
    for (const kind of [Object, Function, ...errors]) allowOverrides(kind.prototype);
    const pending = [names, ...hidden];
    for (const name of builtIns) {
      pending.push(globalThis[name]);
      defineProperty(globalThis, name, { value: globalThis[name], writable: false, configurable: false });
    }
    const seen = new Set([globalThis]);
    for (const value of pending) {
      if (Object(value) !== value || seen.has(value)) continue;
      seen.add(freeze(value));
      pending.push(getPrototypeOf(value));
      for (const key of ownKeys(value)) {
        const { value: inner, get, set } = getOwnPropertyDescriptor(value, key);
        pending.push(inner, get, set);
      }
    }
  };

  heptad.start = (/** @type {number} */ id, /** @type {string} */ role, /** @type {string=} */ format) => {
    const run = { __proto__: null, role, format };
    heptad.run = run;
    try {
      for (const start of eagerLibraries) start();
      run.result = scripts[id]();
    } catch (error) {
      if (!run.isDropped) throw error;
    }
    if (run.result instanceof Promise) {
      run.failure = { error: new Error("the promise that the script returned is never settled") };
      run.result.then(
        (result) => Object.assign(run, { result, failure: undefined }),
        (error) => Object.assign(run, { failure: { error } }),
      );
    }
  };

  const send = (/** @type {unknown} */ value) => {
    const { run } = heptad;
    if (value instanceof Scope) heptad.sendMessage(value);
    else if (value instanceof Xml) host.send("xml", String(value));
    else if (typeof value === "string") host.send("text", value);
    else if (value instanceof Uint8Array) host.send("binary", value);
    else if (value === null || toJson(value) === undefined)
      throw new TypeError(
        `${value === null ? "null" : typeof value} is no message; to send nothing, call drop()`,
      );
    else if (run.format === "json" && value === run.opened && toJson(value) === run.openedJson) host.keep();
    else host.send("json", toJson(value));
  };

  const sendAll = (/** @type {unknown} */ value) => {
    const isList =
      Array.isArray(value) &&
      (value.length > 0 || value instanceof heptad.Messages) &&
      value.every(heptad.isMessage);
    const isEach = isList || (heptad.run.role === "timer" && Array.isArray(value));
    for (const each of value instanceof heptad.Parts ? value.values : isEach ? value : [value]) send(each);
  };

  /** Sends the result. For a match, says whether it holds. */
  heptad.finish = () => {
    const { run } = heptad;
    if (run.failure && !run.isDropped) throw run.failure.error;
    heptad.saveChanges();
    if (run.isDropped) return false;
    if (run.role === "match") {
      if (run.result === undefined)
        throw new TypeError("a match of several statements must return true or false");
      return Boolean(run.result);
    }
    if (run.role !== "transform") {
      if (run.result !== undefined && run.result !== null) sendAll(run.result);
    } else if (run.result !== undefined) sendAll(run.result);
    else if (!("msg" in run)) host.keep();
    else if (run.format !== "csv" || run.msg !== run.opened) sendAll(run.msg);
    else if (toJson(run.msg) === run.openedJson) host.keep();
    else host.send("csv", toJson(run.msg));
    return true;
  };

  /** Says whether all is as it was before the run. */
  heptad.clean = () => {
    heptad.run = undefined;
    const keys = ownKeys(globalThis);
    const isEmpty =
      keys.length === builtIns.size ||
      keys.every((key) => builtIns.has(key) || deleteProperty(globalThis, key));
    return isEmpty && getPrototypeOf(globalThis) === names && Object.isExtensible(globalThis);
  };
};
