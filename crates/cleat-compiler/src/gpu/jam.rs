use cleat_llvm::Function;

pub struct Jam {
    pub function: Function,
    pub width: u32,
    pub dimension: usize,
}
