/* Segments through the C++ API, on frames in which the words were planted. */
#include "align/planted.hpp"

namespace {

void a_misheard_word_counts_against_its_segment(void ** /*state*/) {
    Speech speech;
    for (const char *word : {"abbabe", "beabae", "ebbeab", "aabeba"})
        speech.say(word);
    const std::vector<clattn::Segment> typed =
        speech.aligned("abbabe beabae ebaeab aabeba").segments();
    assert_true(typed.size() == 1 && typed[0].mismatch == 0.25 && typed[0].score < 0.98);
    assert_true(speech.aligned("один два три четыре").info().agreement == 0);
    const std::vector<clattn::Segment> own = speech.aligned(std::nullopt).segments();
    assert_string_equal(own.at(0).text.c_str(), "ABBABÉ BÉABAÉ ÉBBÉAB AABÉBA");
}

void what_nobody_said_stays_out_of_segments(void ** /*state*/) {
    const Speech speech = speech_of({"abba", "bebe", "eba", std::string(25, '.'), "baba", "ebbe"});
    for (const char *text :
         {"1 Abba bebe eba. 2 Baba ebbe.", "Abba[12] bebe [3] eba.[a] Baba ebbe[4].",
          "¹Abba bebe² eba. ³Baba ebbe.⁴", "Abba* bebe† eba. Baba 17 ebbe.",
          "B: Abba bebe eba.\nA: Baba ebbe.\nA:", "ABE BEA: Abba bebe eba.\nA. Baba ebbe.",
          "[BEE] Abba (a bee) bebe eba. [A BABE] Baba ebbe."}) {
        const std::vector<clattn::Segment> segments = speech.aligned(text).segments(any_length());
        assert_string_equal(texts_of(segments).c_str(), "Abba bebe eba.|Baba ebbe.|");
        assert_true(segments[0].mismatch == 0 && segments[1].mismatch == 0);
        assert_string_equal(segments[1].heard.c_str(), "BABA ÉBBÉ");
    }
    const char *all_said = "Abba: (bebe) [eba]. Baba: ebbe.";
    assert_string_equal(texts_of(speech.aligned(all_said).segments(any_length())).c_str(),
                        "Abba: (bebe) [eba].|Baba: ebbe.|");
}

void a_number_takes_only_its_own_speech(void ** /*state*/) {
    const Speech speech = speech_of({"abba", "bebe", "eabeabe", "ea", "ebaea", "....", "babababa",
                                     "ebebeb", "aaebbe", "....", "beebaa", "abeeba"});
    const std::vector<clattn::Word> heard = speech.aligned(std::nullopt).words();
    for (const char *text :
         {"Abba bebe 1803.", "Abba bebe 1803. Beebaa abeeba.", "Abba bebe 1803. 12 Beebaa abeeba.",
          "Abba bebe 1803, beebaa abeeba."}) {
        clattn::Aligner aligner = speech.aligned(text);
        expect_times(aligner.words()[2],
                     {aligner.words()[2].text, heard[2].start, heard[4].end, 0});
        const std::vector<clattn::Segment> segments = aligner.segments(any_length());
        assert_true(segments.at(0).end < heard[5].start && segments[0].mismatch == 1.0 / 3);
        assert_true(segments.size() == 1 || (segments[1].start > heard[7].end &&
                                             segments[1].text.find("12") == std::string::npos));
    }
}

void a_text_in_letters_that_the_model_lacks_gives_no_segment(void ** /*state*/) {
    const Speech speech = speech_of({"abba", "bebe", "eba"});
    for (const char *text : {"Один два три", "Один", "אחת שתיים שלוש", "一二三四五", "1 2 3"})
        assert_true(speech.aligned(text).segments(any_length()).empty());
}

void sentences_end_at_stops_but_not_at_titles(void ** /*state*/) {
    for (const auto &[word, count] : std::initializer_list<std::pair<std::string, size_t>>{
             {"Ab.", 2}, {"Ebb.", 2}, {"abe։", 2}, {"Bb.", 1}, {"É.", 1}, {"“B.", 1}, {"Ab", 1}}) {
        std::string letters = word == "É." ? "e" : "";
        for (const char c : word)
            letters += std::isalpha(static_cast<unsigned char>(c))
                           ? std::string(1, static_cast<char>(c | 32))
                           : "";
        const Speech speech = speech_of({"abba", letters, "...", "bebe"});
        assert_int_equal(speech.aligned("abba " + word + " bebe").segments(any_length()).size(),
                         count);
    }
}

void a_word_of_quotation_marks_ends_no_sentence(void ** /*state*/) {
    const Speech speech = speech_of({"abba", "...", "bebe"});
    for (const std::string marks : {"\"", "“", "“\"", "(“"}) {
        const std::string text = "abba " + marks + " bebe";
        assert_string_equal(texts_of(speech.aligned(text).segments(any_length())).c_str(),
                            (text + "|").c_str());
    }
}

void no_segment_holds_two_speakers(void ** /*state*/) {
    clattn::Aligner aligner =
        speech_of({"abba", "bebe", "eba", "baba"}).aligned("abba bebe — eba baba");
    const int64_t speakers[] = {7, 7, -1, 3, 3};
    clattn::SegmentDesc desc = any_length();
    assert_int_equal(aligner.segments(desc).size(), 1);
    desc.speakers = speakers;
    const std::vector<clattn::Segment> segments = aligner.segments(desc);
    assert_string_equal(texts_of(segments).c_str(), "abba bebe —|eba baba|");
    assert_true(segments[0].speaker == 7 && segments[1].speaker == 3);
}

/* The pause has a breath in it, but for 40 ms. */
void segments_are_cut_where_it_is_quietest(void ** /*state*/) {
    for (const double quiet : {1.11, 1.19}) {
        clattn::Aligner aligner(*model, "abba. bebe");
        std::vector<float> samples(40000);
        for (size_t i = 0; i < samples.size(); i++)
            samples[i] = std::abs(static_cast<double>(i) / 16000 - quiet) < 0.02
                             ? 0
                             : static_cast<float>(random_normal()) / 100;
        aligner.push_samples(samples);
        aligner.push_word({"abba", 0.2, 1, 1});
        aligner.push_word({"bebe", 1.3, 2, 1});
        aligner.finish();
        const std::vector<clattn::Segment> segments = aligner.segments(any_length());
        assert_true(segments.size() == 2 && segments[0].end == segments[1].start);
        assert_true(std::abs(segments[0].end - quiet) < 0.015);
    }
}

/* The model takes the end of one word, and the start of another, for short words. */
void a_stray_syllable_stays_with_the_word_that_it_touches(void ** /*state*/) {
    const auto segments_of = [](const char *text, const std::vector<clattn::Word> &heard) {
        clattn::Aligner aligner(*model, text);
        aligner.push_samples(std::vector<float>(96000));
        for (const clattn::Word &word : heard)
            aligner.push_word(word);
        aligner.finish();
        return aligner.segments(any_length());
    };
    const std::vector<clattn::Segment> ends =
        segments_of("abbabe beabae",
                    {{"o", 0.5, 1, 1}, {"abbabe", 1, 2, 1}, {"beabae", 2, 3, 1}, {"u", 3, 3.5, 1}});
    assert_true(ends.size() == 1 && ends[0].start == 0.3 && ends[0].end == 3.7);

    const std::vector<clattn::Segment> late = segments_of(
        "abbabe. beabae", {{"abbabe", 1, 2, 1}, {"u", 2, 2.4, 1}, {"beabae", 2.7, 4, 1}});
    assert_true(late.size() == 2 && late[0].end > 2.4 && late[1].start > 2.4);

    const std::vector<clattn::Segment> apart =
        segments_of("abbabe beabae", {{"abbabe", 1, 2, 1}, {"beabae", 2, 3, 1}, {"u", 3.5, 4, 1}});
    assert_true(apart.size() == 1 && apart[0].end == 3.2);
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(a_misheard_word_counts_against_its_segment),
        cmocka_unit_test(what_nobody_said_stays_out_of_segments),
        cmocka_unit_test(a_number_takes_only_its_own_speech),
        cmocka_unit_test(a_text_in_letters_that_the_model_lacks_gives_no_segment),
        cmocka_unit_test(sentences_end_at_stops_but_not_at_titles),
        cmocka_unit_test(a_word_of_quotation_marks_ends_no_sentence),
        cmocka_unit_test(no_segment_holds_two_speakers),
        cmocka_unit_test(segments_are_cut_where_it_is_quietest),
        cmocka_unit_test(a_stray_syllable_stays_with_the_word_that_it_touches)};
    return run_with_model(tests);
}
