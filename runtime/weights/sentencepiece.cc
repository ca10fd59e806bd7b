#include "weights/sentencepiece.h"

#include <resolv.h>
#include <sentencepiece_processor.h>
#include <sentencepiece_trainer.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string_view>

struct SeqPieces : sentencepiece::SentencePieceProcessor {};

namespace {

constexpr std::string_view reserved = SEQ_PIECES_RESERVED;

class Lines : public sentencepiece::SentenceIterator {
public:
  Lines(const char *start, size_t length) : rest(start), end(start + length) { Lines::Next(); }
  bool done() const override { return is_done; }
  const std::string &value() const override { return line; }
  sentencepiece::util::Status status() const override { return {}; }
  void Next() override {
    is_done = rest == end;
    if (is_done) return;
    line = rest;
    rest += line.size() + 1;
    for (size_t at = 0; (at = line.find(reserved, at)) != std::string::npos;)
      line.replace(at, reserved.size(), reserved.size(), ' ');
  }

private:
  const char *rest, *end;
  std::string line;
  bool is_done = false;
};

SeqPieces *refuse(const char *reason, SeqError *error) {
  std::snprintf(error->message, sizeof error->message, "%s", reason);
  return nullptr;
}

SeqPieces *load(const std::string &model, SeqError *error) {
  auto pieces = std::make_unique<SeqPieces>();
  const auto status = pieces->LoadFromSerializedProto(model);
  return status.ok() ? pieces.release() : refuse(status.error_message(), error);
}

} // namespace

SeqPieces *seq_pieces_learn(const char *lines, size_t length, int32_t size, SeqError *error) try {
  std::unordered_map<std::string, std::string> settings = {
      {"vocab_size", std::to_string(size)},
      {"hard_vocab_limit", "false"}, // a small corpus has fewer
      {"unk_id", "0"},
      {"eos_id", "1"},
      {"bos_id", "-1"},
      {"character_coverage", "1"},
      {"normalization_rule_name", "identity"}, // the text is NFC already, and must come back as it was
      {"max_sentence_length", "1073741824"},
      {"input_sentence_size", "2000000"}, // a random sample, which bounds the memory
      {"num_threads", "4"},               // fixed, since the order of its sums decides ties
      {"minloglevel", "2"},
  };
  if (std::string_view(lines, length).find(reserved) != std::string_view::npos)
    settings.emplace("user_defined_symbols", reserved);
  sentencepiece::SetRandomGeneratorSeed(1);
  Lines sentences(lines, length);
  std::string model;
  const auto status = sentencepiece::SentencePieceTrainer::Train(settings, &sentences, &model);
  return status.ok() ? load(model, error) : refuse(status.error_message(), error);
} catch (const std::exception &failure) {
  return refuse(failure.what(), error);
}

SeqPieces *seq_pieces_from_base64(const char *text, SeqError *error) try {
  std::string model(std::strlen(text), '\0');
  const int length = b64_pton(text, reinterpret_cast<unsigned char *>(model.data()), model.size());
  if (length < 0) return refuse("it is not base64", error);
  model.resize(static_cast<size_t>(length));
  return load(model, error);
} catch (const std::exception &failure) {
  return refuse(failure.what(), error);
}

void seq_pieces_free(SeqPieces *pieces) { delete pieces; }

char *seq_pieces_to_base64(const SeqPieces *pieces) try {
  const std::string model = pieces->serialized_model_proto();
  const size_t room = ((model.size() + 2) / 3 * 4) + 1;
  char *text = static_cast<char *>(std::malloc(room));
  if (text) b64_ntop(reinterpret_cast<const unsigned char *>(model.data()), model.size(), text, room);
  return text;
} catch (const std::bad_alloc &) {
  return nullptr;
}

int32_t seq_pieces_count(const SeqPieces *pieces) { return pieces->GetPieceSize(); }

const char *seq_pieces_spelling(const SeqPieces *pieces, int32_t piece) {
  return pieces->IdToPiece(piece).c_str();
}

int64_t seq_pieces_encode(const SeqPieces *pieces, const char *text, size_t length, int32_t *tokens) try {
  const std::vector<int> found = pieces->EncodeAsIds({text, length});
  const size_t count = std::min(found.size(), length + 1);
  std::copy_n(found.begin(), count, tokens);
  return static_cast<int64_t>(count);
} catch (const std::bad_alloc &) {
  return -1;
}
