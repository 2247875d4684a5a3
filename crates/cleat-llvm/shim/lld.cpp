#include "shim.h"

#include <lld/Common/Driver.h>
#include <llvm/ADT/Twine.h>
#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/raw_ostream.h>

LLD_HAS_DRIVER(elf)

// Runs `ld.lld`, and returns whether it succeeded.
extern "C" bool cleat_lld(const char *const *arguments, size_t argumentCount, Sink log) {
  std::string printed;
  llvm::raw_string_ostream printer(printed);
  lld::Result result =
      lld::lldMain({arguments, argumentCount}, printer, printer, {{lld::Gnu, &lld::elf::link}});
  if (!result.canRunAgain)
    llvm::report_fatal_error(llvm::Twine("the linker crashed: ") + printed);
  log.write(printed);
  return result.retCode == 0;
}
