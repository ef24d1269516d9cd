use std::error::Error;
use std::fmt;

/// Displays an error with its sources, on one line.
pub struct Causes<'a>(pub &'a (dyn Error + 'static));

impl fmt::Display for Causes<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut said = self.0.to_string();
        for source in std::iter::successors(self.0.source(), |&error| error.source()) {
            // Some libraries put the source's text in their own.
            let text = source.to_string();
            if !said.contains(&text) {
                said = format!("{said}: {text}");
            }
        }
        formatter.write_str(&said)
    }
}
