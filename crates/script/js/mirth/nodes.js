// E4X's two kinds of value, and how they are read, assigned to and deleted from. Where Rhino departs from ECMA-357,
// this follows Rhino. A key of our own has a `$`, which no XML name can have.
(mirth) => {
  const MAX_PLAIN_KEYS = 10_000;
  /** Keys that were seen to be just the name of a child, as nearly all are. */
  const plainKeys = new Set();
  const isIndex = (key) => key.charCodeAt(0) <= 57 && /^\d+$/.test(key);

  // A key that no prototype has ends up here, so that a node needs no proxy of its own.
  function Value() {}
  Value.prototype = Object.create(
    new Proxy(Object.create(null), {
      get: (_, key, value) => {
        if (typeof key !== "string") return undefined;
        if (plainKeys.has(key)) return selectPlain(value, key);
        if (key[0] === "$") return undefined;
        if (key.endsWith("$")) return mirth.textMethod(value, key.slice(0, -1));
        return isIndex(key) ? value.$items[key] : select(value, key);
      },
      set: (_, key, given, value) => {
        if (!plainKeys.has(key) && isIndex(key)) value.$putAt(Number(key), given);
        else value.$put(key, given);
        return true;
      },
    }),
  );

  class Node {
    /** element, text, attribute or comment */
    $kind;
    $name;
    $uri;
    /** The text. Of an element, the HL7 that it has not yet been made from. */
    $text;
    /** What cuts that HL7 into children. */
    $syntax;
    /** Of a segment that is still text: its fields, and the nodes that were made of some of them. */
    $cut;
    $parent;
    $nodes;
    /** What few nodes have: `prefix`, `attributes`, `namespaces` and `isCdata`. */
    $extra;

    constructor(kind, name, text, uri = "") {
      this.$kind = kind;
      this.$name = name;
      this.$text = text;
      this.$uri = uri;
    }

    get $items() {
      return [this];
    }

    get $children() {
      if (this.$nodes) return this.$nodes;
      return this.$adopt(this.$syntax ? this.$syntax.expand(this) : []);
    }

    $adopt(nodes) {
      for (let index = 0; index < nodes.length; index++) nodes[index].$parent = this;
      this.$syntax = undefined;
      this.$cut = undefined;
      this.$nodes = nodes;
      return nodes;
    }

    get $more() {
      this.$extra ??= { attributes: [], namespaces: [] };
      return this.$extra;
    }

    get $attributes() {
      return this.$extra?.attributes ?? [];
    }

    get $index() {
      return this.$parent ? this.$parent.$children.indexOf(this) : -1;
    }

    $copy(parent) {
      const copy = new Node(this.$kind, this.$name, this.$text, this.$uri);
      copy.$parent = parent;
      copy.$nodes = (this.$cut ? this.$children : this.$nodes)?.map((child) => child.$copy(copy));
      copy.$syntax = this.$syntax;
      copy.$extra = this.$extra && {
        ...this.$extra,
        attributes: this.$attributes.map((attribute) => attribute.$copy(copy)),
        namespaces: [...this.$extra.namespaces],
      };
      return copy;
    }

    /** Puts copies of a value, or its text, in place of `count` children. */
    $splice(at, count, given) {
      const asChild = (node) => (node.$kind === "attribute" ? text(node.$text) : node).$copy(this);
      const nodes = (given instanceof Value ? given.$items : [text(String(given))]).map(asChild);
      if (this.$kind !== "element") return [];
      for (const old of this.$children.splice(at, count, ...nodes)) old.$parent = undefined;
      return nodes;
    }

    $detach() {
      const siblings = this.$kind === "attribute" ? this.$parent?.$attributes : this.$parent?.$children;
      siblings?.splice(siblings.indexOf(this), 1);
      this.$parent = undefined;
    }

    $putAt() {
      throw new TypeError("Assignment to indexed XML is not allowed");
    }

    $put(key, given) {
      if (this.$kind !== "element") return;
      const found = select(this, key).$items;
      if (key[0] === "@") {
        const { name, uri } = nameOf(key);
        if (found.length) found[0].$text = String(given);
        else
          this.$more.attributes.push(
            Object.assign(new Node("attribute", name, String(given), uri), { $parent: this }),
          );
      } else if (key === "*") this.$splice(0, this.$children.length, given);
      else {
        const isMarkup =
          typeof given === "object" && given instanceof Value && given.$items[0]?.$kind !== "attribute";
        const made = isMarkup ? undefined : element(key, String(given));
        for (let index = 1; index < found.length; index++) found[index].$detach();
        const at = found.length ? found[0].$index : this.$children.length;
        if (!made) return void this.$splice(at, found.length ? 1 : 0, given);
        if (found.length) found[0].$parent = undefined;
        made.$parent = this;
        this.$nodes[at] = made;
      }
    }
  }

  class List {
    $items;
    /** What it was read from, and by which key. That is where an assignment makes what is missing. */
    $origin;
    $key;

    constructor(items, origin, key) {
      this.$items = items;
      this.$origin = origin;
      this.$key = key;
    }

    $put(key, given) {
      if (this.$items.length > 1)
        throw new TypeError("Assignment to lists with more than one item is not supported");
      if (!this.$items.length) {
        if (!this.$key || /^[@*.]/.test(this.$key))
          throw new TypeError("Assignment to empty XMLList without targets not supported");
        this.$origin.$put(this.$key, element(this.$key, ""));
        this.$items = select(this.$origin, this.$key).$items;
      }
      this.$items[0]?.$put(key, given);
    }

    $putAt(index, given) {
      const { $items: items, $origin: origin, $key: key } = this;
      const old = items[index];
      let value = given;
      if (!(given instanceof Value) && !key) value = mirth.toNode(given);
      else if (!(given instanceof Value)) {
        value = old ?? items[0]?.$copy() ?? element(key, "");
        if (value.$kind === "element") value.$put("*", given);
        else value.$text = String(given);
        if (old) return;
      }
      const holders = items.length
        ? (old ? [old] : items).map((item) => item.$parent)
        : (origin?.$items ?? []);
      const parent = holders.every((holder) => holder === holders[0]) ? holders[0] : undefined;
      if (old && !value.$items.length) return;
      const placed = parent?.$splice(old ? old.$index : parent.$children.length, old ? 1 : 0, value);
      items.splice(index, 1, ...(placed ?? value.$items));
    }
  }

  // `extends` would cost each node a further call.
  for (const kind of [Node, List]) Object.setPrototypeOf(kind.prototype, Value.prototype);

  const text = (value) => new Node("text", undefined, value);

  const element = (key, value) => {
    const { name, uri } = nameOf(key);
    const node = new Node("element", name, undefined, uri);
    if (value) node.$adopt([text(value)]);
    return node;
  };

  /** Of a key such as `name`, `@name` or `uri::name`. A `uri` or `name` of `*` stands for any. */
  const nameOf = (key) => {
    if (plainKeys.has(key)) return { name: key, uri: mirth.run.namespace };
    const isAttribute = key[0] === "@";
    const [whole, at] = isAttribute
      ? [key.slice(1), key.lastIndexOf("::") - 1]
      : [key, key.lastIndexOf("::")];
    if (at >= 0) return { name: whole.slice(at + 2), uri: whole.slice(0, at) };
    return { name: whole, uri: whole === "*" ? "*" : isAttribute ? "" : mirth.run.namespace };
  };

  const selectPlain = (value, key) => {
    const found = [];
    const items = value.$items;
    const uri = mirth.run.namespace;
    for (let at = 0; at < items.length; at++) {
      const nodes = items[at].$nodes ?? items[at].$syntax?.pick?.(items[at], key) ?? items[at].$children;
      for (let index = 0, count = nodes.length; index < count; index++)
        if (nodes[index].$name === key && nodes[index].$uri === uri) found.push(nodes[index]);
    }
    return new List(found, value, key);
  };

  const select = (value, key) => {
    if (plainKeys.has(key)) return selectPlain(value, key);
    if (plainKeys.size < MAX_PLAIN_KEYS && /^[A-Za-z_][\w.-]{0,40}$/.test(key)) {
      plainKeys.add(key);
      return selectPlain(value, key);
    }
    const [found, isDeep] = [[], key[0] === "."];
    const own = isDeep ? key.slice(2) : key;
    const { name, uri } = nameOf(own);
    for (const node of value.$items) gather(node, name, uri, own[0] === "@", isDeep, found);
    return new List(found, value, key);
  };

  const gather = (parent, name, uri, isAttribute, isDeep, found) => {
    // HL7 that is still text holds only names that start with its own.
    if (
      parent.$syntax &&
      !parent.$cut &&
      !parent.$syntax.isLeaf &&
      name !== "*" &&
      !name.startsWith(`${parent.$name}.`)
    )
      return;
    const nodes = isAttribute ? parent.$attributes : parent.$children;
    for (let index = 0; index < nodes.length; index++) {
      const node = nodes[index];
      if ((node.$name === name || name === "*") && (node.$uri === uri || uri === "*")) found.push(node);
      if (isDeep && !isAttribute && node.$kind === "element") gather(node, name, uri, false, true, found);
    }
    if (isDeep && isAttribute)
      for (const child of parent.$children) gather(child, name, uri, true, true, found);
  };

  const remove = (value, key) => {
    const nodes = isIndex(key) ? value.$items.splice(Number(key), 1) : select(value, key).$items;
    for (const node of nodes) node.$detach();
    return true;
  };

  mirth.xml = { Value, Node, List, text, element, nameOf, select, remove, isIndex };
  mirth.classes.push(Node, List);
};
