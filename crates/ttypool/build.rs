//! Links the binary at a fixed address on Linux. Otherwise the loader relocates over 50,000 pointers
//! at each start, which is most of what a hook or a short command costs.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = |part: &str| std::env::var(format!("CARGO_CFG_TARGET_{part}")).unwrap_or_default();
    // A static binary has start-up code of another kind.
    if target("OS") == "linux"
        && target("ENV") == "gnu"
        && !target("FEATURE").contains("crt-static")
    {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
