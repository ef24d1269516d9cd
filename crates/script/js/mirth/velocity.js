// Mirth's `${…}` templates: Velocity's references, `#if`, `#foreach` and `#set`.
(mirth) => {
  const { JavaString, Boxed, Collection, ArrayList, LinkedHashMap, string, formatAt } = mirth.java;
  const NAME = /[a-zA-Z_][\w-]*/y;
  const DIRECTIVE = /#(?:\{(if|elseif|else|end|foreach|set)\}|(if|elseif|else|end|foreach|set)\b)/y;
  const OPERATORS = [/\|\||or\b/y, /&&|and\b/y, /==|!=|eq\b|ne\b/y, /<=?|>=?|[lg][te]\b/y, /[-+]/y, /[*/%]/y];
  const WORDS = { or: "||", and: "&&", eq: "==", ne: "!=", lt: "<", le: "<=", gt: ">", ge: ">=" };

  const isTrue = (value) => Boolean(mirth.plain(value)) && !(value instanceof Collection && value.isEmpty());
  const isNumber = (value) => typeof mirth.plain(value) === "number";
  const isEqual = (a, b) =>
    isNumber(a) && isNumber(b) ? a - b === 0 : String(a ?? null) === String(b ?? null);
  const whole = (result, a, b) =>
    [a, b].some((value) => value instanceof Boxed && !Boxed.isWhole(value)) ? new Boxed(result) : result;
  const APPLY = {
    "==": isEqual,
    "!=": (a, b) => !isEqual(a, b),
    "<": (a, b) => a - b < 0,
    "<=": (a, b) => a - b <= 0,
    ">": (a, b) => a - b > 0,
    ">=": (a, b) => a - b >= 0,
    "+": (a, b) => (isNumber(a) && isNumber(b) ? whole(a + b, a, b) : `${a}${b}`),
    "-": (a, b) => whole(a - b, a, b),
    "*": (a, b) => whole(a * b, a, b),
    "/": (a, b) => (typeof whole(0, a, b) === "number" ? Math.trunc(a / b) : new Boxed(a / b)),
    "%": (a, b) => whole(a % b, a, b),
  };

  const asJava = (value) =>
    typeof value === "string" ? string(value) : Array.isArray(value) ? new ArrayList(value) : value;
  const property = (object, name) => {
    if (object instanceof mirth.xml.Value) return undefined;
    const capital = name[0].toUpperCase() + name.slice(1);
    const getter = object[`get${capital}`] ?? object[`is${capital}`];
    if (typeof getter === "function") return getter.call(object);
    if (typeof object.get === "function" && !(object instanceof Collection)) return object.get(name);
    return object instanceof JavaString || typeof object[name] === "function" ? undefined : object[name];
  };
  const call = (object, name, values) => {
    const method = object instanceof mirth.xml.Value ? name === "toString" && object.toString$ : object[name];
    if (typeof method === "function") return method.apply(object, values);
    return name === "get" ? object[values[0]] : undefined;
  };

  /** Each part becomes a function of the scope, which gives variables by name. */
  class Parser {
    at = 0;

    constructor(source) {
      this.source = source;
    }

    take(pattern) {
      pattern.lastIndex = this.at;
      const found = pattern.exec(this.source);
      this.at += found?.[0].length ?? 0;
      return found;
    }

    token(pattern) {
      this.take(/\s*/y);
      return this.take(pattern)?.[0];
    }

    expect(pattern) {
      const found = this.token(pattern);
      if (found === undefined) throw new SyntaxError(`the template has a fault at character ${this.at + 1}`);
      return found;
    }

    /** Gives the parts up to `#else`, `#elseif`, `#end` or the end, and which of those it was. */
    block() {
      const parts = [];
      const render = (scope) => parts.map((part) => (typeof part === "string" ? part : part(scope))).join("");
      while (this.at < this.source.length) {
        const before = this.source.slice(this.source.lastIndexOf("\n", this.at) + 1, this.at);
        const [, braced, name = braced] = this.take(DIRECTIVE) ?? [];
        if (name === undefined) parts.push(this.text());
        else {
          const startsLine = /^[ \t]*$/.test(before);
          const head = this.head(name);
          // A directive on a line of its own takes that line with it.
          if (startsLine && this.take(/[ \t]*(\r\n?|\n|$)/y) && before)
            parts.push(parts.pop()?.slice?.(0, -before.length) ?? "");
          if (["else", "elseif", "end"].includes(name)) return { render, ending: name, head };
          parts.push(name === "set" ? head : name === "if" ? this.conditions(head) : this.repetition(head));
        }
      }
      return { render };
    }

    text() {
      if (this.take(/##.*(\r\n?|\n)?|#\*[\s\S]*?\*#/y)) return "";
      const verbatim = this.take(/#\[\[([\s\S]*?)\]\]#/y);
      if (verbatim) return verbatim[1];
      const [start, isEscaped] = [this.at, this.take(/\\(?=\$!?\{?[a-zA-Z_])/y)];
      const value = this.reference();
      if (!value) return this.take(/[\s\S][^$#\\]*/y)[0];
      const typed = this.source.slice(start, this.at);
      return (scope) => {
        const found = value(scope) ?? undefined;
        if (isEscaped) return found === undefined ? typed : typed.slice(1);
        return found !== undefined ? String(found) : typed[1] === "!" ? "" : typed;
      };
    }

    reference() {
      const [, brace] = this.take(/\$!?(\{?)(?=[a-zA-Z_])/y) ?? [];
      if (brace === undefined) return undefined;
      const [name] = this.take(NAME);
      const steps = [];
      for (
        let sign = this.take(/\.(?=[a-zA-Z_])|\[(?=[\d$'"])/y);
        sign;
        sign = this.take(/\.(?=[a-zA-Z_])|\[(?=[\d$'"])/y)
      ) {
        const key = sign[0] === "[" ? "get" : this.take(NAME)[0];
        const values = sign[0] === "[" ? this.list(/\]/y) : this.take(/\(/y) && this.list(/\)/y);
        steps.push((object, scope) => (values ? call(object, key, values(scope)) : property(object, key)));
      }
      const otherwise = brace && this.take(/\|/y) && this.expression();
      if (brace) this.expect(/\}/y);
      return (scope) => {
        const value = steps.reduce(
          (object, step) => ((object ?? null) === null ? undefined : step(asJava(object), scope)),
          scope(name),
        );
        return otherwise && !isTrue(value) ? otherwise(scope) : value;
      };
    }

    list(closing) {
      const items = [];
      while (!this.token(closing)) {
        if (items.length) this.expect(/,/y);
        items.push(this.expression());
      }
      return (scope) => items.map((item) => item(scope));
    }

    expression(level = 0) {
      if (level === OPERATORS.length) return this.operand();
      let result = this.expression(level + 1);
      for (let typed = this.token(OPERATORS[level]); typed; typed = this.token(OPERATORS[level])) {
        const [left, sign, right] = [result, WORDS[typed] ?? typed, this.expression(level + 1)];
        if (sign in APPLY) result = (scope) => APPLY[sign](left(scope), right(scope));
        else
          result = (scope) =>
            isTrue(left(scope)) === (sign === "||") ? sign === "||" : isTrue(right(scope));
      }
      return result;
    }

    operand() {
      if (this.token(/!|not\b/y)) {
        const inner = this.operand();
        return (scope) => !isTrue(inner(scope));
      }
      if (this.token(/\[/y)) return this.list(/\]/y);
      if (this.token(/\(/y)) return [this.expression(), this.expect(/\)/y)][0];
      const reference = this.reference();
      if (reference) return reference;
      const literal = this.expect(/"[^"]*"|'[^']*'|-?\d+(\.\d+)?|true|false/y);
      if (literal[0] === '"') return new Parser(literal.slice(1, -1)).block().render;
      return () => (literal[0] === "'" ? literal.slice(1, -1) : JSON.parse(literal));
    }

    /** What stands in a directive's parentheses. */
    head(directive) {
      if (directive === "else" || directive === "end") return undefined;
      this.expect(/\(/y);
      const isBinding = directive === "set" || directive === "foreach";
      const name = isBinding && [this.expect(/\$!?\{?\w+\}?/y).replace(/\W/g, ""), this.expect(/=|in\b/y)][0];
      const [value] = [this.expression(), this.expect(/\)/y)];
      if (directive === "set") return (scope) => scope.own.set(name, value(scope)) && "";
      return isBinding ? { name, value } : value;
    }

    closedBlock() {
      const block = this.block();
      if (!block.ending) throw new SyntaxError("the template lacks an #end");
      return block;
    }

    conditions(test) {
      const { render, ending, head } = this.closedBlock();
      const otherwise = ending === "end" ? () => "" : this.conditions(head ?? (() => true));
      return (scope) => (isTrue(test(scope)) ? render : otherwise)(scope);
    }

    repetition({ name, value }) {
      const { render } = this.closedBlock();
      return (scope) => {
        const [all, outer] = [value(scope), new Map(scope.own)];
        const items =
          all instanceof LinkedHashMap
            ? [...all.values()]
            : all instanceof Collection || Array.isArray(all)
              ? [...all]
              : [];
        const texts = items.map((item, index) => {
          const hasNext = index + 1 < items.length;
          scope.own
            .set(name, item)
            .set("foreach", { index, count: index + 1, hasNext, first: !index, last: !hasNext });
          return render(scope);
        });
        for (const key of [name, "foreach"]) scope.own.set(key, outer.get(key));
        return texts.join("");
      };
    }
  }

  const { NAMES, find } = mirth.maps;
  const [OF_MESSAGE, OF_SERVER] = [NAMES.slice(0, 4), NAMES.slice(4)];
  const { XmlUtil, JsonUtil } = mirth.utilities;
  const BUILT_IN = {
    __proto__: null,
    message: () => mirth.globals.connectorMessage,
    channelName: () => mirth.variables.channelName(),
    channelId: () => mirth.variables.channelId(),
    originalFilename: () => `${Date.now()}.dat`,
    date: () => ({
      get: (layout) => formatAt(layout, Date.now()),
      format: (layout, date) => formatAt(layout, date),
    }),
    DATE: () => formatAt("dd-MM-yy_HH-mm-ss.SS", Date.now()),
    SYSTIME: () => Date.now(),
    UUID: () => mirth.host.uuid(),
    COUNT: () => ({ toString: () => String(mirth.count(`count/${mirth.run.connector.connector}`)) }),
    HASH: () => mirth.host.hash("sha256", mirth.run.encoded, undefined),
    XmlUtil: () => XmlUtil,
    JsonUtil: () => JsonUtil,
    maps: () => ({ get: (key) => find(key, NAMES.toReversed()) }),
  };

  /** Gives a function that fills the template in. As in Mirth, text without a `$` is no template. */
  const compile = (source) => {
    if (!source.includes("$")) return () => source;
    const { render, ending } = new Parser(source).block();
    if (ending) throw new SyntaxError(`the template has an #${ending} too many`);
    return (extra = []) => {
      const own = new Map(extra);
      const scope = (name) => {
        if (own.get(name) === undefined)
          own.set(name, find(name, OF_MESSAGE) ?? BUILT_IN[name]?.() ?? find(name, OF_SERVER));
        return own.get(name);
      };
      return render(Object.assign(scope, { own }));
    };
  };

  /** The directives, and the members of Mirth's tools, that a template names and that are not as in Mirth. */
  const lacks = (source) => {
    const uses = [...source.matchAll(/\$!?\{?(message|date|maps|XmlUtil|JsonUtil)\.(\w+)/g)].filter(
      ([, tool, name]) => {
        const members = BUILT_IN[tool]();
        return (
          /^(prettyPrint|toJson|toXml)$/.test(name) ||
          !(name in members || `get${name[0].toUpperCase()}${name.slice(1)}` in members)
        );
      },
    );
    const directives = source.includes("$")
      ? (source.match(/#(macro|include|parse|define|evaluate|break|stop)\b/g) ?? [])
      : [];
    return [...uses.map(([, tool, name]) => `${tool}.${name}`), ...directives];
  };

  mirth.velocity = { compile, lacks };
  mirth.globals.replacer = { replaceValues: (template) => string(compile(String(template))()) };
};
