/* Segments are chosen together: the most words kept, and then the best places to cut. */
#include <math.h>
#include <string.h>

#include "align/aligner.h"
#include "align/gaps.h"
#include "base/arith.h"
#include "decode/unicode.h"

#define MAX_SECONDS 600
#define LONGEST_PAUSE_SECONDS 2 /* Within a segment. */
#define LOST_WORD_COST 100      /* A cut costs 2 at most, */
#define RUN_ON_COST 1 /* and this more where there is no pause, since it may clip a word. */

/* A place to cut: before each spoken word, and after the last. Times are milliseconds. */
typedef struct joint {
    int64_t word;                /* The spoken word after it. */
    int64_t end_word, next_word; /* Where the text before it ends, and that after it starts. */
    int64_t end, start;          /* Likewise the audio, with its padding. */
    bool must_cut;
    double cost; /* Of a cut. Below 0, one is better than none. */

    double total; /* Of the best choice up to here, */
    int64_t from; /* whose last segment starts at this joint, or -1 if it drops the word before. */
} joint;

typedef struct cutter {
    clattn_aligner *aligner;
    clattn_segment_desc desc;
    int64_t padding; /* Milliseconds. */
    CLA_LIST(joint) joints;
} cutter;

static double given_or(double given, double otherwise) {
    return given == 0 ? otherwise : given < 0 ? 0 : given;
}

clattn_status cla_read_segment_desc(clattn_segment_desc *desc, const clattn_segment_desc *given) {
    CLA_TRY(cla_read_struct(desc, sizeof *desc, given, "the segment descriptor"));
    desc->max_seconds = given_or(desc->max_seconds, 20);
    desc->min_seconds = given_or(desc->min_seconds, fmin(1, desc->max_seconds / 2));
    desc->padding_seconds = given_or(desc->padding_seconds, 0.2);
    desc->min_score = given_or(desc->min_score, 0.6);
    CLA_REQUIRE(desc->max_seconds > 0 && desc->max_seconds <= MAX_SECONDS,
                "a segment's greatest length is %g s; it must be above 0 and at most %d",
                desc->max_seconds, MAX_SECONDS);
    CLA_REQUIRE(desc->min_seconds <= desc->max_seconds &&
                    desc->padding_seconds <= desc->max_seconds,
                "a segment's least length (%g s) and padding (%g s) must not exceed its greatest "
                "length (%g s)",
                desc->min_seconds, desc->padding_seconds, desc->max_seconds);
    CLA_REQUIRE(desc->min_score <= 1, "the least score is %g; scores are from 0 to 1",
                desc->min_score);
    return CLATTN_OK;
}

static int64_t milliseconds(int64_t sample) {
    return sample * 1000 / CLATTN_SAMPLE_RATE;
}

/* Without the sound a word ends with its last frame, but a subword is emitted as it begins. */
static int64_t sound_end(const cutter *self, const cla_timed_word *word, int64_t next_start) {
    const clattn_aligner *aligner = self->aligner;
    const bool early =
        aligner->frame_count && !aligner->sound.samples && aligner->vocabulary->subwords;
    return cla_min(milliseconds(word->end) + (early ? cla_min(30L * word->size, 360) : 0),
                   next_start);
}

/* The quietest 30 ms in the middle half of a pause, and of equals the nearest to its middle. Where
 * both words can have all of their padding, any point between will do. */
static int64_t quietest(const cutter *self, int64_t start, int64_t end) {
    const cla_sound *sound = &self->aligner->sound;
    const int64_t middle = (start + end) / 2, step_length = milliseconds(CLA_SOUND_HOP);
    if (end - start >= 2 * self->padding)
        return middle;
    int64_t best = middle;
    float least = INFINITY;
    for (int64_t step = cla_max(cla_ceil_div(start + (end - start) / 4, step_length), 1);
         step * step_length <= end - (end - start) / 4 && step + 1 < cla_sound_end(sound); step++) {
        const float level = cla_sound_level(sound, step - 1) + cla_sound_level(sound, step) +
                            cla_sound_level(sound, step + 1) +
                            (float)llabs(step * step_length - middle) / 1000;
        if (level < least) {
            least = level;
            best = step * step_length;
        }
    }
    return best;
}

/* A stray syllable that touches a word may be a part of it that the model took for another word. So
 * it stays with the word, and is no pause. */
static void cover_strays(const cutter *self, const cla_gap *gap, int64_t *before, int64_t *after) {
    const cla_timed_word *heard = self->aligner->heard.words.items;
    const bool has_next = gap->end < cla_aligner_words(self->aligner)->words.count;
    for (int64_t i = gap->first_heard; gap->first && i < gap->end_heard; i++)
        if (milliseconds(heard[i].start) <= *before)
            *before = cla_max(*before, sound_end(self, &heard[i], *after));
    for (int64_t i = gap->end_heard - 1; has_next && i >= gap->first_heard; i--)
        if (sound_end(self, &heard[i], *after) == *after)
            *after = cla_max(*before, cla_min(milliseconds(heard[i].start), *after));
}

