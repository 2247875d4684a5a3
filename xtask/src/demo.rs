//! Builds and runs `examples/julia.c`.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::driver::{Driver, target_folder};
use crate::packages;

pub fn run(sh: &Shell) -> Result<()> {
    let driver = Driver::build(sh, &[packages::OPENCL, &["libpng-dev", "clinfo"]])?;
    let (examples, folder) =
        (crate::root().join("examples"), sh.create_dir(target_folder()?.join("demo"))?);
    let (source, program) = (examples.join("julia.c"), folder.join("julia"));
    cmd!(sh, "cc -O2 -Wall -Wextra -ffp-contract=off {source} -o {program} -lOpenCL -lpng -lm")
        .run()?;
    let (kernel, picture) = (examples.join("julia.cl"), folder.join("julia.png"));
    Ok(driver.serve(cmd!(sh, "{program} {kernel} {picture}")).run()?)
}
