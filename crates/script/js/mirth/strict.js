// Mirth's strict parser: HL7's own XML encoding, whose components are named by data type, and whose segments are in groups.
(mirth) => {
  const { host } = mirth;
  const { header, Syntax } = mirth.hl7;
  const NAMESPACE = "urn:hl7-org:v2xml";

  // The groups of the common structures. A segment with `+` starts its group anew. Any other structure has none here.
  const [VISIT, INSURANCE] = ["( +PV1 PV2 )", "INSURANCE ( +IN1 IN2 IN3 ROL )"];
  const ADT = `PROCEDURE ( +PR1 ROL ) ${INSURANCE}`;
  const OBSERVATION = "OBSERVATION ( +OBX NTE )";
  const GROUPS = {
    __proto__: null,
    ...Object.fromEntries(
      ["01", "03", "04", "05", "06", "08", "13", "28", "31"].map((event) => [`ADT_A${event}`, ADT]),
    ),
    ORU_R01: `PATIENT_RESULT ( PATIENT ( +PID PD1 NTE NK1 VISIT ${VISIT} ) ORDER_OBSERVATION ( +ORC +OBR NTE
      TIMING_QTY ( +TQ1 TQ2 ) CTD ${OBSERVATION} FT1 CTI SPECIMEN ( +SPM OBX ) ) )`,
    ORM_O01: `PATIENT ( +PID PD1 NTE PATIENT_VISIT ${VISIT} ${INSURANCE} GT1 AL1 )
      ORDER ( +ORC ORDER_DETAIL ( +OBR +RXO NTE CTD DG1 ${OBSERVATION} ) FT1 CTI BLG )`,
    VXU_V04: `PATIENT ${VISIT} ${INSURANCE} ORDER ( +ORC TIMING ( +TQ1 TQ2 ) +RXA RXR ${OBSERVATION} )`,
    SIU_S12: `PATIENT ( +PID PD1 PV1 PV2 OBX DG1 ) RESOURCES ( +RGS SERVICE ( +AIS NTE ) GENERAL_RESOURCE ( +AIG NTE )
      LOCATION_RESOURCE ( +AIL NTE ) PERSONNEL_RESOURCE ( +AIP NTE ) )`,
  };

  /** Each place that a segment can have, in order, with the groups around it. */
  const placesIn = (syntax) => {
    const [places, open, words] = [[], [], syntax.split(/\s+/)];
    for (const [index, word] of words.entries()) {
      if (word === "(") open.push(words[index - 1]);
      else if (word === ")") open.pop();
      else if (words[index + 1] !== "(")
        places.push({ name: word.slice(-3), leads: word[0] === "+", groups: [...open] });
    }
    return places;
  };

  const append = (parent, name, value) =>
    parent.$splice(parent.$children.length, 0, mirth.xml.element(`${NAMESPACE}::${name}`, value))[0];

  const grouper = (root, places) => {
    let [at, open] = [-1, [root]];
    return (name) => {
      const before = places[at]?.groups ?? [];
      const ahead = places.findIndex(
        (place, index) =>
          place.name === name &&
          index >= at &&
          (place.leads || place.groups.every((group, depth) => before[depth] === group)),
      );
      const index = ahead >= 0 ? ahead : places.findLastIndex((place) => place.name === name && place.leads);
      if (index < 0) return /^Z/.test(name) ? open.at(-1) : root;
      const { groups, leads } = places[index];
      const shared = [...groups, undefined].findIndex(
        (group, depth) => group === undefined || before[depth] !== group,
      );
      const kept = name === "PID" ? 0 : leads && index <= at ? Math.min(shared, groups.length - 1) : shared;
      [at, open] = [index, open.slice(0, kept + 1)];
      for (const group of groups.slice(kept)) open.push(append(open.at(-1), `${root.$name}.${group}`));
      return open.at(-1);
    };
  };

  const escapes = ({ field, component, subcomponent, repetition, escape: sign }) => ({
    F: field,
    S: component,
    T: subcomponent,
    R: repetition,
    E: sign,
  });

  const read = (given) => {
    const message = given.trim();
    if (message.startsWith("<")) return mirth.toNode(message);
    const [syntax, field] = [new Syntax(message, {}), header(message)];
    const [[type, event, structure], [version]] = [field(9), field(12)];
    if (!/^2\.\d(\.\d)?$/.test(version) || !type)
      throw new Error("the strict parser needs MSH-9 and a known version in MSH-12");
    const signs = escapes(syntax);
    const decoded = (raw) =>
      (syntax.escape ? raw.split(syntax.escape) : [raw])
        .map((part, index) => (index % 2 ? (signs[part] ?? syntax.escape + part + syntax.escape) : part))
        .join("");

    const fill = (parent, name, raw, kind, kinds, [separator, ...lower]) => {
      if (
        /^(varies)?$/i.test(kind) &&
        separator &&
        [separator, ...lower].some((sign) => sign && raw.includes(sign))
      )
        return fill(parent, name, raw, "UNKNOWN", raw.split(separator).fill(""), [separator, ...lower]);
      if (!separator || !kinds.length) {
        const value = decoded(
          [separator, ...lower].reduce((first, sign) => (sign ? first.split(sign)[0] : first), raw),
        );
        return value && append(parent, name, ["ST", "FT"].includes(kind) ? value.trimStart() : value);
      }
      const node = append(parent, name);
      for (const [index, part] of raw.split(separator).slice(0, kinds.length).entries()) {
        const inner = host.componentTypes(kinds[index]);
        if (part && inner.length && !lower.length)
          append(append(node, `${kind}.${index + 1}`), `${kinds[index]}.1`, decoded(part));
        else if (part) fill(node, `${kind}.${index + 1}`, part, kinds[index], inner, lower);
      }
      if (!node.$children.length) node.$detach();
    };

    const root = mirth.xml.element(`${NAMESPACE}::${structure || (event ? `${type}_${event}` : type)}`);
    root.$more.namespaces.push(["", NAMESPACE]);
    const parentOf = grouper(root, placesIn(GROUPS[root.$name] ?? ""));
    for (const line of message.split(/[\r\n]+/)) {
      const [name, ...fields] = line.split(syntax.field);
      const [segment, types] = [append(parentOf(name), name), host.fieldTypes(version, name)];
      if (name === "MSH") fields.unshift(syntax.field);
      for (const [index, raw] of fields.entries()) {
        const [kind, ...kinds] =
          name === "OBX" && index === 4
            ? [fields[1], ...host.componentTypes(fields[1])]
            : (types[index] ?? [""]);
        if (name === "MSH" && index < 2) append(segment, `MSH.${index + 1}`, raw);
        else
          for (const each of raw.split(syntax.repetition))
            fill(segment, `${name}.${index + 1}`, each, kind, kinds, [syntax.component, syntax.subcomponent]);
      }
    }
    return root;
  };

  const write = (root) => {
    const declared = (number) => String(mirth.xml.select(root, `..*::MSH.${number}`));
    const syntax = new Syntax(`MSH${declared(1) || "|"}${declared(2) || "^~\\&"}`, {});
    const codes = new Map(
      Object.entries(escapes(syntax)).map(([code, sign]) => [sign, syntax.escape + code + syntax.escape]),
    );
    const encoded = (value) =>
      value.replace(/\\(?:[HN]|\.\w[^\\]*|X[\dA-F]+)\\|[\s\S]/g, (piece) => codes.get(piece) ?? piece);
    const elements = (node) => node.$children.filter((child) => child.$kind === "element");
    const joined = (node, [separator, ...lower]) => {
      if (!elements(node).length) return encoded(String(node));
      const parts = [];
      for (const child of elements(node)) {
        const [index, value] = [child.$name.split(".").at(-1) - 1, joined(child, lower)];
        parts[index] = parts[index] === undefined ? value : parts[index] + syntax.repetition + value;
      }
      if (node.$name === "MSH") parts.splice(0, 2, declared(2));
      return parts.slice(0, parts.findLastIndex(Boolean) + 1).join(separator ?? "");
    };
    const lines = (node) => {
      if (node === root || node.$name.length > 3) return elements(node).map(lines).join("");
      const fields = joined(node, [syntax.field, syntax.component, syntax.subcomponent]);
      return fields && `${node.$name}${syntax.field}${fields}\r`;
    };
    return lines(root);
  };

  mirth.strict = { read, write };
};
