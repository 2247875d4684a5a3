//! Links the executable at a fixed address. As a position-independent one, it would relocate several
//! megabytes of LLVM's tables each time that a worker starts.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-arg-bins=-no-pie");
}
