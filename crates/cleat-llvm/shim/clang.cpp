// Runs Clang's front end. It sees no file but those that the host gives it.

#include "shim.h"

#include <clang/AST/Attr.h>
#include <clang/Basic/SourceManager.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Lookup.h>
#include <clang/Sema/Sema.h>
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

enum class Excess : uint32_t { Tokens, Nesting };

struct Host {
  void *state;
  Entry (*find)(void *state, Bytes path);
  void (*clockRead)(void *state);
  // Does not return: nothing else can stop Clang in the middle of a macro.
  void (*abandon)(void *state, Excess excess, Bytes place);
  uint64_t tokenLimit;
};

// In constraints.cpp.
void acceptAnyRegister(CompilerInstance &clang);

namespace {

// Some 10,000 levels of nesting without brackets. Clang's time grows with the square of the depth.
constexpr uintptr_t ParserStackBytes = 64 << 20;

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

struct Job {
  ArrayRef<const char *> arguments;
  llvm::MemoryBufferRef source;
  bool isWholeProgram;
  const Host &host;

  bool run(FrontendAction &action, llvm::raw_ostream &log) const;
};

// Keeps the limits. It counts each macro expansion, and a macro's arguments each time they are read.
class Meter : public PPCallbacks {
  const Host &host;
  const SourceManager &sources;
  const uintptr_t stackStart = stackPosition();

  static uintptr_t stackPosition() { return uintptr_t(__builtin_frame_address(0)); }

  void abandon(Excess excess, const Token &token) {
    std::string place = sources.getExpansionLoc(token.getLocation()).printToString(sources);
    host.abandon(host.state, excess, Bytes::of(place));
  }

  void MacroExpands(const Token &name, const MacroDefinition &, SourceRange,
                    const MacroArgs *) override {
    const IdentifierInfo *id = name.getIdentifierInfo();
    if (id->isStr("__DATE__") || id->isStr("__TIME__") || id->isStr("__TIMESTAMP__"))
      host.clockRead(host.state);
    count(name);
  }

  Meter(const Host &host, const SourceManager &sources) : host(host), sources(sources) {}

public:
  uint64_t tokens = 0;

  // The preprocessor owns the meter. Its token watcher must call `count`.
  static Meter &install(const Host &host, Preprocessor &preprocessor) {
    auto *meter = new Meter(host, preprocessor.getSourceManager());
    preprocessor.addPPCallbacks(std::unique_ptr<Meter>(meter));
    preprocessor.setPreprocessToken(true);
    return *meter;
  }

  void count(const Token &token) {
    if (++tokens > host.tokenLimit)
      abandon(Excess::Tokens, token);
    if (stackPosition() + ParserStackBytes < stackStart)
      abandon(Excess::Nesting, token);
  }
};

class CountTokens : public PreprocessorFrontendAction {
  const Host &host;

  void ExecuteAction() override {
    Preprocessor &preprocessor = getCompilerInstance().getPreprocessor();
    Meter &meter = Meter::install(host, preprocessor);
    preprocessor.setTokenWatcher([&meter](const Token &token) { meter.count(token); });
    preprocessor.EnterMainSourceFile();
    preprocessor.LexTokensUntilEOF();
  }

public:
  explicit CountTokens(const Host &host) : host(host) {}
};

// Clang declares a built-in function only when it finds no other declaration of the name, so a
// program's own overload of `sqrt` would hide all the others. This puts them beside it.
class OverloadMerger {
  llvm::SmallPtrSet<const IdentifierInfo *, 16> merged;

public:
  void see(const Token &token, Sema &sema) {
    if (token.isNot(tok::identifier))
      return;
    IdentifierInfo *name = token.getIdentifierInfo();
    auto found = sema.IdResolver.begin(name);
    if (found == sema.IdResolver.end())
      return;
    auto *own = dyn_cast<FunctionDecl>(*found);
    if (!own || own->isImplicit() || own->isLocalExternDecl() ||
        !own->hasAttr<OverloadableAttr>() || !merged.insert(name).second)
      return;
    LookupResult builtIns(sema, name, token.getLocation(), Sema::LookupOrdinaryName);
    builtIns.suppressDiagnostics();
    sema.LookupBuiltin(builtIns);
    for (NamedDecl *builtIn : builtIns) {
      if (builtIn->getAsFunction() && !sema.IsOverload(builtIn->getAsFunction(), own, false))
        continue;
      sema.TUScope->AddDecl(builtIn);
      sema.IdResolver.AddDecl(builtIn);
    }
  }
};

// Decides which definitions the code generator, which sees each one next, must emit.
class RootMarker : public ASTConsumer {
  const bool isWholeProgram;

