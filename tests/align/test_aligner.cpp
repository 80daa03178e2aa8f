/* Alignment through the C++ API, on frames in which the words were planted. */
#include "align/planted.hpp"

namespace {

void words_come_out_as_typed(void ** /*state*/) {
    const std::pair<const char *, std::vector<const char *>> script[] = {
        {"“Abbé,", {"abbe"}},
        {"BÆBE", {"baebe"}},
        {"e\u0301b\u00ADba", {"ebba"}},
        {"—", {}},
        {"1984", {"beeb", "abab"}},
        {"ab-ba’", {"ab", "ba"}},
        {"Ωμέγα", {"eaea"}},
        {"&", {"ba"}},
        {"ＢＡＢＥ!”", {"babe"}}};
    Speech speech;
    std::string text = "\xEF\xBB\xBF";
    std::vector<clattn::Word> wanted;
    for (const auto &[typed, said] : script) {
        wanted.push_back({typed, said.empty() ? NAN : speech.now(), NAN, 0});
        for (const char *part : said)
            wanted.back().end = speech.say(part).end;
        text += std::string(typed) + (wanted.size() % 2 ? "\r\n\r\n" : "\u00A0\t");
    }
    const clattn::Aligner aligner = speech.aligned(text);
    const std::vector<clattn::Word> words = aligner.words();
    assert_int_equal(words.size(), wanted.size());
    for (size_t i = 0; i < words.size(); i++)
        expect_times(words[i], wanted[i]);
    assert_int_equal(aligner.info().unspoken_count, 0);
    assert_int_equal(aligner.info().differing_count, 3); /* Those that the model cannot spell. */
}

/* Sentences that are both typed and said, with passages between that are only one or the other. */
struct Book {
    Speech speech;
    std::string text;
    std::vector<clattn::Word> words;
    std::vector<clattn::Word> unscripted;

