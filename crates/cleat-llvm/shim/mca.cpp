// Reads assembly, and asks LLVM's machine model (that of llvm-mca) what it costs.

#include "shim.h"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/Constant.h>
#include <llvm/IR/Instruction.h>
#include <llvm/MC/MCAsmBackend.h>
#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCCodeEmitter.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCObjectFileInfo.h>
#include <llvm/MC/MCObjectWriter.h>
#include <llvm/MC/MCParser/MCAsmParser.h>
#include <llvm/MC/MCParser/MCTargetAsmParser.h>
#include <llvm/MC/MCStreamer.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/MCA/Context.h>
#include <llvm/MCA/InstrBuilder.h>
#include <llvm/Support/SourceMgr.h>

using namespace llvm;

struct Subtarget {
  Bytes triple, processor, features;
};

// The cycles for which an instruction keeps all units of a port busy.
struct Pressure {
  unsigned port;
  float cycles;
};

struct Facts {
  size_t line;
  bool isModelled, loads, stores;
  unsigned latency, microOperations;
  // Register units.
  const unsigned *reads, *writes;
  const Pressure *pressures;
  size_t readCount, writeCount, pressureCount;
};

namespace {

// What parsing one text takes.
struct Session {
  Triple triple;
  const Target *target;
  MCTargetOptions options;
  SourceMgr sources;
  std::unique_ptr<MCRegisterInfo> registers;
  std::unique_ptr<MCAsmInfo> syntax;
  std::unique_ptr<MCSubtargetInfo> subtarget;
  std::unique_ptr<MCInstrInfo> opcodes;
  std::unique_ptr<MCContext> context;
  std::unique_ptr<MCObjectFileInfo> sections;

  Session(Subtarget wanted, Bytes text) : triple(wanted.triple.text()) {
    std::string error;
    target = TargetRegistry::lookupTarget(triple, error);
    sources.AddNewSourceBuffer(MemoryBuffer::getMemBufferCopy(text.text()), SMLoc());
    sources.setDiagHandler([](const SMDiagnostic &, void *) {});
    registers.reset(target->createMCRegInfo(triple));
    syntax.reset(target->createMCAsmInfo(*registers, triple, options));
    subtarget.reset(
        target->createMCSubtargetInfo(triple, wanted.processor.text(), wanted.features.text()));
    opcodes.reset(target->createMCInstrInfo());
    context = std::make_unique<MCContext>(triple, syntax.get(), registers.get(), subtarget.get(),
                                          &sources, &options);
    sections.reset(target->createMCObjectFileInfo(*context, /*PIC=*/true));
    context->setObjectFileInfo(sections.get());
  }

  // Returns whether all of the text was understood.
  bool parse(MCStreamer &streamer, bool finish) {
    std::unique_ptr<MCAsmParser> parser(createMCAsmParser(sources, *context, streamer, *syntax));
    std::unique_ptr<MCTargetAsmParser> own(
        target->createMCAsmParser(*subtarget, *parser, *opcodes, options));
    if (!own)
      return false;
    parser->setTargetParser(*own);
    return !parser->Run(/*NoInitialTextSection=*/false, /*NoFinalize=*/!finish);
  }
};

// Keeps the instruction of each line. A prefix, such as `lock`, gives way to what follows it.
struct Collector : MCStreamer {
  const SourceMgr &sources;
  std::vector<std::optional<MCInst>> lines;

  Collector(Session &session) : MCStreamer(*session.context), sources(session.sources) {}

  void emitInstruction(const MCInst &instruction, const MCSubtargetInfo &) override {
    lines.resize(sources.FindLineNumber(getStartTokLoc()));
    lines.back() = instruction;
  }
  bool emitSymbolAttribute(MCSymbol *, MCSymbolAttr) override { return true; }
  void emitCommonSymbol(MCSymbol *, uint64_t, Align) override {}
};

// Notes the cycle in which each instruction retires.
struct Clock : mca::HWEventListener {
  unsigned cycle = 0;
  MutableArrayRef<unsigned> retired;

