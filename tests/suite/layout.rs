//! Top-level modules import only from earlier layers, which also rules out cycles between them.

use std::fs;
use std::path::{Path, PathBuf};

/// In the order of docs/architecture.md.
const LAYERS: [&str; 18] = [
    "time",
    "format",
    "secret",
    "model",
    "config",
    "azure",
    "store",
    "forecast",
    "plan",
    "service",
    "poll",
    "control",
    "metrics",
    "report",
    "server",
    "simulator",
    "demo",
    "cli",
];

fn list_source_files(path: &Path) -> Vec<PathBuf> {
    if path.is_file() {
        return vec![path.to_owned()];
    }
    let entries = fs::read_dir(path).unwrap();
    entries
        .flat_map(|entry| list_source_files(&entry.unwrap().path()))
        .collect()
}

/// The module after each `crate::` outside comments and unit tests. Empty for `crate::{`.
fn list_imported_modules(source: &str) -> impl Iterator<Item = &str> {
    let lines = source.lines().take_while(|line| *line != "#[cfg(test)]");
    lines
        .filter(|line| !line.trim_start().starts_with("//"))
        .flat_map(|line| line.split("crate::").skip(1))
        .filter_map(|path| path.split(|c: char| !c.is_ascii_lowercase()).next())
}

#[test]
fn modules_import_only_earlier_layers() {
    let source_directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut violations = Vec::new();
    for file in list_source_files(&source_directory) {
        let relative_path = file.strip_prefix(&source_directory).unwrap();
        let module = Path::new(relative_path.iter().next().unwrap()).with_extension("");
        if module == *"lib" || module == *"main" || file.ends_with("tests.rs") {
            continue;
        }
        let layer_index = LAYERS.iter().position(|layer| module == **layer);
        let allowed = &LAYERS[..=layer_index.expect("LAYERS lists every module")];
        for imported in list_imported_modules(&fs::read_to_string(&file).unwrap()) {
            if !allowed.contains(&imported) {
                violations.push(format!("{} imports crate::{imported}", file.display()));
            }
        }
    }
    assert!(violations.is_empty(), "{violations:#?}");
}
