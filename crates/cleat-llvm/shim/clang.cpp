// Runs Clang's front end. It sees no file but those that the host gives it.

#include "shim.h"

#include <clang/Basic/SourceManager.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/IR/Module.h>

using namespace clang;
namespace vfs = llvm::vfs;

struct Entry {
  enum Kind : uint32_t { Missing, Directory, File } kind;
  // Equal for two paths that lead to the same thing.
  uint64_t identity[2];
  // Followed by a zero byte, and valid until Clang is done.
  Bytes text;
};

struct Host {
  void *state;
  Entry (*find)(void *state, Bytes path);
  void (*clockRead)(void *state);
  // Does not return: nothing else can stop Clang in the middle of a macro.
  void (*tooManyTokens)(void *state, Bytes place);
  uint64_t tokenLimit;
};

namespace {

// The preprocessor reads a macro's arguments again at each level of nesting, so its own reading is
// allowed this many times the limit.
constexpr uint64_t Rereads = 10;

class HostFile : public vfs::File {
  vfs::Status found;
  StringRef text;

public:
  HostFile(vfs::Status found, StringRef text) : found(std::move(found)), text(text) {}
  llvm::ErrorOr<vfs::Status> status() override { return found; }
  std::error_code close() override { return {}; }

  llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> getBuffer(const Twine &name, int64_t, bool,
                                                               bool) override {
    return llvm::MemoryBuffer::getMemBuffer(text, name.str());
  }
};

class HostFiles : public vfs::FileSystem {
  const Host &host;

  Entry find(const Twine &path) { return host.find(host.state, Bytes::of(path.str())); }

  static llvm::ErrorOr<vfs::Status> describe(const Twine &path, const Entry &entry) {
    using namespace llvm::sys::fs;
    if (entry.kind == Entry::Missing)
      return std::errc::no_such_file_or_directory;
    auto type = entry.kind == Entry::File ? file_type::regular_file : file_type::directory_file;
    UniqueID identity(entry.identity[0], entry.identity[1]);
    return vfs::Status(path, identity, {}, 0, 0, entry.text.size, type, all_read);
  }

public:
  explicit HostFiles(const Host &host) : host(host) {}

  llvm::ErrorOr<vfs::Status> status(const Twine &path) override {
    return describe(path, find(path));
  }

  llvm::ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const Twine &path) override {
    Entry entry = find(path);
    auto found = describe(path, entry);
    if (!found)
      return found.getError();
    if (found->isDirectory())
      return std::errc::is_a_directory;
    return std::unique_ptr<vfs::File>(new HostFile(*found, entry.text.text()));
  }

  vfs::directory_iterator dir_begin(const Twine &, std::error_code &error) override {
    error = std::make_error_code(std::errc::operation_not_supported);
    return {};
  }

  // Paths stay as they were written, so that the result does not depend on the directory.
  std::error_code setCurrentWorkingDirectory(const Twine &) override { return {}; }
  llvm::ErrorOr<std::string> getCurrentWorkingDirectory() const override { return "."; }
  std::error_code makeAbsolute(SmallVectorImpl<char> &) const override { return {}; }
};

class ClockWatcher : public PPCallbacks {
  const Host &host;

public:
  explicit ClockWatcher(const Host &host) : host(host) {}

  void MacroExpands(const Token &name, const MacroDefinition &, SourceRange,
                    const MacroArgs *) override {
    const IdentifierInfo *id = name.getIdentifierInfo();
    if (id->isStr("__DATE__") || id->isStr("__TIME__") || id->isStr("__TIMESTAMP__"))
      host.clockRead(host.state);
  }
};

// Clang's own EmitLLVMOnlyAction would also set up a pass pipeline and a target machine.
class EmitModule : public ASTFrontendAction {
  const Host &host;
  llvm::LLVMContext &context;
  CodeGenerator *generator = nullptr;

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &clang, StringRef name) override {
    Preprocessor &preprocessor = clang.getPreprocessor();
    preprocessor.addPPCallbacks(std::make_unique<ClockWatcher>(host));
    preprocessor.setPreprocessToken(true);
    preprocessor.setTokenWatcher([&, read = uint64_t(0)](const Token &token) mutable {
      if (preprocessor.getTokenCount() <= host.tokenLimit && ++read / Rereads <= host.tokenLimit)
        return;
      const SourceManager &sources = preprocessor.getSourceManager();
      std::string place = sources.getExpansionLoc(token.getLocation()).printToString(sources);
      host.tooManyTokens(host.state, Bytes::of(place));
    });
    auto made = CreateLLVMCodeGen(clang, name, context);
    generator = made.get();
    return made;
  }

  void EndSourceFileAction() override { module = generator->ReleaseModule(); }

public:
  std::unique_ptr<llvm::Module> module;

  EmitModule(const Host &host, llvm::LLVMContext &context) : host(host), context(context) {}
};

} // namespace

// Compiles `source`, which is followed by a zero byte, with the options of `clang -cc1`. Returns
// null after an error.
extern "C" LLVMModuleRef cleat_clang(LLVMContextRef context, const char *const *arguments,
                                     size_t argumentCount, Bytes name, Bytes source,
                                     const Host *host, Sink log) {
  std::string printed;
  llvm::raw_string_ostream printer(printed);
  auto invocation = std::make_shared<CompilerInvocation>();
  DiagnosticOptions plain;
  DiagnosticsEngine early(DiagnosticIDs::create(), plain, new TextDiagnosticPrinter(printer, plain));
  if (!CompilerInvocation::CreateFromArgs(*invocation, {arguments, argumentCount}, early)) {
    log.write(printed);
    return nullptr;
  }

  CompilerInstance clang(invocation);
  clang.setVirtualFileSystem(llvm::makeIntrusiveRefCnt<HostFiles>(*host));
  clang.createDiagnostics(new TextDiagnosticPrinter(printer, clang.getDiagnosticOpts()));
  FrontendInputFile input(llvm::MemoryBufferRef(source.text(), name.text()),
                          clang.getFrontendOpts().DashX);

  // CompilerInstance::ExecuteAction would assume a stack of 8 MB, and leave ours for new ones.
  EmitModule action(*host, *llvm::unwrap(context));
  if (clang.createTarget() && action.BeginSourceFile(clang, input)) {
    llvm::consumeError(action.Execute());
    action.EndSourceFile();
  }
  log.write(printed);
  return clang.getDiagnostics().hasErrorOccurred() ? nullptr : llvm::wrap(action.module.release());
}
