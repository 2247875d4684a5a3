use cleat_test::file::{Argument, Program, TestFile, Tolerance};

const SECTIONS: &str = "\
[config] # a comment
kernel_name: first
global_size: 4 0 0
build_options: -D A=1

[test]
arg_in: 0 buffer short3[2] 1 2 \\ # continued
                           3 4 5 -1
arg_in: 1 buffer float[8] NULL
arg_out: 2 buffer float[4] repeat 0.5 tolerance 3 ulp

[test]
kernel_name: second
local_size: 2 0 0
";

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let source = format!("/*! Doxygen's. */\n/*!\n{SECTIONS}!*/\n");
    let windows = format!("\u{feff}{}", source.replace('\n', "\r\n"));
    let latin1 = [b"// caf\xe9\n", source.trim_end().as_bytes()].concat();
    let description = format!("\u{feff}{SECTIONS}[program source]\n").replace('\n', "\r\n");
    let sources = [source.as_bytes(), windows.as_bytes(), &latin1].map(TestFile::from_source);
    for file in sources.into_iter().chain([TestFile::from_description(description.as_bytes())]) {
        let file = file.unwrap();
        let [first, second] = &file.tests[..] else { panic!("{file:?}") };
        assert_eq!(file.build_options, "-D A=1");
        assert_eq!((first.kernel.as_deref(), first.local_size), (Some("first"), Some([1; 3])));
        assert_eq!(
            (second.kernel.as_deref(), second.local_size),
            (Some("second"), Some([2, 0, 0]))
        );
        assert_eq!((second.dimensions, second.global_size), (1, [4, 0, 0]));
        let Argument::Buffer(shorts) = &first.inputs[0].1 else { panic!("{first:?}") };
        assert_eq!(shorts.to_memory(), [1, 0, 2, 0, 3, 0, 0, 0, 4, 0, 5, 0, 255, 255, 0, 0]);
        assert_eq!(first.inputs[1], (1, Argument::Null { bytes: 32 }));
        assert_eq!(first.outputs[0].1.tolerance, Tolerance::Steps(3));
    }
}

#[test]
fn an_embedded_source_keeps_its_line_numbers() {
    let file = TestFile::from_description(b"[config]\n[program source]\n#define A\n").unwrap();
    assert_eq!(file.program, Some(Program::Source(b"\n\n#define A\n".into())));
}

#[test]
fn lines_may_end_as_on_any_system() {
    for end in ["\n", "\r\n", "\r"] {
        let source = "/*!\n[config]\n[test]\nname: one \\\ntwo\n!*/".replace('\n', end);
        let file = TestFile::from_source(source.as_bytes()).unwrap();
        assert_eq!(file.tests[0].name.as_deref(), Some("one  two"));
    }
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let cases = [
        ("global_size: 1 x", "\"x\" is not an integer"),
        ("dimensions: 4", "dimensions must be 1, 2 or 3"),
        ("global: 1", "unknown key \"global\" in this section"),
        ("arg_in: 1 buffer int[3] 1 2", "expected 3 values, found 2"),
        ("arg_in: 1 int5 1", "unknown type \"int5\""),
        ("arg_in: 1 float 1,5", "\"1,5\" is not a number"),
        ("arg_in: 0 int 2", "argument 0 is given twice"),
        ("arg_out: 1 int 2", "an output must be a buffer or an image, with its values"),
        (
            "arg_out: 0 buffer int[2] 1 2",
            "to be both in and out, argument 0 must be a buffer of one size",
        ),
        (
            "arg_in: 1 buffer int[0xffffffffffffffff] random",
            "an argument must have 1 to 4294967296 bytes",
        ),
        ("arg_in: 1 sampler normalized_coords 0", "addressing_mode is missing"),
    ];
    for (line, message) in cases {
        let source = format!("\n/*!\n[config]\n[test]\narg_in: 0 buffer int[1] 1\n{line}\n!*/");
        let error = TestFile::from_source(source.as_bytes()).unwrap_err();
        assert_eq!(format!("{error:#}"), format!("line 6: {message}"));
    }
}
