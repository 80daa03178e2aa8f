/* Prints words as they become final, from the application's own buffers of samples. Here they are
 * raw 16-bit samples from standard input:
 *
 *     arecord -t raw -f S16_LE -r 16000 | live MODEL */
#include <algorithm>
#include <clattn/clattn.hpp>
#include <cstdio>
#include <iostream>

static void print_words(clattn::Encoder &encoder) {
    while (const auto word = encoder.read_word())
        std::cout << word->start << " s\t" << word->text << std::endl;
}

int main(int argc, char **argv) try {
    if (argc != 2) {
        std::cerr << "Usage: live MODEL < SAMPLES\n";
        return 2;
    }
    const clattn::Context context;
    clattn::EncoderDesc desc;
    desc.delay_seconds = 4;
    clattn::Encoder encoder(context, clattn::Model(context, argv[1]), CLATTN_OUTPUT_WORDS, desc);

    std::array<int16_t, CLATTN_SAMPLE_RATE / 10> block{};
    std::array<float, block.size()> samples{};
    while (const size_t count = std::fread(block.data(), sizeof block[0], block.size(), stdin)) {
        std::transform(block.begin(), block.end(), samples.begin(),
                       [](float sample) { return sample / 32768; });
        encoder.push(samples.data(), count);
        print_words(encoder);
    }
    encoder.finish();
    print_words(encoder);
} catch (const clattn::Error &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
