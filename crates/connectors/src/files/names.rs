//! Gives a link's files names that sort in delivery order, and a repeat the name that it had.

use heptad_proto::time;
use heptad_proto::v1::{FileName, FileNames, Queued};
use xxhash_rust::xxh3::Xxh3;

/// A crash repeats at most this many files of a queue.
const KEPT_PER_QUEUE: usize = 16;

/// The name of the file that holds these copies, which is noted in `names` if it is new. With whether it is not.
pub fn name_file(names: &mut FileNames, queue: &str, copies: &[Queued]) -> (FileName, bool) {
    if let Some(known) = names.files.iter().find(|file| holds(file, queue, copies)) {
        return (known.clone(), true);
    }
    let named_at = time::now().max(names.files.last().map_or(0, |last| last.named_at + 1));
    let name = FileName {
        named_at,
        queue: queue.to_owned(),
        copies: copies.len() as u32,
        digest: digest(copies),
        addition: None,
    };
    names.files.push(name.clone());
    (name, false)
}

/// Forgets the names that no repeat can need.
pub fn prune(names: &mut FileNames, queue: &str) {
    // Twice as many, since a batch that failed may come back with other copies.
    let of_queue = names.files.iter().filter(|file| file.queue == queue).count();
    let spare = of_queue.saturating_sub(2 * KEPT_PER_QUEUE);
    names.files.extract_if(.., |file| file.queue == queue).take(spare).for_each(drop);
}

/// Cuts copies into files of up to `most`. Copies that were a file before are that file again.
pub fn cut<'a>(names: &FileNames, queue: &str, mut copies: &'a [Queued], most: usize) -> Vec<&'a [Queued]> {
    let mut files = Vec::new();
    while !copies.is_empty() {
        let fronts = names.files.iter().filter_map(|file| Some((file, copies.get(..file.copies as usize)?)));
        let known =
            fronts.filter(|(file, front)| holds(file, queue, front)).map(|(_, front)| front.len()).max();
        let (file, rest) = copies.split_at(known.unwrap_or(most).clamp(1, copies.len()));
        files.push(file);
        copies = rest;
    }
    files
}

/// Such as `20260102T150405.123456Z-9f3a1c2e.hl7`. The digest keeps apart links that share a folder.
pub fn text(name: &FileName, extension: &str) -> String {
    let at = time::timestamp(name.named_at).unwrap_or_default();
    let dot = if extension.is_empty() { "" } else { "." };
    format!("{}{}{dot}{extension}", at.strftime("%Y%m%dT%H%M%S%.6fZ"), suffix(name))
}

/// Tells a file from others of its name.
pub fn suffix(name: &FileName) -> String {
    format!("-{:08x}", name.digest as u32)
}

fn holds(file: &FileName, queue: &str, copies: &[Queued]) -> bool {
    file.queue == queue && file.copies as usize == copies.len() && file.digest == digest(copies)
}

fn digest(copies: &[Queued]) -> u64 {
    let mut hasher = Xxh3::new();
    for copy in copies {
        hasher.update(&copy.receipt_id);
        hasher.update(&copy.number.to_le_bytes());
    }
    hasher.digest()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name_all(names: &mut FileNames, numbers: std::ops::Range<u32>, most: usize) -> Vec<String> {
        let copies: Vec<Queued> = numbers.map(|number| Queued { number, ..Queued::default() }).collect();
        let files = cut(names, "ADT", &copies, most);
        let texts = files.iter().map(|file| text(&name_file(names, "ADT", file).0, "hl7")).collect();
        prune(names, "ADT");
        texts
    }

    #[test]
    fn names_rise_even_when_the_clock_went_back_and_a_repeat_keeps_its_own() {
        let tomorrow = FileName { named_at: time::now() + 86_400_000_000, ..FileName::default() };
        let mut names = FileNames { files: vec![tomorrow.clone()] };
        let first: Vec<String> =
            (0..10).flat_map(|n| name_all(&mut names, n * 16..(n + 1) * 16, 1)).collect();
        assert!(first.is_sorted_by(|a, b| a < b) && first[0] > text(&tomorrow, "hl7"));
        assert_eq!(name_all(&mut names, 144..170, 1)[..16], first[144..]);
        assert!(names.files.len() <= 33);
    }

    #[test]
    fn a_name_is_never_reused_for_other_messages() {
        let mut names = FileNames::default();
        let first = name_all(&mut names, 0..3, 5);
        let again = name_all(&mut names, 0..5, 5);
        assert_eq!((again.len(), &again[0]), (2, &first[0]));
        assert_ne!(name_all(&mut names, 0..2, 5), first);
    }
}
