//! What a binary says about its kernels.

use cleat_abi::binary::{Binary, BinaryKind};
use cleat_abi::kernel::{Access, ArgKind, ImageKind, KernelInfo};

use crate::{SHARED, build, generate};

fn kernel(source: &str) -> KernelInfo {
    build(source, "").binary.kernel("k").unwrap().clone()
}

#[test]
fn arguments_are_laid_out_and_named() {
    let kernel = kernel(
        "typedef struct { char a; float4 b; } pair; typedef struct {} none; typedef sampler_t way;
         kernel void k(char c, global const volatile unsigned int *restrict g, constant pair *t,
                       local float4 *l, short3 v, pair s, none e, write_only image2d_array_t i,
                       way w, double16 d) {}",
    );
    let image = ArgKind::Image(ImageKind::Image2dArray, Access::WriteOnly);
    let expected = [
        ("c", "char", ArgKind::Value, 0, 1),
        ("g", "uint*", ArgKind::Global, 8, 8),
        ("t", "pair*", ArgKind::Constant, 16, 8),
        ("l", "float4*", ArgKind::Local, 24, 8),
        ("v", "short3", ArgKind::Value, 32, 8),
        ("s", "pair", ArgKind::Value, 48, 32),
        ("e", "none", ArgKind::Value, 80, 0),
        ("i", "image2d_array_t", image, 80, 8),
        ("w", "way", ArgKind::Sampler, 88, 8),
        ("d", "double16", ArgKind::Value, 128, 128),
    ];
    let args = || kernel.args.iter();
    let found: Vec<_> =
        args().map(|a| (&*a.name, &*a.type_name, a.kind, a.offset, a.size)).collect();
    assert_eq!((&found[..], kernel.args_size), (&expected[..], 256));
    let qualifiers: Vec<_> = args().map(|a| [a.is_const, a.is_restrict, a.is_volatile]).collect();
    assert_eq!(qualifiers[..3], [[false; 3], [true; 3], [true, false, false]]);
}

#[test]
fn attributes_are_given_back() {
    let kernel = kernel(
        "kernel __attribute__((vec_type_hint(ushort8), work_group_size_hint(1, 2, 3)))
         __attribute__((reqd_work_group_size(4, 5, 6))) void k() {}",
    );
    let expected = "reqd_work_group_size(4,5,6) work_group_size_hint(1,2,3) vec_type_hint(ushort8)";
    assert_eq!((&*kernel.attributes, kernel.required_local_size), (expected, Some([4, 5, 6])));
}

#[test]
fn memory_is_counted_through_calls() {
    let kernel = kernel(
        "int small(int i) { int a[100]; return a[i]; }
         int large(int i) { int a[1000]; return a[i]; }
         kernel void inner(global int *p) { local int a[10]; *p = a[3]; }
         kernel void other(global int *p) { local int a[999]; *p = a[3]; }
         kernel void k(global int *p) { local long b[2]; inner(p); inner(p);
                                        *p = b[1] + small(*p) + large(*p); }",
    );
    assert_eq!(kernel.local_bytes, 56);
    assert!((4000..4100).contains(&kernel.private_bytes), "{}", kernel.private_bytes);
}

#[test]
fn a_kernel_uses_groups_if_anything_that_it_reaches_can_see_them() {
    let uses_groups = |body: &str| {
        let source = format!(
            "void f(global int *p) {{ {body}; }}
             kernel void other() {{ barrier(CLK_LOCAL_MEM_FENCE); }}
             kernel void k(global int *p) {{ f(p); }}"
        );
        kernel(&source).uses_groups
    };
    for name in ["get_local_id", "get_local_size", "get_group_id", "get_num_groups", "barrier"] {
        assert!(uses_groups(&format!("{name}(0)")), "{name}");
    }
    for name in ["get_global_id", "get_global_size", "get_global_offset"] {
        assert!(!uses_groups(&format!("{name}(0)")), "{name}");
    }
    assert!(kernel("kernel void k(local int *p) {}").uses_groups);
    assert!(kernel("kernel void k() { local int a; a = 1; }").uses_groups);
}

#[test]
fn a_binary_holds_no_source_and_does_not_grow_with_the_data() {
    let source = "typedef struct { short cell[ROWS][64]; } table; // a secret
        kernel void k(global table *t) { table copy = t[0]; copy.cell[1][*t->cell[0]]++; *t = copy; }";
    let [small, large] =
        ["-DROWS=12 -g", "-DROWS=12000 -g"].map(|options| build(source, options).binary);
    assert!(!small.as_bytes().windows(6).any(|window| window == b"secret"));
    assert!(
        small.as_bytes().len() < 19_000 && large.as_bytes().len() < small.as_bytes().len() + 64
    );
}

/// These files were made by the first release. They are never made again.
#[test]
fn binaries_of_format_1_still_work() {
    let load = |bytes: &[u8]| Binary::from_bytes(bytes).unwrap();
    let executable = load(include_bytes!("format-1-executable.bin"));
    let object = load(include_bytes!("format-1-object.bin"));
    assert_eq!((executable.kind(), object.kind()), (BinaryKind::Executable, BinaryKind::Object));
    for binary in [executable, object] {
        let built = SHARED.build_binary(&binary, "").unwrap();
        let kernel = built.binary.kernel("k").unwrap();
        let kinds: Vec<_> = kernel.args.iter().map(|arg| arg.kind).collect();
        let image = ArgKind::Image(ImageKind::Image2d, Access::ReadOnly);
        use ArgKind::{Constant, Global, Local, Sampler, Value};
        assert_eq!(kinds, [Global, Constant, Local, Value, image, Sampler]);
        assert_eq!((kernel.required_local_size, kernel.uses_groups), (Some([8, 1, 1]), true));
        assert!(generate(&SHARED, &built).unwrap().object.starts_with(b"\x7fELF"));
    }
}
