//! The translator never panics, and what it gives has the script's own lines.

#![no_main]

libfuzzer_sys::fuzz_target!(|source: &str| {
    let lines = source.matches('\n').count();
    match heptad_e4x::translate(source) {
        Ok(translation) => assert_eq!(translation.code.matches('\n').count(), lines),
        Err(error) => assert!((1..=lines + 1).contains(&error.line)),
    }
});
