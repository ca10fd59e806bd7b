#include "driver/cache.h"

#include "common/replacement.h"
#include "driver/c_build.h"
#include "driver/link.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { MOST_CACHED_BYTES = 128 << 20, MOST_IDLE_SECONDS = 30 * 24 * 3600, LONGEST_BUILD_SECONDS = 3600 };

static bool make_folders(char *path) {
  for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    bool exists = mkdir(path, 0700) == 0 || errno == EEXIST;
    *slash = '/';
    if (!exists) return false;
  }
  return true;
}

const char *path_in_cache(Arena *arena, const char *folder, const char *name, Diagnostics *diagnostics) {
  const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
  if (!cache || !*cache) cache = home && *home ? arena_format(arena, "%s/.cache", home) : NULL;
  char *path = cache ? arena_format(arena, "%s/seq/%s/%s", cache, folder, name) : NULL;
  if (path && make_folders(path)) return path;
  add_help(path ? error_at(diagnostics, NOWHERE, "cannot make %s/seq/%s: %s", cache, folder, strerror(errno))
                : error_at(diagnostics, NOWHERE, "there is no folder for the cache, as HOME is not set"),
           "set XDG_CACHE_HOME to a folder that you can write to, or use `seqc build`");
  return NULL;
}

const char *cached_path(Arena *arena, const Program *program, Strings definitions, const Target *target,
                        const char *kind, Diagnostics *diagnostics) {
  struct stat compiler = {0};
  stat("/proc/self/exe", &compiler);
  uint64_t hash = hash_text(
      HASH_START,
      arena_format(arena, "%s %jd %jd %ld %s %s %d %d %d %s", SEQ_VERSION, (intmax_t)compiler.st_size,
                   (intmax_t)compiler.st_mtim.tv_sec, compiler.st_mtim.tv_nsec, target->cpu, target->features,
                   target->optimises, (int)target->precision, (int)target->device, kind));
  const char *bundled = bundled_libraries(arena); // an executable holds this path
  if (bundled) hash = hash_text(hash, bundled);
  EACH(module, program->modules) // a profile gives the files' names
    hash = hash_text(hash_text(hash, base_name(module->file->source->name)), module->file->source->text);
  EACH(definition, definitions) hash = hash_text(hash, definition);
  hash = hash_c_files(arena, program, target, hash);
  return path_in_cache(arena, "models", arena_format(arena, "%016" PRIx64, hash), diagnostics);
}

bool use_cached(const char *path) {
  utimensat(AT_FDCWD, path, NULL, 0);
  return access(path, X_OK) == 0;
}

typedef struct {
  const char *path;
  struct stat status;
} CacheEntry;

static int newest_first(const void *one, const void *other) {
  time_t a = ((const CacheEntry *)one)->status.st_mtime, b = ((const CacheEntry *)other)->status.st_mtime;
  return (a < b) - (a > b);
}

void trim_cache(Arena *arena, const char *path) {
  const char *folder = arena_format(arena, "%.*s", (int)(base_name(path) - path), path);
  DIR *listing = opendir(folder);
  if (!listing) return;
  LIST(CacheEntry) entries = {0};
  for (const struct dirent *found; (found = readdir(listing));) {
    CacheEntry entry = {.path = arena_format(arena, "%s%s", folder, found->d_name)};
    if (found->d_name[0] != '.' && lstat(entry.path, &entry.status) == 0) PUSH(arena, entries, entry);
  }
  closedir(listing);
  if (entries.count) qsort(entries.items, (size_t)entries.count, sizeof(CacheEntry), newest_first);
  off_t bytes = 0;
  EACH(entry, entries) {
    time_t idle = time(NULL) - entry.status.st_mtime;
    bytes += entry.status.st_size;
    // A folder is another build's, which is at work or was killed.
    bool is_stale = S_ISDIR(entry.status.st_mode) ? idle > LONGEST_BUILD_SECONDS
                                                  : idle > MOST_IDLE_SECONDS || bytes > MOST_CACHED_BYTES;
    if (is_stale && strcmp(entry.path, path) != 0) seq_remove_tree(entry.path);
  }
}
