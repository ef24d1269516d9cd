//! Tables, duplicates and search.
