/* Tokenizers' files as their tools write them, and the words that their tokens spell. */
#include "decode/spelled.h"

/* NOLINTBEGIN(bugprone-suspicious-missing-comma): a file is one string over several lines. */

static void special_tokens_are_never_printed(void **state) {
    (void)state;
    cla_vocabulary fairseq =
        VOCABULARY(7, "config.json", "{`pad_token_id`: 0}", "vocab.json",
                   "{`<s>`: 0, `<pad>`: 1, `</s>`: 2, `<unk>`: 3, `|`: 4, `A`: 5, `B`: 6}");
    assert_int_equal(fairseq.blank, 0);
    assert_string_equal(spelled(&fairseq, 0, "05505136244060"), "AAB@1-8 B@12-13");
    cla_vocabulary_release(&fairseq);

    cla_vocabulary tuned =
        VOCABULARY(9, "config.json", "{`pad_token_id`: 0}", "vocab.json",
                   "{`É`: 0, `|`: 1, `_`: 2, `[UNK]`: 3, `[PAD]`: 4, `[noise]`: 5}",
                   "added_tokens.json", "{`<go>`: 6, `CH`: 7}", "special_tokens_map.json",
                   "{`unk_token`: {`content`: `[UNK]`}, `pad_token`: `[PAD]`, `bos_token`: `<go>`,"
                   "`additional_special_tokens`: [`[noise]`, `_`]}",
                   "tokenizer_config.json",
                   "{`word_delimiter_token`: `_`, `do_lower_case`: true,"
                   "`added_tokens_decoder`: {`8`: {`content`: `<fr>`, `special`: true}}}");
    assert_int_equal(tuned.blank, 4);
    assert_string_equal(spelled(&tuned, 0, "8603451274"), "é|@2-7 ch@8-9");
    cla_vocabulary_release(&tuned);
}

static void unused_settings_cannot_stop_a_load(void **state) {
    (void)state;
#define ODD                                                                                        \
    "`a`: 1000000000000000019884624838656, `b`: [-Infinity, Infinity, NaN, 1e999, "                \
    "-9223372036854775809],"                                                                       \
    "`c\\u0000`: `\\udc80 \\\\`, `d`: 0.00000000000000000000001, `e`: 1e-05, `f`: [true, null],"
    cla_vocabulary odd =
        VOCABULARY(4, "config.json", "\xEF\xBB\xBF{" ODD "`pad_token_id`: 1}", "vocab.json",
                   "{`\\ud83d\\ude00`: 0, `~`: 1, `NaN \\` 1e999`: 2, `/`: 3}",
                   "tokenizer_config.json", "{" ODD "`word_delimiter_token`: `/`}");
    assert_string_equal(spelled(&odd, 0, "0132"), "😀@0-1 NaN \" 1e999@3-4");
    cla_vocabulary_release(&odd);
}

