//! What a module says about its IDs before it defines them: names, decorations and entry points.

use rustc_hash::FxHashMap;
use spirv::{
    AddressingModel, Capability, Decoration, ExecutionMode, ExecutionModel,
    FunctionParameterAttribute, LinkageType, MemoryModel, Op,
};

use crate::binary::{Instruction, Words};
use crate::{Id, Result};

/// On one ID. Groups that decorate groups could otherwise double them again and again.
const MOST_DECORATIONS: usize = 1024;

#[derive(Default)]
pub struct Annotations<'m> {
    pub names: FxHashMap<Id, String>,
    pub strings: FxHashMap<Id, String>,
    pub instruction_sets: FxHashMap<Id, InstructionSet>,
    /// Each function with the name of its kernel.
    pub entry_points: Vec<(Id, String)>,
    modes: FxHashMap<(Id, ExecutionMode), Words<'m>>,
    /// Each starts with the decoration's number.
    decorations: FxHashMap<Id, Vec<Words<'m>>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum InstructionSet {
    OpenCl,
    /// One that cannot change what a program does.
    Ignored,
}

impl<'m> Annotations<'m> {
    /// Records `instruction`, and returns whether it is an annotation.
    pub fn take(&mut self, instruction: Instruction<'m>) -> Result<bool> {
        let words = instruction.operands;
        match instruction.op {
            Op::Capability => {
                let capability = words.choice(0, Capability::from_u32)?;
                ensure!(
                    capability != Capability::Shader,
                    "this is a shader for Vulkan or OpenGL, not a module for OpenCL"
                );
            }
            Op::MemoryModel => {
                let addressing = words.choice(0, AddressingModel::from_u32)?;
                let memory = words.choice(1, MemoryModel::from_u32)?;
                ensure!(
                    (addressing, memory) == (AddressingModel::Physical64, MemoryModel::OpenCL),
                    "the models are {addressing:?} {memory:?}, and must be Physical64 OpenCL"
                );
            }
            Op::ExtInstImport => {
                let set = match words.skip(1).string()?.0.as_str() {
                    "OpenCL.std" => InstructionSet::OpenCl,
                    "OpenCL.DebugInfo.100" | "DebugInfo" | "SPIRV.debug" => InstructionSet::Ignored,
                    name if name.starts_with("NonSemantic.") => InstructionSet::Ignored,
                    name => bail!("the instruction set {name:?} is not supported"),
                };
                self.instruction_sets.insert(words.get(0)?, set);
            }
            Op::EntryPoint => {
                let model = words.choice(0, ExecutionModel::from_u32)?;
                ensure!(model == ExecutionModel::Kernel, "it is for {model:?}, not for a Kernel");
                self.entry_points.push((words.get(1)?, words.skip(2).string()?.0));
            }
            Op::ExecutionMode | Op::ExecutionModeId => {
                use ExecutionMode::{RoundingModeRTNINTEL, RoundingModeRTPINTEL, RoundingModeRTZ};
                let mode = words.choice(1, ExecutionMode::from_u32)?;
                ensure!(
                    ![RoundingModeRTZ, RoundingModeRTPINTEL, RoundingModeRTNINTEL].contains(&mode),
                    "{mode:?} is not supported"
                );
                self.modes.insert((words.get(0)?, mode), words.skip(2));
            }
            Op::Name => _ = self.names.insert(words.get(0)?, words.skip(1).string()?.0),
            Op::String => _ = self.strings.insert(words.get(0)?, words.skip(1).string()?.0),
            Op::Decorate | Op::DecorateId => {
                words.get(1)?;
                self.decorate(words.get(0)?, &[words.skip(1)])?;
            }
            Op::GroupDecorate => {
                let group = self.decorations.get(&words.get(0)?).cloned().unwrap_or_default();
                words.skip(1).0.iter().try_for_each(|&target| self.decorate(target, &group))?;
            }
            Op::Nop
            | Op::Extension
            | Op::Source
            | Op::SourceContinued
            | Op::SourceExtension
            | Op::ModuleProcessed
            | Op::MemberName
            | Op::MemberDecorate
            | Op::GroupMemberDecorate
            | Op::DecorationGroup
            | Op::DecorateString
            | Op::MemberDecorateString
            | Op::AliasDomainDeclINTEL
            | Op::AliasScopeDeclINTEL
            | Op::AliasScopeListDeclINTEL => {}
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {
                let set = self.instruction_sets.get(&words.get(2)?);
                return Ok(set == Some(&InstructionSet::Ignored));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn decorate(&mut self, id: Id, new: &[Words<'m>]) -> Result {
        let all = self.decorations.entry(id).or_default();
        all.extend(new);
        ensure!(all.len() <= MOST_DECORATIONS, "%{id} has over {MOST_DECORATIONS} decorations");
        Ok(())
    }

    fn all(&self, id: Id, decoration: Decoration) -> impl Iterator<Item = Words<'m>> {
        let all = self.decorations.get(&id).into_iter().flatten();
        all.filter(move |words| words.0[0] == decoration as u32).map(|words| words.skip(1))
    }

    /// The operands of a decoration, if `id` has it.
    pub fn decoration(&self, id: Id, decoration: Decoration) -> Option<Words<'m>> {
        self.all(id, decoration).next()
    }

    pub fn has(&self, id: Id, decoration: Decoration) -> bool {
        self.decoration(id, decoration).is_some()
    }

    pub fn has_attribute(&self, id: Id, attribute: FunctionParameterAttribute) -> bool {
        self.all(id, Decoration::FuncParamAttr).any(|words| words.0 == [attribute as u32])
    }

    pub fn linkage(&self, id: Id) -> Result<Option<(String, LinkageType)>> {
        let Some(words) = self.decoration(id, Decoration::LinkageAttributes) else {
            return Ok(None);
        };
        let (name, rest) = words.string()?;
        Ok(Some((name, rest.choice(0, LinkageType::from_u32)?)))
    }

    pub fn mode(&self, function: Id, mode: ExecutionMode) -> Option<Words<'m>> {
        self.modes.get(&(function, mode)).copied()
    }
}
