//! Keeps `docs/library.md` equal to what the library's definitions say.

use std::path::Path;

trials![is_up_to_date];

fn is_up_to_date() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/library.md");
    let generated = aner_stdlib::reference();
    if std::env::var_os("UPDATE_REFERENCE").is_some() {
        std::fs::write(&path, &generated).unwrap();
    }
    let stored = std::fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
    assert!(stored == generated, "docs/library.md is stale: run `UPDATE_REFERENCE=1 cargo test -p aner -- reference`");
}
