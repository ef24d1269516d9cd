//! Names, addresses and telephone numbers.

use super::{extension, one, period, words};
use crate::code_maps::{ADDRESS_TYPE, ADDRESS_USE, EQUIPMENT, NAME_TYPE, TELECOM_USE};
use crate::reading::Value;
use crate::types::Object;

/// The six components that XPN, XCN and CNN share, from the family name on.
pub(super) fn name_from(value: Value, first: usize) -> Object {
    let at = |offset: usize| value.at(first + offset);
    let family = at(0).at(1);
    Object::new()
        .set("family", family)
        .set("_family", one("extension", family_parts(at(0))))
        .list("given", [at(1), at(2)])
        .list("suffix", [at(3), at(5)])
        .list("prefix", [at(4)])
}

/// FN, beyond the whole surname.
fn family_parts(name: Value) -> Vec<Object> {
    if name.raw().len() == name.at(1).raw().len() {
        return Vec::new();
    }
    let parts = ["own-prefix", "own-name", "partner-prefix", "partner-name"].into_iter().zip(2..);
    let parts =
        parts.map(|(part, number)| extension(&format!("humanname-{part}"), "valueString", name.at(number)));
    parts.collect()
}

/// XPN[HumanName]
pub(crate) fn name(xpn: Value) -> Object {
    match name_from(xpn, 1) {
        empty if empty.is_empty() => empty,
        name => name
            .list("suffix", [xpn.at(14)])
            .code("use", xpn.at(7), &NAME_TYPE)
            .set("period", period(xpn.at(12).or(xpn.at(10).at(1)), xpn.at(13).or(xpn.at(10).at(2)))),
    }
}

/// XAD[Address]
pub(crate) fn address(xad: Value) -> Object {
    let street = xad.at(1);
    let address = Object::new()
        .list("line", [street.at(1), street.at(2), street.at(3), xad.at(2), xad.at(19)])
        .set("city", xad.at(3))
        .set("state", xad.at(4))
        .set("postalCode", xad.at(5))
        .set("country", xad.at(6))
        .set("district", words(xad.at(9)))
        .list("extension", [extension("iso21090-ADXP-censusTract", "valueString", words(xad.at(10)))]);
    if address.is_empty() {
        return address;
    }
    let address =
        address.set("period", period(xad.at(13).or(xad.at(12).at(1)), xad.at(14).or(xad.at(12).at(2))));
    match xad.at(7).code(&ADDRESS_TYPE) {
        Some(kind) => address.set("type", kind),
        None => address.code("use", xad.at(7), &ADDRESS_USE),
    }
}

/// XTN[ContactPoint]. `usage` is what the field is for, where XTN-2 does not say.
pub(crate) fn telecom(xtn: Value, usage: &str) -> Object {
    let (equipment, number) = (xtn.at(3), phone_number(xtn));
    let is_email = equipment.code(&EQUIPMENT) == Some("email") || number.is_empty() || number.contains('@');
    let value =
        if is_email && xtn.at(4).is_filled() && number.is_empty() { xtn.at(4).text() } else { number.into() };
    if value.is_empty() {
        return Object::new();
    }
    let point = one("value", value)
        .code_or("use", xtn.at(2), &TELECOM_USE, usage)
        .set("period", period(xtn.at(13), xtn.at(14)))
        .set("rank", xtn.at(18).integer(1));
    match equipment.code(&EQUIPMENT) {
        Some("mobile") if !is_email => point.set("system", "phone").set("use", "mobile"),
        _ if is_email => point.set("system", "email"),
        _ => point.code_or("system", equipment, &EQUIPMENT, "phone"),
    }
}

/// A number and an e-mail address, which senders put into one XTN.
pub(crate) fn telecoms<'a>(all: impl Iterator<Item = Value<'a>>, usage: &str) -> Vec<Object> {
    let both = |xtn: Value| {
        let point = telecom(xtn, usage);
        let email = xtn.at(4).read(|email| {
            let is_another = point.get::<String>("value").as_deref() != Some(email);
            is_another.then(|| one("system", "email").set("value", email).set("use", usage))
        });
        [point, email.unwrap_or_default()]
    };
    all.flat_map(both).collect()
}

/// An address or a contact point for an organization, which FHIR allows no home.
pub(crate) fn not_at_home(contact: Object) -> Object {
    if contact.get::<String>("use").as_deref() == Some("home") { contact.set("use", "work") } else { contact }
}

fn phone_number(xtn: Value) -> String {
    let labelled = |label: &str, number| xtn.at(number).read(|text| Some(format!("{label}{text}")));
    let parts = if xtn.at(7).is_filled() {
        // XTN-1 and XTN-12 are the same number, written another way.
        xtn.at(1).whole();
        xtn.at(12).whole();
        let country = xtn.at(5).read(|code| Some(format!("+{}", code.trim_start_matches('+'))));
        vec![country, labelled("", 6), labelled("", 7), labelled("X", 8)]
    } else {
        vec![xtn.at(12).or(xtn.at(1)).read(|number| Some(number.to_owned()))]
    };
    Vec::from_iter(parts.into_iter().flatten()).join(" ")
}
