// E4X's methods, constructors and operators. The translator adds `$` to each method's name, and calls `$e4x`.
(mirth) => {
  const { Value, Node, List, text, nameOf, select, remove, isIndex, parse, write, namespacesAt } = mirth.xml;

  function Namespace(...given) {
    const [value, prefix] =
      given.length > 1 ? [given[1], String(given[0])] : [given[0] ?? "", given[0]?.prefix];
    const uri = value instanceof Namespace || value instanceof QName ? value.uri : String(value);
    return Object.assign(Object.create(Namespace.prototype), { uri, prefix: uri ? prefix : "" });
  }
  Namespace.prototype.toString = function () {
    return this.uri;
  };

  function QName(...given) {
    const name = given.at(-1) ?? "";
    const own = name instanceof QName ? name.uri : mirth.run.namespace;
    const uri = given.length < 2 ? own : given[0] === null ? "*" : Namespace(given[0]).uri;
    return Object.assign(Object.create(QName.prototype), { uri, localName: name.localName ?? String(name) });
  }
  QName.prototype.toString = function () {
    return this.uri ? `${this.uri}::${this.localName}` : this.localName;
  };

  const isElement = (node) => node.$kind === "element";
  const isSimple = (value) => {
    const items = value.$items;
    if (items.length === 1 && items[0].$syntax?.isLeaf) return true;
    return items.length === 1
      ? items[0].$kind !== "comment" && !items[0].$children.some(isElement)
      : !items.some(isElement);
  };
  const toMarkup = (value) => {
    const { prettyPrinting, prettyIndent } = mirth.run.settings;
    const step = prettyPrinting ? " ".repeat(prettyIndent) : undefined;
    return value.$items.map((node) => write(node, step)).join(prettyPrinting ? "\n" : "");
  };
  const toText = (value) => {
    const items = value.$items;
    if (items.length === 1 && items[0].$syntax?.isLeaf) return items[0].$text;
    if (!isSimple(value)) return toMarkup(value);
    const nodes = items.length === 1 && isElement(items[0]) ? items[0].$children : items;
    let all = "";
    for (let index = 0; index < nodes.length; index++)
      if (nodes[index].$kind !== "comment") all += nodes[index].$text;
    return all;
  };

  const equalXml = (value, other) => {
    const items = value.$items;
    if (!(other instanceof Value))
      return items.length === 1 && isSimple(value) && toText(value) === String(other);
    const others = other.$items;
    return (
      items.length === others.length && items.every((node, index) => write(node) === write(others[index]))
    );
  };

  const only = (list, test) => new List(list.$items.filter(test), list.$origin, list.$key);
  const ofKind = (value, kind) => new List(select(value, "*").$items.filter((node) => node.$kind === kind));

  const ofAny = {
    attribute: (value, name) => select(value, `@${name}`),
    attributes: (value) => select(value, "@*"),
    child: (value, key) =>
      isIndex(String(key))
        ? new List(value.$items.flatMap((node) => node.$children[key] ?? []))
        : select(value, String(key)),
    children: (value) => select(value, "*"),
    comments: (value) => ofKind(value, "comment"),
    contains: (value, other) => value.$items.some((node) => equalXml(node, other)),
    copy: (value) =>
      value instanceof Node ? value.$copy() : new List(value.$items.map((node) => node.$copy())),
    descendants: (value, name = "*") => select(value, `..${name}`),
    elements: (value, name = "*") => only(select(value, String(name)), isElement),
    hasComplexContent: (value) => !isSimple(value),
    hasOwnProperty: (value, key) =>
      isIndex(String(key)) ? key < value.$items.length : select(value, String(key)).$items.length > 0,
    hasSimpleContent: isSimple,
    length: (value) => value.$items.length,
    normalize: (value) => {
      for (const node of select(value, "..*").$items.filter((each) => each.$kind === "text")) {
        const before = node.$parent.$nodes[node.$index - 1];
        if (before?.$kind === "text") before.$text += node.$text;
        if (before?.$kind === "text" || !node.$text) node.$detach();
      }
      return value;
    },
    parent: (value) => {
      const [first, ...others] = value.$items;
      if (value instanceof Node) return value.$parent ?? null;
      return others.every((node) => node.$parent === first.$parent) ? first?.$parent : undefined;
    },
    processingInstructions: () => new List([]),
    propertyIsEnumerable: (value, key) => isIndex(String(key)) && key < value.$items.length,
    text: (value) => ofKind(value, "text"),
    toString: toText,
    toXMLString: toMarkup,
    valueOf: (value) => value,
  };

  const changing =
    (change) =>
    (node, ...given) => {
      change(node, ...given);
      return node;
    };
  /** Rhino does nothing unless it is given the child itself. A list of one will not do. */
  const inserting = (offset) =>
    changing((node, child, given) => {
      if (child === null) node.$splice(offset ? 0 : node.$children.length, 0, given);
      else if (child instanceof Node && child.$parent === node) node.$splice(child.$index + offset, 0, given);
    });
  const asNamespaces = (pairs) => pairs.map(([prefix, uri]) => Namespace(prefix, uri));
  /** HL7 that is still text is cut up by the old name, so the node's children and siblings are made first. */
  const rename = (node, name) => {
    for (const each of [node, node.$parent]) each?.$adopt(each.$children);
    return Object.assign(node, { $name: name });
  };

  const ofOne = {
    addNamespace: changing((node, given) => {
      const { prefix, uri } = Namespace(given);
      if (prefix !== undefined) node.$more.namespaces.push([prefix, uri]);
    }),
    appendChild: changing((node, given) => node.$splice(node.$children.length, 0, given)),
    childIndex: (node) => node.$index,
    inScopeNamespaces: (node) => asNamespaces(Object.entries({ "": "", ...namespacesAt(node) })),
    insertChildAfter: inserting(1),
    insertChildBefore: inserting(0),
    localName: (node) => node.$name ?? null,
    name: (node) => (node.$name === undefined ? null : QName(node.$uri, node.$name)),
    namespace: (node, prefix) => {
      if (prefix === undefined) return Namespace(node.$extra?.prefix ?? "", node.$uri);
      const uri = namespacesAt(node)[prefix];
      return uri === undefined ? undefined : Namespace(prefix, uri);
    },
    namespaceDeclarations: (node) => asNamespaces(node.$extra?.namespaces ?? []),
    nodeKind: (node) => node.$kind,
    prependChild: changing((node, given) => node.$splice(0, 0, given)),
    removeNamespace: changing((node, given) => {
      for (const each of [node, ...select(node, "..*").$items].filter((each) => each.$extra))
        each.$extra.namespaces = each.$extra.namespaces.filter(([, uri]) => uri !== Namespace(given).uri);
    }),
    replace: changing((node, key, given) => {
      if (!isIndex(String(key))) node.$put(String(key), given);
      else if (key < node.$children.length) node.$splice(Number(key), 1, given);
    }),
    setChildren: changing((node, given) => node.$put("*", given)),
    setLocalName: (node, name) => void rename(node, QName(name).localName),
    setName: (node, given) => {
      const { name, uri } = nameOf(String(given));
      rename(node, name).$uri = uri;
    },
    setNamespace: (node, given) => {
      ({ uri: node.$uri, prefix: node.$more.prefix } = Namespace(given));
    },
  };

  const define = (target, key, value) => Object.defineProperty(target, key, { value });
  for (const [name, method] of Object.entries(ofAny)) {
    define(Value.prototype, `${name}$`, function (first) {
      return method(this, first);
    });
  }
  for (const [name, method] of Object.entries(ofOne)) {
    define(Value.prototype, `${name}$`, function (first, second) {
      const items = this.$items;
      if (items.length !== 1)
        throw new TypeError(`The ${name} method works only on lists containing one item.`);
      return method(items[0], first, second);
    });
  }
  define(Value.prototype, Symbol.toPrimitive, Value.prototype.toString$);
  define(Value.prototype, Symbol.toStringTag, "XML");
  define(Value.prototype, "toJSON", Value.prototype.toString$);
  define(Value.prototype, Symbol.iterator, function () {
    return [...this.$items].values();
  });
  define(Value.prototype, "$where", function (test) {
    return only(this, (node) => test(node));
  });

  mirth.textMethod = (value, name) => {
    if (value.$items.length !== 1 || !isSimple(value))
      throw new TypeError(`Cannot find function ${name} in this XML.`);
    return String.prototype[name].bind(toText(value));
  };
  // For all that is not XML, `name$` is `name`.
  for (const name of mirth.methods) {
    Object.defineProperty(Object.prototype, `${name}$`, {
      get() {
        return this[name];
      },
    });
  }

  mirth.toNode = (given) => {
    const source = given instanceof Value ? undefined : String(given ?? "");
    const nodes = given?.$items ?? (source.includes("<") ? parse(source) : [text(source)]);
    if (nodes.length > 1) throw new TypeError("XML objects may contain at most one node.");
    return nodes[0] ?? text("");
  };
  const toList = (given) =>
    new List(
      given instanceof Value
        ? [...given.$items]
        : parse(
            String(given ?? "")
              .trim()
              .replace(/^<>|<\/>$/g, ""),
          ),
    );

  function XML(given) {
    return new.target && given instanceof Value ? mirth.toNode(given).$copy() : mirth.toNode(given);
  }
  function XMLList(given) {
    return toList(given);
  }
  for (const kind of [XML, XMLList]) define(kind, Symbol.hasInstance, (value) => value instanceof Value);

  mirth.xmlSettings = () => ({
    ignoreComments: true,
    ignoreProcessingInstructions: true,
    ignoreWhitespace: true,
    prettyPrinting: false,
    prettyIndent: 2,
  });
  for (const name of Object.keys(mirth.xmlSettings())) {
    Object.defineProperty(XML, name, {
      get: () => mirth.run.settings[name],
      set: (value) => XML.setSettings({ [name]: value }),
    });
  }
  Object.assign(XML, {
    settings: () => ({ ...mirth.run.settings }),
    defaultSettings: () => ({ ...mirth.xmlSettings(), prettyPrinting: true }),
    setSettings: (given) => void Object.assign(mirth.run.settings, given ?? XML.defaultSettings()),
  });

  const add = (a, b) => {
    if (typeof a !== "object" || !(a instanceof Value)) return a + b;
    return b instanceof Value ? new List([...a.$items, ...b.$items]) : a + (b === undefined ? "" : b);
  };
  const comparable = (value) =>
    value instanceof QName || value instanceof Namespace ? String(value) : mirth.plain(value);

  /** What `for` and `for each` go through. */
  const enumerated = (value) => {
    if (value instanceof Value) return value.$items;
    if (value instanceof mirth.java.LinkedHashMap) return value.toJSON();
    return value instanceof mirth.java.Collection ? value.toArray() : value;
  };

  const $e4x = {
    add,
    addTo: (object, key, added) => {
      const sum = add(object[key], added());
      object[key] = sum;
      return sum;
    },
    equal: (a, b) => {
      if (typeof a === "string" && typeof b === "string") return a === b;
      if ((a ?? null) === null || (b ?? null) === null) return (a ?? null) === (b ?? null);
      if (a instanceof Value || b instanceof Value)
        return a instanceof Value ? equalXml(a, b) : equalXml(b, a);
      // biome-ignore lint/suspicious/noDoubleEquals: this is that operator
      return comparable(a) == comparable(b);
    },
    has: (key, object) => (object instanceof Value ? object.hasOwnProperty$(key) : key in object),
    type: (value) => (value instanceof Value ? "xml" : typeof value),
    remove: (object, key) => {
      if ((object ?? null) === null) throw new TypeError(`Cannot delete property "${key}" of ${object}`);
      return object instanceof Value
        ? remove(object, String(key))
        : Reflect.deleteProperty(Object(object), key);
    },
    each: (value) => Object.values(enumerated(value) ?? {}),
    keys: enumerated,
    child: (node, name, variable) => {
      const children = select(node, name);
      return children.$items.length || variable === undefined ? children : variable;
    },
    qualifier: (namespace) => `${namespace}::`,
    useNamespace: (namespace) => void Object.assign(mirth.run, { namespace: Namespace(namespace).uri }),
    literal: (markup) => (markup.startsWith("<>") ? toList(markup) : mirth.toNode(markup)),
    content: (value) => (value instanceof Value ? toMarkup(value) : mirth.xml.escapeText(String(value))),
    quoted: (value) => `"${mirth.xml.escapeAttribute(String(value))}"`,
  };

  Object.assign(mirth.xml, { isSimple, toMarkup });
  Object.assign(mirth.globals, {
    XML,
    XMLList,
    Namespace,
    QName,
    $e4x,
    isXMLName: (name) => /^[\p{L}_][\p{L}\d_.-]*$/u.test(name),
  });
};
