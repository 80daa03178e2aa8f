#include <errno.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/progress.h"
#include "cli/signals.h"

typedef struct command {
    const char *name;
    int bit;
    clattn_status (*run)(const arguments *args);
    const char *usage, *summary;
} command;

static const command commands[] = {
    {"devices", DEVICES, run_devices, "", "List the OpenCL devices, and check the kernels on one."},
    {"transcribe", TRANSCRIBE, run_speech, " AUDIO [--model M]",
     "Speech to text. AUDIO may be - for live input."},
    {"align", ALIGN, run_speech, " AUDIO TEXT [--model M] -o OUT.json",
     "The time of each word of a text, of subtitles or of a TextGrid."},
    {"segment", SEGMENT, run_speech, " AUDIO [--text TEXT] [--model M] -o OUT.jsonl",
     "A long recording to short utterances with their words, for training."},
    {"encode", ENCODE, run_speech, " AUDIO --model M -o OUT.npy",
     "Speech to embeddings, [frames, width]."},
    {"features", FEATURES, run_speech, " AUDIO -o OUT.npy",
     "Speech to log-mel features, [frames, mels]."},
    {"attend", ATTEND, run_attend, " Q.npy K.npy V.npy -o OUT.npy",
     "Attention on arrays [time, channel], [head, time, channel] or [batch, head, time, channel]."},
    {"layer", LAYER, run_layer, " X.npy --weights W.safetensors --heads N -o OUT.npy",
     "Multi-head self-attention on [time, width] or [batch, time, width]."},
    {"tune", TUNE, run_tune, "",
     "Find the fastest tile shapes and CLBlast parameters for a device, and keep them."}};

static clattn_status run_command(const command *chosen, int argc, char **argv) {
    arguments args = {.command = chosen->bit};
    CLA_TRY(parse_arguments(&args, argc, argv));
    if (!args.values[OPT_HELP])
        return chosen->run(&args);
    printf("Usage: clattn %s%s [options]\n", chosen->name, chosen->usage);
    if (chosen->bit & AUDIO)
        printf("       clattn %s --manifest LIST --out-dir DIR [options]\n", chosen->name);
    printf("%s\n\n", chosen->summary);
    print_options(chosen->bit);
    return CLATTN_OK;
}

static clattn_status dispatch(int argc, char **argv, const char **name) {
    CHECK_USAGE(argc > 1, "a command is needed");
    for (const command *c = commands; c < commands + CLA_COUNT(commands); c++)
        if (strcmp(argv[1], c->name) == 0) {
            *name = c->name;
            return run_command(c, argc - 1, argv + 1);
        }
    if (strcmp(argv[1], "--version") == 0) {
        printf("clattn %s\n", clattn_version());
        return CLATTN_OK;
    }
    CHECK_USAGE(!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"), "there is no command '%s'",
                argv[1]);
    puts("Fused attention on any OpenCL device. Each command takes --help and --device.\n");
    for (const command *c = commands; c < commands + CLA_COUNT(commands); c++)
        printf("  clattn %s%s\n      %s\n", c->name, c->usage, c->summary);
    return CLATTN_OK;
}

int main(int argc, char **argv) {
    const char *name = "";
    signals_prepare();
    clattn_status status = dispatch(argc, argv, &name);
    if (status == CLATTN_OK && (fflush(stdout) != 0 || ferror(stdout)))
        status =
            CLA_FAIL(CLATTN_ERROR_FILE, "cannot write to standard output: %s", strerror(errno));
    progress_clear();
    if (status != CLATTN_OK)
        progress_say("%s", clattn_last_error());
    if (status == CLI_USAGE)
        fprintf(stderr, "Try `clattn %s%s--help`.\n", name, *name ? " " : "");
    return status == CLATTN_OK ? 0 : status == CLI_USAGE ? 2 : 1;
}
