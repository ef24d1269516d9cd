// HL7 to and from Mirth's XML form. A segment or field is cut up only when a script looks into it.
(mirth) => {
  const { Node, text } = mirth.xml;
  const HEADERS = ["MSH", "FHS", "BHS"];

  const element = (name, nodes) => {
    const node = new Node("element", name);
    node.$adopt(nodes);
    return node;
  };
  /** Its text node is made when it is asked for. */
  const LEAF = { isLeaf: true, expand: (node) => [text(node.$text)] };
  const leaf = (name, value) => Syntax.unread(name, value, LEAF);

  const MAX_PLACES = 10_000;
  const places = new Map();
  /** What a name says to the writer. */
  const placeOf = (name) => {
    const known = places.get(name);
    if (known) return known;
    const parts = name.split(".");
    const level = parts.length - 1;
    const isHeader = HEADERS.includes(parts[0]);
    const position = Number(parts[level]) || 0;
    const place = {
      level,
      position,
      isHeader,
      declares: isHeader && level === 1 && (position === 1 || position === 2),
    };
    if (places.size < MAX_PLACES && name.length < 20) places.set(name, place);
    return place;
  };

  const childNames = new Map();
  /** Such as PID.5, without making that text anew for each message. */
  const numbered = (name, number) => {
    const known = childNames.get(name);
    if (known?.[number]) return known[number];
    if (known && number < 100) known[number] = `${name}.${number}`;
    else if (!known && childNames.size < MAX_PLACES && name.length < 20) childNames.set(name, []);
    return `${name}.${number}`;
  };

  const cut = (segment, bar) => {
    segment.$cut ??= { fields: segment.$text.split(bar), made: [] };
    return segment.$cut;
  };

  /** One message's delimiters. `segments` and `fields` are the `$syntax` of those nodes. */
  class Syntax {
    constructor(message, { handleRepetitions, handleSubcomponents }) {
      const hasHeader = HEADERS.includes(message.slice(0, 3).toUpperCase());
      this.field = hasHeader ? message[3] : "|";
      const declared = message.startsWith("^~&|", 4)
        ? "^~\\&"
        : hasHeader
          ? message.slice(4, 8).split(this.field)[0]
          : "";
      [this.component = "^", this.repetition = "~", this.escape = "", this.subcomponent = ""] = declared;
      const signs = this.field + this.component + this.repetition + this.subcomponent;
      const [repeats, nests] = [handleRepetitions, handleSubcomponents && this.subcomponent];
      const encoding = this.component + this.repetition + this.escape + this.subcomponent;
      this.repeats = repeats;
      this.segments = {
        signs,
        encoding,
        expand: (node) => this.fieldsOf(node),
        pick: (node, name) => this.pick(node, name),
      };
      this.fields = { signs, expand: (node) => this.componentsOf(node, nests) };
    }

    static unread(name, raw, syntax) {
      const node = new Node("element", name, raw);
      if (raw) node.$syntax = syntax;
      return node;
    }

    /** The repetitions of the field at an index of the segment's text. They are made once. */
    repetitionsAt(segment, index, name) {
      const { fields, made } = segment.$cut;
      if (made[index]) return made[index];
      const raw = fields[index];
      const isRepeated = this.repeats && raw.includes(this.repetition);
      const nodes = isRepeated
        ? raw.split(this.repetition).map((each) => Syntax.unread(name, each, this.fields))
        : [Syntax.unread(name, raw, this.fields)];
      for (let at = 0; at < nodes.length; at++) nodes[at].$parent = segment;
      made[index] = nodes;
      return nodes;
    }

    /** One field, without making the others. Gives nothing where all of them are needed. */
    pick(segment, name) {
      const { position, isHeader } = placeOf(name);
      if (position < (isHeader ? 3 : 1) || numbered(segment.$name, position) !== name) return undefined;
      const { fields } = cut(segment, this.field);
      const index = isHeader && fields[1] ? position - 1 : position;
      return index < fields.length ? this.repetitionsAt(segment, index, name) : [];
    }

    fieldsOf(segment) {
      const name = segment.$name;
      const { fields } = cut(segment, this.field);
      const isHeader = HEADERS.includes(name) && fields[1];
      const nodes = isHeader
        ? [leaf(`${name}.1`, this.field), leaf(`${name}.2`, this.segments.encoding)]
        : [];
      for (let index = isHeader ? 2 : 1; index < fields.length; index++)
        for (const node of this.repetitionsAt(segment, index, numbered(name, isHeader ? index + 1 : index)))
          nodes.push(node);
      return nodes;
    }

    componentsOf({ $name: name, $text: raw }, nests) {
      return raw.split(this.component).map((value, index) => {
        const own = numbered(name, index + 1);
        if (!nests || !value.includes(this.subcomponent)) return leaf(own, value);
        return element(
          own,
          value.split(this.subcomponent).map((part, at) => leaf(`${own}.${at + 1}`, part)),
        );
      });
    }
  }

  const read = (given, options) => {
    const { convertLineBreaks, segmentDelimiter } = options;
    const message = mirth.java.trim(convertLineBreaks ? given.replaceAll("\n", "\r") : given);
    if (message.length < 6) throw new Error("the message is too short to be HL7");
    const syntax = new Syntax(message, options);
    const ends = convertLineBreaks && segmentDelimiter !== "\r" ? `${segmentDelimiter}\r` : segmentDelimiter;
    const lines =
      ends.length === 1
        ? message.split(ends)
        : [...ends].reduce((all, end) => all.flatMap((line) => line.split(end)), [message]);
    const segments = lines.filter(Boolean).map((line, index) => {
      const end = line.indexOf(syntax.field);
      const name = (end < 0 ? line : line.slice(0, end)).trim();
      if (!childNames.has(name) && !/^[A-Za-z_][\w.-]*$/.test(name))
        throw new Error(`line ${index + 1} of the message is no segment`);
      return Syntax.unread(
        name,
        end === name.length ? line : name + (end < 0 ? "" : line.slice(end)),
        syntax.segments,
      );
    });
    return element("HL7Message", segments);
  };

  /**
   * Mirth takes an element's level from the dots in its name, and its position from the number after them. It ends
   * each element with its level's delimiter, and takes one character back whenever the level falls. So it fills gaps,
   * and never sorts. Any XML is written by these same rules, whatever comes of it.
   */
  class Writer {
    done = "";
    /** The latest piece, from which a character may yet be taken back. */
    last = "";
    level = -1;
    /** Of the root, which is written without its own delimiter. */
    topLevel;
    /** By level, the position of the latest element. */
    positions = [0, 0, 0, 0];
    field;

    constructor(root, segmentDelimiter) {
      const header = root.$name === "MSH" ? root : root.$children.find((child) => child.$name === "MSH");
      const declared = (name) => String(header?.$children.find((child) => child.$name === name) ?? "");
      const own = header?.$syntax;
      const encoding = own?.encoding ?? declared("MSH.2");
      this.topLevel = root.$name === "HL7Message" ? 0 : root.$name.split(".").length;
      this.delimiters = [segmentDelimiter, own?.signs?.[0] ?? (declared("MSH.1") || "|"), "^", "&"];
      this.declare(encoding.length === 4 ? encoding : "^~\\&");
    }

    declare(encoding) {
      const { delimiters } = this;
      delimiters[2] = encoding.charAt(0);
      delimiters[3] = encoding.charAt(3);
      this.repetition = encoding.charAt(1);
      this.signs = delimiters[1] + delimiters[2] + this.repetition + delimiters[3];
    }

    add(piece) {
      if (!piece) return;
      this.done += this.last;
      this.last = piece;
    }

    takeBack() {
      if (this.last) this.last = this.last.slice(0, -1);
      else this.done = this.done.slice(0, -1);
    }

    element(node) {
      const name = node.$name;
      if (name === "HL7Message") return this.inside(node);
      const { level, position, isHeader, declares } = placeOf(name);
      const isUnread = node.$syntax?.signs === this.signs;
      if (isUnread && level === 0 && this.topLevel === 0 && node.$text !== name) {
        const { encoding } = node.$syntax;
        const isPlainHeader =
          !this.last && encoding.length === 4 && node.$text.startsWith(encoding + this.delimiters[1], 4);
        if (!isHeader || isPlainHeader) return this.segment(node, isHeader ? 1 : 0);
      }
      if (declares) {
        this.field = name;
        this.positions[1] = position;
      } else this.open(name, level, position);
      if (node.$syntax === LEAF) this.add(node.$text === this.delimiters[1] ? "" : node.$text);
      else if (isUnread && level === 1 && this.level < 2) {
        this.add(node.$text);
        this.positions[2] = node.$text.split(this.delimiters[2]).length;
      } else if (node.$nodes || node.$syntax) this.inside(node);
      if (declares && position === 1) return;
      if (declares) this.declare((this.done + this.last).slice(4, 8));
      if (level < this.level && (this.level < 3 || this.delimiters[3])) this.takeBack();
      this.level = level;
      if (level >= this.topLevel) this.add(this.delimiters[level]);
    }

    open(name, level, position) {
      if (name === this.field) {
        this.takeBack();
        this.add(this.repetition);
      } else if (level === 0) {
        this.add(name + this.delimiters[1]);
        this.field = undefined;
      } else if (level < 4 && level >= this.topLevel) {
        const gap = position - this.positions[level] - 1;
        if (gap > 0) this.add(this.delimiters[level].repeat(gap));
        this.positions[level] = position;
        if (level === 1) this.field = name;
      }
      this.positions[level + 1] = 0;
    }

    /** Text counts only before the first child element. */
    inside(node) {
      const children = node.$children;
      let value = "";
      let index = 0;
      for (; index < children.length && children[index].$kind !== "element"; index++)
        if (children[index].$kind === "text") value += children[index].$text;
      if (value !== this.delimiters[1]) this.add(index < children.length ? value.trimEnd() : value);
      this.elements(children, index);
    }

    elements(nodes, start) {
      for (let index = start; index < nodes.length; index++)
        if (nodes[index].$kind === "element") this.element(nodes[index]);
    }

    /** One that is still text, but for the fields that scripts have looked at. In a header, positions are one ahead. */
    segment(node, ahead) {
      if (node.$cut) {
        this.fields(node, ahead);
        if (this.level > 0 && (this.level < 3 || this.delimiters[3])) this.takeBack();
      } else this.add(node.$text);
      this.level = 0;
      this.add(this.delimiters[0]);
    }

    fields(node, ahead) {
      const { fields, made } = node.$cut;
      const bar = this.delimiters[1];
      let from = 0;
      for (let index = 1; index < made.length; index++) {
        if (!made[index]) continue;
        if (from < index) this.add(fields.slice(from, index).join(bar) + bar);
        this.level = 1;
        this.positions[1] = index + ahead - 1;
        this.field = numbered(node.$name, index + ahead - 1);
        this.elements(made[index], 0);
        from = index + 1;
        // A field with another field inside it upsets the count, and so the places of all that follow.
        if (this.field !== made[index][0].$name || this.level !== 1)
          return this.elements(node.$children, made[index].at(-1).$index + 1);
      }
      if (from < fields.length) this.add(fields.slice(from).join(bar) + bar);
      this.level = 1;
    }
  }

  const write = (root, { segmentDelimiter }) => {
    const writer = new Writer(root, segmentDelimiter);
    writer.element(root);
    return writer.done + writer.last;
  };

  /** The fields of the first line, by number, each as the components of its first repetition. */
  const header = (message) => {
    const line = /[^\r\n]*/.exec(message.trimStart())[0];
    const fields = HEADERS.includes(line.slice(0, 3)) ? line.split(line[3]) : [];
    return (number) => fields[number - 1]?.split(fields[1][1])[0].split(fields[1][0]) ?? [];
  };

  mirth.hl7 = { read, write, header, element, leaf, Syntax };
};
