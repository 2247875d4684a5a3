use cleat_options::{CompileOptions, LinkOptions, Macro, Math, OptionError, Standard, split};

#[test]
fn words_are_cut_as_programs_expect() {
    let cases: &[(&str, &[&str])] = &[
        ("", &[]),
        (" -w\t-g\r\n-O2 \0", &["-w", "-g", "-O2"]),
        (r#"-I "my own/é" -I"a b""#, &["-I", "my own/é", "-Ia b"]),
        (r"-I 'a b' -I'c d' -Ie\ f", &["-I", "a b", "-Ic d", "-Ie f"]),
        (r"-I/o'neill -I/d'arc -IC:\cl", &["-I/o'neill", "-I/d'arc", r"-IC:\cl"]),
        (r#"-D V="3 + 4" -DW='5 + 6'"#, &["-D", "V=3 + 4", "-DW=5 + 6"]),
        (r#"-DV=\"abc\" "-DW=\"a\\\\b\"""#, &[r#"-DV="abc""#, r#"-DW="a\\b""#]),
        (r#"-DA='h' -DB='=' -DC=' ' -DD='"'"#, &["-DA='h'", "-DB='='", "-DC=' '", r#"-DD='"'"#]),
        (r"-DN='\n' -DM2S(x)=#x", &[r"-DN='\n'", "-DM2S(x)=#x"]),
    ];
    for (text, words) in cases {
        assert_eq!(split(text).unwrap(), *words, "{text}");
    }
}

#[test]
fn values_may_be_joined_or_apart() {
    let options = CompileOptions::parse("-DA -D B=2 -UA -Ix -I y -cl-std=cl3.0 -Werror").unwrap();
    let expected = CompileOptions {
        macros: vec![
            Macro::Define("A".into()),
            Macro::Define("B=2".into()),
            Macro::Undefine("A".into()),
        ],
        include_folders: vec!["x".into(), "y".into()],
        standard: Standard::Cl30,
        warnings: vec!["-Werror".into()],
        ..CompileOptions::default()
    };
    assert_eq!(options, expected);
}

#[test]
fn math_options_imply_what_the_specification_says() {
    let math = |text| CompileOptions::parse(text).unwrap().math;
    let unsafe_math = Math {
        mad_enable: true,
        no_signed_zeros: true,
        unsafe_optimizations: true,
        ..Math::default()
    };
    assert_eq!(math("-cl-denorms-are-zero -O3"), Math::default());
    assert_eq!(math("-cl-unsafe-math-optimizations"), unsafe_math);
    let relaxed = Math { finite_only: true, fast_relaxed: true, ..unsafe_math };
    assert_eq!(math("-cl-fast-relaxed-math"), relaxed);
}

#[test]
fn a_bad_option_is_named() {
    let cases = [
        ("-w -load x.so", OptionError::Unknown("-load".into())),
        ("kernel.cl", OptionError::Unknown("kernel.cl".into())),
        ("-Wl,-x", OptionError::Unknown("-Wl,-x".into())),
        ("-create-library", OptionError::Unknown("-create-library".into())),
        ("-w -I", OptionError::MissingValue("-I")),
        ("-D -w", OptionError::MacroName("-w".into())),
        ("-I \"a b", OptionError::OpenQuote),
        ("-cl-std=CL3.1", OptionError::Standard("CL3.1".into())),
    ];
    for (text, error) in cases {
        assert_eq!(CompileOptions::parse(text), Err(error));
    }
}

#[test]
fn linking_has_options_of_its_own() {
    let library = |text| LinkOptions::parse(text).map(|options| options.create_library);
    assert_eq!(library("-cl-no-signed-zeroes -cl-fast-relaxed-math"), Ok(false));
    assert_eq!(library("-enable-link-options -create-library"), Ok(true));
    assert_eq!(library("-enable-link-options"), Err(OptionError::LinkOptionsWithoutLibrary));
    assert_eq!(library("-DA"), Err(OptionError::NotForLinking("-DA".into())));
    assert_eq!(library("-x"), Err(OptionError::Unknown("-x".into())));
}