  void onCycleEnd() override { ++cycle; }
  using mca::HWEventListener::onEvent;
  void onEvent(const mca::HWInstructionEvent &event) override {
    if (event.Type == mca::HWInstructionEvent::Retired)
      retired[event.IR.getSourceIndex()] = cycle;
  }
};

} // namespace

struct Listing : Session {
  using Session::Session;
  std::vector<std::optional<MCInst>> lines;

  const MCSchedClassDesc *timingOf(const MCInst &instruction) const {
    const MCSchedModel &model = subtarget->getSchedModel();
    const MCInstrDesc &description = opcodes->get(instruction.getOpcode());
    if (!model.hasInstrSchedModel() || description.isCall() || description.isReturn())
      return nullptr;
    unsigned id = description.getSchedClass();
    while (id && model.getSchedClassDesc(id)->isVariant())
      id = subtarget->resolveVariantSchedClass(id, &instruction, opcodes.get(),
                                               model.getProcessorID());
    return id && model.getSchedClassDesc(id)->isValid() ? model.getSchedClassDesc(id) : nullptr;
  }
};

// Reads one instruction from each line. Lines that it does not understand are left out.
extern "C" Listing *cleat_listing_read(Subtarget subtarget, Bytes text) {
  auto *listing = new Listing(subtarget, text);
  Collector collector(*listing);
  listing->target->createNullTargetStreamer(collector);
  listing->parse(collector, /*finish=*/false);
  listing->lines = std::move(collector.lines);
  return listing;
}

extern "C" void cleat_listing_free(Listing *listing) { delete listing; }

// Writes the names of register units and of ports, each followed by a comma. Returns the
// micro-operations that the processor takes in a cycle, or 0 if there is no model of it.
extern "C" unsigned cleat_listing_names(const Listing *listing, Sink units, Sink ports) {
  const MCRegisterInfo &registers = *listing->registers;
  for (MCRegUnit unit : registers.regunits()) {
    units.write(registers.getName(*MCRegUnitRootIterator(unit, &registers)));
    units.write(",");
  }
  const MCSchedModel &model = listing->subtarget->getSchedModel();
  if (!model.hasInstrSchedModel())
    return 0;
  for (unsigned port = 0; port < model.getNumProcResourceKinds(); ++port) {
    ports.write(model.getProcResource(port)->Name);
    ports.write(",");
  }
  return model.IssueWidth;
}

extern "C" void cleat_listing_describe(const Listing *listing, void *state,
                                       void (*receive)(void *state, const Facts *)) {
  const MCSubtargetInfo &subtarget = *listing->subtarget;
  for (size_t line = 0; line < listing->lines.size(); ++line) {
    const std::optional<MCInst> &instruction = listing->lines[line];
    if (!instruction)
      continue;
    const MCInstrDesc &description = listing->opcodes->get(instruction->getOpcode());
    SmallVector<unsigned, 32> reads, writes;
    auto add = [&](MCRegister reg, bool isWritten) {
      for (MCRegUnit unit : listing->registers->regunits(reg))
        (isWritten ? writes : reads).push_back(static_cast<unsigned>(unit));
    };
    for (auto [index, operand] : enumerate(*instruction))
      if (operand.isReg() && operand.getReg())
        add(operand.getReg(), index < description.getNumDefs());
    for (MCPhysReg reg : description.implicit_uses())
      add(reg, false);
    for (MCPhysReg reg : description.implicit_defs())
      add(reg, true);

    SmallVector<Pressure, 16> pressures;
    const MCSchedClassDesc *timing = listing->timingOf(*instruction);
    if (timing)
      for (const MCWriteProcResEntry &use : make_range(subtarget.getWriteProcResBegin(timing),
                                                       subtarget.getWriteProcResEnd(timing))) {
        float units = subtarget.getSchedModel().getProcResource(use.ProcResourceIdx)->NumUnits;
        pressures.push_back({use.ProcResourceIdx, (use.ReleaseAtCycle - use.AcquireAtCycle) / units});
      }
    int latency = timing ? MCSchedModel::computeInstrLatency(subtarget, *timing) : 0;
    Facts facts{line,
                timing != nullptr,
                description.mayLoad(),
                description.mayStore(),
                unsigned(std::max(latency, 0)),
                timing ? unsigned(timing->NumMicroOps) : 0,
                reads.data(),
                writes.data(),
                pressures.data(),
                reads.size(),
                writes.size(),
                pressures.size()};
    receive(state, &facts);
  }
}

