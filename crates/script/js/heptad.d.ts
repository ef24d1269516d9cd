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

interface Hl7Repetition extends Hl7Scope {
  remove(): void;
}

/** Its paths mean what they do under `for_each`: itself, the segment that it is under, or those under it. */
interface Hl7Segment extends Hl7Scope {
  readonly name: string;
  readonly parent: Hl7Segment | undefined;
  /** Takes a name, a line of HL7, or a segment to copy. Gives the new segment. */
  insertAfter(segment: string | Hl7Segment): Hl7Segment;
  insertBefore(segment: string | Hl7Segment): Hl7Segment;
  remove(options?: { withChildren?: boolean }): void;
  /** With `withChildren`, the whole group goes after the other's whole group. */
  moveAfter(other: Hl7Segment, options?: { withChildren?: boolean }): this;
  moveBefore(other: Hl7Segment, options?: { withChildren?: boolean }): this;
}

interface Hl7Message extends Hl7Scope {
  /** Adds a segment at the end: a name, a line of HL7, or a segment to copy. */
  add(segment: string | Hl7Segment): Hl7Segment;
  /** Removes every segment of a name. */
  remove(name: string, options?: { withChildren?: boolean }): this;
  /** As the `split` step. Return the list to send each part. */
  split(by: string): Hl7Message[];
  clone(): Hl7Message;
  /** In HL7's XML encoding. */
  toXml(): XmlMessage;
}

/** Reads and writes by paths such as $.order.patient.@id. */
interface XmlMessage {
  get(path: string): string;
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
declare const receipt: { id: string; source: string; origin: string; acceptedAt: Date };

/** Makes a message from HL7 with any line ends, or from HL7's XML. Put values in with `set`, which escapes them. */
declare function hl7(text: string | XmlMessage): Hl7Message;
/** Makes XML. As a tag, xml`<a>${value}</a>`, it escapes each value. */
declare function xml(text: string | TemplateStringsArray, ...values: unknown[]): XmlMessage;
/** Writes rows of cells as CSV. */
declare function csv(rows: FieldValue[][]): string;
/** As JSON, but numbers keep their digits. */
declare const json: { parse(text: string): unknown; stringify(value: unknown): string };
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
  /** `zone` is that of a time without an offset. Default: the machine's. */
  parse(text: string, options?: { format?: string; zone?: string }): Date | undefined;
  format(date: Date, options?: { format?: string; zone?: string }): string;
  /** When the message was accepted. */
  now(options?: { format?: string; zone?: string }): string;
};

/** The message as a FHIR R4 transaction Bundle, which may be changed and returned. */
declare function fhir(message: Hl7Message): { entry: FhirEntry[]; [element: string]: unknown };
interface FhirEntry {
  fullUrl: string;
  resource: { resourceType: string; [element: string]: unknown };
  request: { method: string; url: string; ifNoneExist?: string };
}

declare function uuid(): string;
declare const base64: {
  encode(value: string | Uint8Array): string;
  decode(text: string, charset?: string): string;
  bytes(text: string): Uint8Array;
};
type HashName = "sha1" | "sha256" | "sha384" | "sha512";
/** In hexadecimal. */
declare function hash(algorithm: HashName, value: string | Uint8Array): string;
declare function hmac(algorithm: HashName, key: string | Uint8Array, value: string | Uint8Array): string;

/** Values that JSON can hold, kept across messages, restarts and replicas. */
interface State {
  get<T>(key: FieldValue, otherwise?: T): T;
  has(key: FieldValue): boolean;
  set(key: FieldValue, value: unknown): void;
  delete(key: FieldValue): void;
  /** Adds to a counter, which starts at 0, and gives the new count. */
  increment(key: FieldValue, by?: number): number;
  /** Keys of their own, under a name. */
  table(name: string): State;
}
declare const state: State & Record<string, unknown>;

/** An object for :name, or a list for $1. */
type SqlParameters = Record<string, unknown> | unknown[];
/** A database under `connections`. */
declare function db(name: string): {
  query(statement: string, parameters?: SqlParameters): Record<string, unknown>[];
  first(statement: string, parameters?: SqlParameters): Record<string, unknown> | undefined;
  /** Gives the number of rows that it changed. */
  execute(statement: string, parameters?: SqlParameters): number;
};

/** Under the connection's URL. Each item of a list is escaped: ["Patient", mrn]. */
type HttpPath = string | FieldValue[];
type HttpOptions = { query?: Record<string, FieldValue>; headers?: Record<string, FieldValue> };
type HttpAnswer = {
  status: number;
  ok: boolean;
  headers: Record<string, string>;
  text: string;
  json(): unknown;
};
/** A web service under `connections`. A body that is not a string or a message is sent as JSON. */
declare function http(name: string): Record<
  "get" | "delete",
  (path?: HttpPath, options?: HttpOptions) => HttpAnswer
> &
  Record<"post" | "put" | "patch", (path: HttpPath, body: unknown, options?: HttpOptions) => HttpAnswer> & {
    request(method: string, path: HttpPath, options?: HttpOptions & { body?: unknown }): HttpAnswer;
  };
