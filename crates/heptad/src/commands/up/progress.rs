//! The progress of `up --drain`: a bar on a terminal, and a line now and then anywhere else.

use std::io::{self, BufRead, BufReader};
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;

use super::drain::Totals;
use crate::output;

const LINE_EVERY: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Progress {
    bar: ProgressBar,
    last_line: Arc<Mutex<(Instant, String)>>,
}

impl Progress {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{elapsed_precise} [{bar:20}] {msg}");
        let bar = ProgressBar::new(1).with_style(style.expect("a valid template").progress_chars("=> "));
        Self { bar, last_line: Arc::new(Mutex::new((Instant::now(), String::new()))) }
    }

    pub fn show(&self, totals: Totals, problems: &[String]) {
        let line = [totals.to_string()].iter().chain(problems).cloned().collect::<Vec<_>>().join("; ");
        // Each message counts once for each step. How many copies it will need is not known here.
        self.bar.set_length(3 * totals.accepted.max(totals.stored).max(1));
        self.bar.set_position(totals.stored + totals.routed + totals.delivered.min(totals.routed));
        self.bar.set_message(output::safe(&line));

        let mut last_line = self.last_line.lock();
        if self.bar.is_hidden() && last_line.0.elapsed() > LINE_EVERY && last_line.1 != line {
            output::note(&line);
            *last_line = (Instant::now(), line);
        }
    }

    /// Where a service may log without writing over the bar.
    pub fn log_stream(&self) -> io::Result<Stdio> {
        if self.bar.is_hidden() {
            return Ok(Stdio::inherit());
        }
        let (reader, writer) = io::pipe()?;
        let bar = self.bar.clone();
        std::thread::spawn(move || {
            for line in BufReader::new(reader).split(b'\n').map_while(Result::ok) {
                bar.suspend(|| output::note(String::from_utf8_lossy(&line)));
            }
        });
        Ok(writer.into())
    }

    pub fn finish(&self) {
        self.bar.finish_and_clear();
    }
}