// Runs the modelled instructions on `lines` as a loop. `retired` gets a cycle for each instruction
// of each iteration. Returns whether the model could do it.
extern "C" bool cleat_listing_simulate(const Listing *listing, const size_t *lines, size_t count,
                                       unsigned iterations, unsigned *retired) {
  const MCSubtargetInfo &subtarget = *listing->subtarget;
  const MCInstrInfo &opcodes = *listing->opcodes;
  std::unique_ptr<MCInstrAnalysis> analysis(listing->target->createMCInstrAnalysis(&opcodes));
  mca::InstrumentManager instruments(subtarget, opcodes, false);
  mca::InstrBuilder builder(subtarget, opcodes, *listing->registers, analysis.get(), instruments, 0);
  std::vector<std::unique_ptr<mca::Instruction>> sequence;
  for (size_t line : ArrayRef(lines, count)) {
    if (line >= listing->lines.size() || !listing->lines[line])
      return false;
    auto made = builder.createInstruction(*listing->lines[line], {});
    if (errorToBool(made.takeError()))
      return false;
    sequence.push_back(std::move(*made));
  }
  mca::Context hardware(*listing->registers, subtarget);
  mca::CircularSourceMgr source(sequence, iterations);
  mca::CustomBehaviour behaviour(subtarget, source, opcodes);
  mca::PipelineOptions options(0, 0, 0, 0, 0, 0, /*NoAlias=*/true);
  auto pipeline = hardware.createDefaultPipeline(options, source, behaviour);
  Clock clock;
  clock.retired = {retired, count * iterations};
  pipeline->addEventListener(&clock);
  return !errorToBool(pipeline->run().takeError());
}

// Makes an object file. Returns whether all of the text was understood.
extern "C" bool cleat_assemble(Subtarget subtarget, Bytes text, Sink object) {
  Session session(subtarget, text);
  const Target &target = *session.target;
  std::unique_ptr<MCAsmBackend> backend(
      target.createMCAsmBackend(*session.subtarget, *session.registers, session.options));
  if (!backend)
    return false;
  SmallString<0> bytes;
  raw_svector_ostream stream(bytes);
  auto writer = backend->createObjectWriter(stream);
  std::unique_ptr<MCCodeEmitter> emitter(
      target.createMCCodeEmitter(*session.opcodes, *session.context));
  std::unique_ptr<MCStreamer> streamer(
      target.createMCObjectStreamer(session.triple, *session.context, std::move(backend),
                                    std::move(writer), std::move(emitter), *session.subtarget));
  streamer->setUseAssemblerInfoForParsing(true);
  bool understood = session.parse(*streamer, /*finish=*/true);
  object.write(bytes);
  return understood;
}

// Writes the names of an architecture's processors, each followed by a comma.
extern "C" void cleat_processor_names(Bytes tripleName, Sink names) {
  Triple triple(tripleName.text());
  std::string error;
  const Target *target = TargetRegistry::lookupTarget(triple, error);
  if (!target)
    return;
  std::unique_ptr<MCSubtargetInfo> info(target->createMCSubtargetInfo(triple, "", ""));
  for (const SubtargetSubTypeKV &processor : info->getAllProcessorDescriptions()) {
    names.write(processor.Key);
    names.write(",");
  }
}

// The result of an instruction for constant operands, or null.
extern "C" LLVMValueRef cleat_evaluate(LLVMValueRef wrapped, LLVMValueRef *operands) {
  Instruction *instruction = unwrap<Instruction>(wrapped);
  unsigned count = instruction->getNumOperands();
  return wrap(ConstantFoldInstOperands(instruction, {unwrap<Constant>(operands, count), count},
                                       instruction->getDataLayout()));
}
