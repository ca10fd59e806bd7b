#include "lsp/workspace.h"

#include "driver/cache.h"
#include "driver/tools.h"
#include "lsp/protocol.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

Document *find_document(const Workspace *workspace, const char *uri) {
  Document *document = workspace->documents;
  while (document && strcmp(document->uri, uri) != 0) document = document->next;
  return document;
}

void uncheck_documents(const Workspace *workspace) {
  for (Document *document = workspace->documents; document; document = document->next)
    document->is_checked = false;
}

static const char *real_path(Arena *arena, const char *path) {
  char resolved[PATH_MAX];
  return arena_format(arena, "%s", realpath(path, resolved) ? resolved : path);
}

void store_document(Workspace *workspace, const char *uri, const json_t *text) {
  close_document(workspace, uri);
  Arena *arena = arena_new();
  size_t length = json_string_length(text);
  const Source *source = source_new(arena, real_path(arena, path_of_uri(arena, uri)),
                                    arena_copy(arena, json_string_value(text), length + 1), (int)length);
  workspace->documents =
      NEW(arena, Document, arena, arena_format(arena, "%s", uri), source, .next = workspace->documents);
}

void close_document(Workspace *workspace, const char *uri) {
  uncheck_documents(workspace);
  Document **link = &workspace->documents;
  while (*link && strcmp((*link)->uri, uri) != 0) link = &(*link)->next;
  const Document *document = *link;
  if (!document) return;
  *link = document->next;
  arena_free(document->arena);
}

Program *load_request(const Request *request, Diagnostics *diagnostics) {
  Sources sources = {0};
  PUSH(request->arena, sources, request->source);
  for (const Document *document = request->workspace->documents; document; document = document->next)
    PUSH(request->arena, sources, document->source);
  return load_edited(request->arena, sources, diagnostics);
}

// Each text of the prelude has a folder of its own, as several versions of seqc may share the cache.
static const char *write_prelude(Arena *arena, const Source *prelude) {
  const char *name = arena_format(arena, "%016" PRIx64 "/prelude.seq", hash_text(HASH_START, prelude->text));
  const char *path = path_in_cache(arena, "preludes", name, &(Diagnostics){.arena = arena});
  struct stat status;
  if (!path || (stat(path, &status) == 0 && status.st_size == prelude->length)) return path;
  unlink(path);
  return write_bytes(path, (Code){prelude->text, (size_t)prelude->length}) && chmod(path, 0444) == 0 ? path
                                                                                                     : NULL;
}

static const char *uri_of_source(const Request *request, const Source *source) {
  for (const Document *document = request->workspace->documents; document; document = document->next)
    if (!strcmp(document->source->name, source->name)) return document->uri;
  const char *path = source->is_prelude ? write_prelude(request->arena, source) : source->name;
  return path ? uri_of_path(request->arena, real_path(request->arena, path)) : NULL;
}

json_t *describe_location(const Request *request, Span span) {
  const char *uri = span.source ? uri_of_source(request, span.source) : NULL;
  return uri ? json_pack("{ss so}", "uri", uri, "range", range_of_span(span)) : NULL;
}
