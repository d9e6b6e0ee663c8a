//! The pages under `docs/` that tests generate.

use std::path::Path;

/// Fails unless `docs/NAME` reads `page`. With `UPDATE_DOCS` set, it is written first.
#[track_caller]
pub fn assert_current(name: &str, page: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs").join(name);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, page).unwrap();
    }
    let is_current = std::fs::read_to_string(path).unwrap() == page;
    assert!(is_current, "docs/{name} is stale: run this test again with UPDATE_DOCS=1");
}
