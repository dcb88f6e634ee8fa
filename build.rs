//! Links the command at a fixed address on Linux. Otherwise each start relocates 250,000 pointers, which takes a third
//! of a small job. A build that can listen on the network keeps its random address.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let setting = |name: &str| env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    let is_usual_linux =
        setting("OS") == "linux" && setting("ENV") == "gnu" && !setting("FEATURE").contains("crt-static");
    if is_usual_linux && env::var_os("CARGO_FEATURE_CLUSTER").is_none() {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
