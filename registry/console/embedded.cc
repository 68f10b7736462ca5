#include "registry/console/embedded.h"

// The assembler finds `file` on the path that CMakeLists.txt gives it.
#define KNACOS_EMBED(name, file)                 \
  asm(".pushsection .rodata\n"                   \
      "knacos_" #name "_begin: .incbin \"" file  \
      "\"\n"                                     \
      "knacos_" #name "_end: .popsection\n");    \
  extern "C" const char knacos_##name##_begin[]; \
  extern "C" const char knacos_##name##_end[];   \
  const std::string_view name(knacos_##name##_begin, knacos_##name##_end)

namespace knacos::console::embedded {

// Hidden, because the labels are local to this object.
#pragma GCC visibility push(hidden)
KNACOS_EMBED(kPage, "index.html");
KNACOS_EMBED(kIcon, "icon.svg");
KNACOS_EMBED(kScript, "app.js");
KNACOS_EMBED(kScriptGzip, "app.js.gz");
KNACOS_EMBED(kStyles, "app.css");
KNACOS_EMBED(kStylesGzip, "app.css.gz");
#pragma GCC visibility pop

}  // namespace knacos::console::embedded
