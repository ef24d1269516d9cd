//! The functions that the prelude is built on. Scripts never hold them, so their numbers of messages and segments are sound.

use std::fmt::Display;
use std::str::FromStr;

use base64::Engine as _;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use heptad_formats::{Document, Format, Value, ValuePath, csv, hl7_xml, xml};
use heptad_hl7::{Charset, Message, Path, SegmentName, dictionary};
use heptad_rules::{Content, Place, Request, convert_time};
use ring::{digest, hmac};
use rquickjs::convert::List;
use rquickjs::{Ctx, Exception, FromJs, Function, Object, TypedArray};

use crate::budget;
use crate::session::Session;

const MAX_KEY_BYTES: usize = 500;
const MAX_STATE_BYTES: usize = 64 << 10;

/// Declares functions on `$host`. Each body gives a `Result` whose error is thrown.
macro_rules! declare {
    ($host:ident, $session:ident: $(fn $name:ident($($argument:ident: $kind:ty),*) $body:block)*) => {$(
        let function = |ctx: Ctx, $($argument: $kind),*| {
            Session::with(|#[allow(unused_variables)] $session| $body).map_err(|reason| Exception::throw_message(&ctx, &reason))
        };
        $host.set(stringify!($name), Function::new($host.ctx().clone(), function)?)?;
    )*};
}

/// `[message]`, `[message, segment]` or `[message, segment, field, repetition]`.
struct At(usize, Place);

impl<'js> FromJs<'js> for At {
    fn from_js(ctx: &Ctx<'js>, value: rquickjs::Value<'js>) -> rquickjs::Result<Self> {
        let numbers = Vec::<usize>::from_js(ctx, value)?;
        let number = |index: usize| numbers.get(index).copied();
        Ok(Self(
            number(0).unwrap_or_default(),
            Place { segment: number(1), repetition: number(2).zip(number(3)) },
        ))
    }
}

/// A `Uint8Array`, or text as UTF-8.
struct Bytes(Vec<u8>);

impl<'js> FromJs<'js> for Bytes {
    fn from_js(ctx: &Ctx<'js>, value: rquickjs::Value<'js>) -> rquickjs::Result<Self> {
        if value.is_string() {
            return Ok(Self(String::from_js(ctx, value)?.into_bytes()));
        }
        let array = TypedArray::<u8>::from_js(ctx, value)?;
        let hex: String = array
            .as_object()
            .get::<_, Function>("toHex")?
            .call((rquickjs::function::This(array.clone()),))?;
        hex::decode(hex).map(Self).map_err(|_| rquickjs::Error::Unknown)
    }
}

impl<'js> rquickjs::IntoJs<'js> for Bytes {
    fn into_js(self, ctx: &Ctx<'js>) -> rquickjs::Result<rquickjs::Value<'js>> {
        TypedArray::<u8>::new_copy(ctx.clone(), self.0).map(TypedArray::into_value)
    }
}

fn parse<T: FromStr<Err: Display>>(text: &str) -> Result<T, String> {
    text.parse().map_err(|error| format!("cannot use `{text:.100}`: {error}"))
}

fn words(error: impl Display) -> String {
    error.to_string()
}

pub(crate) fn functions<'js>(ctx: &Ctx<'js>) -> rquickjs::Result<Object<'js>> {
    let host = Object::new(ctx.clone())?;
    messages(&host)?;
    documents(&host)?;
    surroundings(&host)?;
    encodings(&host)?;
    for_mirth(&host)?;
    Ok(host)
}

