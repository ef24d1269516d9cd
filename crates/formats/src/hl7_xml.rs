//! HL7's own XML encoding. Groups are flattened when it is read, and not written.

use heptad_hl7::{Charset, Delimiters, Message, Part, SegmentName, dictionary};
use roxmltree::Node;

use crate::Malformed;
use crate::xml::{escape, parse};

/// Bounds the separators that one element's number can ask for.
const MAX_POSITION: usize = 1_000;

pub fn write(message: &Message) -> Result<String, Malformed> {
    let header = message.header();
    let kind = Vec::from_iter(header.field(9).part(1).parts().map(|part| part.raw()));
    let structure =
        kind.get(2).filter(|name| !name.is_empty()).map_or_else(|| kind.join("_"), |name| (*name).to_owned());
    let is_name = structure.starts_with(|c: char| c.is_ascii_alphabetic())
        && structure.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let root = if is_name { structure.trim_end_matches('_') } else { "HL7Message" };
    if message.stray_lines() > 0 {
        return Err(Malformed("the message has a line that is no segment, which XML would lose".to_owned()));
    }

    let mut writer = Writer {
        xml: format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<{root} xmlns=\"urn:hl7-org:v2xml\">\n"),
        delimiters: *message.delimiters(),
        charset: message.charset(),
    };
    for segment in message.segments() {
        let name = segment.name();
        let described = dictionary::segment_in(&header.field(12).value(), name);
        writer.xml += &format!("<{name}>");
        for (number, field) in (1..).zip(segment.fields()).filter(|(_, field)| !field.raw().is_empty()) {
            let tag = format!("{name}.{number}");
            let info = described.and_then(|segment| segment.fields.get(number - 1));
            let stated = segment.field(2).raw();
            let (data_type, components) = match info {
                _ if name == "OBX" && number == 5 && stated.chars().all(|c| c.is_ascii_alphabetic()) => {
                    (stated, dictionary::components(stated))
                }
                Some(info) => (info.data_type, &info.components[..]),
                None => ("", &[][..]),
            };
            if name == SegmentName::MSH && number < 3 {
                writer.xml += &format!("<{tag}>{}</{tag}>", escape(field.raw())?);
            } else {
                field
                    .parts()
                    .try_for_each(|repetition| writer.element(&tag, repetition, data_type, components, 2))?;
            }
        }
        writer.xml += &format!("</{name}>\n");
    }
    Ok(format!("{}</{root}>\n", writer.xml))
}

struct Writer {
    xml: String,
    delimiters: Delimiters,
    charset: Charset,
}

impl Writer {
    /// `levels` is how many levels of parts there may be below.
    fn element(
        &mut self,
        tag: &str,
        part: Part,
        data_type: &str,
        components: &[dictionary::ComponentInfo],
        levels: usize,
    ) -> Result<(), Malformed> {
        self.xml += &format!("<{tag}>");
        let has_parts = part
            .raw()
            .contains(|c| c == self.delimiters.component || Some(c) == self.delimiters.subcomponent);
        if levels > 0 && (has_parts || !components.is_empty()) {
            for (number, inner) in (1..).zip(part.parts()).filter(|(_, inner)| !inner.raw().is_empty()) {
                let own = components.get(number - 1).map_or("", |info| info.data_type);
                let tag = format!("{}.{number}", if components.is_empty() { tag } else { data_type });
                self.element(&tag, inner, own, dictionary::components(own), levels - 1)?;
            }
        } else {
            self.text(part.raw())?;
        }
        self.xml += &format!("</{tag}>");
        Ok(())
    }

    fn text(&mut self, mut raw: &str) -> Result<(), Malformed> {
        while let Some(first) = raw.chars().next() {
            let length = match self.delimiters.sequence(raw) {
                Some((body, rest)) => {
                    let sequence = &raw[..raw.len() - rest.len()];
                    let text = self.delimiters.unescape(sequence, self.charset);
                    let is_character = text != sequence && !text.contains(char::is_control);
                    self.xml += &if is_character {
                        escape(&text)?
                    } else {
                        format!("<escape V=\"{}\"/>", escape(body)?)
                    };
                    sequence.len()
                }
                None => {
                    let plain = raw[first.len_utf8()..]
                        .find(|c| Some(c) == self.delimiters.escape)
                        .map_or(raw.len(), |at| at + first.len_utf8());
                    self.xml += &escape(&raw[..plain])?;
                    plain
                }
            };
            raw = &raw[length..];
        }
        Ok(())
    }
}

