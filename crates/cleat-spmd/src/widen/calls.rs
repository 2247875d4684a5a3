//! Widens the functions that were not inlined, once for each width and set of uniform arguments.

use cleat_llvm::{Builder, Function, Place, Value};

use super::{Analyzed, Pieces, Widener};
use crate::analysis::shape::Shape;
use crate::analysis::shapes::{Optimism, Premises};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Signature {
    function: Function,
    uniform: Vec<bool>,
    width: u32,
}

impl Widener<'_, '_> {
    pub(super) fn call(&mut self, call: Value) -> Pieces {
        let Some(function) = call.callee().filter(|callee| !callee.is_declaration()) else {
            return self.one_lane_at_a_time(call);
        };
        let uniform: Vec<_> = call.arguments().iter().map(|&v| self.shapes.is_uniform(v)).collect();
        let mut arguments = vec![self.mask_vector()];
        for (argument, &uniform) in call.arguments().into_iter().zip(&uniform) {
            arguments.extend(if uniform { self.pieces(argument) } else { self.parts(argument) });
        }
        let signature = Signature { function, uniform, width: self.width };
        let wide = match self.shared.callees.get(&signature) {
            Some(&wide) => wide,
            None => self.widen_function(signature, &arguments),
        };
        let result = self.b.call(wide, &arguments);
        (0..result.ty().members().len() as u32).map(|part| self.b.member(result, part)).collect()
    }

    /// Makes a function that takes the mask and the arguments' pieces, and returns a struct of parts.
    fn widen_function(&mut self, signature: Signature, arguments: &[Value]) -> Function {
        let (module, function) = (self.b.module, signature.function);
        let result = self.b.context.structure(&self.part_types(function.ty().return_type()));
        let params: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
        let name = format!("{}.x{}", function.name(), self.width);
        let wide = module.add_function(&name, result.function(&params, false));
        wide.value().internalize();
        wide.add_attribute(Place::Function, "noinline", 0);
        // Source locations can belong to only one function.
        let is_first = self.shared.callees.keys().all(|known| known.function != function);
        if is_first {
            wide.take_debug_info(function);
        }
        self.shared.callees.insert(signature.clone(), wide);

        let shape = |&uniform: &bool| if uniform { Shape::Uniform } else { Shape::Varying };
        let params = signature.uniform.iter().map(shape).collect();
        let premises = Premises {
            params,
            large: self.shared.options.large,
            optimism: Optimism::Nowhere,
            across: None,
        };
        let (scalar, b) = (Analyzed::new(module, function, &premises), Builder::new(module));
        b.at_end(wide.append_block());
        let mut callee = Widener::new(&b, self.shared, &scalar, self.width, &[]);
        callee.located = is_first;
        let mut given = wide.params().into_iter();
        let mask = given.next();
        for (param, uniform) in function.params().into_iter().zip(signature.uniform) {
            let count = if uniform { 1 } else { callee.part_types(param.ty()).len() };
            let parts = given.by_ref().take(count).collect();
            callee
                .values
                .insert(param, if uniform { parts } else { callee.pack(param.ty(), parts) });
        }
        let parts = callee.run(mask).unwrap_or_default();
        b.ret(Some(b.compose(result, parts)));
        wide
    }
}
