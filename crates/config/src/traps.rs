//! Finds paths, URLs and headers that are written as another program would take them. Each function gives the
//! words of a warning.

use std::sync::LazyLock;

use regex::Regex;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is fixed")
}

/// Braces of any template language, and variables as a shell or Windows writes them.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"[$#]?\{\{?\s*[\w$][^{}"]*\}\}?|\$[A-Za-z_]\w+|\$\(\w+\)|%[A-Za-z_][A-Za-z_]\w+%|<[A-Za-z][\w.\-]*>"#,
    )
});
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(^|[^$])\$\{[A-Za-z_]\w*(?::-[^{}]*)?\}"));
static REMOTE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:[A-Za-z][\w+.\-]+:/|[\w.\-]+@[\w.\-]+:|//\w)"));
static WINDOWS: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[A-Za-z]:|\\"));
static DATE: LazyLock<Regex> = LazyLock::new(|| pattern(r"%[YymdHF]"));

/// For a file or folder. `text` has its variables filled in.
pub(crate) fn in_path(text: &str) -> Option<&'static str> {
    Some(if REMOTE.is_match(text) {
        "this is taken for a folder on this machine, not for an address; use `sftp` or `s3`, or mount the share and give its local path"
    } else if cfg!(not(windows)) && WINDOWS.is_match(text) {
        "this is a Windows path, but is taken for one name on this machine; write it with `/`, and mount a share first"
    } else if PLACEHOLDER.is_match(text) || DATE.is_match(text) {
        "nothing is filled into a path but ${NAME} from the environment, so this is taken letter for letter"
    } else if text.contains(['*', '?', '[']) {
        "a path has no wildcards, so this is taken letter for letter; name the folder, and choose files by `pattern`"
    } else if text.starts_with('~') {
        "`~` is not the home folder here; write ${HOME}"
    } else {
        return None;
    })
}

/// For a URL or a header, as it was typed: what a variable holds may be a secret.
pub(crate) fn in_request(typed: &str, allowed: &str) -> Option<String> {
    let text = VARIABLE.replace_all(typed, "$1");
    // FHIR's operations and OData's options start with a dollar sign too, in lower case.
    let is_operation =
        |found: &str| found.strip_prefix('$').is_some_and(|name| name.starts_with(char::is_lowercase));
    let is_trap =
        PLACEHOLDER.find_iter(&text).any(|found| found.as_str() != allowed && !is_operation(found.as_str()));
    is_trap.then(|| {
        "no field or date is filled in here, only ${NAME} from the environment; this is sent as it is"
            .to_owned()
    })
}

/// For the extension of files that hold plain HL7.
pub(crate) fn is_packed(extension: &str) -> bool {
    let last = extension.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
    ["zip", "gz", "tgz", "tar", "bz2", "xz", "zst", "7z", "rar", "pgp", "gpg"].contains(&&*last)
}

#[cfg(test)]
mod tests {
    use crate::Config;

    fn warnings(yaml: &str) -> Vec<usize> {
        let config =
            Config::parse_with("heptad.yaml".as_ref(), yaml.as_bytes(), &|_| Some("a{b}$cd".to_owned()))
                .unwrap();
        config.warnings.iter().map(|warning| warning.line).collect()
    }

    #[test]
    fn a_path_that_is_not_a_plain_local_one_is_named_on_its_line() {
        let traps = [
            r"C:\in",
            r"\\nas\in",
            "//nas/in",
            "sftp://host/in",
            "me@host:in",
            "in/*.hl7",
            "out/{MSH-4}",
            "out/%Y",
            "$HOME/in",
            "~/in",
            "${message.id}",
        ];
        for path in traps {
            assert_eq!(
                warnings(&format!("links:\n  out:\n    folder:\n      path: '{path}'")),
                [4],
                "{path}"
            );
            assert_eq!(
                warnings(&format!("sources:\n  lab:\n    folder:\n      path: in\n      archive: '{path}'")),
                [5],
                "{path}"
            );
        }
        assert_eq!(
            warnings("sources: { lab: { folder: { path: '/srv/lab in/2.5', archive: ../old } } }"),
            [0; 0]
        );
        assert_eq!(warnings("sources: { lab: { folder: { path: in, extension: hl7.bz2 } } }"), [1]);
    }

    #[test]
    fn a_placeholder_in_a_url_or_a_header_is_named_but_not_one_in_a_secret() {
        let link = |keys: &str| warnings(&format!("links:\n  api:\n    http:\n      {keys}"));
        assert_eq!(link("url: 'http://emr.example/{PID3}'"), [4]);
        assert_eq!(link("url: 'http://emr.example/'\n      headers:\n        X-Id: '${message.id}'"), [6]);
        assert_eq!(
            link(
                "url: 'http://emr.example/$process-message?a=%20b%20'\n      headers: { X-Key: '${KEY}', X: '{\"a\":1}' }"
            ),
            [0; 0]
        );
    }
}
