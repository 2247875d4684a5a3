// What Cleat needs from Clang, lld and LLVM that their C APIs lack. Each function's Rust side, in
// ../src, repeats its declaration.

#pragma once

#include <llvm/ADT/StringRef.h>

// Bytes that the other side owns.
struct Bytes {
  const char *start;
  size_t size;

  static Bytes of(llvm::StringRef text) { return {text.data(), text.size()}; }
  llvm::StringRef text() const { return {start, size}; }
};

// Appends to a Rust Vec<u8>.
struct Sink {
  void *vector;
  void (*append)(void *vector, Bytes bytes);

  void write(llvm::StringRef text) const { append(vector, Bytes::of(text)); }
};
