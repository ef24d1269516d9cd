// What Heptad's scripts can call. `heptad script-types` writes this file.

/** What can stand in a field. Null and undefined are blank, and a Date is written as HL7 writes times. */
type FieldValue = string | number | bigint | boolean | Date | null | undefined;

/** Reads and writes by paths such as PID-3.1 or OBX[2]-5, with the meaning that rules give them. */
interface Hl7Scope {
  /** One value, with escapes decoded, or "". */
  get(path: string): string;
  /** The value in each segment and repetition that the path can mean. */
  getAll(path: string): string[];
  /** The whole of the path, with its separators and escapes. */
  getRaw(path: string): string;
  /** Replaces the whole of the path with text, which is escaped. A missing segment is added at the end. */
  set(path: string, value: FieldValue): this;
  /** Replaces the whole of the path with HL7, in the message's own delimiters. */
  setRaw(path: string, raw: string): this;
  /** Empties paths, or ranges such as PID-11..14. */
  clear(...paths: string[]): this;
  /** Copies one path to another, with its components. */
  copy(from: string, to: string): this;
  /** The repetitions of a field. Within one, paths of that field mean that repetition. */
  repetitions(field: string): Hl7Repetition[];
  /** The place after the last repetition. Set something in it before you ask for another. */
  addRepetition(field: string): Hl7Repetition;
  /** Of a message, its segments. Of a segment, those under it, such as an OBR's OBX. */
  segments(name?: string): Hl7Segment[];
  /** The first of those. */
  segment(name: string): Hl7Segment | undefined;
}

/** One repetition of a field. */
interface Hl7Repetition extends Hl7Scope {
  /** Removes this repetition. */
  remove(): void;
}

/** Its paths mean what they do under `for_each`: itself, the segment that it is under, or those under it. */
interface Hl7Segment extends Hl7Scope {
  /** Such as OBX. */
  readonly name: string;
  /** The segment that it is under. */
  readonly parent: Hl7Segment | undefined;
  /** Adds a segment after this one: a name, a line of HL7, or a segment to copy. Gives the new segment. */
  insertAfter(segment: string | Hl7Segment): Hl7Segment;
  /** As `insertAfter`, but before this segment. */
  insertBefore(segment: string | Hl7Segment): Hl7Segment;
  /** Removes this segment. With `withChildren`, what is under it goes too. */
  remove(options?: { withChildren?: boolean }): void;
  /** Moves this segment. With `withChildren`, the whole group goes after the other's whole group. */
  moveAfter(other: Hl7Segment, options?: { withChildren?: boolean }): this;
  /** As `moveAfter`, but before the other. */
  moveBefore(other: Hl7Segment, options?: { withChildren?: boolean }): this;
}

/** An HL7 message, such as `msg`. */
interface Hl7Message extends Hl7Scope {
  /** Adds a segment at the end: a name, a line of HL7, or a segment to copy. */
  add(segment: string | Hl7Segment): Hl7Segment;
  /** Removes every segment of a name. */
  remove(name: string, options?: { withChildren?: boolean }): this;
  /** As the `split` step. Return the list to send each part. */
  split(by: string): Hl7Message[];
  /** A message of its own, with the same content. */
  clone(): Hl7Message;
  /** In HL7's XML encoding. */
  toXml(): XmlMessage;
}

/** Reads and writes by paths such as $.order.patient.@id. */
interface XmlMessage {
  /** The first value at the path, or "". */
  get(path: string): string;
  /** Every value at the path. */
  getAll(path: string): string[];
  /** Replaces the text of an element or attribute that is there. */
  set(path: string, value: FieldValue): this;
  /** As plain values. Attributes start with @, and an element that repeats is a list. */
  toJSON(): Record<string, unknown>;
}

/** The copy. It is an XmlMessage for XML, the plain value for JSON or a CSV row, a string for text, and a Uint8Array for binary. */
declare let msg: Hl7Message & Record<string, unknown>;
/** Passes from a source's transform to each destination, and from there into its link's templates. */
declare let vars: Record<string, unknown>;
/** How the message arrived. */
declare const receipt: {
  /** The receipt's id. */
  id: string;
  /** The source's name. */
  source: string;
  /** The file's name, or the sender's address. */
  origin: string;
  /** When the message was accepted. */
  acceptedAt: Date;
};

/** Makes a message from HL7 with any line ends, or from HL7's XML. Put values in with `set`, which escapes them. */
declare function hl7(text: string | XmlMessage): Hl7Message;
/** Makes XML. As a tag, xml`<a>${value}</a>`, it escapes each value. */
declare function xml(text: string | TemplateStringsArray, ...values: unknown[]): XmlMessage;
/** Writes rows of cells as CSV. */
declare function csv(rows: FieldValue[][]): string;
/** As JSON, but numbers keep their digits. */
declare const json: {
  /** Reads JSON. */
  parse(text: string): unknown;
  /** Writes JSON. */
  stringify(value: unknown): string;
};
/** A number of a JSON message or a query's row, exactly as it was written, such as "5.0". */
declare function digits(holder: object, key: string | number): string;
/** Return this to send each value as a message of its own. */
declare function parts(values: Iterable<unknown>): unknown;
/** Ends the script, and sends nothing. */
declare function drop(): never;
/** Ends the script. The message waits, with all behind it, and is tried again. */
declare function retry(reason?: string): never;

