//! Reads and checks heptad.yaml.
