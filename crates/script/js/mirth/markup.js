// Reads and writes XML text, as Rhino does through the JDK.
(mirth) => {
  const { Node, text } = mirth.xml;
  const MAX_DEPTH = 200;
  const PIECE =
    /([^<]+)|<\/([^\s>]+)\s*>|<([\p{L}_][^\s/<>]*)((?:\s+[^\s=/>]+\s*=\s*(?:"[^"<]*"|'[^'<]*'))*)\s*(\/?)>|<!\[CDATA\[([\s\S]*?)\]\]>|<!--([\s\S]*?)-->|<\?[\s\S]*?\?>/uy;
  const ATTRIBUTE = /([^\s=]+)\s*=\s*(?:"([^"]*)"|'([^']*)')/g;
  const ENTITIES = { __proto__: null, amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" };
  const ESCAPES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };
  const BUILT_IN = { __proto__: null, xml: "http://www.w3.org/XML/1998/namespace" };

  const malformed = (reason) => new TypeError(`the XML is malformed: ${reason}`);

  const unescaped = (raw) =>
    raw.replace(/&(?:#x([\da-fA-F]+);|#(\d+);|(\w+);)?/g, (_, hex, decimal, name) => {
      if (hex || decimal) return String.fromCodePoint(hex ? Number.parseInt(hex, 16) : Number(decimal));
      if (name in ENTITIES) return ENTITIES[name];
      throw malformed("an & starts no known entity");
    });

  const escapeOf = (character) => ESCAPES[character] ?? `&#${character.codePointAt(0)};`;
  const escapeText = (value) => value.replace(/[&<>\r\x7f-\x9f\u{10000}-\u{10ffff}]/gu, escapeOf);
  const escapeAttribute = (value) => value.replace(/[&<>"\t\n\r\u{10000}-\u{10ffff}]/gu, escapeOf);

  const named = (kind, written, value, scope) => {
    const [name, prefix = ""] = written.split(":").reverse();
    const uri = kind === "attribute" && !prefix ? "" : scope[prefix];
    if (uri === undefined) throw malformed(`the prefix ${prefix} is not bound`);
    const node = new Node(kind, name, value, uri);
    if (prefix) node.$more.prefix = prefix;
    return node;
  };

  /** Gives the element, and the namespaces that hold within it. */
  const opened = (name, written, outer) => {
    if (!written) return [named("element", name, undefined, outer), outer];
    const pairs = [...written.matchAll(ATTRIBUTE)].map(([, key, double, single]) => [
      key,
      unescaped((double ?? single).replace(/[\t\n]/g, " ")),
    ]);
    const isNamespace = ([key]) => key === "xmlns" || key.startsWith("xmlns:");
    const namespaces = pairs.filter(isNamespace).map(([key, uri]) => [key.slice(6), uri]);
    const scope = { __proto__: null, ...outer, ...Object.fromEntries(namespaces) };
    const node = named("element", name, undefined, scope);
    node.$more.namespaces = namespaces;
    for (const [key, value] of pairs.filter((pair) => !isNamespace(pair)))
      node.$attributes.push(Object.assign(named("attribute", key, value, scope), { $parent: node }));
    return [node, scope];
  };

  /** Mirth keeps white space that is all that an element holds. */
  const withoutLayout = (nodes) =>
    mirth.run.settings.ignoreWhitespace && nodes.some((node) => node.$kind !== "text")
      ? nodes.filter((node) => node.$kind !== "text" || /[^\0- ]/.test(node.$text))
      : nodes;

  /** Gives the nodes at the top. */
  const parse = (given) => {
    const source = given.replace(/\r\n?/g, "\n");
    const open = [{ nodes: [], scope: { __proto__: null, ...BUILT_IN, "": mirth.run.namespace } }];
    for (let at = 0; at < source.length; ) {
      PIECE.lastIndex = at;
      const piece = PIECE.exec(source);
      if (!piece) throw malformed(`at character ${at + 1}`);
      at += piece[0].length;
      const [, characters, closing, name, attributes, isEmpty, cdata, comment] = piece;
      const { nodes, scope } = open.at(-1);
      if (characters !== undefined) nodes.push(text(unescaped(characters)));
      else if (cdata !== undefined) {
        nodes.push(text(cdata));
        nodes.at(-1).$more.isCdata = true;
      } else if (comment !== undefined && !mirth.run.settings.ignoreComments) {
        nodes.push(new Node("comment", undefined, comment));
      } else if (name) {
        const [node, inner] = opened(name, attributes, scope);
        nodes.push(node);
        if (!isEmpty && open.push({ node, name, nodes: [], scope: inner }) > MAX_DEPTH)
          throw malformed(`it nests more than ${MAX_DEPTH} deep`);
      } else if (closing) {
        const { node, name: expected } = open.pop();
        if (closing !== expected) throw malformed(`</${closing}> closes no open element`);
        node.$nodes = withoutLayout(nodes);
        for (const child of node.$nodes) child.$parent = node;
      }
    }
    if (open.length > 1) throw malformed(`<${open.at(-1).name}> is never closed`);
    return withoutLayout(open[0].nodes);
  };

  /** By prefix, the namespaces that hold at a node. */
  const namespacesAt = (node) =>
    node ? { ...namespacesAt(node.$parent), ...Object.fromEntries(node.$extra?.namespaces ?? []) } : {};

  const qualified = (node) => (node.$extra?.prefix ? `${node.$extra.prefix}:${node.$name}` : node.$name);
  const byKey = ([a], [b]) => (a < b ? -1 : 1);

  /** Gives the name, what follows it in the tag, and the namespaces that hold within. */
  const startTag = (node, outer, declared) => {
    const scope = { ...outer, ...declared };
    const nameOf = (each) => {
      const isBare = each.$kind === "attribute" && !each.$uri;
      const known = Object.keys(scope).find(
        (prefix) => scope[prefix] === each.$uri && (prefix || each === node),
      );
      const prefix = isBare
        ? ""
        : (each.$extra?.prefix ?? (scope[""] === each.$uri && each === node ? "" : known));
      const used = prefix ?? (each === node ? "" : "ns0");
      if (!isBare) scope[used] = each.$uri;
      return used ? `${used}:${each.$name}` : each.$name;
    };
    const name = nameOf(node);
    const attributes = node.$attributes.map((each) => [nameOf(each), each.$text]).sort(byKey);
    const added = Object.entries(scope).filter(([prefix, uri]) => outer[prefix] !== uri);
    const pairs = [
      ...added.map(([prefix, uri]) => [prefix ? `xmlns:${prefix}` : "xmlns", uri]).sort(byKey),
      ...attributes,
    ];
    return [name, pairs.map(([key, value]) => ` ${key}="${escapeAttribute(value)}"`).join(""), scope];
  };

  const written = (node, outer, indent, step) => {
    if (node.$kind === "attribute") return escapeAttribute(node.$text);
    if (node.$kind === "comment") return `<!--${node.$text}-->`;
    if (node.$kind === "text")
      return node.$extra?.isCdata ? `<![CDATA[${node.$text}]]>` : escapeText(node.$text);
    const [name, rest, scope] =
      node.$extra || node.$uri !== outer[""]
        ? startTag(node, outer, Object.fromEntries(node.$extra?.namespaces ?? []))
        : [node.$name, "", outer];
    const children = node.$children;
    const isLaidOut = step !== undefined && children.some((child) => child.$kind !== "text");
    const before = isLaidOut ? `\n${indent}${step}` : "";
    let inside = "";
    for (const child of children) inside += before + written(child, scope, indent + (step ?? ""), step);
    return inside
      ? `<${name}${rest}>${inside}${isLaidOut ? `\n${indent}` : ""}</${name}>`
      : `<${name}${rest}/>`;
  };

  /** With `step`, each child element stands on a line of its own, indented by it. */
  const write = (node, step) => written(node, { ...BUILT_IN, "": "" }, "", step);

  Object.assign(mirth.xml, { parse, write, escapeText, escapeAttribute, unescaped, namespacesAt, qualified });
};
