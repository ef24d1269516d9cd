// Bytes: character sets, Base64, hashes and URL encoding. A `byte[]` is an Int8Array.
(mirth) => {
  const { host } = mirth;
  const { string, provide } = mirth.java;

  const signed = (bytes) => new Int8Array(bytes.buffer, bytes.byteOffset, bytes.length);
  const unsigned = (value) =>
    typeof mirth.plain(value) === "string" ? host.encoded(String(value), "UTF-8") : Uint8Array.from(value);
  const encode = (text, charset = "UTF-8") =>
    signed(host.encoded(String(text).toWellFormed(), String(charset)));
  const decode = (bytes, charset = "UTF-8") => host.decoded(unsigned(bytes), String(charset));

  const toBase64 = (bytes) => host.encode(unsigned(bytes));
  const fromBase64 = (value) => signed(host.decode(decode(value)));
  const chunked = (bytes) => toBase64(bytes).replace(/.{1,76}/g, "$&\r\n");
  const encoder = (write) => ({
    encodeToString: (bytes) => string(write(bytes)),
    encode: (bytes) => encode(write(bytes)),
    withoutPadding: () => encoder((bytes) => write(bytes).replace(/=+$/, "")),
  });
  const decoder = () => ({ decode: fromBase64 });

  provide("java.util", {
    Base64: {
      getEncoder: () => encoder(toBase64),
      getUrlEncoder: () => encoder((bytes) => toBase64(bytes).replaceAll("+", "-").replaceAll("/", "_")),
      getMimeEncoder: () => encoder((bytes) => chunked(bytes).trimEnd()),
      getDecoder: decoder,
      getUrlDecoder: decoder,
      getMimeDecoder: decoder,
    },
  });
  provide("org.apache.commons.codec.binary", {
    Base64: {
      encodeBase64String: (bytes) => string(toBase64(bytes)),
      encodeBase64: (bytes) => encode(toBase64(bytes)),
      decodeBase64: fromBase64,
    },
    Hex: { encodeHexString: (bytes) => string(unsigned(bytes).toHex()) },
  });

  const hex = (algorithm, value) => host.hash(String(algorithm), unsigned(value), undefined);
  const digests = ["sha1", "sha256", "sha384", "sha512"].map((name) => [
    `${name}Hex`,
    (value) => string(hex(name, value)),
  ]);
  provide("org.apache.commons.codec.digest", { DigestUtils: Object.fromEntries(digests) });
  const getInstance = (algorithm) => {
    const parts = [];
    const update = (bytes) => void parts.push([...bytes]);
    const digest = (bytes = []) =>
      signed(Uint8Array.fromHex(hex(algorithm, [...parts.splice(0).flat(), ...bytes])));
    return { update, digest };
  };
  provide("java.security", { MessageDigest: { getInstance } });

  provide("java.nio.charset", {
    StandardCharsets: { UTF_8: "UTF-8", US_ASCII: "US-ASCII", ISO_8859_1: "ISO-8859-1" },
    Charset: { forName: String, defaultCharset: () => "UTF-8" },
  });
  const escapeByte = (byte) => {
    const character = String.fromCharCode(byte);
    return /[\w.*-]/.test(character)
      ? character
      : byte === 32
        ? "+"
        : `%${byte.toString(16).toUpperCase().padStart(2, "0")}`;
  };
  const urlEncode = (text, charset) => string([...unsigned(encode(text, charset))].map(escapeByte).join(""));
  provide("java.net", {
    URLEncoder: { encode: urlEncode },
    URLDecoder: { decode: (text) => string(decodeURIComponent(String(text).replaceAll("+", " "))) },
  });

  mirth.utilities.FileUtil = { encode: (bytes) => string(chunked(bytes)), decode: fromBase64 };
  Object.assign(mirth.java, { encode, decode, toBase64, fromBase64, urlEncode });
};
