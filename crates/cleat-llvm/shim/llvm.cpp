#include "shim.h"

#include <llvm/IR/Module.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>

using namespace llvm;

// Writes the features of a processor, each followed by a comma. Returns whether it is known.
extern "C" bool cleat_processor_features(Bytes tripleName, Bytes processor, Sink features) {
  Triple triple(tripleName.text());
  std::string error;
  const Target *target = TargetRegistry::lookupTarget(triple, error);
  if (!target)
    return false;
  // Given an unknown name, LLVM would print a warning.
  std::unique_ptr<MCSubtargetInfo> info(target->createMCSubtargetInfo(triple, "", ""));
  if (!info->isCPUStringValid(processor.text()))
    return false;
  info.reset(target->createMCSubtargetInfo(triple, processor.text(), ""));
  for (const SubtargetFeatureKV &feature : info->getEnabledProcessorFeatures()) {
    features.write(feature.Key);
    features.write(",");
  }
  return true;
}

// Gives a module the flag `name` with the value 1, or takes the flag away.
extern "C" void cleat_set_module_flag(LLVMModuleRef wrapped, Bytes name, bool present) {
  Module *module = unwrap(wrapped);
  if (present)
    return module->setModuleFlag(Module::Max, name.text(), 1u);
  NamedMDNode *flags = module->getOrInsertModuleFlagsMetadata();
  SmallVector<MDNode *> before(flags->operands());
  flags->clearOperands();
  for (MDNode *flag : before)
    if (!flag->getOperand(1).equalsStr(name.text()))
      flags->addOperand(flag);
}
