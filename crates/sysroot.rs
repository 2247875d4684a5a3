// Part of the build scripts of the executable and the driver. xtask sets the variable for the packages.

/// Links against the older C library in `CLEAT_SYSROOT`, and says whether there is one. Nothing
/// else depends on the variable, so changing it builds only these two crates again.
fn link_against_sysroot() -> bool {
    println!("cargo::rerun-if-env-changed=CLEAT_SYSROOT");
    let Ok(sysroot) = std::env::var("CLEAT_SYSROOT") else { return false };
    println!("cargo::rustc-link-search=native={sysroot}/usr/lib64");
    println!("cargo::rustc-link-arg=--sysroot={sysroot}");
    println!("cargo::rustc-link-arg=-B{sysroot}/usr/lib64");
    // The system's libgcc_s and libstdc++ name the newer C library, but the user will have others.
    println!("cargo::rustc-link-arg=-Wl,--allow-shlib-undefined");
    true
}
