// An HTTP request as the XML that Mirth's listener makes of it.
(mirth) => {
  const { escapeText } = mirth.xml;

  const leaf = (depth, name, value, attributes = "") => {
    const start = `${"    ".repeat(depth)}<${name}${attributes}`;
    return value ? `${start}>${escapeText(String(value))}</${name}>\n` : `${start}/>\n`;
  };
  const group = (name, values, spell) => {
    const pairs = Object.entries(values ?? {}).filter(([key]) => mirth.globals.isXMLName(key));
    const inside = pairs.map(([key, value]) => leaf(2, spell(key), value)).join("");
    return inside && `    <${name}>\n${inside}    </${name}>\n`;
  };
  /** The sender's own spelling is not kept, so this is the usual one. */
  const capitalised = (name) => name.replace(/\b[a-z]/g, (letter) => letter.toUpperCase());

  const metadata = ({ path, query, headers }) => {
    const given = mirth.maps.open("sourceMap");
    return [
      leaf(1, "RemoteAddress", given.get("remoteAddress")),
      leaf(1, "RequestUrl", `http://${headers?.host ?? ""}${path}`),
      leaf(1, "Method", given.get("method")),
      leaf(1, "RequestPath", String(given.get("query"))),
      leaf(1, "RequestContextPath", path),
      group("Parameters", query, String),
      group("Header", headers, capitalised),
    ].join("");
  };

  /** What came by no request, as a test's message does, is that XML already. */
  const toXml = (body, hasMetadata) => {
    const { http: request } = mirth.maps.variables();
    if (!request?.method) return body;
    const content = leaf(1, "Content", body, ' multipart="no"');
    return `<HttpRequest>\n${hasMetadata ? metadata(request) : ""}${content}</HttpRequest>\n`;
  };

  mirth.requests = { toXml };
};
