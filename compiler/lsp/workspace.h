// The texts that an editor has open. They stand in for the files, saved or not.
#pragma once

#include "elaborate/elaborate.h"

#include <jansson.h>

typedef struct Document {
  Arena *arena; // its own
  const char *uri;
  const Source *source; // named by its file's real path
  bool is_checked;      // its diagnostics have been sent
  struct Document *next;
} Document;

// Starts as {0}.
typedef struct {
  Document *documents;
} Workspace;

Document *find_document(const Workspace *workspace, const char *uri);
// Opens it, or replaces its text. As any may import it, all are then to be checked again.
void store_document(Workspace *workspace, const char *uri, const json_t *text);
void close_document(Workspace *workspace, const char *uri);
void uncheck_documents(const Workspace *workspace);

// One question about one document. Nothing that is made for it outlives the arena.
typedef struct {
  Arena *arena;
  const Workspace *workspace;
  const Source *source;
  int offset; // of the cursor
} Request;

// As load_edited, with the request's source for the main file.
Program *load_request(const Request *request, Diagnostics *diagnostics);
// The protocol's Location. The prelude is written to the cache, to have one.
json_t *describe_location(const Request *request, Span span);

// The answers. NULL stands for the protocol's null.
json_t *list_problems(const Request *request);
json_t *answer_hover(const Request *request);
json_t *answer_definition(const Request *request);
json_t *answer_completion(const Request *request);
