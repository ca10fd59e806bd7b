// Runs a Mach-O executable under Linux, with glibc in libSystem's place. The program is mapped where it was
// linked, so that no pointer needs a rebase. It must call nothing variadic, as Apple's arm64 does that its
// own way.
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SYMBOLS = 2, DYNAMIC_SYMBOLS = 0xb, SEGMENT = 0x19, MAIN = 0x28, NEEDED_BY_DYLD = 0x7fffffff };
enum { SECTION_TYPE = 0xff, POINTERS = 6, LAZY_POINTERS = 7, LOCAL_SYMBOL_BIT = 31 };

typedef struct {
  uint32_t magic, cpu, subtype, kind, command_count, command_bytes, flags, reserved;
} Header;

typedef struct {
  char name[16], segment[16];
  uint64_t address, bytes;
  uint32_t offset, alignment, relocations, relocation_count, flags, first_indirect, reserved[2];
} Section;

typedef struct {
  uint32_t kind, bytes;
  union {
    struct {
      char name[16];
      uint64_t address, bytes, offset, file_bytes;
      uint32_t most_access, access, section_count, flags;
    } segment; // its sections follow
    struct {
      uint32_t offset, count, names;
    } symbols;
    struct {
      uint32_t others[12], indirect;
    } dynamic;
    uint64_t entry;
  };
} Command;

typedef struct {
  uint32_t name, others[3];
} Symbol;

static void require(int holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "run_mach_o: cannot %s\n", what);
  exit(1);
}

// The next of a kind, or the first after NULL.
static const Command *find(const char *file, uint32_t kind, const Command *after) {
  const char *at = after ? (const char *)after + after->bytes : file + sizeof(Header);
  for (; at < file + sizeof(Header) + ((const Header *)file)->command_bytes;
       at += ((const Command *)at)->bytes)
    if ((((const Command *)at)->kind & NEEDED_BY_DYLD) == kind) return (const Command *)at;
  return NULL;
}

// `pointers` is where the section has been mapped.
static void bind(const char *file, const Section *section, void **pointers) {
  const Command *table = find(file, SYMBOLS, NULL);
  const Symbol *symbols = (const Symbol *)(file + table->symbols.offset);
  const uint32_t *indirect = (const uint32_t *)(file + find(file, DYNAMIC_SYMBOLS, NULL)->dynamic.indirect);
  for (size_t i = 0; i < section->bytes / sizeof *pointers; i++) {
    uint32_t symbol = indirect[section->first_indirect + i];
    if (symbol >> LOCAL_SYMBOL_BIT) continue;
    pointers[i] = dlsym(RTLD_DEFAULT, file + table->symbols.names + symbols[symbol].name + 1); // less its `_`
  }
}

int main(int argc, char **argv) {
  int descriptor = argc == 2 ? open(argv[1], O_RDONLY) : -1;
  require(descriptor >= 0, "open the program");
  const char *file =
      mmap(NULL, (size_t)lseek(descriptor, 0, SEEK_END), PROT_READ, MAP_PRIVATE, descriptor, 0);
  require(file != MAP_FAILED, "read the program");
  char *text = NULL;
  for (const Command *command = NULL; (command = find(file, SEGMENT, command));) {
    if (!command->segment.access) continue;          // __PAGEZERO
    char *wanted = (char *)command->segment.address; // NOLINT(performance-no-int-to-ptr)
    char *start =
        mmap(wanted, command->segment.bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(start == wanted && pread(descriptor, start, command->segment.file_bytes,
                                     (off_t)command->segment.offset) == (ssize_t)command->segment.file_bytes,
            "map a segment");
    if (!text) text = start;
    const Section *sections = (const Section *)(command + 1);
    for (const Section *section = sections; section < sections + command->segment.section_count; section++)
      if ((section->flags & SECTION_TYPE) == POINTERS || (section->flags & SECTION_TYPE) == LAZY_POINTERS)
        bind(file, section, (void **)(start + (section->address - command->segment.address)));
    require(mprotect(start, command->segment.bytes, (int)command->segment.access) == 0, "protect a segment");
  }
  require(text != NULL, "find its code");
  return ((int (*)(void))(text + find(file, MAIN, NULL)->entry))();
}