  bool HandleTopLevelDecl(DeclGroupRef group) override {
    for (Decl *declaration : group) {
      auto *function = dyn_cast<FunctionDecl>(declaration);
      if (!function || !function->doesThisDeclarationHaveABody())
        continue;
      if (function->hasAttr<DeviceKernelAttr>()) {
        function->setInlineSpecified(false);
      } else if (isWholeProgram) {
        // Internal functions are emitted only if they are used, and most of a library's are not.
        for (FunctionDecl *each : function->redecls()) {
          each->addAttr(InternalLinkageAttr::CreateImplicit(function->getASTContext()));
          each->invalidateCachedLinkage();
        }
      }
    }
    return true;
  }

public:
  explicit RootMarker(bool isWholeProgram) : isWholeProgram(isWholeProgram) {}
};

// Clang's own EmitLLVMOnlyAction would also set up a pass pipeline and a target machine.
class EmitModule : public ASTFrontendAction {
  const Job &job;
  llvm::LLVMContext &context;
  CodeGenerator *generator = nullptr;
  OverloadMerger merger;
  bool hasCounted = false;

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &clang, StringRef name) override {
    Meter &meter = Meter::install(job.host, clang.getPreprocessor());
    clang.getPreprocessor().setTokenWatcher([this, &meter, &clang](const Token &token) {
      meter.count(token);
      // Compiling up to the limit would take ten times as long as counting up to it.
      if (meter.tokens > job.host.tokenLimit / 16 && !std::exchange(hasCounted, true)) {
        CountTokens ahead(job.host);
        job.run(ahead, llvm::nulls());
      }
      if (clang.hasSema())
        merger.see(token, clang.getSema());
    });
    auto made = CreateLLVMCodeGen(clang, name, context);
    generator = made.get();
    std::vector<std::unique_ptr<ASTConsumer>> consumers;
    consumers.push_back(std::make_unique<RootMarker>(job.isWholeProgram));
    consumers.push_back(std::move(made));
    return std::make_unique<MultiplexConsumer>(std::move(consumers));
  }

  void EndSourceFileAction() override { module = generator->ReleaseModule(); }

public:
  std::unique_ptr<llvm::Module> module;

  EmitModule(const Job &job, llvm::LLVMContext &context) : job(job), context(context) {}
};

bool Job::run(FrontendAction &action, llvm::raw_ostream &log) const {
  auto invocation = std::make_shared<CompilerInvocation>();
  DiagnosticOptions plain;
  DiagnosticsEngine early(DiagnosticIDs::create(), plain, new TextDiagnosticPrinter(log, plain));
  if (!CompilerInvocation::CreateFromArgs(*invocation, arguments, early))
    return false;

  CompilerInstance clang(invocation);
  clang.setVirtualFileSystem(llvm::makeIntrusiveRefCnt<HostFiles>(host));
  clang.createDiagnostics(new TextDiagnosticPrinter(log, clang.getDiagnosticOpts()));
  // CompilerInstance::ExecuteAction would assume a stack of 8 MB, and leave ours for new ones.
  FrontendInputFile input(source, clang.getFrontendOpts().DashX);
  if (!clang.createTarget())
    return false;
  acceptAnyRegister(clang);
  if (!action.BeginSourceFile(clang, input))
    return false;
  llvm::consumeError(action.Execute());
  action.EndSourceFile();
  return !clang.getDiagnostics().hasErrorOccurred();
}

} // namespace

// Compiles `source`, which is followed by a zero byte, with the options of `clang -cc1`. Returns
// null after an error.
extern "C" LLVMModuleRef cleat_clang(LLVMContextRef context, const char *const *arguments,
                                     size_t argumentCount, Bytes name, Bytes source,
                                     bool isWholeProgram, const Host *host, Sink log) {
  Job job{{arguments, argumentCount}, {source.text(), name.text()}, isWholeProgram, *host};
  EmitModule action(job, *llvm::unwrap(context));
  std::string printed;
  llvm::raw_string_ostream printer(printed);
  bool succeeded = job.run(action, printer);
  log.write(printed);
  return succeeded ? llvm::wrap(action.module.release()) : nullptr;
}