static void subwords_make_words(void **state) {
    (void)state;
    cla_vocabulary bpe =
        VOCABULARY(11, "config.json", "{}", "tokenizer.json",
                   "{`added_tokens`: [{`id`: 1, `content`: `<|nospeech|>`, `special`: true}],"
                   "`decoder`: {`type`: `Sequence`, `decoders`: [{`type`: `Replace`}, {`type`: "
                   "`ByteFallback`}]},"
                   "`model`: {`vocab`: {`<unk>`: 0, `▁The`: 2, `▁caf`: 3, `<0xC3>`: 4, `<0xA9>`: "
                   "5, `.`: 6, `▁`: 7,"
                   "`s`: 8, `|`: 9, `<0x0A>`: 10}}}");
    assert_string_equal(spelled(&bpe, 0, "1220341500602"), "The@1-3 café.@4-8 The@12-13");
    assert_string_equal(spelled(&bpe, 0, "202789"), "The@0-1 The@2-3 s|@4-5");
    assert_string_equal(spelled(&bpe, 0, "34548"), "caf\uFFFD\uFFFD\uFFFDs@0-5");
    assert_string_equal(spelled(&bpe, 0, "7a2"), "The@2-3");
    assert_string_equal(spelled(&bpe, 3, "20080008"), "Thes@0-4 s@7-8");
    assert_string_equal(spelled(&bpe, 3, "2000062"), "The@0-1 +.@5-6 The@6-7");
    assert_string_equal(spelled(&bpe, 3, "20000762"), "The@0-1 .@6-7 The@7-8");
    assert_string_equal(spelled(&bpe, 3, "62"), ".@0-1 The@1-2");
    cla_vocabulary_release(&bpe);

    cla_vocabulary bytes = VOCABULARY(5, "config.json", "{}", "tokenizer.json",
                                      "{`decoder`: {`type`: `ByteLevel`}, `model`: {`vocab`: "
                                      "{`<b>`: 0, `Ġa`: 1, `Ã`: 2, `©`: 3, `âĤ`: 4}}}");
    assert_string_equal(spelled(&bytes, 0, "12314"), "aé@0-3 a\uFFFD@3-5");
    cla_vocabulary_release(&bytes);
}

static void words_end_at_dashes_and_in_scripts_without_spaces(void **state) {
    (void)state;
    cla_vocabulary bpe =
        VOCABULARY(18, "config.json", "{}", "tokenizer.json",
                   "{`decoder`: {`type`: `Metaspace`}, `model`: {`vocab`: {`<unk>`: 0, `▁so`: 1, "
                   "`—`: 2, `it`: 3, `-`: 4, `.`: 5, `“`: 6, `…`: 7, `客`: 8, `する`: 9, `。`: 10, "
                   "`「`: 11, `ー`: 12, `▁`: 13, `、そ`: 14, `3`: 15, `▁그`: 16, `는`: 17}}}");
    assert_string_equal(spelled(&bpe, 0, "1023"), "so—@0-1 +it@3-4");
    assert_string_equal(spelled(&bpe, 0, "12631"), "so—@0-1 +“it@3-4 so@4-5");
    assert_string_equal(spelled(&bpe, 0, "143"), "so-it@0-3");
    assert_string_equal(spelled(&bpe, 0, "14043"), "so--@0-1 +it@4-5");
    assert_string_equal(spelled(&bpe, 0, "1505053"), "so...@0-1 +it@6-7");
    assert_string_equal(spelled(&bpe, 0, "173"), "so…@0-1 +it@2-3");
    assert_string_equal(spelled(&bpe, 0, "df5f"), "3.3@1-4");
    assert_string_equal(spelled(&bpe, 0, "d8890000ab8c3"),
                        "客@1-3 +する。@3-4 +「客ー@10-12 +it@12-13");
    assert_string_equal(spelled(&bpe, 0, "8e9"), "客、@0-1 +そ@1-2 +する@2-3");
    assert_string_equal(spelled(&bpe, 2, "800090003"), "客@0-1 +する@4-5 it@8-9");
    assert_string_equal(spelled(&bpe, 0, "ghg"), "그는@0-2 그@2-3");
    cla_vocabulary_release(&bpe);

    /* The bytes of 客 are E5 AE A2. A word never starts inside a token's letters. */
    cla_vocabulary bytes = VOCABULARY(5, "config.json", "{}", "tokenizer.json",
                                      "{`decoder`: {`type`: `ByteLevel`}, `model`: {`vocab`: "
                                      "{`<|b|>`: 0, `å®`: 1, `¢`: 2, `¢å®`: 3, `<|0.02|>`: 4}}}");
    assert_string_equal(spelled(&bytes, 0, "124132"), "客@0-2 +客客@3-6");
    cla_vocabulary_release(&bytes);
}

