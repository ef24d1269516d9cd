// Statuses, responses and ACKs.
(mirth) => {
  const { string, given, formatAt } = mirth.java;

  const STATUSES = ["RECEIVED", "FILTERED", "TRANSFORMED", "SENT", "QUEUED", "ERROR", "PENDING"];
  const Status = Object.fromEntries(STATUSES.map((name) => [name, string(name)]));
  const statusOf = (value) => Object.values(Status).find((status) => status === value);

  class Response {
    $parts;

    constructor(...all) {
      const [status, message = "", statusMessage = "", error = ""] = statusOf(all[0]) ? all : [null, ...all];
      this.$parts = {
        Status: status && String(status),
        Message: String(message),
        StatusMessage: String(statusMessage),
        Error: String(error),
      };
    }

    getNewMessageStatus() {
      return this.getStatus();
    }

    [Symbol.toPrimitive]() {
      const { Status: status, StatusMessage: words } = this.$parts;
      return words ? `${status}: ${words}` : String(status);
    }
  }
  for (const part of ["Status", "Message", "StatusMessage", "Error"]) {
    Response.prototype[`get${part}`] = function () {
      return part === "Status" ? (Status[this.$parts.Status] ?? null) : given(this.$parts[part]);
    };
    Response.prototype[`set${part}`] = function (value) {
      this.$parts[part] = String(value);
    };
  }
  mirth.storage.kinds.set("Response", [
    Response,
    (value) => value.$parts,
    ($parts) => Object.assign(new Response(), { $parts }),
  ]);

  const generateAckResponse = (message, ...rest) => {
    const [, code, words, layout, error] = rest.length > 2 ? rest : [false, ...rest, "yyyyMMddHHmmss"];
    const text = rest[0] === true ? mirth.types.dataType().write(message) : String(message);
    const [field, { field: bar, component, repetition, escape: sign, subcomponent }] = [
      mirth.hl7.header(text),
      new mirth.hl7.Syntax(text, {}),
    ];
    const first = (number, otherwise = "") => field(number)[0] || otherwise;
    const [now, version] = [formatAt(layout, Date.now()), first(12, "2.4")];
    const type = /^2\.[4-9]/.test(version) ? ["ACK", field(9)[1] ?? "", "ACK"] : ["ACK"];
    const mode = [first(11, "P"), field(11)[1]].filter(Boolean).join(component);
    const encoding = component + repetition + (sign || "\\") + (subcomponent || "&");
    const lines = [
      [
        "MSH",
        encoding,
        first(5, "MIRTH"),
        first(6),
        first(3),
        first(4),
        now,
        "",
        type.join(component),
        now,
        mode,
        version,
      ],
      ["MSA", code, first(10, "1"), ...(String(words ?? "") ? [words] : [])],
      ...(String(error ?? "") ? [["ERR", error]] : []),
    ];
    return string(lines.map((fields) => `${fields.join(bar)}\r`).join(""));
  };

  const factories = ["Sent", "Error", "Filtered", "Queued"].map((kind) => [
    `get${kind}Response`,
    (message) => new Response(Status[kind.toUpperCase()], message),
  ]);
  Object.assign(mirth.utilities, {
    Status,
    Response,
    ResponseFactory: Object.fromEntries(factories),
    ACKGenerator: { generateAckResponse },
  });
  Object.assign(mirth.globals, Status);
};
