// The structs of seq/model.h, field by field, so that they can be written out for a processor whose pointers
// are not this one's.
#pragma once

#include "codegen/builder.h"

typedef enum {
  RECORD_INT32,
  RECORD_INT64,
  RECORD_FLOAT,
  RECORD_TEXT,
  RECORD_ADDRESS,
  RECORD_STRUCT
} RecordKind;

typedef struct Record Record;

// How many items a field points to, if it is not the offset of an int32 that says so.
enum { NOT_A_LIST = -1, ONE_OR_NONE = -2, ONE_FOR_EACH_PORT = -3 };

typedef struct {
  const char *name;
  size_t offset, size; // on this processor. A field that is larger than its record is an array
  const Record *record;
  ptrdiff_t count;
} RecordField;

struct Record {
  const char *name;
  RecordKind kind;
  size_t size, alignment;
  const RecordField *fields;
  int field_count;
};

extern const Record model_record, frame_record, operand_record;

LLVMTypeRef record_type(Emitter *e, const Record *record);
// The address of the field that has this offset here.
LLVMValueRef record_field(Emitter *e, const Record *record, LLVMValueRef address, size_t offset);

// `links` leads from the address of a field that is to point to a function, to that.
void link_field(Emitter *e, Map *links, const void *field, LLVMValueRef function);
// Defines `seq_model`, with the emitter's suffix.
LLVMValueRef emit_model(Emitter *e, const SeqModel *model, const Map *links);
