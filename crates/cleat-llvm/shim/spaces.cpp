// Renumbers address spaces. LLVM cannot change a type in place, so every global is made anew.

#include "shim.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Intrinsics.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

using namespace llvm;

namespace {

class Renumbering final : public ValueMapTypeRemapper, public ValueMaterializer {
  ArrayRef<unsigned> spaces;
  DenseMap<Type *, Type *> known;

  Type *rebuild(Type *type) {
    if (auto *pointer = dyn_cast<PointerType>(type)) {
      unsigned space = pointer->getAddressSpace();
      return space < spaces.size() ? PointerType::get(type->getContext(), spaces[space]) : type;
    }
    SmallVector<Type *> parts;
    for (Type *part : type->subtypes())
      parts.push_back(remapType(part));
    if (ArrayRef(parts) == type->subtypes())
      return type;
    if (auto *array = dyn_cast<ArrayType>(type))
      return ArrayType::get(parts[0], array->getNumElements());
    if (auto *vector = dyn_cast<VectorType>(type))
      return VectorType::get(parts[0], vector->getElementCount());
    if (auto *function = dyn_cast<FunctionType>(type))
      return FunctionType::get(parts[0], ArrayRef(parts).drop_front(), function->isVarArg());
    return StructType::get(type->getContext(), parts, cast<StructType>(type)->isPacked());
  }

public:
  ValueToValueMapTy values;
  ValueMapper mapper{values, RF_IgnoreMissingLocals | RF_ReuseAndMutateDistinctMDs, this, this};

  explicit Renumbering(ArrayRef<unsigned> spaces) : spaces(spaces) {}

  Type *remapType(Type *type) override {
    if (Type *found = known.lookup(type))
      return found;
    Type *made = rebuild(type);
    return known[type] = made;
  }

  // A cast between two spaces that become one would be invalid.
  Value *materialize(Value *value) override {
    auto *cast = dyn_cast<ConstantExpr>(value);
    if (!cast || cast->getOpcode() != Instruction::AddrSpaceCast)
      return nullptr;
    Value *source = MapValue(cast->getOperand(0), values, RF_None, this, this);
    return ConstantExpr::getPointerCast(llvm::cast<Constant>(source), remapType(cast->getType()));
  }
};

void moveBody(Function &from, Function &to, Renumbering &map) {
  to.copyMetadata(&from, 0);
  to.splice(to.begin(), &from);
  for (auto [before, after] : zip(from.args(), to.args()))
    map.values[&before] = &after;
  for (Instruction &instruction : instructions(to)) {
    map.mapper.remapInstruction(instruction);
    map.mapper.remapDbgRecordRange(to.getParent(), instruction.getDbgRecordRange());
  }
  for (Instruction &instruction : make_early_inc_range(instructions(to))) {
    Value *source = isa<AddrSpaceCastInst>(instruction) ? instruction.getOperand(0) : nullptr;
    if (source && source->getType() == instruction.getType()) {
      instruction.replaceAllUsesWith(source);
      instruction.eraseFromParent();
    }
  }
}

// Where private memory has a space of its own, pointers to it become generic ones.
void placeAllocas(Function &function) {
  unsigned space = function.getDataLayout().getAllocaAddrSpace();
  for (Instruction &instruction : make_early_inc_range(instructions(function))) {
    auto *before = dyn_cast<AllocaInst>(&instruction);
    if (!before || before->getAddressSpace() == space)
      continue;
    auto *after = new AllocaInst(before->getAllocatedType(), space, before->getArraySize(),
                                 before->getAlign(), "", before->getIterator());
    for (User *user : make_early_inc_range(before->users()))
      if (auto *marker = cast<Instruction>(user); marker->isLifetimeStartOrEnd())
        marker->eraseFromParent();
    before->replaceAllUsesWith(
        new AddrSpaceCastInst(after, before->getType(), "", before->getIterator()));
    before->eraseFromParent();
  }
}

} // namespace

// Pointers into space `i` become pointers into `pointers[i]`, and its variables go to `variables[i]`.
extern "C" void cleat_renumber_spaces(LLVMModuleRef wrapped, const unsigned *pointers,
                                      const unsigned *variables, size_t count) {
  Module &module = *unwrap(wrapped);
  Renumbering map({pointers, count});
  SmallVector<GlobalVariable *> oldVariables(make_pointer_range(module.globals()));
  SmallVector<Function *> oldFunctions(make_pointer_range(module.functions()));

  for (GlobalVariable *before : oldVariables) {
    unsigned space = before->getAddressSpace();
    auto *after = new GlobalVariable(module, map.remapType(before->getValueType()),
                                     before->isConstant(), before->getLinkage(), nullptr, "", nullptr,
                                     GlobalValue::NotThreadLocal, space < count ? variables[space] : space);
    after->copyAttributesFrom(before);
    after->takeName(before);
    map.values[before] = ConstantExpr::getPointerCast(after, map.remapType(before->getType()));
  }
  for (Function *before : oldFunctions) {
    auto *type = cast<FunctionType>(map.remapType(before->getFunctionType()));
    // An intrinsic is known by the name that it is created with.
    std::string name = before->getName().str();
    before->setName("");
    Function *after = Function::Create(type, before->getLinkage(), name, module);
    after->copyAttributesFrom(before);
    map.values[before] = after;
  }

  for (GlobalVariable *before : oldVariables)
    if (before->hasInitializer())
      cast<GlobalVariable>(map.values[before]->stripPointerCasts())
          ->setInitializer(map.mapper.mapConstant(*before->getInitializer()));
  for (Function *before : oldFunctions) {
    auto &after = *cast<Function>(map.values[before]);
    moveBody(*before, after, map);
    placeAllocas(after);
  }

  for (GlobalVariable *before : oldVariables)
    before->dropAllReferences();
  for (GlobalValue *before : concat<GlobalValue *>(oldVariables, oldFunctions)) {
    before->removeDeadConstantUsers();
    before->eraseFromParent();
  }
  // An intrinsic's name spells out the spaces of its pointers.
  for (Function &function : make_early_inc_range(module.functions()))
    if (auto renamed = Intrinsic::remangleIntrinsicFunction(&function)) {
      function.replaceAllUsesWith(*renamed);
      function.eraseFromParent();
    }
}
