// What `msg` is for HL7 and for XML. heptad.d.ts describes each method.
(heptad) => {
  const { host, toText } = heptad;
  // Only this file can make a scope, or read its numbers.
  const permit = {};
  /** @type {(scope: Scope) => number[]} */
  let placeOf;

  class Scope {
    #at;

    static {
      placeOf = (scope) => scope.#at;
    }

    constructor(/** @type {object} */ given, /** @type {number[]} */ at) {
      if (given !== permit) throw new TypeError("make a message with hl7(text)");
      this.#at = at;
    }

    get(/** @type {string} */ path) {
      return host.get(this.#at, path);
    }

    getAll(/** @type {string} */ path) {
      return host.all(this.#at, path);
    }

    getRaw(/** @type {string} */ path) {
      return host.raw(this.#at, path);
    }

    set(/** @type {string} */ path, /** @type {unknown} */ value) {
      host.set(this.#at, path, toText(value));
      return this;
    }

    setRaw(/** @type {string} */ path, /** @type {string} */ raw) {
      host.put(this.#at, path, toText(raw));
      return this;
    }

    clear(/** @type {string[]} */ ...paths) {
      for (const path of paths) host.clear(this.#at, path);
      return this;
    }

    copy(/** @type {string} */ from, /** @type {string} */ to) {
      host.copy(this.#at, from, to);
      return this;
    }

    repetitions(/** @type {string} */ path) {
      const [segment, field, count = 0] = host.repetitions(this.#at, path, false);
      const all = [];
      while (all.length < count) all.push([this.#at[0], segment, field, all.length + 1]);
      return all.map((at) => new Repetition(permit, at, all));
    }

    addRepetition(/** @type {string} */ path) {
      const [segment, field, count] = host.repetitions(this.#at, path, true);
      if (count === undefined) throw new Error(`there is no segment here for ${path}`);
      return new Repetition(permit, [this.#at[0], segment, field, count + 1], []);
    }

    segments(/** @type {string=} */ name) {
      const at = this instanceof Message ? [this.#at[0]] : this.#at;
      return host.segments(at, name).map((id) => new Segment(permit, [at[0], id]));
    }

    segment(/** @type {string} */ name) {
      return this.segments(name)[0];
    }
  }

  class Repetition extends Scope {
    #siblings;

    constructor(/** @type {object} */ given, /** @type {number[]} */ at, /** @type {number[][]} */ siblings) {
      super(given, at);
      this.#siblings = siblings;
    }

    remove() {
      const at = placeOf(this);
      host.unrepeat(...at);
      const removed = at[3];
      for (const other of this.#siblings) if (other[3] > removed) other[3]--;
      // Any further use fails, in place of reaching the repetition that moved up.
      at[3] = -1;
    }
  }

  class Segment extends Scope {
    get name() {
      return host.name(...placeOf(this));
    }

    get parent() {
      const id = host.parent(...placeOf(this));
      return id === undefined ? undefined : new Segment(permit, [placeOf(this)[0], id]);
    }

    insertAfter(/** @type {string | Segment} */ text) {
      return inserted(...placeOf(this), text);
    }

    insertBefore(/** @type {string | Segment} */ text) {
      return inserted(placeOf(this)[0], before(this), text);
    }

    remove({ withChildren = false } = {}) {
      const [message, id] = placeOf(this);
      for (const each of withChildren ? host.extent(message, id) : [id]) host.remove(message, each);
    }

    moveAfter(/** @type {Segment} */ other, { withChildren = false } = {}) {
      return moved(
        this,
        other,
        withChildren ? host.extent(...placeOf(other)).at(-1) : placeOf(other)[1],
        withChildren,
      );
    }

    moveBefore(/** @type {Segment} */ other, { withChildren = false } = {}) {
      return moved(this, other, before(other), withChildren);
    }

    toString() {
      return host.line(...placeOf(this));
    }

    toJSON() {
      return this.toString();
    }
  }

  const inserted = (
    /** @type {number} */ message,
    /** @type {number} */ after,
    /** @type {string | Segment} */ text,
  ) => new Segment(permit, [message, host.insert(message, after, String(text))]);

  const before = (/** @type {Segment} */ segment) => {
    if (segment.name === "MSH") throw new Error("nothing stands before MSH");
    return host.previous(...placeOf(segment));
  };

  const moved = (
    /** @type {Segment} */ segment,
    /** @type {Segment} */ beside,
    /** @type {number} */ after,
    /** @type {boolean} */ withChildren,
  ) => {
    const [message, id] = placeOf(segment);
    if (placeOf(beside)[0] !== message)
      throw new Error("a segment moves within its message; use insertAfter to copy it to another");
    const ids = withChildren ? host.extent(message, id) : [id];
    if (!ids.includes(after)) for (const each of ids.reverse()) host.relocate(message, each, after);
    return segment;
  };

  class Message extends Scope {
    add(/** @type {string | Segment} */ text) {
      const [message] = placeOf(this);
      return inserted(message, host.previous(message, 0), text);
    }

    remove(/** @type {string} */ name, /** @type {object=} */ options) {
      for (const segment of this.segments(String(name)).reverse()) segment.remove(options);
      return this;
    }

    split(/** @type {string} */ by) {
      return Messages.from(host.split(placeOf(this), by), (id) => new Message(permit, [id]));
    }

    clone() {
      return new Message(permit, [host.clone(placeOf(this))]);
    }

    toXml() {
      return new Xml(host.xml(placeOf(this)));
    }

    toString() {
      return host.text(placeOf(this));
    }

    toJSON() {
      return this.toString();
    }
  }

  /** Tells a split of which nothing is left from an empty list of JSON. */
  class Messages extends Array {}

  class Xml {
    #text;

    constructor(/** @type {string} */ text) {
      this.#text = text;
    }

    get(/** @type {string} */ path) {
      return this.getAll(path)[0] ?? "";
    }

    getAll(/** @type {string} */ path) {
      return host.select(this.#text, path);
    }

    set(/** @type {string} */ path, /** @type {unknown} */ value) {
      this.#text = host.splice(this.#text, path, toText(value));
      return this;
    }

    toString() {
      return this.#text;
    }

    toJSON() {
      return JSON.parse(host.tree(this.#text));
    }
  }

  Object.assign(heptad, {
    Scope,
    Messages,
    Xml,
    classes: [Scope, Repetition, Segment, Message, Messages, Xml],
    openMessage: () => new Message(permit, host.open()),
    makeMessage: (/** @type {unknown} */ text) => new Message(permit, [host.make(String(text))]),
    isMessage: (/** @type {unknown} */ value) => value instanceof Message,
    toBundle: (/** @type {unknown} */ message) => {
      if (!(message instanceof Message)) throw new TypeError("fhir() takes an HL7 message");
      return heptad.fromJson(host.fhir(placeOf(message)));
    },
sendMessage: (/** @type {Scope} */ scope) => {
      const [stray] = Object.keys(scope);
      if (stray !== undefined)
        throw new TypeError(`assigning to '${stray}' changes no field; use set(path, text)`);
      host.emit(placeOf(scope));
    },
  });
};
