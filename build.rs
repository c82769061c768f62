fn main() {
    // The plugins are embedded, and the compiler alone would not notice a new file.
    println!("cargo::rerun-if-changed=plugins");

    let is = |key, value| std::env::var(key).is_ok_and(|found| found == value);
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") {
        // Loading libgcc_s for its unwinder alone would slow down every command.
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
}
