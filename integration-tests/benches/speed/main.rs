//! `make bench`: each figure as a ratio to a floor that is measured in the same round.
//!
//! Arguments: any of the parts `load`, `deliver`, `connectors`, `scripts`, `sockets`, `feeds`, `parse`, `scale`, `stores`, `agents` and `million`
//! (default: all), and `--rounds N` and `--messages N`.

#![allow(clippy::unwrap_used, reason = "a benchmark that fails has no result")]

mod agents;
mod connectors;
mod deliver;
mod feeds;
mod floors;
mod load;
mod million;
mod parse;
mod report;
mod rig;
mod scale;
mod scripts;
mod sockets;
mod stores;
mod workload;

use clap::Parser;

use crate::report::Report;
use crate::workload::Workload;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    Load,
    Deliver,
    Connectors,
    Scripts,
    Sockets,
    Feeds,
    Parse,
    Scale,
    Stores,
    Agents,
    Million,
}

#[derive(Parser)]
struct Arguments {
    #[arg(default_values = ["load", "deliver", "connectors", "scripts", "sockets", "feeds", "parse", "scale", "stores", "agents", "million"])]
    parts: Vec<Part>,
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    #[arg(long, default_value_t = 100_000)]
    messages: usize,
    /// Passed by `cargo bench`.
    #[arg(long, hide = true)]
    bench: bool,
}

#[tokio::main]
async fn main() {
    let Arguments { parts, rounds, messages, .. } = Arguments::parse();
    let workload = Workload::find();
    let mut report = Report::default();
    for round in 1..=rounds {
        eprintln!("round {round} of {rounds}");
        for part in &parts {
            match part {
                Part::Load => load::measure(&workload, messages, &mut report).await,
                Part::Deliver => deliver::measure(&workload, messages, &mut report).await,
                Part::Connectors => connectors::measure(&workload, messages / 50, &mut report).await,
                Part::Scripts => scripts::measure(&workload, messages, &mut report).await,
                Part::Sockets => sockets::measure(&workload, messages / 20, &mut report).await,
                Part::Feeds => feeds::measure(&workload, messages, &mut report).await,
                Part::Stores => stores::measure(&workload, messages / 4, &mut report).await,
                Part::Parse => parse::measure(&workload, &mut report),
                Part::Scale => scale::measure(&workload, messages, &mut report).await,
                Part::Agents => agents::measure(messages / 10, &mut report).await,
                Part::Million => million::measure(&workload, messages, &mut report).await,
            }
        }
    }
    println!("{report}");
}
