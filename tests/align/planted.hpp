/* Frames of the tiny model in which words are planted, for tests of alignment and segments. */
#ifndef TESTS_PLANTED_HPP
#define TESTS_PLANTED_HPP

#include <cmath>

#include "clattn/clattn.hpp"

extern "C" {
#include "support/harness.h"
}

/* The tiny model's tokens are <pad> | <unk> A B É " \ {, at 50 frames a second. */
constexpr int TOKENS = 9;
inline const clattn::Model *model;

struct Speech {
    std::vector<float> frames;

    double now() const { return static_cast<double>(frames.size()) / TOKENS / 50; }

    void emit(int token, int count = 1) {
        for (int i = 0; i < count * TOKENS; i++)
            frames.push_back(
                i % TOKENS == token ? -0.01F : -12 - static_cast<float>(random_below(600)) / 100);
    }

    clattn::Word say(const std::string &letters) {
        clattn::Word word{letters, now(), 0, 0};
        for (const char letter : letters) {
            emit(letter == 'a' ? 3 : letter == 'b' ? 4 : 5, 1 + random_below(2));
            word.end = now();
            emit(0, 1 + random_below(2));
        }
        emit(1);
        return word;
    }

    clattn::Aligner aligned(const std::optional<std::string> &text) const {
        clattn::Aligner aligner(*model, text);
        for (size_t at = 0, total = frames.size() / TOKENS; at < total;) {
            const size_t count = std::min<size_t>(total - at, random_below(3000));
            aligner.push(frames.data() + at * TOKENS, count);
            at += count;
        }
        aligner.finish();
        return aligner;
    }
};

inline std::string random_word() {
    std::string word;
    for (int letters = 4 + random_below(5); letters; letters--)
        word += "abe"[random_below(3)];
    return word;
}

inline void expect_times(const clattn::Word &got, const clattn::Word &wanted) {
    assert_string_equal(got.text.c_str(), wanted.text.c_str());
    const bool unspoken = std::isnan(got.start) && std::isnan(got.end) && got.confidence == 0;
    if (std::isnan(wanted.start)
            ? !unspoken
            : !(std::abs(got.start - wanted.start) + std::abs(got.end - wanted.end) < 1e-9))
        fail_msg("%s is at %g-%g, not %g-%g", got.text.c_str(), got.start, got.end, wanted.start,
                 wanted.end);
}

inline std::string texts_of(const std::vector<clattn::Segment> &segments) {
    std::string all;
    for (const clattn::Segment &segment : segments)
        all += segment.text + "|";
    return all;
}

/* A word that is only dots is a pause of 0.1 s for each. */
inline Speech speech_of(const std::vector<std::string> &words) {
    Speech speech;
    for (const std::string &word : words)
        if (word[0] == '.')
            speech.emit(0, 5 * static_cast<int>(word.size()));
        else
            speech.say(word);
    return speech;
}

inline clattn::SegmentDesc any_length() {
    clattn::SegmentDesc desc;
    desc.min_seconds = -1;
    return desc;
}

template <size_t count> int run_with_model(const CMUnitTest (&tests)[count]) try {
    const clattn::Context own;
    const clattn::Model tiny(own, MODELS "/large");
    model = &tiny;
    const int failures = cmocka_run_group_tests(tests, nullptr, nullptr);
    model = nullptr;
    return failures;
} catch (const std::exception &error) {
    print_error("%s\n", error.what());
    return 1;
}

#endif
