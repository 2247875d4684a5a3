// Lets inline assembly name any class of register. Clang's spir64 target knows only "r", and inline
// PTX also has "h", "l", "f" and "d". Whether a device takes assembly at all is decided later.

#include <clang/Basic/Builtins.h>
#include <clang/Basic/TargetInfo.h>
#include <clang/Frontend/CompilerInstance.h>

using namespace clang;

namespace {

// Clang keeps the class of spir64 to itself, so this copies its data and forwards what it overrides.
class AnyRegister : public TargetInfo {
  IntrusiveRefCntPtr<TargetInfo> spir;

public:
  explicit AnyRegister(TargetInfo &spir) : TargetInfo(spir), spir(&spir) {}

  bool validateAsmConstraint(const char *&name, ConstraintInfo &info) const override {
    info.setAllowsRegister();
    return StringRef("bchlqfd").contains(*name);
  }

  ArrayRef<const char *> getGCCRegNames() const override { return {}; }
  ArrayRef<GCCRegAlias> getGCCRegAliases() const override { return {}; }

  void getTargetDefines(const LangOptions &options, MacroBuilder &macros) const override {
    spir->getTargetDefines(options, macros);
  }
  SmallVector<Builtin::InfosShard> getTargetBuiltins() const override {
    return spir->getTargetBuiltins();
  }
  CallingConvCheckResult checkCallingConvention(CallingConv convention) const override {
    return spir->checkCallingConvention(convention);
  }
  std::optional<unsigned> getDWARFAddressSpace(unsigned space) const override {
    return spir->getDWARFAddressSpace(space);
  }
  BuiltinVaListKind getBuiltinVaListKind() const override { return spir->getBuiltinVaListKind(); }
  CallingConv getDefaultCallingConv() const override { return spir->getDefaultCallingConv(); }
  std::string_view getClobbers() const override { return spir->getClobbers(); }
  bool hasFeature(StringRef feature) const override { return spir->hasFeature(feature); }
  bool hasBitIntType() const override { return spir->hasBitIntType(); }
  bool hasInt128Type() const override { return spir->hasInt128Type(); }
  bool useFP16ConversionIntrinsics() const override { return spir->useFP16ConversionIntrinsics(); }
};

} // namespace

void acceptAnyRegister(CompilerInstance &clang) {
  clang.setTarget(new AnyRegister(clang.getTarget()));
}
