/** @file
 * Speech models and encoders. A part of clattn.hpp. */
#ifndef CLATTN_CPP_SPEECH_HPP
#define CLATTN_CPP_SPEECH_HPP

#include <vector>

#include "clattn/clattn_speech.h"
#include "clattn/cpp/core.hpp"

namespace clattn {

/** A speech model's weights on the device. */
class Model : public Owner<clattn_model> {
  public:
    Model(const Context &context, const std::string &folder)
        : Owner(make(clattn_model_load, context.get(), folder.c_str()), clattn_model_destroy,
                context.share()) {}
};

/** Encoder's constructors set its model and output. */
using EncoderDesc = Sized<clattn_encoder_desc>;

/** A word of a transcript. */
struct Word {
    std::string text;
    double start, end, confidence;
};

/** One recording: push samples, and read between pushes and after the finish. */
class Encoder : public Owner<clattn_encoder> {
  public:
    /** For hidden states, log-probabilities or words. */
    Encoder(const Context &context, const Model &model, clattn_output output,
            const EncoderDesc &desc = {})
        : Owner(start(context, model.get(), output, desc), clattn_encoder_destroy, model.share()) {}

    /** For log-mel frames. */
    Encoder(const Context &context, clattn_output output, const EncoderDesc &desc = {})
        : Owner(start(context, nullptr, output, desc), clattn_encoder_destroy, context.share()) {}

    clattn_encoder_info info() const {
        Sized<clattn_encoder_info> known;
        check(clattn_encoder_get_info(get(), &known));
        return known;
    }

    void push(const float *samples, size_t count) {
        check(clattn_encoder_push(get(), samples, static_cast<int64_t>(count)));
    }

    template <class Container> void push(const Container &samples) {
        push(std::data(samples), std::size(samples));
    }

    void finish() { check(clattn_encoder_finish(get())); }

    /** All frames that can be computed now, each of `info().width` floats. */
    std::vector<float> read() {
        const size_t width = static_cast<size_t>(info().width), step = 256;
        std::vector<float> frames;
        for (int64_t count = 1; count > 0;) {
            const size_t used = frames.size();
            frames.resize(used + step * width);
            check(clattn_encoder_read(get(), frames.data() + used, step, &count));
            frames.resize(used + static_cast<size_t>(count) * width);
        }
        return frames;
    }

    /** The next word, if one can be computed now. */
    std::optional<Word> read_word() {
        Sized<clattn_word> word;
        check(clattn_encoder_read_word(get(), &word));
        if (!word.text)
            return std::nullopt;
        return Word{word.text, word.start, word.end, word.confidence};
    }

  private:
    static clattn_encoder *start(const Context &context, const clattn_model *model,
                                 clattn_output output, EncoderDesc desc) {
        desc.model = model;
        desc.output = output;
        return make(clattn_encoder_create, context.get(), &desc);
    }
};

} // namespace clattn

#endif