fn messages(host: &Object) -> rquickjs::Result<()> {
    declare! { host, session:
            fn open() {
                let Some(Content::Hl7(text)) = &session.call.content else { return Err("there is no HL7 message".to_owned()) };
                let (message, Place { segment, repetition }) = (session.add(text.clone(), session.call.charset)?, session.call.focus);
                Ok(Vec::from_iter([message].into_iter().chain(segment).chain(repetition.into_iter().flat_map(<[usize; 2]>::from))))
            }
            fn make(text: String) {
                let text = if text.trim_start().starts_with('<') { hl7_xml::read(&text).map_err(words)? } else { Content::typed_hl7(&text)? };
                session.add(text, session.call.charset)
            }
            fn clone(at: At) {
                let text = session.messages[at.0].text()?;
                session.add(text, session.call.charset)
            }
            fn text(at: At) { session.messages[at.0].text() }
            fn xml(at: At) {
                hl7_xml::write(&Message::parse_in(&session.messages[at.0].text()?, session.call.charset).map_err(words)?).map_err(words)
            }
            fn fhir(at: At) {
                let text = session.messages[at.0].text()?;
                heptad_fhir::bundle(&Message::parse_in(&text, session.call.charset).map_err(words)?, &session.call.fhir).map_err(words)
            }
    fn get(at: At, path: String) { session.messages[at.0].get(at.1, &parse(&path)?) }
            fn all(at: At, path: String) { session.messages[at.0].get_all(at.1, &parse(&path)?) }
            fn raw(at: At, path: String) { session.messages[at.0].get_raw(at.1, &parse(&path)?) }
            fn set(at: At, path: String, text: String) {
                session.charge(text.len())?;
                session.messages[at.0].set(at.1, &parse(&path)?, &text)
            }
            fn put(at: At, path: String, raw: String) {
                session.charge(raw.len())?;
                session.messages[at.0].set_raw(at.1, &parse(&path)?, &raw)
            }
            fn clear(at: At, paths: String) {
                parse::<heptad_rules::Paths>(&paths)?.0.iter().try_for_each(|path| session.messages[at.0].set_raw(at.1, path, ""))
            }
            fn copy(at: At, from: String, to: String) {
                let copied = session.messages[at.0].get_raw(at.1, &parse(&from)?)?.len();
                session.charge(copied)?;
                session.messages[at.0].copy(at.1, &parse(&from)?, &parse(&to)?)
            }
            fn repetitions(at: At, path: String, adds: bool) {
                let (message, path): (_, Path) = (&mut session.messages[at.0], parse(&path)?);
                if adds && message.repetitions(at.1, &path)?.is_none() {
                    message.insert_after(message.previous(0)?, path.segment.as_str())?;
                }
                Ok(message.repetitions(at.1, &path)?.map_or(Vec::new(), |(segment, count)| vec![segment, path.field, count]))
            }
            fn unrepeat(message: usize, segment: usize, field: usize, number: usize) { session.messages[message].remove_repetition(segment, field, number) }
            fn segments(at: At, name: Option<String>) {
                session.messages[at.0].segments(at.1.segment, name.as_deref().map(parse::<SegmentName>).transpose()?)
            }
            fn name(message: usize, segment: usize) { Ok(session.messages[message].name(segment).to_string()) }
            fn line(message: usize, segment: usize) { Ok(session.messages[message].segment_text(segment).to_owned()) }
            fn parent(message: usize, segment: usize) { session.messages[message].parent(segment) }
            fn previous(message: usize, segment: usize) { session.messages[message].previous(segment) }
            fn extent(message: usize, segment: usize) { session.messages[message].extent(segment) }
            fn remove(message: usize, segment: usize) { session.messages[message].remove(segment) }
            fn insert(message: usize, after: usize, raw: String) {
                session.charge(raw.len() + 1024)?;
                session.messages[message].insert_after(after, &raw)
            }
            fn relocate(message: usize, segment: usize, after: usize) { session.messages[message].move_after(segment, after) }
            fn split(at: At, by: String) {
                let parts = session.messages[at.0].split(parse(&by)?)?;
                parts.into_iter().map(|part| session.add(part, session.call.charset)).collect::<Result<Vec<_>, _>>()
            }
            fn emit(at: At) {
                let text = session.messages[at.0].text()?;
                session.send(Content::Hl7(text))
            }
        }
    Ok(())
}

fn given(session: &Session) -> Result<&Document, String> {
    match &session.call.content {
        Some(Content::Other(document)) => Ok(document),
        _ => Err("the message is HL7".to_owned()),
    }
}

fn documents(host: &Object) -> rquickjs::Result<()> {
    declare! { host, session:
        fn body() { Ok(given(session)?.text().into_owned()) }
        fn bytes() { Ok(Bytes(given(session)?.bytes().to_vec())) }
        fn row() { given(session)?.value().map(Value::to_string).map_err(words) }
        fn tree(text: String) { Document::new(Format::Xml, text).value().map(Value::to_string).map_err(words) }
        fn select(text: String, path: String) {
            Ok(Vec::from_iter(Document::new(Format::Xml, text).values(&parse::<ValuePath>(&path)?).into_iter().map(String::from)))
        }
        fn splice(text: String, path: String, value: String) { xml::set(&text, &parse(&path)?, &value).map_err(words) }
        fn markup(text: String) { xml::escape(&text).map_err(words) }
        fn cells(cells: Vec<String>) { Ok(csv::line(cells.into_iter().map(csv::inert))) }
        fn keep() {
            let content = session.call.content.clone();
            content.map_or(Ok(()), |content| session.send(content))
        }
        fn send(format: String, body: Bytes) {
            let text = || String::from_utf8_lossy(&body.0).into_owned();
            session.send(match Format::of_tag(&format) {
                Format::Text => Content::of_text(text()),
                Format::Csv => Content::other(Format::Csv, Value::from_json(&text()).and_then(|row| csv::from_value(&row)).map_err(words)?),
                format => Content::other(format, body.0),
            })
        }
    }
    Ok(())
}

