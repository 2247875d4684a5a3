// lld refers to every back end and plug-in that LLVM was built with, for link-time optimization.
// These empty ones keep them out of the executable, whose size and start-up time they would double.

#include <llvm/Plugins/PassPlugin.h>

#define OMIT(target)                                                                               \
  extern "C" void LLVMInitialize##target##TargetInfo() {}                                          \
  extern "C" void LLVMInitialize##target##Target() {}                                              \
  extern "C" void LLVMInitialize##target##TargetMC() {}                                            \
  extern "C" void LLVMInitialize##target##AsmPrinter() {}                                          \
  extern "C" void LLVMInitialize##target##AsmParser() {}
UNUSED_TARGETS

#define HANDLE_EXTENSION(name)                                                                     \
  llvm::PassPluginLibraryInfo get##name##PluginInfo() {                                            \
    return {LLVM_PLUGIN_API_VERSION, #name, "", [](llvm::PassBuilder &) {}};                       \
  }
#include <llvm/Support/Extension.def>
