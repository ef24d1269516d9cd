//! The paths at which two copies of a message differ.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::time::{Duration, Instant};

use heptad_hl7::{Message, Part, Path, Segment};
use serde_json::Value;
use similar::{Algorithm, DiffOp, capture_diff_slices_deadline};

use super::Sent;

/// Takes a path, and the text there before and after.
type Note<'a> = &'a mut dyn FnMut(&str, &str, &str);

/// Notes at least one path, unless the two are the same.
pub(super) fn copies(old: &Sent, new: &Sent, note: Note) {
    if old.variables != new.variables {
        note("(variables)", old.variables, new.variables);
    }
    if old.bytes == new.bytes {
        return;
    }
    let [before, after] = [old, new].map(|copy| copy.charset.decode_lossy(copy.bytes));
    if old.charset != new.charset {
        note("(character set)", old.charset.name(), new.charset.name());
        if before == after {
            return;
        }
    }
    let mut is_located = false;
    let mut located = |path: &str, before: &str, after: &str| {
        is_located = true;
        note(path, before, after);
    };
    if old.is_hl7 && new.is_hl7 {
        if let (Ok(old), Ok(new)) = (Message::parse(&before), Message::parse(&after)) {
            segments(&Vec::from_iter(old.segments()), &Vec::from_iter(new.segments()), &mut located);
        }
    } else if let (Ok(old), Ok(new)) = (serde_json::from_str(&before), serde_json::from_str(&after)) {
        json("$", Some(&old), Some(&new), &mut located);
    }
    if !is_located {
        note("(whole message)", &before, &after);
    }
}

fn segments(old: &[Segment], new: &[Segment], note: Note) {
    if old.iter().map(Segment::name).eq(new.iter().map(Segment::name)) {
        return old.iter().zip(new).for_each(|(old, new)| fields(old, new, note));
    }
    // Equal content is lined up first, and what lies between by name. A set id is no content, since it is renumbered.
    let [old_content, new_content] = [old, new].map(|side| {
        let start = |segment: &Segment| 4 + segment.field(1).raw().len();
        Vec::from_iter(side.iter().map(|it| (it.name(), it.raw().get(start(it)..).unwrap_or_default())))
    });
    for stretch in lined_up(&old_content, &new_content) {
        let (old, new) = (&old[stretch.old_range()], &new[stretch.new_range()]);
        let [old_names, new_names] = [old, new].map(|side| Vec::from_iter(side.iter().map(Segment::name)));
        for run in lined_up(&old_names, &new_names) {
            let (old, new) = (&old[run.old_range()], &new[run.new_range()]);
            if matches!(run, DiffOp::Equal { .. }) {
                old.iter().zip(new).for_each(|(old, new)| fields(old, new, note));
            } else {
                old.iter().for_each(|gone| note(gone.name().as_str(), gone.raw(), ""));
                new.iter().for_each(|added| note(added.name().as_str(), "", added.raw()));
            }
        }
    }
}

/// The best alignment of two long messages can take very long, and a worse one will do.
fn lined_up<T: Ord + Hash>(old: &[T], new: &[T]) -> Vec<DiffOp> {
    let deadline = (old.len() + new.len() > 200).then(|| Instant::now() + Duration::from_millis(200));
    capture_diff_slices_deadline(Algorithm::Myers, old, new, deadline)
}

fn fields(old: &Segment, new: &Segment, note: Note) {
    if old.raw() == new.raw() {
        return;
    }
    for (number, sides) in differing(old.fields(), new.fields()) {
        let (path, mut is_located) = (Path::new(old.name(), number), false);
        if let [Some(old), Some(new)] = sides
            && !old.is_empty()
            && !new.is_empty()
            && old.parts().count() == new.parts().count()
        {
            let is_split = |part: &Part| part.parts().nth(1).is_some();
            let repetitions =
                old.parts().zip(new.parts()).filter(|(old, new)| is_split(old) || is_split(new));
            for (component, sides) in repetitions.flat_map(|(old, new)| differing(old.parts(), new.parts())) {
                is_located = true;
                note(&Path { component: Some(component), ..path }.to_string(), raw(sides[0]), raw(sides[1]));
            }
        }
        if !is_located {
            note(&path.to_string(), raw(sides[0]), raw(sides[1]));
        }
    }
}

/// The parts that differ, with their positions. One that is absent equals one that is empty.
fn differing<'a, I: Iterator<Item = Part<'a>>>(
    mut old: I,
    mut new: I,
) -> impl Iterator<Item = (usize, [Option<Part<'a>>; 2])> {
    let pairs = std::iter::from_fn(move || {
        Some([old.next(), new.next()]).filter(|it| it.iter().any(Option::is_some))
    });
    (1..).zip(pairs).filter(|(_, [old, new])| raw(*old) != raw(*new))
}

fn raw(part: Option<Part<'_>>) -> &str {
    part.map_or("", |part| part.raw())
}

/// The items of a list share its path.
fn json(path: &str, old: Option<&Value>, new: Option<&Value>, note: Note) {
    match (old, new) {
        _ if old == new => {}
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            for key in BTreeSet::from_iter(old.keys().chain(new.keys())) {
                json(&format!("{path}.{key}"), old.get(key), new.get(key), note);
            }
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) => {
            (0..old.len().max(new.len())).for_each(|index| json(path, old.get(index), new.get(index), note));
        }
        _ => {
            let [before, after] = [old, new].map(|value| value.map(Value::to_string).unwrap_or_default());
            note(path, &before, &after);
        }
    }
}
