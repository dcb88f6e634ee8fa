#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| tensorcol_fuzz::read_file("tar", bytes));