/// Components may be named by their data type (`XPN.1`) or by their field (`PID.5.1`).
pub fn read(xml: &str) -> Result<String, Malformed> {
    let document = parse(xml)?;
    let segments = document.root_element().descendants().filter_map(|node| {
        let name =
            Some(node.tag_name().name()).filter(|name| name.len() == 3 && node != document.root_element())?;
        Some((name.parse::<SegmentName>().ok()?, node))
    });
    let segments = Vec::from_iter(segments);
    let header = segments.first().filter(|(name, _)| *name == SegmentName::MSH).map(|(_, node)| node);
    let header =
        header.ok_or_else(|| Malformed("it is not HL7's XML, whose first segment is MSH".to_owned()))?;
    let declared = |tag: &str, default| {
        header
            .children()
            .find(|node| node.tag_name().name() == tag)
            .and_then(|node| node.text())
            .unwrap_or(default)
    };
    let start = format!("MSH{}{}", declared("MSH.1", "|"), declared("MSH.2", r"^~\&"));
    let delimiters = Delimiters::declared_by(&format!("{start}{}", declared("MSH.1", "|")))
        .map_err(|error| Malformed(error.to_string()))?;

    let mut text = String::new();
    for (name, node) in segments {
        let (opening, skipped) = if name == SegmentName::MSH { (&*start, 2) } else { (name.as_str(), 0) };
        text += opening;
        for field in parts(node, &delimiters, 0)?.iter().skip(skipped) {
            text.extend([&delimiters.field.to_string(), field].map(String::as_str));
        }
        // A header is one only with the separator after MSH-2.
        text.extend((text == start).then_some(delimiters.field));
        text.push('\r');
    }
    Ok(text)
}

/// The numbered children of a segment (level 0), a field or a component, as HL7.
fn parts(node: Node, delimiters: &Delimiters, level: usize) -> Result<Vec<String>, Malformed> {
    let mut all: Vec<Vec<String>> = Vec::new();
    for child in node.children().filter(|child| child.is_element() && child.tag_name().name() != "escape") {
        let misplaced = || Malformed(format!("the element {} has no place in HL7", child.tag_name().name()));
        let number =
            child.tag_name().name().rsplit_once('.').and_then(|(_, number)| number.parse::<usize>().ok());
        let number =
            number.filter(|number| (1..=MAX_POSITION).contains(number) && level < 3).ok_or_else(misplaced)?;
        all.resize(all.len().max(number), Vec::new());
        let separator = if level == 0 { Some(delimiters.component) } else { delimiters.subcomponent };
        let inner = parts(child, delimiters, level + 1)?;
        if inner.len() > 1 && separator.is_none()
            || !all[number - 1].is_empty() && (level > 0 || delimiters.repetition.is_none())
        {
            return Err(misplaced());
        }
        all[number - 1].push(if inner.is_empty() {
            value(child, delimiters)?
        } else {
            inner.join(&String::from_iter(separator))
        });
    }
    Ok(all
        .into_iter()
        .map(|repetitions| repetitions.join(&String::from_iter(delimiters.repetition)))
        .collect())
}

fn value(element: Node, delimiters: &Delimiters) -> Result<String, Malformed> {
    let escaped = |text| delimiters.escape(text).map_err(|error| Malformed(error.to_string()));
    let pieces = element.children().map(|node| match (node.attribute("V"), delimiters.escape) {
        (Some(body), Some(escape)) => Ok(format!("{escape}{}{escape}", escaped(body)?)),
        _ => Ok(escaped(node.text().filter(|_| node.is_text()).unwrap_or_default())?.into_owned()),
    });
    pieces.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_comes_back_from_xml_as_it_was() {
        let text = "MSH|^~\\&|LAB||||20260105||ORU^R01|1|P|2.5\rPID|1||7^^^N&2.9&ISO~~8||O\\T\\B^<Zoë>\r\
                    OBX|1|FT|X||a\\.br\\\\H\\b\\N\\ \\E\\\rZPI|a^b&c\r";
        let xml = write(&Message::parse(text).unwrap()).unwrap();
        assert!(
            xml.contains("<PID.5><XPN.1><FN.1>O&amp;B</FN.1></XPN.1><XPN.2>&lt;Zoë&gt;</XPN.2></PID.5>"),
            "{xml}"
        );
        assert!(xml.contains("<ORU_R01 ") && xml.contains("<OBX.5>a<escape V=\".br\"/>"), "{xml}");
        assert_eq!(read(&xml).unwrap(), text);
    }

    #[test]
    fn groups_and_components_named_by_their_field_are_read() {
        let xml = "<ORU_R01>\n <MSH/>\n <ORU_R01.PATIENT><PID>\n <PID.5>\n <PID.5.2>A|</PID.5.2></PID.5></PID></ORU_R01.PATIENT></ORU_R01>";
        assert_eq!(read(xml).unwrap(), "MSH|^~\\&|\rPID|||||^A\\F\\\r");
    }
}
