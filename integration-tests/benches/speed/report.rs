use std::fmt;

/// Each figure's values over the rounds, in the order in which they first came.
#[derive(Default)]
pub struct Report(Vec<(String, Vec<f64>)>);

impl Report {
    pub fn add(&mut self, figure: impl Into<String>, value: f64) {
        let figure = figure.into();
        eprintln!("  {figure}: {}", rounded(value));
        match self.0.iter_mut().find(|(known, _)| *known == figure) {
            Some((_, values)) => values.push(value),
            None => self.0.push((figure, vec![value])),
        }
    }

    /// A rate in messages a second, and its ratio to the floor's.
    pub fn add_rate(&mut self, work: &str, rate: f64, floor: f64, target: f64) {
        self.add(format!("{work}, messages/s"), rate);
        self.add(format!("{work}, to its floor (target: {target} or more)"), rate / floor);
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "| Figure | Median | Least | Most |\n|---|---|---|---|")?;
        for (figure, values) in &self.0 {
            let [median, least, most] = [50, 0, 100].map(|percent| rounded(percentile(values, percent)));
            writeln!(formatter, "| {figure} | {median} | {least} | {most} |")?;
        }
        Ok(())
    }
}

pub fn percentile(values: &[f64], percent: usize) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() * percent / 100).min(sorted.len() - 1)]
}

fn rounded(value: f64) -> String {
    format!("{value:.*}", if value < 100.0 { 2 } else { 0 })
}
