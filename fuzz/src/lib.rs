//! What the fuzz targets share.

use tensorcol::dataset::Dataset;
use tensorcol::io::{ReadOptions, Table};

/// A valid file of a few bytes can hold billions of rows.
const MOST_BATCHES: usize = 64;

/// Reads `bytes` as a file with this extension. Errors are fine; panics and invalid arrays are findings.
pub fn read_file(extension: &str, bytes: &[u8]) {
    #[cfg(fuzzing)]
    allow_panics_of_other_decoders();
    let file = tempfile::Builder::new().suffix(&format!(".{extension}")).tempfile().unwrap();
    std::fs::write(file.path(), bytes).unwrap();
    let Ok(table) = Table::open([file.path()], &ReadOptions::default()) else { return };
    let taken = Dataset::open([file.path()], &ReadOptions::default()).and_then(|rows| rows.take(&[-1, 0]));
    for batch in table.read().take(MOST_BATCHES).chain([taken]).flatten() {
        batch.columns().iter().for_each(|column| column.to_data().validate_full().unwrap());
    }
}

/// libFuzzer aborts on any panic, but those inside other crates' decoders are caught and become errors.
#[cfg(fuzzing)]
fn allow_panics_of_other_decoders() {
    use std::panic;
    use std::sync::Once;

    use tensorcol::io::is_decoding;

    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let abort = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            let is_foreign = panic.location().is_some_and(|place| place.file().contains("registry"));
            if !(is_decoding() && is_foreign) {
                abort(panic);
            }
        }));
    });
}
