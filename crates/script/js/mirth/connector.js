// Runs a `mirth` script: one connector's stages, in Mirth's order.
(mirth) => {
  const { heptad, host, types, maps, velocity } = mirth;
  const { notes, open } = maps;
  const { Response, Status, FileUtil } = mirth.utilities;
  const { equal } = mirth.globals.$e4x;
  const LOOKS_AT_A_STANDING_CLOCK = 10_000;
  const isNothing = (value) => (value ?? null) === null;

  /** Each of a stage's files runs in a scope of its own, in which the code templates start afresh. */
  const each = (stage, given, take = () => {}) => {
    for (let index = 0; index < (mirth.run.connector.stages[stage] ?? 0); index++) {
      mirth.run.namespace = "";
      take(mirth.run.makeScope(given())[stage][index]());
    }
  };
  const nothing = () => ({});

  /** Deploy scripts run before the first message, and again when their text has changed. */
  const deploy = () => {
    const { deployment, channel } = mirth.run.connector;
    for (const [stage, key] of [
      ["global_deploy", "deployed"],
      ["deploy", `deployed/${maps.withinKey(channel)}`],
    ]) {
      if (!deployment[stage] || host.recall(key) === JSON.stringify(deployment[stage])) continue;
      each(stage, nothing);
      host.remember(key, JSON.stringify(deployment[stage]));
    }
  };

  /** Gives the encoded message, unless the filter turns it away. */
  const transform = (text, given = {}) => {
    const { run } = mirth;
    const { inbound, outbound, outbound_template: template, stages, rewrites } = run.connector;
    if (!rewrites) return inbound.pass(text, outbound);
    run.namespace = "";
    const read = inbound.read(text);
    const namespace = read instanceof mirth.xml.Node ? (read.namespace$("")?.uri ?? "") : "";
    const tmp = template === undefined ? undefined : outbound.read(template);
    run.transformed = () => types.asText(inbound.read(text));
    run.namespace = namespace;
    const scope = run.makeScope({ ...given, template, msg: read, tmp });
    if (stages.filter && !equal(scope.filter[0](), true)) return undefined;
    scope.transformer?.[0]();
    const left = scope.variables();
    const result = template === undefined ? left.msg : left.tmp;
    Object.assign(run, { transformed: () => types.asText(result), left });
    return outbound.write(result);
  };

  const asResponse = (value) => {
    if (value instanceof Response) return value;
    return Object.values(Status).includes(value)
      ? new Response(value)
      : new Response(Status.SENT, value ?? "");
  };

  const send = (text, format = "text") =>
    text === mirth.run.given ? host.keep() : host.send(format, text.toWellFormed());

  const fillValues = () => {
    const { values } = mirth.run.connector;
    mirth.run.extra = values && Object.fromEntries(values.map(([key, fill]) => [key, fill()]));
  };

  const atSource = (received) => {
    const { run } = mirth;
    const {
      outbound,
      rows,
      base64,
      http_request,
      hands_on,
      destinations = {},
      keeps_filtered,
    } = run.connector;
    deploy();
    let text = received;
    if (rows) text = mirth.database.toResult(mirth.database.parse(received));
    if (base64) [text, run.given] = [String(FileUtil.encode(host.bytes())), undefined];
    if (http_request) text = mirth.requests.toXml(text, http_request === "metadata");
    if (hands_on?.includes("raw")) notes().received = text;
    run.raw = text;
    each("update", () => {
      run.row = new mirth.java.HashMap(
        Object.fromEntries(mirth.toNode(text.trim()).$children.map((cell) => [cell.$name, String(cell)])),
      );
      return { resultMap: run.row };
    });
    run.row = undefined;
    each(
      "preprocessor",
      () => ({ message: run.processed ?? text }),
      (result) => {
        if (!isNothing(result)) run.processed = String(result);
      },
    );
    run.encoded = transform(run.processed ?? text);
    if (run.encoded !== undefined) return send(run.encoded, outbound.format);
    if (!keeps_filtered) return;
    notes().removed = Object.keys(destinations);
    host.keep();
  };

  /** If the writer fails here, its link runs it again, and parks the copy there. The next destinations go on, as in Mirth. */
  const writeAtOnce = () => {
    const keep = (response) => open("responseMap").put(`d${mirth.run.connector.number}`, response);
    try {
      each("writer", nothing, (result) => keep(asResponse(result)));
      notes().written =
        open("responseMap").get(`d${mirth.run.connector.number}`).getStatus() !== Status.ERROR;
    } catch (error) {
      keep(new Response(Status.ERROR, "", String(error)));
    }
  };

  const atDestination = (text) => {
    const { run } = mirth;
    const { connector: name, outbound, template, stages, hands_on, forwards } = run.connector;
    const left = maps.variables().$mirth ?? {};
    for (const key of ["raw", "transformed", "connector", "written", "forwarded", "routed"]) delete left[key];
    if (left.removed?.includes(name)) return;
    run.encoded = transform(text);
    if (run.encoded === undefined) return;
    if (stages.writer) writeAtOnce();
    if (hands_on?.includes("raw") && text !== run.encoded) notes().raw = text;
    if (hands_on?.includes("transformed")) notes().transformed = run.transformed?.();
    if (forwards) notes().forwarded = maps.chosen(forwards);
    fillValues();
    const content = template ? template() : run.encoded;
    if (run.connector.base64) host.send("binary", host.decode(content));
    else send(content, template ? "text" : outbound.format);
  };

  const atLink = (text) => {
    const { raw = text, transformed, written } = notes();
    Object.assign(mirth.run, {
      raw,
      encoded: text,
      isAtLink: true,
      transformed: transformed && (() => transformed),
    });
    if (written) return;
    each("writer", nothing, (result) => {
      const response = asResponse(result);
      if (response.getStatus() === Status.QUEUED) host.wait(String(response));
      if (response.getStatus() === Status.ERROR) throw new Error(`the writer's response is ${response}`);
      if (response.$parts.Message) host.send("text", response.$parts.Message);
    });
  };

  /** After the destinations: the postprocessor, and then the source's response. */
  const atEnd = (text) => {
    const { response: key } = mirth.run.connector;
    const { connectorMessage } = mirth.globals;
    delete notes().routed;
    Object.assign(mirth.run, { raw: notes().received ?? text, encoded: text });
    const ofSource = (number) => {
      if (Number(number) !== 0) throw new Error("a postprocessor has only the source's connector message");
      return connectorMessage;
    };
    const message = {
      getMessageId: connectorMessage.getMessageId,
      getChannelId: connectorMessage.getChannelId,
      getMergedConnectorMessage: () => connectorMessage,
      getConnectorMessages: () => ({ get: ofSource }),
    };
    each(
      "postprocessor",
      () => ({ message }),
      (result) => isNothing(result) || open("responseMap").put("Postprocessor", asResponse(result)),
    );
    fillValues();
    if (key !== undefined) host.send("text", asResponse(open("responseMap").get(key)).$parts.Message);
  };

  const VERDICTS = { SENT: "delivered", FILTERED: "delivered", QUEUED: "retry", ERROR: "park" };
  /** A response transformer judges a receiver's answer, or changes it for the sender who waits. */
  const onAnswer = (text) => {
    const { answer, inbound } = mirth.run.connector;
    const { status: code } = maps.variables();
    const isRefusal = code >= 400 || (inbound.type === "HL7V2" && /[\r\n]MSA.[AC][ER]/.test(text));
    if (code) open("connectorMap").put("responseStatusLine", `HTTP/1.1 ${code}`);
    // To a reply, `vars.response` would mean its status and headers.
    mirth.run.extra = { response: undefined };
    const response = new Response(isRefusal ? Status.ERROR : Status.SENT, text);
    const given = {
      response,
      responseStatus: response.getStatus(),
      responseStatusMessage: "",
      responseErrorMessage: "",
    };
    const changed = text || inbound.type === "RAW" ? transform(text, given) : text;
    const status = mirth.run.left?.responseStatus ?? given.responseStatus;
    if (answer === "reply") send(changed);
    else if (status !== given.responseStatus) host.send("text", VERDICTS[status]);
  };

  const poll = () => {
    deploy();
    each("reader", nothing, (result) => {
      if (isNothing(result)) return;
      const isList = Array.isArray(result) || result instanceof mirth.java.Collection;
      const texts = mirth.run.connector.rows
        ? mirth.database.rowsOf(result).map(mirth.database.toResult)
        : isList
          ? [...result]
          : [result];
      for (const text of texts.map(String).filter(Boolean)) host.send("text", text);
    });
  };

  const splitBatch = (text) => {
    const { inbound, stages } = mirth.run.connector;
    const lines = text.replace(/(\r\n?|\n)$/, "").split(/\r\n?|\n/);
    const reader = { readLine: () => mirth.java.given(lines.shift()) };
    const parts = stages.batch_script ? [] : types.split(text, inbound);
    for (let isAtEnd = !stages.batch_script; !isAtEnd; ) {
      each(
        "batch_script",
        () => ({ reader }),
        (part) => {
          isAtEnd = !String(part ?? "");
          if (!isAtEnd) parts.push(String(part));
        },
      );
    }
    notes().forwarded = maps.chosen(["originalFilename"]);
    for (const part of parts) host.send("text", part);
  };

  const passOn = () => {
    for (const [target, text] of notes().routed ?? [])
      if (target === mirth.run.connector.routed_to) host.send("text", text);
    delete notes().forwarded;
  };

  const workOf = ({ stages, batch, routed_to, answer, response, connector }, role) => {
    if (role === "timer") return poll;
    if (role === "link") return atLink;
    if (batch) return splitBatch;
    if (routed_to) return passOn;
    if (answer) return onAnswer;
    if (stages.postprocessor || response !== undefined) return atEnd;
    return connector === undefined ? atSource : atDestination;
  };

  /** As in Mirth, a template that cannot be read is sent as it is. */
  const template = (source) => {
    try {
      return velocity.compile(source);
    } catch {
      return () => source;
    }
  };

  const prepared = (settings) => {
    const [inbound, outbound] = [types.dataType(settings.inbound), types.dataType(settings.outbound)];
    const hasSteps =
      settings.stages.filter || settings.stages.transformer || settings.outbound_template !== undefined;
    return {
      ...settings,
      inbound,
      outbound,
      rewrites:
        settings.rewrite ||
        hasSteps ||
        inbound.type !== outbound.type ||
        inbound.isAlwaysRewritten ||
        outbound.isAlwaysRewritten,
      template: settings.template === undefined ? undefined : template(settings.template),
      values:
        settings.values && Object.entries(settings.values).map(([key, source]) => [key, template(source)]),
    };
  };

  // The clock stands, so a loop that waits for it would never end. For such a loop, it jumps ahead.
  const { now } = host;
  host.now = () => now() + (mirth.run ? Math.max(++mirth.run.looks - LOOKS_AT_A_STANDING_CLOCK, 0) ** 2 : 0);

  const newRun = (more) => ({ looks: 0, namespace: "", settings: mirth.xmlSettings(), maps: {}, ...more });

  /** `makeScope` starts the code templates, and gives each stage's functions. */
  heptad.addConnector = (id, json, makeScope) => {
    const connector = prepared(JSON.parse(json, (_, value) => value ?? undefined));
    heptad.addScript(id, () => {
      const given = host.given();
      mirth.run = newRun({ connector, makeScope, given, raw: given });
      try {
        workOf(connector, heptad.run.role)(given);
        maps.save(mirth.run.extra);
      } finally {
        mirth.run = undefined;
      }
      return new heptad.Parts([]);
    });
  };

  heptad.templateFaults = (source) => {
    try {
      velocity.compile(source);
    } catch (error) {
      return [`The template is sent unfilled, since ${error.message}. Mend it`];
    }
    return velocity
      .lacks(source)
      .map((what) => `The template has \`${what}\`, which is not available or may give other text. Check it`);
  };

  const samples = { ...mirth.globals, ...maps.samples, channelName: "", channelId: "", connector: "" };
  heptad.hasPath = (path) => {
    const [root, ...keys] = path.split(".");
    mirth.run = newRun();
    try {
      const start = Object.hasOwn(samples, root)
        ? samples[root]
        : Object.getOwnPropertyDescriptor(globalThis, root)?.value;
      return keys.reduce((value, key) => value[key], start) !== undefined;
    } catch {
      return false;
    }
  };
  /** The names of all properties of the built-in objects, and of those here. */
  heptad.propertyNames = () => {
    const seen = new Set([
      ...mirth.classes,
      samples,
      ...Reflect.ownKeys(globalThis).map((name) => globalThis[name]),
    ]);
    for (const value of seen) {
      if (Object(value) !== value || value === globalThis) continue;
      seen.add(Object.getPrototypeOf(value));
      for (const key of Reflect.ownKeys(value))
        seen.add(key).add(Object.getOwnPropertyDescriptor(value, key).value);
    }
    return [...seen].filter((name) => typeof name === "string");
  };

  Object.assign(heptad.functions, mirth.globals);
  heptad.classes.push(...mirth.classes);
  heptad.accessors = mirth.variables;
};
