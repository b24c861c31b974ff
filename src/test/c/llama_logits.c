// Runs llama.cpp on the int32 tokens of standard input, and writes each token's float32 logits to standard output.
// Arguments: the model, the cache's type, "flash" or "plain", the tokens in a batch, and the size of the context.
#include <llama.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_TOKENS = 4096 };

static enum ggml_type type_named(const char *name) {
    const enum ggml_type known[] = {GGML_TYPE_F32, GGML_TYPE_F16, GGML_TYPE_BF16, GGML_TYPE_Q8_0};
    for (size_t at = 0; at < sizeof known / sizeof *known; at++) {
        if (strcmp(name, ggml_type_name(known[at])) == 0) {
            return known[at];
        }
    }
    exit(2);
}

static struct llama_context *start(struct llama_model *model, char **arguments) {
    struct llama_context_params settings = llama_context_default_params();
    settings.type_k = type_named(arguments[2]);
    settings.type_v = settings.type_k;
    settings.flash_attn_type =
        strcmp(arguments[3], "flash") == 0 ? LLAMA_FLASH_ATTN_TYPE_ENABLED : LLAMA_FLASH_ATTN_TYPE_DISABLED;
    settings.n_ctx = (uint32_t)atoi(arguments[5]);
    settings.n_threads = 1;
    settings.n_threads_batch = 1;
    return llama_init_from_model(model, settings);
}

int main(int count, char **arguments) {
    static llama_token tokens[MOST_TOKENS];
    if (count != 6) {
        return 2;
    }
    int length = (int)fread(tokens, sizeof(llama_token), MOST_TOKENS, stdin);
    int together = atoi(arguments[4]);
    ggml_backend_load_all();
    struct llama_model *model = llama_model_load_from_file(arguments[1], llama_model_default_params());
    struct llama_context *context = model ? start(model, arguments) : NULL;
    if (!context) {
        return 1;
    }
    size_t vocabulary = (size_t)llama_vocab_n_tokens(llama_model_get_vocab(model));
    struct llama_batch batch = llama_batch_init(together, 0, 1);
    for (int first = 0; first < length; first += together) {
        batch.n_tokens = length - first < together ? length - first : together;
        for (int at = 0; at < batch.n_tokens; at++) {
            batch.token[at] = tokens[first + at];
            batch.pos[at] = first + at;
            batch.n_seq_id[at] = 1;
            batch.seq_id[at][0] = 0;
            batch.logits[at] = 1;
        }
        if (llama_decode(context, batch) != 0) {
            return 1;
        }
        for (int at = 0; at < batch.n_tokens; at++) {
            fwrite(llama_get_logits_ith(context, at), sizeof(float), vocabulary, stdout);
        }
    }
    return fflush(stdout);
}
