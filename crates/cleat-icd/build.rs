include!("../sysroot.rs");

fn main() {
    link_against_sysroot();
    // The driver's threads and `fork` handlers outlive a `dlclose`, so its code must too.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
