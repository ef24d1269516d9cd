//! File Reader and File Writer: in a folder, over SFTP or in S3.

use super::templates::{self, REFERENCE, UNKNOWN_HOST};
use super::{claim, polling, refuse, time};
use crate::channel::{Draft, Step};
use crate::element::Element;
use crate::report::State;
use crate::yaml::{Map, Yaml};

/// A path of Windows has no meaning here.
fn local(draft: &mut Draft, path: &str) -> String {
    let path = path.replace('\\', "/");
    if path.starts_with('/') && !path.starts_with("//") {
        return path;
    }
    let own = format!("folders/{}", path.replace(':', "").replace("..", "up").trim_matches('/'));
    draft.attend(format!("Mirth's folder {path} is on Windows, or within Mirth's own. It is {own} here. Set the folder that is meant"));
    own
}

/// Gives the kind of connector, and its keys for where the files are. `keys` are those beside it.
fn location(draft: &mut Draft, properties: &Element, place: &str, keys: &mut Map) -> (&'static str, Map) {
    let scheme = properties.text("scheme").to_uppercase();
    let [user, password] = ["username", "password"].map(|key| templates::fixed(draft, properties.text(key)));
    let limit = properties.number("timeout").filter(|limit| *limit > 10_000).map(time);
    let place = templates::required(draft, place, "folder", keys)
        .unwrap_or(if scheme == "FILE" { "/set-me" } else { UNKNOWN_HOST }.to_owned());
    let (server, path) = place.split_once('/').unwrap_or((&place, ""));
    let nothing = Element::default();
    let own = properties.find("schemeProperties").unwrap_or(&nothing);
    let is_anonymous = properties.is("anonymous");
    if scheme != "FILE" && !(templates::is_fixed(&user) && templates::is_fixed(&password)) {
        templates::switch_off(draft, "user or password", keys);
    }
    match &*scheme {
        "FILE" => ("folder", Map::of("path", local(draft, &place))),
        "SFTP" => {
            own.pass_over(&["passwordAuth", "hostKeyChecking", "knownHostsFile", "passPhrase", "keyFile"]);
            draft.attend("Heptad checks the server's key. `heptad sources test` or `heptad links test` prints it; put it in `host_key`");
            if own.is("keyAuth") {
                draft.attend(format!(
                    "Mirth signed in with the key {}. Copy it here, and set `key` in place of `password`",
                    own.text("keyFile")
                ));
            }
            let address = if server.contains(':') { server.to_owned() } else { format!("{server}:22") };
            let sftp =
                Map::of("address", address).with("user", user).with("password", Yaml::Secret(password));
            ("sftp", sftp.with("path", (!path.is_empty()).then(|| format!("/{path}"))).with("timeout", limit))
        }
        "S3" => {
            own.pass_over(&["duration"]);
            if own.is("useDefaultCredentialProviderChain") && user.is_empty() || is_anonymous {
                templates::switch_off(draft, "access key", keys);
            }
            let s3 = Map::of("region", own.text("region")).with("bucket", server).with("prefix", path);
            (
                "s3",
                s3.with("access_key", user).with("secret_key", Yaml::Secret(password)).with("timeout", limit),
            )
        }
        _ => (
            "folder",
            refuse(draft, &format!("{scheme} connector, though it can use SFTP or a share that is mounted")),
        ),
    }
}

pub(super) fn source(draft: &mut Draft, properties: &Element) -> Map {
    let mut keys = Map::default();
    let (kind, mut own) = location(draft, properties, properties.text("host"), &mut keys);
    let filter = templates::fixed(draft, properties.text("fileFilter"));
    let mut patterns = Vec::from_iter(
        filter
            .split(',')
            .map(|pattern| pattern.trim().replace('[', "[[]"))
            .filter(|pattern| !pattern.is_empty()),
    );
    if properties.is("regex") || patterns.is_empty() || !templates::is_fixed(&filter) {
        draft.attend(format!("Mirth chose files by `{filter}`. Write that as a `pattern` with * and ?, and take out `enabled: false`"));
        keys.set("enabled", false);
        patterns = vec!["*".to_owned()];
    }
    if keys.is_empty() {
        keys = claim(draft, format!("{} {filter}", properties.text("host")).to_lowercase(), "files");
    }
    own.set("pattern", patterns);
    own.set("recursive", properties.is("directoryRecursion").then_some(true));
    own.set("poll", polling::interval(draft, properties));
    own.set("order", (properties.text("sortBy") == "name").then_some("name"));
    if properties.text("sortBy") == "size" {
        draft.attend("Mirth took files by their size, and Heptad takes the oldest first. Check that the order does not matter");
    }
    let checks_age = properties.is("checkFileAge");
    own.set("min_age", properties.number("fileAge").filter(|age| checks_age && *age > 1_000).map(time));
    own.set("min_size", properties.number("fileSizeMinimum").filter(|size| *size > 0));
    if !properties.is_not("ignoreFileSizeMaximum") {
        properties.pass_over(&["fileSizeMaximum"]);
    }

    // The report's list of differences covers the names of moved files, and where bad ones go.
    properties.pass_over(&[
        "moveToFileName",
        "errorReadingAction",
        "errorResponseAction",
        "errorMoveToDirectory",
        "errorMoveToFileName",
    ]);
    let moved_to = templates::fixed(draft, properties.text("moveToDirectory"));
    match properties.text("afterProcessingAction") {
        "DELETE" => {}
        "MOVE" => {
            let fixed =
                &moved_to[..REFERENCE.find(&moved_to).map_or(moved_to.len(), |reference| reference.start())];
            let archive = match kind {
                _ if fixed.is_empty() => format!("archive/{}", draft.source),
                "folder" => local(draft, fixed),
                _ => fixed.to_owned(),
            };
            draft.note(
                State::Ready,
                format!("Files that were read go to {archive}, in a folder for each day"),
            );
            own.set("archive", archive);
        }
        _ => {
            draft.attend("Mirth left these files in place, and read them again at every poll. Heptad reads each once, and again when it changes. Check which is meant");
            own.set("leave", true);
        }
    }
    Map::of(kind, own).and(keys)
}

pub(super) fn link(draft: &mut Draft, properties: &Element, step: &mut Step) -> Map {
    let mut keys = Map::default();
    // The folders from the first variable on become part of each file's name.
    let folder = templates::fixed(draft, properties.text("host")).replace('\\', "/");
    let split = REFERENCE
        .find(&folder)
        .map_or(folder.len(), |reference| folder[..reference.start()].rfind('/').unwrap_or(0));
    let (kind, mut own) = location(draft, properties, &folder[..split], &mut keys);
    let name = format!("{}/{}", &folder[split..], templates::fixed(draft, properties.text("outputPattern")));
    let name = Vec::from_iter(
        templates::for_link(draft, &name, step).split('/').filter(|part| !part.is_empty()).map(str::to_owned),
    )
    .join("/");
    if name.is_empty() {
        templates::switch_off(draft, "file name", &mut keys);
        properties.pass_over(&["outputAppend"]);
    } else {
        own.set("name", name);
        own.set("append", properties.is("outputAppend").then_some(true));
        own.set(
            "overwrite",
            (!properties.is("errorOnExists") && !properties.is("outputAppend")).then_some(true),
        );
    }
    if properties.is("errorOnExists") {
        draft.note(
            State::Ready,
            "Where Mirth failed because the file exists, Heptad gives the new one a longer name",
        );
    }
    Map::of(kind, own).and(keys)
}