/* Padding stops at the quietest point before the next sound, and at the recording's ends. Returns
 * the pause. */
static int64_t pad(const cutter *self, const cla_gap *gap, bool unscripted, joint *at) {
    const cla_word_list *list = cla_aligner_words(self->aligner);
    const cla_timed_word *heard = self->aligner->heard.words.items;
    int64_t after = milliseconds(gap->end_sample);
    const int64_t limit =
        unscripted ? milliseconds(cla_max(heard[gap->first_heard].start, gap->start_sample))
                   : after;
    int64_t before = gap->first ? sound_end(self, &list->words.items[gap->first - 1], limit) : 0;
    if (!unscripted)
        cover_strays(self, gap, &before, &after);
    const int64_t next = unscripted ? limit : after;
    const int64_t previous =
        unscripted ? sound_end(self, &heard[gap->end_heard - 1], after) : before;
    at->end =
        cla_min(before + self->padding,
                unscripted || gap->end < list->words.count ? quietest(self, before, next) : next);
    at->start = cla_max(after - self->padding,
                        unscripted || gap->first ? quietest(self, previous, after) : 0);
    return after - before;
}

static bool opens(const cla_word_list *list, int64_t index) {
    uint32_t code;
    cla_utf8_read(cla_word_text(list, index), &code);
    return cla_opens(code) && !list->words.items[index].joined;
}

/* An unspoken number or aside is left out of a segment's text. Other unspoken words may have been
 * said and not heard, so no segment spans them. */
static bool may_leave_out(const cla_timed_word *word) {
    return cla_is_bare(word) || word->is_aside || !word->letters;
}

static int64_t speaker_of(const cutter *self, int64_t word) {
    return self->desc.speakers ? self->desc.speakers[word] : 0;
}

/* Bare punctuation stays with the word before it, unless it opens something. */
static joint joint_at(const cutter *self, const cla_gap *gap) {
    static const double reward[] = {[CLA_AFTER_CLAUSE] = 0.6, [CLA_AFTER_SENTENCE] = 1.5};
    const clattn_aligner *aligner = self->aligner;
    const cla_word_list *list = cla_aligner_words(aligner);
    const cla_timed_word *words = list->words.items;
    const bool inner = gap->first && gap->end < list->words.count;

    const bool unscripted = aligner->has_text && cla_gap_is_unscripted(gap, &aligner->heard);
    joint at = {.word = gap->end, .end_word = gap->first, .next_word = gap->end};
    double ending = gap->first ? reward[words[gap->first - 1].ending] : 0;
    while (gap->first && at.end_word < gap->end &&
           (words[at.end_word].is_footnote ||
            (cla_is_bare(&words[at.end_word]) && !opens(list, at.end_word))))
        ending = fmax(ending, reward[words[at.end_word++].ending]);
    while (at.next_word > at.end_word && cla_is_bare(&words[at.next_word - 1]))
        at.next_word--;
    const double pause = (double)pad(self, gap, unscripted, &at) / 1000;
    at.must_cut = unscripted || pause > LONGEST_PAUSE_SECONDS ||
                  (inner && speaker_of(self, gap->first - 1) != speaker_of(self, gap->end));
    for (int64_t i = at.end_word; i < at.next_word; i++)
        at.must_cut |= !may_leave_out(&words[i]);
    at.cost = 2 - 2.5 * pause - ending + (pause ? 0 : RUN_ON_COST);
    return at;
}

static void choose(cutter *self) {
    joint *joints = self->joints.items;
    const double least = fmax(1000 * self->desc.min_seconds, 1),
                 most = 1000 * self->desc.max_seconds;
    for (int64_t last = 1; last < self->joints.count; last++) {
        joint *at = &joints[last];
        at->total = joints[last - 1].total + LOST_WORD_COST;
        at->from = -1;
        for (int64_t first = last - 1;
             first >= 0 && (double)(at->end - joints[first].start) <= most; first--) {
            const double total = joints[first].total + (joints[first].cost + at->cost) / 2;
            if ((double)(at->end - joints[first].start) >= least && total < at->total) {
                at->total = total;
                at->from = first;
            }
            if (joints[first].must_cut)
                break;
        }
    }
}

