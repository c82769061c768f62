fn main() {
    // The plugins are embedded, and the compiler alone would not notice a new file.
    println!("cargo::rerun-if-changed=plugins");
}
