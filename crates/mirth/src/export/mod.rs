//! Gathers what Mirth's exports hold, whichever kinds of file they are.

mod properties;

use std::collections::BTreeMap;

use crate::element::Element;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ExportError(String);

#[derive(Debug, Default)]
pub struct Export {
    pub(crate) channels: Vec<Element>,
    pub(crate) templates: Vec<CodeTemplate>,
    pub(crate) libraries: Vec<Element>,
    /// By `Deploy`, `Undeploy`, `Preprocessor` or `Postprocessor`.
    pub(crate) global_scripts: BTreeMap<String, String>,
    pub(crate) configuration: BTreeMap<String, String>,
    /// By a channel's id: whether it is enabled, and its pruning.
    pub(crate) metadata: BTreeMap<String, Element>,
    pub(crate) messages: Vec<Element>,
    /// What was found and has no place in a site.
    pub(crate) left_out: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct CodeTemplate {
    pub id: String,
    pub name: String,
    pub code: String,
}

impl Export {
    /// Takes one file. Of two channels with one id and name, the later revision stays.
    pub fn add(&mut self, file_name: &str, bytes: &[u8]) -> Result<(), ExportError> {
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        let text = if is_malformed { encoding_rs::WINDOWS_1252.decode(bytes).0 } else { text };
        if file_name.to_ascii_lowercase().ends_with(".properties") {
            self.configuration.extend(properties::parse(&text));
            return Ok(());
        }
        if !text.trim_start().starts_with('<') {
            let is_packed = bytes.starts_with(b"PK") || bytes.starts_with(b"\x1f\x8b");
            return Err(ExportError(
                if is_packed { "it is an archive; unpack it first" } else { "it is not XML" }.to_owned(),
            ));
        }
        let root = Element::parse(&text).map_err(ExportError)?;
        match root
            .children
            .into_iter()
            .map(|element| self.gather(element))
            .filter(|is_known| *is_known)
            .count()
        {
            0 => Err(ExportError(
                "it is no export of channels, code templates, scripts, settings or messages".to_owned(),
            )),
            _ => Ok(()),
        }
    }

    pub fn has_channels(&self) -> bool {
        !self.channels.is_empty()
    }

    /// Says whether the element is something that Mirth exports.
    fn gather(&mut self, element: Element) -> bool {
        match element.kind() {
            "channel" | "Channel" if element.find("sourceConnector").is_some() => self.add_channel(element),
            "codeTemplate" | "CodeTemplate" => self.add_template(&element),
            "codeTemplateLibrary" => {
                element.items("codeTemplates").iter().for_each(|template| self.add_template(template));
                self.libraries.push(element);
            }
            "message" if element.find("connectorMessages").is_some() => self.messages.push(element),
            "map" | "linked-hash-map" | "globalScripts" | "configurationMap" | "channelMetadata" => {
                self.add_map(&element)
            }
            "alertModel" => self
                .left_out
                .push(format!("The alert \"{}\". Set up `alerts` in its place.", element.text("name"))),
            "serverConfiguration"
            | "list"
            | "channelGroup"
            | "channelGroups"
            | "channels"
            | "codeTemplateLibraries"
            | "codeTemplates"
            | "alerts" => {
                for child in element.children {
                    self.gather(child);
                }
            }
            _ => return false,
        }
        true
    }

    fn add_channel(&mut self, channel: Element) {
        for path in ["exportData/codeTemplateLibraries", "codeTemplateLibraries"] {
            for library in channel.items(path) {
                self.gather(library.clone());
            }
        }
        let is_same =
            |other: &&mut Element| ["id", "name"].iter().all(|key| other.text(key) == channel.text(key));
        match self.channels.iter_mut().find(is_same) {
            Some(other) if other.number("revision") <= channel.number("revision") => *other = channel,
            Some(_) => {}
            None => self.channels.push(channel),
        }
    }

    /// Mirth adds no drag-and-drop code to scripts.
    fn add_template(&mut self, template: &Element) {
        let own = template.find("properties").unwrap_or(template);
        let (id, code) = (template.text("id").to_owned(), own.text("code"));
        let is_added = matches!(own.text("type"), "FUNCTION" | "COMPILED_CODE");
        if is_added && !code.trim().is_empty() && self.templates.iter().all(|other| other.id != id) {
            self.templates.push(CodeTemplate {
                id,
                name: template.text("name").to_owned(),
                code: code.to_owned(),
            });
        }
    }

    fn add_map(&mut self, map: &Element) {
        for (key, value) in map.entries() {
            let is_script = map.name != "configurationMap"
                && ["Deploy", "Undeploy", "Shutdown", "Preprocessor", "Postprocessor"].contains(&key);
            match value.kind() {
                "ChannelMetadata" | "channelMetadata" => {
                    drop(self.metadata.insert(key.to_owned(), value.clone()))
                }
                "string" if is_script => drop(
                    self.global_scripts.insert(key.replace("Shutdown", "Undeploy"), value.value().to_owned()),
                ),
                _ => drop(
                    self.configuration
                        .insert(key.to_owned(), value.find("value").unwrap_or(value).value().to_owned()),
                ),
            }
        }
    }

    pub(crate) fn library_of(&self, template: &CodeTemplate) -> Option<&Element> {
        self.libraries
            .iter()
            .find(|library| library.items("codeTemplates").iter().any(|own| own.text("id") == template.id))
    }

    /// Before libraries came, in 3.3, every template served every channel.
    pub(crate) fn serves(&self, template: &CodeTemplate, channel_id: &str) -> bool {
        self.library_of(template).is_none_or(|library| {
            library.texts("enabledChannelIds").contains(&channel_id)
                || library.is("includeNewChannels")
                    && !library.texts("disabledChannelIds").contains(&channel_id)
        })
    }
}