static clattn_segment segment_between(const cutter *self, const joint *first, const joint *last) {
    const cla_timed_word *words = cla_aligner_words(self->aligner)->words.items;
    clattn_segment segment = {.struct_size = sizeof segment,
                              .start = (double)first->start / 1000,
                              .end = (double)last->end / 1000,
                              .first_word = first->next_word,
                              .word_count = last->end_word - first->next_word,
                              .speaker = speaker_of(self, first->word)};
    for (const joint *at = first; at < last; at++) {
        segment.score += words[at->word].confidence;
        segment.mismatch += words[at->word].differs;
    }
    segment.score /= (double)(last - first);
    segment.mismatch /= (double)(last - first);
    return segment;
}

/* The choice is followed from its end, so the aligner keeps its segments last first. */
static clattn_status cut(cutter *self, clattn_segment_summary *summary) {
    clattn_aligner *aligner = self->aligner;
    const cla_word_list nothing = {0}, *heard = aligner->has_text ? &aligner->heard : &nothing;
    for (cla_gap gap = {.end = -1};
         cla_next_gap(&gap, cla_aligner_words(aligner), heard, aligner->samples);)
        CLA_APPEND(self->joints, joint_at(self, &gap));
    choose(self);
    for (int64_t last = self->joints.count - 1; last > 0;) {
        const int64_t first = self->joints.items[last].from;
        if (first < 0) {
            summary->unfit_words++;
            last--;
            continue;
        }
        const clattn_segment segment =
            segment_between(self, &self->joints.items[first], &self->joints.items[last]);
        if (segment.score >= self->desc.min_score) {
            CLA_APPEND(aligner->segments, segment);
            summary->kept_words += last - first;
            summary->kept_seconds += segment.end - segment.start;
        } else {
            summary->doubtful_words += last - first;
        }
        last = first;
    }
    summary->segment_count = aligner->segments.count;
    return CLATTN_OK;
}

clattn_status clattn_aligner_segment(clattn_aligner *aligner, const clattn_segment_desc *desc,
                                     clattn_segment_summary *summary) {
    CLA_TRY(cla_aligner_check_finished(aligner));
    cutter self = {.aligner = aligner};
    clattn_segment_summary known = {.struct_size = sizeof known};
    CLA_TRY(cla_read_segment_desc(&self.desc, desc));
    self.padding = lround(1000 * self.desc.padding_seconds);
    aligner->segments.count = 0;
    const clattn_status status = cut(&self, &known);
    free(self.joints.items);
    CLA_TRY(status);
    return cla_write_struct(summary, &known, sizeof known, "the summary");
}

/* Appends the words from `first` to `end` that are bare or spoken, and a zero. */
static clattn_status write_words(clattn_aligner *aligner, const cla_word_list *list, int64_t first,
                                 int64_t end) {
    const int64_t start = aligner->segment_text.count;
    bool spaced = false;
    for (int64_t i = first; i < end; i++) {
        const cla_timed_word *word = &list->words.items[i];
        spaced |= !word->joined;
        if (!word->end && (word->is_footnote || !cla_is_bare(word)))
            continue;
        if (spaced && aligner->segment_text.count > start)
            CLA_APPEND(aligner->segment_text, ' ');
        for (const char *c = cla_word_text(list, i); *c; c++)
            CLA_APPEND(aligner->segment_text, *c);
        spaced = false;
    }
    CLA_APPEND(aligner->segment_text, 0);
    return CLATTN_OK;
}

/* The first heard word whose middle is after these seconds. */
static int64_t heard_after(const cla_word_list *heard, double seconds) {
    int64_t low = 0;
    for (int64_t high = heard->words.count; low < high;) {
        const int64_t middle = (low + high) / 2;
        const cla_timed_word *word = &heard->words.items[middle];
        if (cla_seconds_of(word->start + word->end) <= 2 * seconds)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

clattn_status clattn_aligner_get_segment(clattn_aligner *aligner, int64_t index,
                                         clattn_segment *segment) {
    CLA_TRY(cla_aligner_check_finished(aligner));
    CLA_TRY(cla_check_range("the segment's index", index, 0, aligner->segments.count - 1));
    clattn_segment known = aligner->segments.items[aligner->segments.count - 1 - index];
    const cla_word_list *heard = &aligner->heard;
    aligner->segment_text.count = 0;
    CLA_TRY(write_words(aligner, cla_aligner_words(aligner), known.first_word,
                        known.first_word + known.word_count));
    const int64_t heard_text = aligner->has_text ? aligner->segment_text.count : 0;
    if (aligner->has_text)
        CLA_TRY(write_words(aligner, heard, heard_after(heard, known.start),
                            heard_after(heard, known.end)));
    known.text = aligner->segment_text.items;
    known.heard = known.text + heard_text;
    return cla_write_struct(segment, &known, sizeof known, "the segment");
}