    void add(int count, bool typed, bool said) {
        for (int i = 0; i < count; i++) {
            clattn::Word word =
                said ? speech.say(random_word()) : clattn::Word{random_word(), NAN, NAN, 0};
            word.text += i + 1 == count ? "." : "";
            text += typed ? word.text + " " : "";
            (typed ? words : unscripted).push_back(word);
        }
        speech.emit(0, said ? 10 + random_below(40) : 0);
    }
};

void check_segments(clattn::Aligner &aligner, const Book &book, double most) {
    clattn::SegmentDesc desc;
    desc.max_seconds = most;
    double reached = 0;
    int64_t kept = 0;
    for (const clattn::Segment &segment : aligner.segments(desc)) {
        assert_true(segment.start >= reached && segment.score > 0.98 && segment.mismatch == 0);
        assert_in_range(std::lround(1000 * (segment.end - segment.start)), 1000, 1000 * most);
        reached = segment.end;
        std::string inside;
        for (const clattn::Word &word : book.words)
            if (word.end > segment.start + 1e-9 && word.start < segment.end - 1e-9) {
                assert_true(word.start >= segment.start - 1e-9 && word.end <= segment.end + 1e-9);
                inside += (inside.empty() ? "" : " ") + word.text;
            }
        assert_string_equal(segment.text.c_str(), inside.c_str());
        for (const clattn::Word &word : book.unscripted)
            assert_true(word.end <= segment.start || word.start >= segment.end);
        kept += segment.word_count;
    }
    assert_int_equal(kept, aligner.info().word_count - aligner.info().unspoken_count);
}

/* Passages of 400 words are beyond the search's reach, and a sentence of 70 is too long to keep
 * whole. */
void planted_words_are_found_and_kept(void ** /*state*/) {
    for (int seed = 0; seed < 6; seed++) {
        seed_random(seed);
        Book book;
        for (int passage = 0; passage < 4; passage++) {
            const int kind = (seed + passage) % 4,
                      length = passage == seed / 2 ? 400 : 6 + random_below(20);
            book.add(kind & 1 ? length : 0, true, false);
            book.add(kind & 2 ? length : 0, false, true);
            for (int sentence = 0; sentence < 4; sentence++)
                book.add(sentence == 2 ? 70 : 6 + random_below(20), true, true);
        }
        book.add(9, seed % 2 != 0, seed % 2 == 0);
        clattn::Aligner aligner = book.speech.aligned(book.text);
        const std::vector<clattn::Word> words = aligner.words();
        assert_int_equal(words.size(), book.words.size());
        for (size_t i = 0; i < words.size(); i++)
            expect_times(words[i], book.words[i]);
        assert_true(aligner.info().unscripted_seconds > 1);
        check_segments(aligner, book, 20);
        check_segments(aligner, book, 3);
    }
}

/* Each word with a | after it, a + before it if it is joined, and a ? after it if it has no times.
 */
std::string listed(const clattn::Aligner &aligner) {
    std::string all;
    for (const clattn::Word &word : aligner.words())
        all += (word.joined ? "+" : "") + word.text + (std::isnan(word.start) ? "?|" : "|");
    return all;
}

void words_end_at_dashes_and_keep_their_places(void ** /*state*/) {
    const Speech speech = speech_of({"abba", std::string(25, '.'), "bebe"});
    for (const std::string between : {"—", "--", "...", "…", "–", "?—", "”—"})
        for (const std::string opening : {"", "“", "\"", "("}) {
            const std::string first = "Abba" + between, second = opening + "bébé";
            clattn::Aligner aligner = speech.aligned(std::string("\n ").append(first + second));
            assert_string_equal(listed(aligner).c_str(),
                                (first + "|+").append(second + "|").c_str());
            assert_int_equal(aligner.place(1), 2 + first.size());
            assert_int_equal(aligner.segments(any_length()).size(), 2);
        }
    assert_string_equal(listed(speech_of({"abba", "bebe"}).aligned("abba-bebe")).c_str(),
                        "abba-bebe|");
}

void spare_delimiters_cost_nothing(void ** /*state*/) {
    Speech speech;
    std::string text;
    for (int i = 0; i < 20; i++) {
        speech.say("e");
        for (const int token : {0, 1, 6, 1, 0, 1})
            speech.emit(token, 2);
        text += "É \" ";
    }
    assert_int_equal(speech.aligned(text).info().unspoken_count, 0);
}

/* It is longer than the search reaches, and the model misses the first word for a while. */
void a_phrase_said_over_and_over_stays_in_step(void ** /*state*/) {
    Speech speech;
    std::string text;
    std::vector<clattn::Word> wanted;
    for (int i = 0; i < 200; i++) {
        if (i % 50 < 35 && random_below(8))
            speech.say("eba");
        else
            speech.emit(0, 10);
        wanted.push_back(speech.say("ababeb"));
        text += "eba ababeb ";
    }
    const std::vector<clattn::Word> words = speech.aligned(text).words();
    for (size_t i = 0; i < wanted.size(); i++) {
        assert_false(std::isnan(words[2 * i].start));
        assert_true(std::abs(words[2 * i + 1].start - wanted[i].start) < 0.1);
    }
}

clattn::Aligner aligned_words(const std::string &text, const std::vector<clattn::Word> &heard) {
    clattn::Aligner aligner(*model, text);
    for (const clattn::Word &word : heard)
        aligner.push_word(word);
    aligner.finish();
    return aligner;
}

/* The model spaces and spells some words otherwise, and the text has its first word as macOS saves
 * it, in letters. */
void timed_words_stand_in_for_frames(void ** /*state*/) {
    clattn::Aligner korean = aligned_words(
        "1 \u1100\u1173\u1102\u1173\u11AB 이리저리 피하면서 길 한 옆으로 걸어갔다. 12시였다.",
        {{"그는", 0.5, 0.8, 0.9},
         {"이리", 0.9, 1.1, 0.9},
         {"저리", 1.1, 1.4, 0.9},
         {"피하면서", 1.4, 2, 0.9},
         {"길한", 2.1, 2.6, 0.9},
         {"옆으로", 2.6, 3, 0.9},
         {"거러갔다.", 3, 3.5, 0.9},
         {"12시였다.", 6, 7, 0.9}});
    const std::vector<clattn::Word> words = korean.words();
    expect_times(words[0], {"1", NAN, NAN, 0});
    expect_times(words[1], {words[1].text, 0.5, 0.8, 0});
    expect_times(words[2], {"이리저리", 0.9, 1.4, 0});
    assert_true(words[4].start == 2.1 && words[4].end <= words[5].start && words[5].end == 2.6);
    expect_times(words[7], {"걸어갔다.", 3, 3.5, 0});
    expect_times(words[8], {"12시였다.", 6, 7, 0});
    const std::vector<clattn::Segment> segments = korean.segments();
    assert_true(segments.size() == 2 && segments[0].score > 0.75 && segments[1].mismatch == 0);
    assert_string_equal(segments[0].heard.c_str(), "그는 이리 저리 피하면서 길한 옆으로 거러갔다.");

    const clattn::Aligner japanese =
        aligned_words("「今日は、iPhoneだ。」", {{"今日", 0, 0.4, 1},
                                                 {"は", 0.4, 0.5, 1, true},
                                                 {"iphone", 1, 2, 1},
                                                 {"だ", 2, 2.2, 1, true}});
    assert_string_equal(listed(japanese).c_str(), "「今|+日|+は、|+iPhone|+だ。」|");
}

void timed_words_follow_a_book_that_differs(void ** /*state*/) {
    seed_random(7);
    Book book;
    for (int passage = 0; passage < 8; passage++) {
        book.add(passage == 2 ? 400 : 12, passage % 2 == 0, passage % 2 != 0);
        book.add(90, true, true);
    }
    std::vector<clattn::Word> heard = book.speech.aligned(std::nullopt).words();
    for (clattn::Word &word : heard)
        if (!random_below(6))
            word.text.insert(word.text[0] == 'A' || word.text[0] == 'B' ? 1 : 2, "x");
    const std::vector<clattn::Word> words = aligned_words(book.text, heard).words();
    assert_int_equal(words.size(), book.words.size());
    for (size_t i = 0; i < words.size(); i++)
        expect_times(words[i], book.words[i]);
}

void misuse_is_refused(void ** /*state*/) {
    clattn_aligner *aligner;
    clattn_aligner_desc desc{sizeof desc, model->get(), " \n— … "};
    assert_refused(clattn_aligner_create(&desc, &aligner), CLATTN_ERROR_ARGUMENT, "no words");
    desc.text = "ab\nab\xE9";
    assert_refused(clattn_aligner_create(&desc, &aligner), CLATTN_ERROR_ARGUMENT,
                   "line 2 of the text is not UTF-8");

    const clattn::Aligner broken(*model, "ab"), empty(*model, "ab");
    const std::vector<float> frame(TOKENS, NAN);
    clattn::Sized<clattn_word> word;
    assert_refused(clattn_aligner_push(broken.get(), frame.data(), 1), CLATTN_ERROR_ARGUMENT,
                   "frame 0");
    assert_refused(clattn_aligner_finish(broken.get()), CLATTN_ERROR_ARGUMENT, "failed before");
    assert_refused(clattn_aligner_get_word(empty.get(), 0, &word), CLATTN_ERROR_ARGUMENT,
                   "until it is finished");
    assert_refused(clattn_aligner_push_samples(empty.get(), frame.data(), 1), CLATTN_ERROR_ARGUMENT,
                   "sample 0 is nan");
    clattn_word heard{sizeof heard, "ba", 2, 3, 1, 0};
    const clattn::Aligner by_words(*model, "ab");
    assert_ok(clattn_aligner_push_word(by_words.get(), &heard));
    assert_refused(clattn_aligner_push(by_words.get(), frame.data(), 1), CLATTN_ERROR_ARGUMENT,
                   "either frames or words");
    heard.start = heard.end = 1;
    assert_refused(clattn_aligner_push_word(by_words.get(), &heard), CLATTN_ERROR_ARGUMENT,
                   "in order");
    assert_ok(clattn_aligner_finish(empty.get()));
    assert_int_equal(empty.info().unspoken_count, 1);
    assert_refused(clattn_aligner_get_word(empty.get(), 1, &word), CLATTN_ERROR_ARGUMENT, "index");
}

} // namespace

int main() {
    const CMUnitTest tests[] = {cmocka_unit_test(words_come_out_as_typed),
                                cmocka_unit_test(planted_words_are_found_and_kept),
                                cmocka_unit_test(words_end_at_dashes_and_keep_their_places),
                                cmocka_unit_test(spare_delimiters_cost_nothing),
                                cmocka_unit_test(a_phrase_said_over_and_over_stays_in_step),
                                cmocka_unit_test(timed_words_stand_in_for_frames),
                                cmocka_unit_test(timed_words_follow_a_book_that_differs),
                                cmocka_unit_test(misuse_is_refused)};
    return run_with_model(tests);
}