static void case_and_accents_fold_in_any_script(void **state) {
    (void)state;
    static const char *const pairs[][2] = {{"Է", "է"},     {"ΠΡΟΪΌΝ", "προιον"}, {"ς", "σ"},
                                           {"Ɛ", "ɛ"},     {"ẞß", "ssss"},       {"Ǆ", "dz"},
                                           {"İı", "ii"},   {"ØŁǼ", "olae"},      {"Ა", "ა"},
                                           {"ﬁＡ", "fia"}, {"ЙЁ", "ие"},         {"कि", "कि"}};
    for (size_t i = 0; i < CLA_COUNT(pairs); i++) {
        char folded[64] = "", key[CLA_KEY_BYTES];
        for (const char *at = pairs[i][0]; *at;) {
            cla_read_key(&at, key);
            strncat(folded, key, sizeof folded - strlen(folded) - 1);
        }
        assert_string_equal(folded, pairs[i][1]);
    }
    for (const uint32_t *stop = U"։।؟。።"; *stop; stop++)
        assert_int_equal(cla_kind_of(*stop), CLA_STOP);
    assert_true(cla_kind_of(U'٣') == CLA_SIGN && cla_kind_of(U'₹') == CLA_SIGN);
}

static void a_vocabulary_must_fit_its_head(void **state) {
    (void)state;
#define LETTERS "config.json", "{}", "vocab.json", "{`<pad>`: 0, `|`: 1, `A`: 2, `B`: 3}"
    cla_vocabulary loaded;
    assert_refused(LOAD(&loaded, 3, LETTERS), CLATTN_ERROR_FILE, "3 outputs, and none for \"B\"");
    cla_vocabulary_release(&loaded);
    assert_refused(LOAD(&loaded, 9, LETTERS), CLATTN_ERROR_FILE, "no token for 5 of 9 outputs");
    cla_vocabulary_release(&loaded);
    assert_ok(LOAD(&loaded, 6, LETTERS)); /* transformers appends <s> and </s>. */
    cla_vocabulary_release(&loaded);
    assert_ok(LOAD(&loaded, 4, LETTERS, "added_tokens.json", "{`<s>`: 4, `</s>`: 5}"));
    cla_vocabulary_release(&loaded);

    loaded = VOCABULARY(4, "config.json", "{`blank_token_id`: 3, `pad_token_id`: 0}", "vocab.json",
                        "{`<pad>`: 0, `|`: 1, `A`: 2}");
    assert_int_equal(loaded.blank, 3);
    cla_vocabulary_release(&loaded);
}

static void a_nested_vocabulary_gives_its_target_language(void **state) {
    (void)state;
#define NESTED                                                                                     \
    "config.json", "{}", "vocab.json", "{`eng`: {`<pad>`: 0, `a`: 1}, `ell`: {`<pad>`: 0, `α`: 1}}"
    cla_vocabulary loaded =
        VOCABULARY(2, NESTED, "tokenizer_config.json", "{`target_lang`: `ell`}");
    assert_string_equal(spelled(&loaded, 0, "1"), "α@0-1");
    cla_vocabulary_release(&loaded);
    assert_refused(LOAD(&loaded, 2, NESTED), CLATTN_ERROR_FILE, "name one as target_lang");
    assert_refused(LOAD(&loaded, 2, NESTED, "tokenizer_config.json", "{`target_lang`: `fra`}"),
                   CLATTN_ERROR_FILE, "no vocabulary for \"fra\"");
}

/* NOLINTEND(bugprone-suspicious-missing-comma) */

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(special_tokens_are_never_printed),
        cmocka_unit_test(unused_settings_cannot_stop_a_load),
        cmocka_unit_test(subwords_make_words),
        cmocka_unit_test(words_end_at_dashes_and_in_scripts_without_spaces),
        cmocka_unit_test(case_and_accents_fold_in_any_script),
        cmocka_unit_test(a_vocabulary_must_fit_its_head),
        cmocka_unit_test(a_nested_vocabulary_gives_its_target_language)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