/** Writes to the message's journey. */
declare function log(...values: unknown[]): void;
/** Each of its functions writes to the journey, as `log` does. */
declare const console: Record<"log" | "debug" | "info" | "warn" | "error", typeof log>;

/** The value of a key in a table under `lookups`. */
declare function lookup(table: string, key: FieldValue, otherwise?: string): string | undefined;

/** A format is made of %Y %m %d %H %M %S and %z, and is HL7's by default. A zone is a name such as Europe/Berlin. */
declare const dates: {
  /** As the `date` step. */
  convert(
    text: string,
    options?: { fromFormat?: string; fromZone?: string; format?: string; zone?: string },
  ): string;
  /** Reads a time. `zone` is that of a time without an offset. Default: the machine's. */
  parse(text: string, options?: { format?: string; zone?: string }): Date | undefined;
  /** Writes a time. */
  format(date: Date, options?: { format?: string; zone?: string }): string;
  /** When the message was accepted. */
  now(options?: { format?: string; zone?: string }): string;
};

/** The message as a FHIR R4 transaction Bundle, which may be changed and returned. */
declare function fhir(message: Hl7Message): { entry: FhirEntry[]; [element: string]: unknown };
/** An entry of a Bundle. */
interface FhirEntry {
  /** What other entries refer to it by. */
  fullUrl: string;
  /** The resource itself. */
  resource: { resourceType: string; [element: string]: unknown };
  /** What the server is to do with it. */
  request: { method: string; url: string; ifNoneExist?: string };
}

/** A new id. The same receipt gives the same ids in every run. */
declare function uuid(): string;
/** Base64, as in an OBX of type ED. */
declare const base64: {
  /** Encodes text or bytes. */
  encode(value: string | Uint8Array): string;
  /** Decodes to text, which is in UTF-8 unless `charset` says otherwise. */
  decode(text: string, charset?: string): string;
  /** Decodes to bytes. */
  bytes(text: string): Uint8Array;
};
/** The algorithms of `hash` and `hmac`. */
type HashName = "sha1" | "sha256" | "sha384" | "sha512";
/** The hash of a value, in hexadecimal. */
declare function hash(algorithm: HashName, value: string | Uint8Array): string;
/** The HMAC of a value under a key, in hexadecimal. */
declare function hmac(algorithm: HashName, key: string | Uint8Array, value: string | Uint8Array): string;

/** Values that JSON can hold, kept across messages, restarts and replicas. */
interface State {
  /** The value of a key, or else `otherwise`. */
  get<T>(key: FieldValue, otherwise?: T): T;
  /** Whether the key has a value. */
  has(key: FieldValue): boolean;
  /** Gives the key a value. */
  set(key: FieldValue, value: unknown): void;
  /** Removes the key. */
  delete(key: FieldValue): void;
  /** Adds to a counter, which starts at 0, and gives the new count. */
  increment(key: FieldValue, by?: number): number;
  /** Keys of their own, under a name. */
  table(name: string): State;
}
/** What scripts keep. `state.name` reads and sets the key of that name. */
declare const state: State & Record<string, unknown>;

/** An object for :name, or a list for $1. */
type SqlParameters = Record<string, unknown> | unknown[];
/** A database under `connections`. */
declare function db(name: string): DatabaseConnection;
/** What `db` gives. Each statement is a transaction of its own. */
interface DatabaseConnection {
  /** Gives the rows. */
  query(statement: string, parameters?: SqlParameters): Record<string, unknown>[];
  /** Gives the first row, if there is one. */
  first(statement: string, parameters?: SqlParameters): Record<string, unknown> | undefined;
  /** Gives the number of rows that it changed. */
  execute(statement: string, parameters?: SqlParameters): number;
}

/** Under the connection's URL. Each item of a list is escaped: ["Patient", mrn]. */
type HttpPath = string | FieldValue[];
/** What to add to a request. */
type HttpOptions = { query?: Record<string, FieldValue>; headers?: Record<string, FieldValue> };
/** A web service under `connections`. */
declare function http(name: string): HttpConnection;
/** What `http` gives. A body that is not a string or a message is sent as JSON. */
interface HttpConnection {
  /** Sends a GET. */
  get(path?: HttpPath, options?: HttpOptions): HttpAnswer;
  /** Sends a DELETE. */
  delete(path?: HttpPath, options?: HttpOptions): HttpAnswer;
  /** Sends a POST. */
  post(path: HttpPath, body: unknown, options?: HttpOptions): HttpAnswer;
  /** Sends a PUT. */
  put(path: HttpPath, body: unknown, options?: HttpOptions): HttpAnswer;
  /** Sends a PATCH. */
  patch(path: HttpPath, body: unknown, options?: HttpOptions): HttpAnswer;
  /** Sends a request with the method that you name. */
  request(method: string, path: HttpPath, options?: HttpOptions & { body?: unknown }): HttpAnswer;
}
/** A web service's answer. */
interface HttpAnswer {
  /** Such as 200. */
  status: number;
  /** Whether the status is from 200 to 299. */
  ok: boolean;
  /** Its headers, by name. */
  headers: Record<string, string>;
  /** Its body. */
  text: string;
  /** Its body, read as JSON. */
  json(): unknown;
}