fn surroundings(host: &Object) -> rquickjs::Result<()> {
    declare! { host, session:
        fn now() { Ok(session.call.run.arrival().accepted_at.as_millisecond() as f64) }
        fn zone() { Ok(jiff::tz::TimeZone::system().iana_name().unwrap_or("UTC").to_owned()) }
        fn random() { Ok((session.call.run.draw() >> 75) as f64 / (1u64 << 53) as f64) }
        fn uuid() { Ok(session.call.run.uuid().to_string()) }
        fn arrival() {
            let arrival = session.call.run.arrival();
            Ok(vec![arrival.source.clone(), arrival.origin.clone(), arrival.receipt.to_string()])
        }
        fn log(text: String) {
            session.call.run.log(&text);
            Ok(())
        }
        fn lookup(table: String, key: String) { Ok(session.call.lookups.get(&table, &key)?.map(str::to_owned)) }
        fn time(text: String, options: Vec<String>) {
            convert_time(&text, std::array::from_fn(|index| options.get(index).map_or("", String::as_str)))
        }
        fn variables() { Ok(session.call.run.variables()) }
        fn assign(json: String) { Value::from_json(&json).map(|variables| session.call.run.set_variables(variables)).map_err(words) }
        fn recall(key: String) {
            check_key(&key)?;
            budget::uncounted(|| session.call.run.state(&key))
        }
        fn remember(key: String, json: Option<String>) {
            check_key(&key)?;
            let bytes = json.as_ref().map_or(0, String::len);
            if bytes > MAX_STATE_BYTES {
                return Err(format!("a value in `state` has at most {} KiB; give each entry a key of its own", MAX_STATE_BYTES >> 10));
            }
            session.charge(key.len() + bytes).map(|()| session.call.run.set_state(&key, json))
        }
        fn ask(connection: String, request: String) {
            let request: Request = serde_json::from_str(&request).map_err(words)?;
            budget::uncounted(|| session.call.run.ask(&connection, &request))
        }
        fn wait(reason: String) {
            session.call.run.log(&reason);
            Err::<(), _>(session.call.run.wait_for("its script called retry()".to_owned()))
        }
    }
    Ok(())
}

/// Keys that start with a control character are the engine's own.
fn check_key(key: &str) -> Result<(), String> {
    let is_sound = (1..=MAX_KEY_BYTES).contains(&key.len()) && !key.contains(char::is_control);
    is_sound
        .then_some(())
        .ok_or_else(|| format!("a key of `state` is one line of 1 to {MAX_KEY_BYTES} bytes"))
}

fn encodings(host: &Object) -> rquickjs::Result<()> {
    declare! { host, session:
        fn encode(bytes: Bytes) { Ok(BASE64_STANDARD.encode(bytes.0)) }
        fn decode(text: String) {
            let dense = text.replace(char::is_whitespace, "").replace('-', "+").replace('_', "/");
            BASE64_STANDARD_NO_PAD.decode(dense.trim_end_matches('=')).map(Bytes).map_err(|_| "it is not Base64".to_owned())
        }
        fn characters(bytes: Bytes, charset: String) { parse::<Charset>(&charset)?.decode(&bytes.0).map(String::from).map_err(words) }
        fn hash(algorithm: String, bytes: Bytes, key: Option<Bytes>) {
            let algorithm = match algorithm.to_ascii_lowercase().replace('-', "").as_str() {
                "sha1" => hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY,
                "sha256" => hmac::HMAC_SHA256,
                "sha384" => hmac::HMAC_SHA384,
                "sha512" => hmac::HMAC_SHA512,
                _ => return Err("the hashes are sha1, sha256, sha384 and sha512".to_owned()),
            };
            Ok(match key {
                Some(key) => hex::encode(hmac::sign(&hmac::Key::new(algorithm, &key.0), &bytes.0)),
                None => hex::encode(digest::digest(algorithm.digest_algorithm(), &bytes.0)),
            })
        }
    }
    Ok(())
}

fn for_mirth(host: &Object) -> rquickjs::Result<()> {
    declare! { host, session:
        fn given() { Ok(session.call.content.as_ref().map(|content| String::from_utf8_lossy(content.bytes()).into_owned())) }
        fn setting(key: String) { Ok(session.call.lookups.get("configurationMap", &key).ok().flatten().map(str::to_owned)) }
        fn offset(zone: String, milliseconds: f64) {
            let zone = jiff::tz::TimeZone::get(&zone).map_err(|_| format!("the time zone `{zone:.100}` is not known"))?;
            let info = zone.to_offset_info(jiff::Timestamp::from_millisecond(milliseconds as i64).map_err(words)?);
            Ok(List((info.offset().seconds(), info.abbreviation().to_owned())))
        }
        fn encoded(text: String, charset: String) { parse::<Charset>(&charset)?.encode(&text).map(|bytes| Bytes(bytes.into())).map_err(words) }
        fn decoded(bytes: Bytes, charset: String) { Ok(parse::<Charset>(&charset)?.decode_lossy(&bytes.0).into_owned()) }
        fn componentTypes(data_type: String) { Ok(Vec::from_iter(dictionary::components(&data_type).iter().map(|it| it.data_type))) }
        fn fieldTypes(version: String, segment: String) {
            let fields = dictionary::segment_in(&version, parse(&segment)?).into_iter().flat_map(|segment| &segment.fields);
            let types = |field: &dictionary::FieldInfo| Vec::from_iter([field.data_type].into_iter().chain(field.components.iter().map(|it| it.data_type)));
            Ok(Vec::from_iter(fields.map(types)))
        }
    }
    Ok(())
}
